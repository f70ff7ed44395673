"""λ, the limit of n·G2 (eq. 37), from the tail of a measured curve and nothing else."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from sltsweep.compiled import Array, Mask
from sltsweep.measure.estimate import Estimate

LEVEL_DECADES = 4
_FLAT = 0.02  # the most that n·G2 may change over those decades, relatively
_ONE_POWER = 0.02  # the most that the exponent of b's scale may change
_MOST_DOF = 30  # the spread of four tail models is itself a rough guide


class Curve(NamedTuple):
    """Points of one run. They share their data sets, so they are correlated."""

    ns: Array
    scaled_error: Estimate
    log_scale: Estimate
    converged: Mask


class Limit(NamedTuple):
    value: float = np.nan
    se: float = np.nan
    dof: float = np.nan


class _Series:
    def __init__(self, parts: list[Estimate]) -> None:
        self._parts = parts
        self.mean = np.concatenate([part.mean for part in parts])
        self.covariance = block_diag(
            *(
                np.atleast_2d(np.cov(part.samples.T)) / len(part.samples)
                + np.outer(*2 * [np.broadcast_to(part.systematic, part.mean.shape)])
                + np.diag(np.broadcast_to(part.unseen, part.mean.shape) ** 2)
                for part in parts
            )
        )

    def combine(self, weights: Array) -> tuple[float, float]:
        return float(weights @ self.mean), np.sqrt(max(0.0, weights @ self.covariance @ weights))

    def dof(self, weights: Array, se: float) -> float:
        """Welch and Satterthwaite's, for an `se` of which only the runs' scatter is estimated."""
        by_run = np.split(weights, np.cumsum([len(part.mean) for part in self._parts])[:-1])
        doubt = sum(
            Estimate(part.samples @ own).statistical ** 4 / (len(part.samples) - 1)
            for part, own in zip(self._parts, by_run, strict=True)
        )
        return float(se**4 / max(doubt, se**4 / _MOST_DOF))


def _fit(window: Mask, *terms: Array) -> Array:
    """Least-squares weights: a row for the constant, then one for each term's coefficient."""
    columns = np.column_stack([np.ones(len(window)), *terms])
    return np.linalg.pinv(columns * window[:, None])


def measured_limit(curves: list[Curve], smallest_n: float) -> Limit:
    """λ and its standard error, or NaN unless the curve is level from `smallest_n` or later.

    No one tail model is right: n·G2 nears λ like 1/log n where the multiplicity is above 1,
    and like a small power of n elsewhere. So the error covers the spread of several.
    """
    if not curves:
        return Limit()
    ns = np.concatenate([curve.ns for curve in curves])
    usable = np.concatenate([curve.converged for curve in curves]) & (ns >= smallest_n)
    log_n, span = np.log(ns), LEVEL_DECADES * np.log(10)
    top = log_n.max()
    earlier = log_n[usable & (log_n <= top - span + 1e-6)]
    if not len(earlier) or not usable[log_n.argmax()]:
        return Limit()
    tail = usable & (log_n >= earlier.max())
    error = _Series([curve.scaled_error for curve in curves])
    scale = _Series([curve.log_scale for curve in curves])
    if tail.sum() < 3 or not _is_level(error, scale, log_n, tail):
        return Limit()

    last = tail & (log_n >= top - span / 4)
    longer = usable & (log_n >= top - 1.5 * span)
    exponent = max(0.05, -2 * scale.combine(_fit(tail, log_n)[1])[0])  # corrections go like b²
    models = np.array(
        [
            _fit(last)[0],
            _fit(tail, np.exp(exponent * (top - log_n).clip(max=2 * span)))[0],
            _fit(tail, top / log_n.clip(1))[0],
            _fit(longer | tail, top / log_n.clip(1))[0],
        ]
    )
    values = models @ error.mean
    value, noise = error.combine(models.mean(axis=0))
    se = float(np.hypot(noise, np.ptp(values) / 2))
    return Limit(value, se, error.dof(models.mean(axis=0), se))


def _is_level(error: _Series, scale: _Series, log_n: Array, tail: Mask) -> bool:
    low, high = log_n[tail].min(), log_n[tail].max()
    position = (2 * log_n - low - high) / (high - low)  # from −1 to 1
    constant, slope, bend = _fit(tail, position, position**2)
    level = abs(error.combine(constant)[0])
    # The change from end to end, and a hump between them.
    for weights in (2 * slope, bend):
        change, noise = error.combine(weights)
        if not abs(change) <= _FLAT * level + min(noise, _FLAT * level):
            return False
    exponent_change, noise = scale.combine(4 * bend / (high - low))
    return bool(abs(exponent_change) <= _ONE_POWER + 3 * noise)
