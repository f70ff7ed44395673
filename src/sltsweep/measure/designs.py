"""The ranges of n: where inputs are drawn, where quadrature serves, and where rounding ends it."""

import numpy as np

from sltsweep.compiled import Array
from sltsweep.model.design import LEAST_QUADRATURE_N
from sltsweep.model.spec import Model, Shape

N_LIMIT = 1e24
TEACHER_N_LIMIT = 1e12


def quadrature_error(shape: Shape, n: Array | float) -> Array:
    """The relative error of n·G on a design that integrates q(x) exactly.

    Drawn inputs raise n·G of a linear model with d features by about d/2n. A network has at
    most H features, and its units' directions add M.
    """
    return (shape.H + shape.M) / (2 * np.asarray(n))


def is_drawn(shape: Shape, n: float, precision: float) -> bool:
    """Inputs are drawn until the quadrature's error is under a fifth of the target."""
    return bool(n < LEAST_QUADRATURE_N or quadrature_error(shape, n) > precision / 5)


def largest_n(model: Model, M: int, N: int) -> float:
    """The n up to which rounding is negligible. Scales that strengthen the data lower it."""
    # Features are rounded by 10⁻¹⁶ of their size, against a prior of 1.
    limit = min(N_LIMIT, 100 * N_LIMIT / (model.gain(1) * max(1.0, model.b_sd)) ** 2)
    if model.teacher is None:
        return limit
    # The likelihood is rounded by 10⁻¹⁶ of the labels' sum of squares.
    x = np.random.default_rng(0).uniform(-1, 1, (M, 32))
    power = np.sum(model.truth(x, N) ** 2) / 32
    return min(limit, TEACHER_N_LIMIT / max(1.0, power / 100))
