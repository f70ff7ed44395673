"""A mean over replicates, with an error that also counts what replicates cannot show."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import stdtrit

from sltsweep.compiled import Array, Mask
from sltsweep.measure.variables import Status

# A design may take this share of the target error before it is refined.
DESIGN_SHARE = 0.4


@dataclass
class Estimate:
    samples: Array  # (replicates, cells)
    systematic: Array | float = 0.0  # from the design and from interpolation
    unseen: Array | float = 0.0  # from what the replicates may have missed; more of them lower it
    least: Array | float = 0.0  # a mean below this size is held to the precision of this size

    @cached_property
    def mean(self) -> Array:
        return self.samples.mean(axis=0)

    @cached_property
    def statistical(self) -> Array:
        return self.samples.std(axis=0, ddof=1) / np.sqrt(len(self.samples))

    @cached_property
    def se(self) -> Array:
        return np.sqrt(self.statistical**2 + np.square(self.systematic) + np.square(self.unseen))

    @property
    def dof(self) -> Array:
        return np.full(self.mean.shape, len(self.samples) - 1.0)

    def scaled(self, factor: Array) -> "Estimate":
        return Estimate(self.samples * factor, self.systematic * factor, self.unseen * factor)

    def _target(self, precision: float) -> Array:
        return precision * np.maximum(np.abs(self.mean), self.least)

    def _widened(self) -> Array:
        """Few replicates can agree by luck, so the target is held to their t interval."""
        return np.hypot(
            self.statistical * stdtrit(len(self.samples) - 1, 0.975) / 1.96, self.unseen
        )

    def precise(self, precision: float) -> Mask:
        return np.hypot(self._widened(), self.systematic) <= self._target(precision)

    def floored(self, precision: float) -> Mask:
        """Where no number of replicates would meet the target."""
        return np.abs(self.systematic) >= self._target(precision)

    def shortfall(self, precision: float) -> Array:
        """How many times the replicates the target needs, or a share of it if none would do."""
        room = self._target(precision) ** 2 - np.square(self.systematic)
        floor = (DESIGN_SHARE * self._target(precision)) ** 2
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.nan_to_num(self._widened() ** 2 / np.where(room > 0, room, floor))


def natural_size(N: int, features: Array, ns: Array) -> Array:
    """Half the estimation error of so many features.

    With a teacher, G − G^f has terms of both signs and can pass through zero, where no work
    would meet a relative target.
    """
    return N * features / (4 * ns)


def regressed(samples: Array, controls: Array) -> Array:
    """Samples (replicates, 1) less their regression on controls whose mean is zero.

    Each replicate's coefficients are fitted on the others, so the mean stays unbiased.
    """
    if len(samples) < 12 * controls.shape[1] or not np.isfinite(samples + controls).all():
        return samples
    columns = np.column_stack([np.ones(len(samples)), controls])
    solver = np.linalg.pinv(columns)
    fitted = solver @ samples[:, 0]
    leverage = np.sum(columns * solver.T, axis=1)
    without_own = fitted - solver.T * ((samples[:, 0] - columns @ fitted) / (1 - leverage))[:, None]
    return samples - np.sum(without_own[:, 1:] * controls, axis=1, keepdims=True)


@dataclass
class Findings:
    """What one run says about some n of a shape, under the cube's names."""

    ns: Array
    cells: dict[str, Array] = field(default_factory=dict)
    replicates: dict[str, Array] = field(default_factory=dict)
    reasons: dict[tuple[str, float], str] = field(default_factory=dict)
    shape: dict[str, float] = field(default_factory=dict)

    def add_transitions(self, name: str, ns: list[float]) -> None:
        self.shape[f"{name}_transitions"] = len(ns)
        self.shape[f"{name}_transition_n"] = ns[0] if ns else np.nan

    def add(self, name: str, estimate: Estimate, valid: Mask | bool = True) -> None:
        self.cells[name] = np.where(valid, estimate.mean, np.nan)
        self.cells[f"{name}_se"] = np.where(valid, estimate.se, np.nan)

    def add_with_replicates(self, name: str, estimate: Estimate, valid: Mask | bool) -> None:
        self.add(name, estimate, valid)
        self.cells[f"{name}_dof"] = np.where(valid, estimate.dof, np.nan)
        self.replicates[name] = np.where(valid, estimate.samples[:256], np.nan).T

    def set_status(self, name: str, index: int, status: Status, reason: str = "") -> None:
        statuses = self.cells.setdefault(f"{name}_status", np.zeros(len(self.ns)))
        statuses[index] = status
        if status != Status.OK:
            self.reasons[name, float(self.ns[index])] = reason

    def judge_precision(
        self, name: str, estimates: list[Estimate], faults: list[str], precision: float
    ) -> float:
        """Set each cell's status, and give the shortfall of the worst that has converged."""
        precise = np.all([estimate.precise(precision) for estimate in estimates], axis=0)
        for i, fault in enumerate(faults):
            if fault:
                self.set_status(name, i, Status.UNCONVERGED, fault)
            elif precise[i]:
                self.set_status(name, i, Status.OK)
            else:
                reached = max(estimate.se[i] / abs(estimate.mean[i]) for estimate in estimates)
                floored = any(estimate.floored(precision)[i] for estimate in estimates)
                cause = "the design's error leaves it" if floored else "the budget ended"
                reason = f"{cause} at a relative error of {reached:.2%}"
                self.set_status(name, i, Status.IMPRECISE, reason)
        converged = np.array([not fault for fault in faults])
        return max(e.shortfall(precision)[converged].max(initial=0.0) for e in estimates)
