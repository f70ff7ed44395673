"""The error of a rule for q(x), where it stands in for n drawn inputs."""

import numpy as np

from sltsweep.compiled import Array
from sltsweep.estimate.checks import Check
from sltsweep.estimate.variables import Status

# Of the target error. Past it `crowding_error` leaves too little room, and inputs are drawn.
CROWDED_SHARE = 0.8
# Of the value. Up to here the first order is near the true error (docs/method.md).
_FIRST_ORDER = 0.04
_MOST_LEVERAGE = 0.9


def crowding_error(N: int, crowding: Array, ns: Array, misfit: Array | float) -> Array:
    """What n·G, and F, on a design that integrates q(x) exactly may lack of drawn inputs.

    `crowding` is the mean of ℓ², for ℓ(x) = n times the posterior variance of an output at x. It
    is large where few inputs would pin down a feature. This is the first order in 1/n.
    """
    return N * crowding / (4 * ns) * (1 + 2 * misfit)


def on_all_inputs(crowding: Array, points: int) -> Array:
    """From that on a design's own points, each of which pins the fit down by its leverage ℓ/K."""
    return crowding / (1 - np.minimum(np.sqrt(crowding) / points, _MOST_LEVERAGE)) ** 2


def crowding_checks(error: Array, size: Array, precision: float) -> list[Check]:
    """An error that is known, but past the target, leaves a value imprecise and not missing."""
    reason = "the features are too steep for a quadrature design, and drawn inputs cost too much"
    return [
        Check(error <= precision * size, Status.IMPRECISE, reason),
        Check(error <= max(precision, _FIRST_ORDER) * size, Status.SKIPPED, reason),
    ]
