"""G2 at large n, as the slope λ̂ of F on a rule for q(x) (eq. 19), with that rule's corrections."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from sltsweep.compiled import Array
from sltsweep.estimate.checks import Check
from sltsweep.estimate.crowding import crowding_checks, crowding_error, on_all_inputs
from sltsweep.estimate.g2.estimator import DesignTerms, G2Estimator, Reading
from sltsweep.estimate.g2.predictive import as_test, predict
from sltsweep.estimate.replicates import Replicates
from sltsweep.estimate.variables import Status
from sltsweep.inference.data_set import DataSet
from sltsweep.inference.record import Record
from sltsweep.model.best_fit import best_fit
from sltsweep.model.design import Rule
from sltsweep.sample.chain import Chain
from sltsweep.sample.ladder import at_rung


@dataclass(frozen=True)
class Quadrature(G2Estimator):
    test_rule: Rule | None  # for fresh points, unless the design's rule is exact
    most_overfit: float  # as a share of λ̂

    def of_data(self, data: DataSet) -> Record:
        whole = best_fit(self.plan.problem).error
        return {"misfit_error": np.array(data.fit.error / whole - 1 if whole else 0.0)}

    def of_chains(
        self, data: DataSet, chains: list[Chain], energy: Array, rng: Generator
    ) -> Record:
        variance = (chains[0].means[:, -1] + chains[1].means[:, -1]) / 2 - 2 * energy
        crowding = (variance / self.plan.problem.shape.N) ** 2 @ (1 / data.points.weight)
        fresh, own = np.zeros((2, len(crowding)))
        if self.test_rule:
            fresh, own = self._distances(data, self.test_rule, chains, rng)
        if data.fit.error:
            # `misfit_error` then tests the points. Chains may also rest at another fit, a
            # distance of order n away, so only a share of that distance says that they cheat.
            overfit, memorized = 0 * own, fresh - (1 + self.most_overfit) * own
        else:
            overfit = memorized = fresh - own
        return {"crowding": crowding, "overfit": overfit, "memorized": memorized}

    def _distances(
        self, data: DataSet, test_rule: Rule, chains: list[Chain], rng: Generator
    ) -> Array:
        """½n‖f̄ − the best fit‖² at each rung, on fresh points and on the design.

        Their difference is the slope of F2 as the design is blended into q(x), where it is zero.
        """
        problem, test = self.plan.problem, test_rule.points(rng)
        test_data = as_test(problem, test.x, at_rung(data.ladder, -1))
        best, roots = data.fit.residual(problem, test.x), np.sqrt(data.weights(data.ladder))
        out = np.zeros((2, len(self.plan.ns)))
        for chain in chains:
            for r, draws in enumerate(chain.kept):
                residual, error, _ = predict(at_rung(data.ladder, r), draws, test_data)
                fresh = self.plan.ns[r] * np.sum((error.mean(axis=0) - best) ** 2 * test.weight)
                own = np.sum((data.noise - residual.mean(axis=0) - roots[r] * data.misfit) ** 2)
                out[:, r] += 0.5 * np.array([fresh, own]) / len(chains)
        return out

    def finite_n(self, found: Replicates, ns: Array) -> Array:
        crowding = np.abs(found.reading(ns, 1) @ found.mixed("crowding").mean(axis=0))
        if self.test_rule:
            crowding = on_all_inputs(crowding, self.plan.design.size)
        return crowding_error(self.plan.problem.shape.N, crowding, ns, found.misfit)

    def path_shift(self, record: Record) -> tuple[Array, Array]:
        """Of a phase that was left out, the overfit is only known to be at least 0.

        Chains may learn the design far better than their walker had, which voids the shift.
        """
        shift = record["sampled"] * record["overfit"][..., -1] / 2
        return shift, self._shift_error(shift, record["slopes"])

    def _shift_error(self, shift: Array, slope: Array) -> Array:
        return np.where(2 * shift > self.most_overfit * np.maximum(slope, 1), shift, shift / 2)

    def read(self, found: Replicates, ns: Array) -> Reading:
        reading, mean = found.reading(ns), found.values.mean(axis=0)
        # F lacks half the overfit, which grows like λ̂². So G lacks overfit · d log λ̂ / d log n.
        overfit = found.mixed("overfit").mean(axis=0)
        slope = np.gradient(np.eye(len(mean)), found.spacing, axis=0) * overfit.any()
        shift = reading @ (overfit * (slope @ mean) / np.maximum(np.abs(mean), 0.1))
        if self.plan.faint:  # it then grows like λ̂ itself, and like n², so G lacks all of it
            shift, slope = reading @ overfit, 0 * slope
        design = shift + found.record["misfit_error"].mean() * (reading @ mean)
        used = reading != 0
        return Reading(
            found.values @ reading.T + shift,
            design,
            used @ (slope != 0) | used,
            np.abs(reading) @ found.unmixed,
            self._checks(found, ns),
            other=np.hypot((reading - found.reading(ns, 3)) @ mean, self.finite_n(found, ns)),
        )

    def design_terms(self, found: Replicates, ns: Array, F: Array) -> DesignTerms:
        shift = found.mixed("overfit") @ found.reading(ns).T / 2
        misfit = np.abs(found.record["misfit_error"].mean() * F)
        error = self._shift_error(shift.mean(axis=0), found.reading(ns) @ found.size)
        errors = np.abs(error), misfit, self.finite_n(found, ns)
        return DesignTerms(shift, *errors, self._checks(found, ns))

    def _checks(self, found: Replicates, ns: Array) -> list[Check]:
        reading = found.reading(ns)
        size = np.abs(reading @ found.size) + ns * found.misfit
        checks = crowding_checks(self.finite_n(found, ns), size, found.precision)
        if self.test_rule:
            # The corrections are of first order. They fail where a network has learned the
            # design's points, as with features that agree on them and nowhere else.
            most = self.most_overfit * found.size + 0.1 * (not self.plan.faint)
            holds = found.mixed("memorized").mean(axis=0) <= most
            reason = "the fit holds on the design's points alone"
            checks.append(Check(holds, Status.UNCONVERGED, reason).leaned_on(reading != 0))
        return checks
