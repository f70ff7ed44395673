"""A unit's feature as a line and a rest. With many inputs its sum z = b_h·x is nearly normal."""

from typing import NamedTuple

import numpy as np

from sltsweep.compiled import Array
from sltsweep.sample.joint.bend import with_slopes

# The midpoint rule for a standard normal. σ is odd, so one half serves.
_NODES = np.arange(0.05, 5, 0.1)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()
_NODES = _NODES / np.sqrt(_WEIGHTS @ _NODES**2)


class Regression(NamedTuple):
    """Of σ(z) on z. Each slope is in the logarithm of z's standard deviation."""

    line: Array  # the coefficient c
    line_slope: Array
    rest: Array  # ρ, the mean square of σ(z) − c·z
    rest_slope: Array


def regression(activation: int, spread: Array) -> Regression:
    """At each of these standard deviations."""
    z = spread[:, None] * _NODES
    value, slope = with_slopes(activation, z)
    line = value @ (_WEIGHTS * _NODES) / spread
    value -= line[:, None] * z
    slope -= line[:, None]
    rest_slope = 2 * (value * slope * z) @ _WEIGHTS
    return Regression(line, slope @ (_WEIGHTS * _NODES**2), value**2 @ _WEIGHTS, rest_slope)
