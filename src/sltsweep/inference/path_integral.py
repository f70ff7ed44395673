"""The free energy at the end of a walker's path, by thermodynamic integration.

Along n the slope of F is λ̂. Along the prior's scale τ it is `PRIOR_SLOPE`.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.integrate import simpson

from sltsweep.compiled import Array
from sltsweep.sample.paths import Walker
from sltsweep.sample.trace import LOG_LIKELIHOOD, STEIN

_WILD = 30  # under the prior, the Stein statistic has a variance of about 3 a weight


class PathIntegral(NamedTuple):
    F: float
    noise: float  # its standard error
    lag: float  # what the earliest visits that count would give, less the latest
    coarse: float  # what every other rung would give, less all
    doubt: float  # in its start, and in the number of equivalent regions


def integrate(trace: Array, slopes: Array, spacing: float) -> PathIntegral:
    """From the slopes (rungs, visits) at equally spaced rungs. The first visit only arrives."""
    return integrate_slopes(trace, controlled(slopes[:, 1:], trace[:, 1:, STEIN]), spacing)


def integrate_slopes(trace: Array, slopes: Array, spacing: float) -> PathIntegral:
    """From those of the visits that count, as they stand."""
    first = -trace[0, :, LOG_LIKELIHOOD]
    start = np.logaddexp.reduce(first) - np.log(len(first))  # F = log⟨1/likelihood⟩
    by_visit = simpson(slopes, dx=spacing, axis=0)
    mean = slopes.mean(axis=1)[(len(slopes) + 1) % 2 :]
    # The trapezoid rule on all rungs errs by a third of this.
    coarse = spacing * (2 * np.trapezoid(mean[::2]) - np.trapezoid(mean))
    noise = spacing * np.sqrt(slopes.var(axis=1, ddof=1).sum())  # as if of one visit
    lag = by_visit[0] - by_visit[-1]
    return PathIntegral(
        start + by_visit.mean(), noise, lag, coarse / 3, first.var() / (2 * len(first))
    )


def controlled(slopes: Array, stein: Array) -> Array:
    """Less their regression on the Stein statistic, fitted on the neighbouring rungs."""
    centred = stein - stein.mean(axis=1, keepdims=True)
    covariance, variance = (
        np.convolve((centred * other).sum(axis=1), [1, 1, 0, 1, 1], "same")
        for other in (slopes, centred)
    )
    return slopes - (covariance / np.where(variance > 0, variance, np.inf))[:, None] * stein


def without_wild_controls(walker: Walker) -> Walker:
    """For a mirrored prior: no control at the rungs where a unit has taken the far pivot.

    Scaling about that one leads off a thin sheet, so the Stein statistic grows with n there, and a
    coefficient fitted on the neighbouring rungs would add thousands of nats.
    """
    trace = walker.trace.copy()
    wild = np.abs(trace[..., STEIN]).max(axis=1) > _WILD * math.sqrt(walker.b.size)
    trace[wild, :, STEIN] = 0
    return walker._replace(trace=trace)


def with_copies(
    integral: PathIntegral, walker: Walker, fan_ins: tuple[int, ...], signs: int
) -> PathIntegral:
    """A walker that began at a teacher's units saw one way to choose them among a layer's H.

    Each that it still holds counts the ways that remain, times the `signs` that do as well.
    """
    counted = possible = 0.0
    offsets = (walker.b - walker.pivot) * (walker.pivot != 0)  # weights from spare units are free
    layers = (np.split(array, np.cumsum(fan_ins)[:-1], axis=1) for array in (offsets, walker.pivot))
    for offset, pivot in zip(*layers, strict=True):
        size = np.linalg.norm(pivot, axis=1)
        held = np.sum(np.linalg.norm(offset, axis=1) < size / 2)
        ways = [math.log(signs * (len(size) - i)) for i in range(np.count_nonzero(size))]
        counted, possible = counted + sum(ways[:held]), possible + sum(ways)
    doubt = math.hypot(integral.doubt, possible / 2)  # it may have changed places on the way
    return integral._replace(F=integral.F - counted, doubt=doubt)
