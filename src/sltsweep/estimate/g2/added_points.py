"""G2 on drawn data with no predictive mixture: turn up the weight w of a few further points.

By eq. 19, adding k points raises F by the sum of G2 over k sample sizes. By Stein's lemma the
mean slope of F in w is ½‖f̄ − f₀‖² summed over those points, for the posterior mean f̄ (Verdú
2010). The k sizes are centred on n.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre
from numpy.random import Generator

from sltsweep.compiled import Array
from sltsweep.estimate.checks import Check
from sltsweep.estimate.convergence import may_be_zero
from sltsweep.estimate.estimate import Estimate, regressed
from sltsweep.estimate.g2.estimator import G2Estimator, Reading
from sltsweep.estimate.replicates import Replicates
from sltsweep.estimate.variables import Status
from sltsweep.inference.data_set import DataSet
from sltsweep.inference.record import Record
from sltsweep.sample.chain import Chain

_SHARE = 0.15  # of n, that is added: its `curvature_error` is then within the default share


class AddedPoints(NamedTuple):
    before: int  # points of full weight
    extra: int  # points that are added
    weights: Array  # w at each rung: Gauss–Legendre nodes in log(1 + V·w)
    terms: Array  # (2, rungs): from w times the slope, the integral and its last Legendre term

    @property
    def curvature_error(self) -> float:
        """Of the mean over k sizes, relatively, if n²·G″ is up to 6 G. For G ∝ 1/n it is 2 G."""
        return (self.extra**2 - 1) / (4 * (self.before + self.extra / 2) ** 2)


def added_points(n: int, variance: float, halvings: int) -> AddedPoints:
    """`variance` is a guess at V₁, since a point starts to count at w = 1/V₁."""
    half = int(_SHARE * n / 2 ** (halvings + 1))
    span = math.log1p(variance)
    nodes, rule = legendre.leggauss(2 + math.ceil(0.8 * span) + halvings)
    weights = np.expm1(span * (nodes + 1) / 2) / variance
    integral = rule * span / 2 * (1 + 1 / (variance * weights))
    last = integral * (2 * len(nodes) - 1) * legendre.Legendre.basis(len(nodes) - 1)(nodes)
    return AddedPoints(n - half, 2 * half + 1, weights, np.array([integral, last]))


@dataclass(frozen=True)
class ByAddedPoints(G2Estimator):
    added: AddedPoints

    def of_data(self, data: DataSet) -> Record:
        x, noise = (part[:, self.added.before :] for part in (data.points.x, data.noise))
        spread = np.mean(x**2) / self.plan.problem.model.inputs.mean_square
        return {"controls": np.array([spread, np.mean(noise**2)]) - 1}

    def of_chains(
        self, data: DataSet, chains: list[Chain], energy: Array, rng: Generator
    ) -> Record:
        added = self.added
        energy = energy - 0.5 * data.weights(data.ladder) * (data.misfit**2).sum(axis=0)
        # c = ε·ḡ − tr Var g at each added point, whose mean is zero.
        first, second = (chain.means[..., added.before :] for chain in chains)
        noise = data.noise[:, added.before :]
        g, other = noise - first[:, :-1], noise - second[:, :-1]
        c = (noise * (g + other) / 2 + g * other).sum(axis=1) - (first + second)[:, -1] / 2
        return {
            "added": self.plan.n * added.terms @ energy[:, added.before :].mean(axis=1),
            "added_control": added.terms[0] @ c.mean(axis=1),
        }

    def path_shift(self, record: Record) -> tuple[Array, Array]:
        """The paths end a little past n."""
        shift = (1 - self.plan.design.size / self.plan.n) * record["added"][..., 0]
        return shift, np.zeros_like(shift)

    def read(self, found: Replicates, ns: Array) -> Reading:
        control, terms = found.mixed("added_control"), Estimate(found.mixed("added"))
        controls = np.column_stack([control, found.record["controls"]])
        # In equilibrium c has the mean zero, and the slope of F has two forms that differ by c/2.
        # Chains in separate glassy states have too small a product, but still about the right λ̂.
        # The c of all points shows that far more sharply than that of the added ones.
        whole = (found.values - found.mixed("fit_energy")).mean(axis=1, keepdims=True)
        forms = Estimate(self.plan.n / 2 * control[:, None] if found.misfit else whole)
        samples = regressed(terms.samples[:, :1] + (0 if found.misfit else whole), controls)
        reading = found.reading(ns)
        # A Gauss rule misses the terms from twice the degree of the last one that it sees.
        value, square = terms.mean[0], max(0.0, terms.mean[1] ** 2 - 4 * terms.statistical[1] ** 2)
        design = np.hypot([self.added.curvature_error * value], square / value)
        unmixed = np.maximum(
            reading @ found.unmixed * np.abs(samples.mean()) / found.size.mean(),
            (np.abs(forms.mean) - forms.statistical) / 2,
        )
        agree = may_be_zero(forms.samples, found.precision * abs(samples.mean()))
        check = Check(agree, Status.SLOW_MIXING, "the fit breaks Stein's identity in the noise")
        return Reading(samples, design, reading != 0, unmixed, chain_checks=[check])
