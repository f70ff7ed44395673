"""When a quadrature design may stand for drawn inputs."""

import numpy as np

from sltsweep.compiled import Array
from sltsweep.model.spec import Shape


def quadrature_error(shape: Shape, n: Array | float) -> Array:
    """The relative error of n·G on a design that integrates q(x) exactly.

    Drawn inputs raise n·G of a linear model with d features by about d/2n. A network has at
    most H features, and its units' directions add M.
    """
    return (shape.H + shape.M) / (2 * np.asarray(n))


def is_drawn(shape: Shape, n: float, precision: float) -> bool:
    """Inputs are drawn until the quadrature's error is under a fifth of the target."""
    return bool(n < 100 or quadrature_error(shape, n) > precision / 5)
