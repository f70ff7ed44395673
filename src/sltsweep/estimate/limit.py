"""λ, the limit of n·G2 (eq. 37), from the tail of a measured curve and nothing else."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from sltsweep.compiled import Array, Mask
from sltsweep.estimate.checks import Check, failing, has_value
from sltsweep.estimate.estimate import Estimate
from sltsweep.estimate.phases import Contest
from sltsweep.estimate.variables import Status

# These four are set so that config/validation.yaml is level, and tests/ has curves that are not.
LEVEL_DECADES = 4
_FLAT = 0.02  # the most that n·G2 may change over those decades, relatively
_ONE_POWER = 0.02  # the most that the exponent of b's scale may change
_MOST_DOF = 30  # the spread of four tail models is itself a rough guide


class Curve(NamedTuple):
    """Points of one run. They share their data sets, so they are correlated."""

    ns: Array
    scaled_error: Estimate
    log_scale: Estimate
    status: Array  # of the chains at each point


class Limit(NamedTuple):
    value: float = np.nan
    se: float = np.nan
    dof: float = np.nan
    checks: tuple[Check, ...] = ()
    noise: float = 0.0  # the part of `se` that more data sets lower

    def shortfall(self, precision: float) -> float:
        """How many times the data sets meet the target, or leave the tail models most of `se`."""
        if not self.noise:
            return 0.0
        spread = self.se**2 - self.noise**2
        return self.noise**2 / max((precision * self.value) ** 2 - spread, spread / 4)


def _no_limit(reason: str, status: Status = Status.NOT_LEVELLED) -> Limit:
    return Limit(checks=(failing(status, reason),))


class _Series:
    def __init__(self, parts: list[Estimate]) -> None:
        self._parts = parts
        self.mean = np.nan_to_num(np.concatenate([part.mean for part in parts]))
        self.covariance = block_diag(
            *(
                np.atleast_2d(np.cov(part.samples.T)) / len(part.samples)
                + np.outer(*2 * [np.broadcast_to(part.systematic, part.mean.shape)])
                + np.diag(part.se**2 - part.statistical**2 - np.square(part.systematic))
                for part in parts
            )
        )
        np.nan_to_num(self.covariance, copy=False)  # a point that overflowed has no weight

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
    span = LEVEL_DECADES * np.log(10)
    least_top = f"1e{np.ceil(np.log10(smallest_n)) + LEVEL_DECADES:.0f}"
    log_n = np.log(np.concatenate([curve.ns for curve in curves] or [np.ones(1)]))
    top, usable = log_n.max(), log_n >= np.log(smallest_n)
    if top - span + 1e-6 < np.log(smallest_n):
        return _no_limit(f"it needs G2 up to n = {least_top} or more")
    earlier = log_n[usable & (log_n <= top - span + 1e-6)]
    tail = usable & (log_n >= earlier.max(initial=-np.inf))
    if not len(earlier) or tail.sum() < 3:
        return _no_limit(f"it needs G2 at n = {np.exp(top) / 1e3:.3g} too", Status.SKIPPED)
    status = np.concatenate([curve.status for curve in curves])
    if not has_value(status[tail]).all():
        return _no_limit("the chains failed a check in the last decades of n", Status.UNCONVERGED)
    error = _Series([curve.scaled_error for curve in curves])
    scale = _Series([curve.log_scale for curve in curves])
    if not _is_level(error, scale, log_n, tail):
        return _no_limit(f"n·G2 is not level over its last decades; try n = {further(np.exp(top))}")

    last = tail & (log_n >= top - span / 4)
    longer = usable & (status == Status.OK) & (log_n >= top - 1.5 * span)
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
    mixed = (status[tail] == Status.OK).all(keepdims=True)
    check = Check(mixed, Status.SLOW_MIXING, "R-hat is above its limit in the last decades of n")
    return Limit(value, se, error.dof(models.mean(axis=0), se), (check,), noise)


def further(n: float) -> str:
    """Far enough for a curve that settles at n to be level."""
    return f"1e{np.ceil(np.log10(n) - 1e-9) + LEVEL_DECADES:.0f}"


def is_least_slope(limit: Limit, last: Contest) -> Check | None:
    """Whether no phase that loses at the last n will win later. None if it is too close to say."""
    slopes, leads = Estimate(last.slopes), last.F - last.F.min()
    lower = slopes.mean < limit.value * (1 - _FLAT) - 3 * np.hypot(slopes.se, limit.se)
    if lower.any():
        path = slopes.mean.argmin()
        switch = last.n * np.exp(min(leads[path] / (limit.value - slopes.mean[path]), 100))
        reason = (
            f"n·G2 is level at {limit.value:.4g}, but a phase with the slope "
            f"{slopes.mean[path]:.4g} takes over near n = {switch:.0e}; try n = {further(switch)}"
        )
        return failing(Status.NOT_LEVELLED, reason)
    # A loser's slope may still be falling.
    clear = last.with_winner | (slopes.mean > limit.value * (1 + 2 * _FLAT) + 3 * slopes.se)
    return Check(np.array([True]), Status.NOT_LEVELLED, "") if clear.all() else None


def with_lower_slopes(limit: Limit, contest: Contest, drift: float = 0.0) -> Limit:
    """Count as error how far a path's slope may lie under the limit, beyond its `drift` in n.

    The winner's phase is the curve's own, so only what is beyond noise counts. A rival is measured
    on a few visits, which pass any test of significance, so its noise counts too.
    """
    slopes = Estimate(contest.slopes)
    noise = np.where(contest.with_winner, -2 * np.hypot(slopes.se, limit.se), slopes.se)
    gaps = limit.value - drift - slopes.mean + noise
    rival = gaps.argmax()
    reason = (
        f"n·G2 is level at {limit.value:.4g}, but a phase with the slope {slopes.mean[rival]:.4g} "
        f"± {slopes.se[rival]:.2g} perhaps takes over; try n = {further(contest.n)}"
    )
    gap = max(0.0, gaps.max())
    small = Check(np.array([gap <= _FLAT * abs(limit.value)]), Status.NOT_LEVELLED, reason)
    return limit._replace(se=float(np.hypot(limit.se, gap)), checks=(small,))


def holds_far_out(limit: Limit, n: float, slopes: Array, far_n: float) -> Check:
    """Whether the least slope of F that either path finds at `far_n` is still this limit.

    `slopes` is (data sets, paths). A curve that is level up to n may yet change phase, or show
    features that a narrow prior has hidden.
    """
    least = Estimate(slopes[:, [slopes.mean(axis=0).argmin()]])
    slope, drift = least.mean[0], 0.5 * (1 / np.log(n) - 1 / np.log(far_n))
    allowed = _FLAT * abs(limit.value) + abs(drift) + 3 * np.hypot(least.se, limit.se)
    reason = (
        f"n·G2 is level at {limit.value:.4g}, but a phase with the slope {slope:.4g} takes over "
        f"at a larger n; try n = {far_n:.0e}"
    )
    return Check(np.abs(slope - limit.value) <= allowed, Status.NOT_LEVELLED, reason)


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
