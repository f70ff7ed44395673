"""G2 near the kernel limit, beside single-layer learning on the same data.

Both then vary alike from one data set to the next. So their difference has little noise, and so has
G2 as that difference plus a G1 in closed form. The same goes for F2.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from sltsweep.compiled import Array
from sltsweep.estimate.g2.estimator import Reading
from sltsweep.estimate.g2.mixture import Mixture
from sltsweep.estimate.g2.predictive import as_test, predict
from sltsweep.estimate.replicates import Replicates
from sltsweep.inference.data_set import DataSet
from sltsweep.inference.record import Record
from sltsweep.inference.single_layer import scaled_error_and_free_energy
from sltsweep.model.design import Drawn, Points
from sltsweep.sample.chain import Chain
from sltsweep.sample.ladder import at_rung
from sltsweep.sample.posterior import evaluate

_DRAWS = 24  # of b from the prior, for each of the two: a quarter of those in the mixture


@dataclass(frozen=True)
class Paired(Mixture):
    def of_chains(
        self, data: DataSet, chains: list[Chain], energy: Array, rng: Generator
    ) -> Record:
        problem, design, test = self.plan.problem, self.plan.design, self.test_rule.points(rng)
        assert isinstance(design, Drawn)
        draws = rng.standard_normal((_DRAWS, *problem.b_shape))
        same = np.mean([self._frozen(data, b, test) for b in draws], axis=0)
        fresh = [scaled_error_and_free_energy(problem, design, test, rng) for _ in range(_DRAWS)]
        record = {"frozen": same, "frozen_control": same - np.mean(fresh, axis=0)}
        return record | super().of_chains(data, chains, energy, rng)

    def _frozen(self, data: DataSet, b: Array, test: Points) -> Array:
        """n·KL − c/2 and F at this b. Their means are n·G1 and F1."""
        top, N = at_rung(data.ladder, -1), self.plan.problem.shape.N
        _, (error,), (V1,) = predict(top, b[None], as_test(self.plan.problem, test.x, top))
        divergence = N * np.log1p(V1) + ((error**2).sum(axis=0) - N * V1) / (1 + V1)
        fit = evaluate(top, b, True)
        c = np.vdot(data.noise, data.noise - fit.residual) - N * fit.leverage.sum()
        F = -fit.log_likelihood - 0.5 * np.vdot(data.noise, data.noise)
        return np.array([(self.plan.n * divergence @ test.weight - c) / 2, F])

    def read(self, found: Replicates, ns: Array) -> Reading:
        own, control = self.samples(found), found.mixed("frozen_control")[:, :1]
        read = super().read(found, ns)
        samples = min(read.samples, own - control, key=np.var)
        return read._replace(samples=samples, gap=found.mixed("frozen")[:, :1] - own)

    def controlled_free_energy(self, found: Replicates, F: Array) -> Array:
        plain = super().controlled_free_energy(found, F)
        return min(plain, F - found.mixed("frozen_control")[:, 1:], key=np.var)
