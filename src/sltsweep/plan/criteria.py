"""The runs of `compute: [criteria]`: each data set is sampled at three temperatures."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar, Self

from numpy.random import Generator

from sltsweep.estimate.criteria import assess
from sltsweep.estimate.criteria.data_set import at_posterior, tempered
from sltsweep.estimate.estimate import FREE_ENERGY_SLACK
from sltsweep.estimate.findings import Assessment, Remedy
from sltsweep.inference.data_set import DataSet
from sltsweep.inference.pairs import next_stages
from sltsweep.inference.record import Checkpoint, Record
from sltsweep.inference.sampling import Sampling
from sltsweep.inference.stages import SUMMARY, Sampler, Stage
from sltsweep.model import design
from sltsweep.model.design import Drawn, Rule, round_points
from sltsweep.model.problem import Problem
from sltsweep.plan.cost import Cost, hierarchical_cost
from sltsweep.plan.part import Part, Study
from sltsweep.plan.policy import Policy, revision_of
from sltsweep.plan.regimes import is_wide
from sltsweep.plan.rounds import first_seconds
from sltsweep.sample.chain import Schedule
from sltsweep.theory.table import theory_table

WORD = "criteria"
VARIABLES = assess.VARIABLES

_BETAS = (1.0, 1.5)  # times 1/log n, which is WBIC's own β (Watanabe 2013)
_ALWAYS_RUN = 60.0  # seconds of a first round. Cost grows with n, so a longer one needs the budget


@dataclass(frozen=True)
class _AtTemperature(Policy):
    """Its n is β times the number of samples, each of which stays a point of its own."""

    samples: int = 1

    @cached_property
    def faint(self) -> bool:
        return False

    @cached_property
    def design(self) -> Drawn:
        return Drawn(self.problem.model.inputs, self.problem.shape.M, self.samples)

    @cached_property
    def schedule(self) -> Schedule:
        base = super().schedule
        draws = max(base.draws, 32 * 3**self.length)
        return base._replace(draws=draws, kept=draws if self.n == self.samples else 1)


@dataclass(frozen=True)
class CriteriaRecipe:
    problem: Problem
    n: float
    length: int = 0  # as in `Effort`
    slowness: int = 0

    kind: ClassVar = "criteria"
    tail_replicates = 128

    @property
    def revision(self) -> int:
        return revision_of(self.plans[0])

    @cached_property
    def plans(self) -> list[Sampling]:
        """A ladder gives F at β = 1, and carries chains between a teacher's modes at any β."""
        problem, n, wide = self.problem, self.n, is_wide(self.problem)
        betas = [1.0, *(beta / math.log(n) for beta in _BETAS if n > 1)]
        ladders = [not wide and (beta == 1 or not problem.zero_truth) for beta in betas]
        policy = partial(_AtTemperature, length=self.length, slowness=self.slowness, samples=int(n))
        return [
            policy(problem, beta * n, True, ladder, wide).sampling
            for beta, ladder in zip(betas, ladders, strict=True)
        ]

    @cached_property
    def test_rule(self) -> Rule:
        size = min(max(self.n, 128), 1024) if self.problem.zero_truth else 1024
        return design.rule(self.problem, 24, round_points(size))

    @cached_property
    def cost(self) -> Cost:
        posterior, *others = self.plans
        # The pointwise terms and the second side's predictions each take a pass over the data.
        first = hierarchical_cost(posterior, 2 * self.test_rule.size + 3 * int(self.n))
        rest = sum(hierarchical_cost(plan, 0).seconds for plan in others)
        return first._replace(seconds=first.seconds + rest + 3e-3)

    def replicate(self, rng: Generator, checkpoint: Checkpoint | None) -> Record:
        data = DataSet.draw(self.plans[0], rng)
        runs = [at_posterior(data, self.test_rule, rng, checkpoint)]
        runs += [tempered(data, plan, rng) for plan in self.plans[1:]]
        return {f"{i}{name}": values for i, run in enumerate(runs) for name, values in run.items()}

    def next_stages(self, done: Mapping[Stage, Record]) -> list[Stage]:
        """Those at β = 1. The other temperatures are part of the summary."""
        return next_stages(self.plans[0], done)

    def share(self, stage: Stage) -> float:
        first = 1 / len(self.plans)
        return first * stage.share(self.plans[0]) + (1 - first) * (stage == SUMMARY)

    def run_stage(self, stage: Stage, rng: Generator, checkpoint: Checkpoint | None) -> Record:
        return Sampler(DataSet.draw(self.plans[0], rng), rng, checkpoint).run(stage)

    def by_temperature(self, record: Record) -> list[Record]:
        return [
            {name[1:]: values for name, values in record.items() if name[0] == str(i)}
            for i in range(len(self.plans))
        ]

    def improved(self, remedy: Remedy) -> Self | None:
        done = getattr(self, remedy.value)
        most = 3 if remedy == Remedy.LONGER else 2
        return replace(self, **{remedy.value: done + 1}) if done < most else None


def parts(study: Study) -> list[Part]:
    return [_part(study, n) for n in study.asked(WORD)]


def _part(study: Study, n: float) -> Part:
    def assessed(used: CriteriaRecipe, record: Record) -> Assessment:
        (exact,) = theory_table(study.model, [study.shape])["lambda_exact"]
        return assess.assess_criteria(
            used.plans, used.by_temperature(record), study.precision, exact
        )

    recipe, scatter = CriteriaRecipe(study.problem, n), 1 / (FREE_ENERGY_SLACK * study.precision)
    optional = first_seconds(recipe) > _ALWAYS_RUN
    return Part(recipe, [n], tuple(assess.QUANTITIES), assessed, study.seconds, scatter, optional)
