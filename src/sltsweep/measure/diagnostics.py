"""Convergence checks, pooled over data sets.

Each data set has two short chains, too short to judge alone. Pooling their variances gives one
sharp check, and no data set is ever dropped, which would bias the mean.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from sltsweep.compiled import Array, Mask
from sltsweep.inference.chain import LAMBDA, LOG_SCALE, STEIN
from sltsweep.inference.hierarchical import HierarchicalRun
from sltsweep.inference.run import Record

RHAT_LIMIT = 1.2
_FALSE_ALARM = 1e-3  # of one comparison; it only costs a longer run
_SCALE_TOLERANCE = 0.04  # on log b: chains this close count as agreeing
# A wide network's posterior has many similar modes, and a chain changes mode slowly. R-hat sees
# that. It is tolerated while chains scatter by less than this in λ̂ (relatively) and in log b.
_MODE_SCATTER = (0.025, 0.1)
_LEAST_STRIDE = 5e-3  # radians a leap, below which HMC stands still

# Contrasts of the four half chains.
SIDES = np.array([0.5, 0.5, -0.5, -0.5])
_DRIFT = np.array([-0.5, 0.5, -0.5, 0.5])


class Diagnosis(NamedTuple):
    """Each has an entry a rung."""

    rhat: Array
    ess: Array
    faults: list[str]  # empty where all is well
    error: Array  # in λ̂, that the scatter of the data sets does not show


def split_rhat_and_ess(means: Array, within: Array, length: int) -> tuple[Array, Array]:
    """From the means (data sets, …, 4) and the variance of half chains of this length.

    The effective sample size is by batch means, and a constant chain has none.
    """
    between, within = means.var(axis=-1, ddof=1).mean(axis=0), within.mean(axis=0)
    total = (length - 1) / length * within + between
    moving = within > 1e-24 * np.square(means).mean(axis=(0, -1))
    with np.errstate(divide="ignore", invalid="ignore"):
        rhat = np.where(moving, np.sqrt(total / within), np.inf)
        return rhat, np.where(moving, 4 * len(means) * np.minimum(length, total / between), 0.0)


def differs_from_zero(samples: Array, tolerance: Array | float) -> Mask:
    """Whether the mean over data sets is both significant and larger than the tolerance."""
    count = len(samples)
    noise = stdtrit(count - 1, 1 - _FALSE_ALARM / 2) * samples.std(axis=0, ddof=1) / np.sqrt(count)
    return ~(np.abs(samples.mean(axis=0)) <= np.maximum(noise, tolerance))


def diagnose(recipe: HierarchicalRun, record: Record, halves: Array, precision: float) -> Diagnosis:
    """`halves` (data sets, rungs, 4) holds the estimate of λ̂ from each half chain."""
    means, within = record["means"], record["within"]
    length = recipe.schedule.draws // 2
    scale = means[..., LOG_SCALE]
    lambda_rhat, ess = split_rhat_and_ess(means[..., LAMBDA], within[..., LAMBDA], length)
    scale_rhat, scale_ess = split_rhat_and_ess(scale, within[..., LOG_SCALE], length)
    # λ̂ is rightly constant where the model is regular. The scale of b never is.
    regular = np.isinf(lambda_rhat)
    lambda_rhat, ess = np.where(regular, 1.0, lambda_rhat), np.where(regular, np.inf, ess)
    level = np.abs(halves.mean(axis=(0, 2)))
    tolerance = precision / 3 * level
    scale_sd = np.sqrt(within[..., LOG_SCALE].mean(axis=0))
    scale_tolerance = np.maximum(_SCALE_TOLERANCE, 0.2 * scale_sd)

    def spread(values: Array) -> Array:
        return np.sqrt(values.var(axis=-1, ddof=1).mean(axis=0))

    scatter = _MODE_SCATTER if recipe.uses_hmc else (precision / 3, _SCALE_TOLERANCE)
    unmixed = (lambda_rhat > RHAT_LIMIT) & (spread(halves) > scatter[0] * level)
    unmixed |= (scale_rhat > RHAT_LIMIT) & (spread(scale) > scatter[1])
    rhat = np.maximum(lambda_rhat, scale_rhat)
    # The prior's log scale lies between −0.64 and 0, and the small start at least 3 below it.
    wide, small = record["starts"].mean(axis=0)
    margin = 3 / np.sqrt(len(means) * recipe.shape.H * recipe.shape.M)
    one_sided = wide < -0.64 - margin or (small > wide - 1 and recipe.model.teacher is None)
    checks = {
        "the arithmetic overflowed": ~np.isfinite(halves).all(axis=(0, 2)),
        "a chain does not move": np.isinf(rhat) | (record["stride"].min(axis=0) < _LEAST_STRIDE),
        "the chains did not start on both sides": np.full(len(rhat), one_sided),
        "the chains are too short to judge": np.full(len(rhat), length < 8),
        f"split R-hat is above {RHAT_LIMIT}": unmixed,
        "the two starts disagree on n·G2": differs_from_zero(halves @ SIDES, tolerance),
        "the two starts disagree on the scale of b": differs_from_zero(
            scale @ SIDES, scale_tolerance
        ),
        "n·G2 is still drifting": differs_from_zero(halves @ _DRIFT, tolerance),
        "the scale of b is still drifting": differs_from_zero(scale @ _DRIFT, scale_tolerance),
        "the draws break Stein's identity": differs_from_zero(
            means[..., STEIN].mean(axis=-1), 0.1 * np.sqrt(within[..., STEIN].mean(axis=0))
        ),
    }
    if "jackknife" in record:
        too_few = differs_from_zero(record["jackknife"], tolerance[-1])
        checks["the predictive mixture has too few draws"] = too_few & (
            np.arange(len(rhat)) == len(rhat) - 1
        )
    faults = [
        next((fault for fault, failed in checks.items() if failed[r]), "") for r in range(len(rhat))
    ]
    ess = np.minimum(ess, scale_ess)
    # The Stein control can leave almost no scatter, yet a region that the draws missed may hold
    # one part in their effective number of the posterior. There λ̂ may differ by one parameter's
    # worth, ½, even if it is constant in all that they saw.
    change = np.maximum(np.sqrt(within[..., LAMBDA].mean(axis=0)), np.minimum(level, 0.5))
    unseen = change / np.maximum(ess, 1)
    lag = np.hypot((halves @ SIDES).mean(axis=0), (halves @ _DRIFT).mean(axis=0)) / 2
    return Diagnosis(rhat, ess, faults, np.hypot(unseen, lag * (rhat > RHAT_LIMIT)))
