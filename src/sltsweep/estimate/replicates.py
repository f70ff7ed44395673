"""The replicates of one hierarchical run: their phases weighed, and their chains checked."""

import numpy as np

from sltsweep.compiled import Array, Mask
from sltsweep.estimate.checks import Check
from sltsweep.estimate.convergence import agreement, mixing
from sltsweep.estimate.estimate import natural_size
from sltsweep.estimate.interpolate import integral_weights, value_weights
from sltsweep.estimate.phases import Weighing
from sltsweep.inference.record import Record
from sltsweep.inference.sampling import ALIGNED, Sampling
from sltsweep.sample.trace import FEATURES, LAMBDA, STEIN

_FEW_WEIGHTS = 5.0  # λ̂, which is half their number
_LEAST_MASS = 1e-3  # of a phase whose chains are checked: less is far inside any target


class Replicates:
    """Arrays are over (data sets, rungs), and the four half chains where they have a third axis."""

    def __init__(
        self, plan: Sampling, record: Record, precision: float, weighing: Weighing | None
    ) -> None:
        self.plan, self.record, self.precision, self.weighing = plan, record, precision, weighing
        self.misfit, self.misfit_se = map(float, record["misfit"][0])
        alone = np.ones((len(record["means"]), 1))
        self.weights = weighing.weights if weighing else alone
        self.sampled = weighing.sampled if weighing else alone > 0
        self.by_phase = _controlled_lambda(record, self.sampled)
        self.halves, self.means = self._weighted(self.by_phase), self.mixed("means")
        if plan.faint:
            # λ̂ is then nearly all noise of the labels. The fit's energy has the same mean.
            sides = self.mixed("energy_gap")[..., None] * [0.5, 0.5, -0.5, -0.5]
            self.halves = self.mixed("fit_energy")[..., None] + sides
        self.values = self.halves.mean(axis=-1)
        self.size = np.abs(self.values.mean(axis=0))
        if not (plan.problem.zero_truth or plan.faint):
            features = self.means[..., FEATURES].mean(axis=(0, 2))
            N = plan.problem.shape.N
            self.size = np.maximum(self.size, natural_size(N, features, np.ones(1)))
        self._check_chains()

    def _weighted(self, values: Array) -> Array:
        return np.einsum("dp,dp...->d...", self.weights, values)

    def mixed(self, name: str) -> Array:
        return self._weighted(self.record[name])

    def _check_chains(self) -> None:
        target, within = self.precision * self.size, self.mixed("within")
        self.checks = agreement(self.means, within, self._weighted(self.by_phase), target)
        found, mass = [], self.weights.mean(axis=0)
        self.in_glass = False  # whether chains fail their checks in a phase where all chains would
        for phase in sorted(np.flatnonzero(~(mass < _LEAST_MASS)), key=lambda phase: -mass[phase]):
            # A path that has no weight on a data set may have ended anywhere.
            rows = ~(self.weights[:, phase] < _LEAST_MASS)
            own = {name: self.record[name][rows, phase] for name in ("means", "within", "step")}
            found.append(mixing(own, self.plan.schedule.draws, self.by_phase[rows, phase], target))
            self.checks += found[-1].checks
            if self.plan.glassy and phase == ALIGNED:
                apart = np.mean(self.record["phase"][rows, phase] == ALIGNED) > 0.5
                self.in_glass = apart and not all(each.passed.all() for each in found[-1].checks)
        self.rhat = np.max([each.rhat for each in found], axis=0)
        self.ess = found[0].ess  # of the heaviest
        self.unmixed = np.max([each.error for each in found], axis=0)
        # The Stein control can leave almost no scatter, yet a region that the draws missed may
        # hold one part in their effective number of the posterior. There λ̂ may differ by one
        # parameter's worth, ½, even if it is constant in all that they saw.
        change = np.maximum(np.sqrt(within[..., LAMBDA].mean(axis=0)), np.minimum(self.size, 0.5))
        self.unseen = (self.size if self.plan.faint else change) / np.maximum(self.ess, 1)

    def _position(self, ns: Array) -> Array:
        return np.log(ns / self.plan.ns[0]) / self.spacing

    @property
    def spacing(self) -> float:
        return float(np.log(self.plan.ns[1] / self.plan.ns[0]))

    def reading(self, ns: Array, degree: int = 5) -> Array:
        """The matrix that takes values at the rungs to values at `ns`."""
        rungs = len(self.plan.ns)
        if self.plan.whole_ladder:
            return value_weights(rungs, self._position(ns), degree)
        if self.plan.drawn:  # all rungs are at n, or within the added points of it
            return np.full((1, rungs), 1 / rungs)
        return np.eye(rungs)[self._position(ns).round().astype(int)]

    def integral(self, ns: Array, degree: int = 5) -> Array:
        """Likewise to the integral over log n from the lowest rung."""
        return self.spacing * integral_weights(len(self.plan.ns), self._position(ns), degree)

    def checks_of(self, used: Mask) -> list[Check]:
        return [check.leaned_on(used) for check in self.checks]

    @property
    def half_control(self) -> Array:
        """c/2 at each rung, where c is G2's control variate, or 0 where its mean may not be zero.

        It takes the posterior mean from each chain in turn, so both must visit every mode,
        which the chains of a wide network do only while the data fix few of its weights.
        """
        plain = not self.misfit and self.plan.point_weights is None
        usable = plain and (not self.plan.weighed or self.size[-1] < _FEW_WEIGHTS)
        return usable * (self.mixed("fit_energy") - self.values)


def _controlled_lambda(record: Record, sampled: Mask) -> Array:
    """λ̂ of each half chain, less its regression on the zero-mean Stein statistic.

    Each data set's coefficient comes from the other data sets, so the mean stays unbiased.
    """
    covariance = record["covariance"] * sampled[..., None]
    variance = record["within"][..., STEIN] * sampled[..., None]
    others = variance.sum(axis=0) - variance
    slope = (covariance.sum(axis=0) - covariance) / np.where(others > 0, others, np.inf)
    return record["means"][..., LAMBDA] - slope[..., None] * record["means"][..., STEIN]
