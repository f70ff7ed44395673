"""A unit's feature as a line and a rest. With many inputs its sum z = b_h·x is nearly normal."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sltsweep.compiled import Array
from sltsweep.sample.joint.bend import with_slopes

# The midpoint rule for a standard normal. σ is odd, so one half serves.
_NODES = np.arange(0.05, 5, 0.1)
_WEIGHTS = np.exp(-(_NODES**2) / 2) / np.exp(-(_NODES**2) / 2).sum()
_NODES = _NODES / np.sqrt(_WEIGHTS @ _NODES**2)
_IMAGINARY_STEP = 1e-20  # in the logarithm, which gives a slope with no rounding


class Regression(NamedTuple):
    """Of σ(z) on z. Each slope is in the logarithm of z's standard deviation."""

    line: Array  # the coefficient c
    line_slope: Array
    rest: Array  # ρ, the mean square of σ(z) − c·z
    rest_slope: Array


Regress = Callable[[Array], Regression]  # at each of these standard deviations


def regression(activation: int, spread: Array) -> Regression:
    z = spread[:, None] * _NODES
    value, slope = with_slopes(activation, z)
    line = value @ (_WEIGHTS * _NODES) / spread
    value -= line[:, None] * z
    slope -= line[:, None]
    rest_slope = 2 * (value * slope * z) @ _WEIGHTS
    return Regression(line, slope @ (_WEIGHTS * _NODES**2), value**2 @ _WEIGHTS, rest_slope)


def regression_about(activation: int, common: float, spread: Array) -> Regression:
    """Of σ(z₀ + z) on z, in the mean square over a normal z₀ with the deviation `common`.

    σ is taken as the erf of its slope. Two units' features then have the mean product
    (2/π) asin(x + r·e), where r is the correlation of their z. The line is its
    first order in r, and the rest is Taylor's remainder.
    """
    steep = np.pi / 2 * with_slopes(activation, np.zeros((1, 1)))[1].item() ** 2
    variance = spread**2 * (1 + 2j * _IMAGINARY_STEP)
    whole = 1 / steep + common**2 + variance
    x, e = common**2 / whole, variance / whole
    line = np.sqrt(2 / np.pi / whole / np.sqrt(1 - x**2))
    rest = e**2 / np.pi * (x + e / 3) / (1 - (x + e / 3) ** 2) ** 1.5
    return Regression(
        line.real, line.imag / _IMAGINARY_STEP, rest.real, rest.imag / _IMAGINARY_STEP
    )
