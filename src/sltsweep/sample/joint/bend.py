"""The activation, and what it adds to a straight line."""

import numpy as np
from numpy.typing import NDArray

from sltsweep.compiled import Array, kernel
from sltsweep.model.activation import activate

Single = NDArray[np.float32]


@kernel
def with_slopes(activation: int, z: Array) -> tuple[Array, Array]:
    value, slope = z.copy(), np.empty_like(z)
    activate(activation, value, slope)
    return value, slope


@kernel
def bend(activation: int, line: Array, at: Array, level: Array, z: Single, slope: Single) -> None:
    """Replace z by ψ = σ(at + z) − level − line·z, and fill in ψ′. Only differences are rounded."""
    value, exact = np.empty(z.shape[1]), np.empty(z.shape[1])
    for h in range(len(z)):
        row, out, c = z[h], slope[h], line[h]
        for k in range(len(row)):
            value[k] = at[k] + row[k]
        activate(activation, value, exact)
        for k in range(len(row)):
            row[k] = value[k] - level[k] - c * row[k]
        for k in range(len(row)):
            out[k] = exact[k] - c
