"""The runs of G1 and F1."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar, Self

import numpy as np
from numpy.random import Generator

from sltsweep.estimate.findings import Remedy
from sltsweep.estimate.single_layer import assess_drawn, assess_spectral
from sltsweep.estimate.variables import SINGLE_LAYER_VARIABLES
from sltsweep.inference.record import Checkpoint, Record
from sltsweep.inference.single_layer import drawn_replicate
from sltsweep.inference.spectrum import spectral_replicate
from sltsweep.model import design
from sltsweep.model.design import Drawn, Rule, round_points
from sltsweep.model.problem import Problem
from sltsweep.plan.cost import Cost, single_layer_cost, spectral_cost
from sltsweep.plan.part import Part, Study

VARIABLES = SINGLE_LAYER_VARIABLES

_NODES = 32  # a half, which integrates products of the prior's features to rounding
_STATUSES = ("G1", "F1")


@dataclass(frozen=True)
class DrawnRecipe:
    problem: Problem
    n: float

    kind: ClassVar = "single-layer"
    tail_replicates = 128

    @cached_property
    def designs(self) -> tuple[Drawn, Rule, Rule]:
        """For the data, the test points, and the fit of eq. 21, which must err far less."""
        problem, n = self.problem, self.n
        test = round_points(min(1024, max(64, n / 8 if problem.zero_truth else n)))
        sizes = test, round_points(max(1024, 16 * n))
        test_rule, population = (design.rule(problem, _NODES, size) for size in sizes)
        return design.drawn(problem, int(n), _NODES), test_rule, population

    @cached_property
    def cost(self) -> Cost:
        data, test, population = self.designs
        return single_layer_cost(self.problem, data, test.size, population.size)

    def replicate(self, rng: Generator, checkpoint: Checkpoint | None) -> Record:
        return drawn_replicate(self.problem, *self.designs, rng)

    def improved(self, remedy: Remedy) -> None:
        return None


@dataclass(frozen=True)
class SpectralRecipe:
    problem: Problem
    ns: tuple[float, ...]
    fineness: int = 0  # a Sobol design has 2^fineness times its base size

    kind: ClassVar = "spectrum"
    tail_replicates = 128

    @cached_property
    def rule(self) -> Rule:
        H = self.problem.shape.H
        points = round_points(max(256, min(16 * H, 2048), 4 * H)) * 2**self.fineness
        return design.rule(self.problem, min(160, _NODES + 4 * H), points)

    @property
    def streamed(self) -> bool:
        """Whether to try Cholesky, which is level-3 BLAS, before the SVD, which is not."""
        M, _, H = self.problem.shape
        features_below_degree_six = math.comb(M + 5, 5)
        plain = self.problem.zero_truth and not self.rule.exact
        return plain and 256 <= H <= features_below_degree_six

    @cached_property
    def cost(self) -> Cost:
        return spectral_cost(self.problem, self.rule, len(self.ns), self.streamed)

    def replicate(self, rng: Generator, checkpoint: Checkpoint | None) -> Record:
        return spectral_replicate(self.problem, np.array(self.ns), self.rule, self.streamed, rng)

    def improved(self, remedy: Remedy) -> Self | None:
        refinable = not self.rule.exact and self.fineness < 6
        return replace(self, fineness=self.fineness + 1) if refinable else None


def parts(study: Study) -> list[Part]:
    problem, (drawn, large) = study.problem, study.split(study.single_layer)
    found = [part for n in drawn for part in _on_drawn_inputs(study, n)]
    # Eq. 35 holds at zero truth only. It is not worth a run that dwarfs the drawn ones.
    recipe = SpectralRecipe(problem, tuple(drawn + large if problem.zero_truth else large))
    if large or (recipe.ns and recipe.cost.seconds < 1):
        ns = np.array(recipe.ns)
        part = Part(
            recipe,
            large,
            _STATUSES,
            lambda _, record: assess_spectral(problem, ns, record, large, study.precision),
            study.seconds,
            _scatter(study, large[0]) if large else 0,
            if_crowded=partial(_on_drawn_inputs, study),
        )
        found.append(part)
    return found


def _on_drawn_inputs(study: Study, n: float) -> list[Part]:
    part = Part(
        DrawnRecipe(study.problem, n),
        [n],
        _STATUSES,
        lambda _, record: assess_drawn(study.problem, n, record, study.precision),
        study.seconds,
        _scatter(study, n),
    )
    return [part]


def _scatter(study: Study, n: float) -> float:
    falling = max(n**-0.2, min(2.5 * n**-0.2, 0.4), 0.04)  # level from n = 10² to 10⁴
    relative = falling if study.problem.zero_truth else 0.6
    return 1.1 * relative / math.sqrt(study.shape.H * study.shape.M) / study.precision
