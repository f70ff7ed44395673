"""G2 on drawn data, from the KL distance to the mixture over draws of b (eqs. 10 and 12)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from sltsweep.compiled import Array
from sltsweep.estimate.checks import Check
from sltsweep.estimate.convergence import may_be_zero
from sltsweep.estimate.estimate import DESIGN_SHARE, regressed
from sltsweep.estimate.g2.estimator import G2Estimator, Reading
from sltsweep.estimate.g2.predictive import as_test, mixture_divergence, predict
from sltsweep.estimate.replicates import Replicates
from sltsweep.estimate.variables import Status
from sltsweep.inference.data_set import DataSet
from sltsweep.inference.record import Record
from sltsweep.model.design import Rule
from sltsweep.sample.chain import Chain
from sltsweep.sample.ladder import at_rung

# A mixture's bias falls like 1/draws only once doubling them changes KL by less than this, in
# nats. At (30, 30, 30), n = 100, a change of 0.8 leaves a bias of over 5.
OVERLAP = 0.05


@dataclass(frozen=True)
class Mixture(G2Estimator):
    test_rule: Rule

    def of_data(self, data: DataSet) -> Record:
        """Functions of the data with mean zero: of the inputs' spread, and the noise's slopes."""
        weighted = np.sqrt(data.points.weight) * data.points.x
        spread = (weighted**2).sum(axis=1)
        # Each is χ² with one degree of freedom, unless a table's column is zero in all rows drawn.
        square = (data.noise @ weighted.T)[:, spread > 0] ** 2 / spread[spread > 0]
        inputs = spread.mean() / self.plan.problem.model.inputs.mean_square - 1
        slopes = square.sum(), math.sqrt(2) * np.exp(-square / 2).sum()
        most = len(spread) * len(square)
        return {"controls": np.array([inputs, *((each - square.size) / most for each in slopes)])}

    def of_chains(
        self, data: DataSet, chains: list[Chain], energy: Array, rng: Generator
    ) -> Record:
        names = ("excess", "jackknife", "overlap")
        return dict(zip(names, self._divergence_excess(data, chains, rng), strict=True))

    def _divergence_excess(self, data: DataSet, chains: list[Chain], rng: Generator) -> Array:
        """What λ̂ lacks of n·KL − c/2, which estimates n·G2 (eq. 12); the jackknife's part of
        that; and its part of KL itself, which is small where the mixture's components overlap.

        c = Σ ε·(f̄ − f₀) − tr Var f over the data has mean zero by Stein's lemma, and
        −c/2 = λ̂ − ½‖f̄ − f₀‖². So λ̂ can use every draw, and only a small rest needs KL.
        """
        problem, n, top = self.plan.problem, self.plan.n, at_rung(data.ladder, -1)
        test = self.test_rule.points(rng)
        test_data = as_test(problem, test.x, top)
        draws = np.concatenate([chain.kept[-1] for chain in chains])
        residual, error, variance = predict(top, draws, test_data)
        noise = rng.standard_normal(test_data.y.shape)

        def excess(part: slice) -> Array:
            divergence = mixture_divergence(error[part], variance[part], noise) @ test.weight
            fitted = data.noise - residual[part].mean(axis=0)
            return np.array([n * divergence - 0.5 * np.vdot(fitted, fitted), divergence])

        # The jackknife over the two chains takes out the bias of a finite mixture.
        half = len(draws) // 2
        both = excess(slice(None))
        step = both - (excess(slice(half)) + excess(slice(half, None))) / 2
        value = both[0] + step[0]
        if data.fit.error:
            value -= 0.5 * n * np.sum(data.fit.residual(problem, test.x) ** 2 * test.weight)
            value += 0.5 * n * np.sum(data.misfit**2 * data.points.weight)
        return np.array([value, *step])

    def samples(self, found: Replicates) -> Array:
        return found.values[:, -1:] + found.mixed("excess")[:, None]

    def read(self, found: Replicates, ns: Array) -> Reading:
        samples = with_fitted_controls(found, self.samples(found))
        step, overlap = found.mixed("jackknife")[:, None], abs(found.mixed("overlap").mean())
        enough = may_be_zero(step, found.precision / 3 * found.size[-1]) & (overlap <= OVERLAP)
        check = Check(enough, Status.UNCONVERGED, "the predictive mixture has too few draws")
        reading, design = found.reading(ns), step.mean(axis=0)
        allowed = DESIGN_SHARE * found.precision * abs(samples.mean())
        needed = max(abs(design[0]) / allowed, overlap / OVERLAP)
        unmixed = np.abs(reading) @ found.unmixed
        return Reading(samples, design, reading != 0, unmixed, [check], draws_needed=needed)


def with_fitted_controls(found: Replicates, samples: Array) -> Array:
    """At small n the best coefficient of c is not ½, and the data's own spread matters."""
    controls = [found.half_control[:, -1:], found.record["controls"]]
    return regressed(samples, np.hstack(controls[found.plan.faint :]))
