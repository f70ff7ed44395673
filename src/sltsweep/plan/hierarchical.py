"""The runs of G2 and F2."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar, Self

from numpy.random import Generator

from sltsweep.estimate.estimate import FREE_ENERGY_SLACK
from sltsweep.estimate.findings import Assessment, Remedy
from sltsweep.estimate.g2.paired import Paired
from sltsweep.estimate.hierarchical import HierarchicalFindings, assess_hierarchical
from sltsweep.estimate.limit import LEVEL_DECADES, measured_limit
from sltsweep.estimate.variables import HIERARCHICAL_VARIABLES
from sltsweep.inference.data_set import DataSet
from sltsweep.inference.joint import sampler_for
from sltsweep.inference.pairs import next_stages
from sltsweep.inference.record import Checkpoint, Record
from sltsweep.inference.stages import Stage
from sltsweep.model.design import Sobol
from sltsweep.plan.cost import Cost, hierarchical_cost, joint_cost
from sltsweep.plan.joint import JointPolicy, suits_joint
from sltsweep.plan.part import Part, Study
from sltsweep.plan.policy import FAR_N, Policy
from sltsweep.plan.regimes import is_faint, is_wide, outgrows_mixture

VARIABLES = HIERARCHICAL_VARIABLES


@dataclass(frozen=True)
class HierarchicalRecipe(Policy):
    kind: ClassVar = "hierarchical"

    @cached_property
    def cost(self) -> Cost:
        test_rule = getattr(self.estimator, "test_rule", None)
        return hierarchical_cost(self.sampling, test_rule.size if test_rule else 0)

    @property
    def tail_replicates(self) -> int:
        """With few directions, a rare data set decides the variance: the kurtosis reaches 50."""
        base = 128 if not self.drawn else 512 if self.whole_ladder else 2048
        return base // self.sampling.directions**2

    def replicate(self, rng: Generator, checkpoint: Checkpoint | None) -> Record:
        return self.estimator.replicate(rng, checkpoint)

    def next_stages(self, done: Mapping[Stage, Record]) -> list[Stage]:
        return next_stages(self.sampling, done)

    def share(self, stage: Stage) -> float:
        return stage.share(self.sampling)

    def run_stage(self, stage: Stage, rng: Generator, checkpoint: Checkpoint | None) -> Record:
        """It has to use `rng` as `replicate` does, up to the sampler."""
        return sampler_for(DataSet.draw(self.sampling, rng), rng, checkpoint).run(stage)

    def improved(self, remedy: Remedy) -> Self | None:
        refinable = not self.whole_ladder if self.drawn else isinstance(self.design, Sobol)
        most = {
            Remedy.LONGER: 2 if self.added else 3,  # added points have several rungs
            Remedy.SLOWER: 2,
            Remedy.FINER: 4 * refinable,
        }
        done = getattr(self, remedy.value)
        return replace(self, **{remedy.value: done + 1}) if done < most[remedy] else None


@dataclass(frozen=True)
class JointRecipe(JointPolicy, HierarchicalRecipe):
    kind: ClassVar = "joint"

    @cached_property
    def cost(self) -> Cost:
        return joint_cost(self.sampling)


def parts(study: Study) -> list[Part]:
    problem, (drawn, large) = study.problem, study.split(study.hierarchical)
    found = [part for n in drawn for part in _on_drawn_inputs(study, n)]
    # A faint n·G2 grows too fast to be read between rungs, so each n tops a ladder of its own.
    found += [_ladder(study, n, [n]) for n in large if is_faint(problem, n)]
    large = [n for n in large if not is_faint(problem, n)]
    if not large:
        return found
    if _wants_only_the_limit(study, large):
        recipe = HierarchicalRecipe(problem, large[0], False, False, weighed=True, with_tail=True)
        return [*found, _part(study, recipe, large, "G2")]
    if not has_phases(study):
        return [
            *found,
            _ladder(study, float(f"1e{math.ceil(math.log10(large[-1]) - 1e-9)}"), large),
        ]
    found += [weighed(study, n, False, "G2", "F2") for n in large]
    # The fit of λ needs the start of the last decades. A run also samples a tenth of its n.
    start = large[-1] / 10 ** (LEVEL_DECADES - 1)
    wanted = start >= 100 * study.asymptotic_n and not study.cells_only
    if wanted and not any(start / 30 <= n <= start for n in large):
        found.append(weighed(study, start, False))
    return found


def _wants_only_the_limit(study: Study, large: list[float]) -> bool:
    """Whether one very large n is asked for, and no F2, so that the rungs under λ's fit can go."""
    rescales = study.problem.zero_truth and study.model.depth == 1
    alone = len(large) == 1 and not (study.free_energy or study.cells_only)
    far = rescales and alone and large[0] >= FAR_N
    return far and not suits_joint(study.problem, large[0], False)


def has_phases(study: Study) -> bool:
    """Whether at large n they are weighed from the start, and not only once a ladder has failed."""
    return is_wide(study.problem) or study.model.depth > 1


def weighed(study: Study, n: float, drawn: bool, *statuses: str) -> Part:
    """A run at one n that measures F along each path."""
    joint = suits_joint(study.problem, n, drawn)
    added = int(drawn and (joint or outgrows_mixture(study.problem, n)))
    kind = JointRecipe if joint else HierarchicalRecipe
    recipe = kind(study.problem, n, drawn, False, weighed=True, fineness=added)
    return _part(study, recipe, [n], *statuses)


def _ladder(study: Study, top: float, ns: list[float]) -> Part:
    recipe = HierarchicalRecipe(study.problem, top, drawn=False, whole_ladder=True)
    return _part(study, recipe, ns, "G2", "F2")


def _on_drawn_inputs(study: Study, n: float) -> list[Part]:
    problem = study.problem
    ladder = HierarchicalRecipe(problem, n, drawn=True, whole_ladder=True)
    if is_wide(problem) and not ladder.faint:
        return [weighed(study, n, True, "G2", "F2")]
    if ladder.faint or not problem.zero_truth:  # it carries chains between a teacher's modes
        return [_part(study, ladder, [n], "G2", "F2")]
    alone = _part(study, replace(ladder, whole_ladder=False), [n], "G2")
    return [alone, _part(study, ladder, [n], "F2")] if study.free_energy else [alone]


def _part(study: Study, recipe: HierarchicalRecipe, ns: list[float], *statuses: str) -> Part:
    """With no `statuses`, a run whose G2 is no cell of the cube."""
    error, (_, N, H) = statuses != ("F2",), study.shape
    statuses = tuple(name for name in statuses if name != "F2" or study.free_energy)

    def assess(used: HierarchicalRecipe, record: Record) -> Assessment:
        wanted = error, "F2" in statuses
        at = partial(assess_hierarchical, used.estimator, record)
        found = at(ns, study.precision, *wanted)
        if if_crowded and found.findings[0].crowded == ns:
            instead = [part._replace(optional=True) for n in ns for part in if_crowded(n)]
            if not any(part.skipped for part in instead):  # so more work here would be lost
                return Assessment(found.findings)
        if not used.with_tail:
            return found
        # λ leans on every rung, and its fit magnifies their noise.
        tail, own = at(list(used.ns), study.precision, *wanted), found.findings[0]
        assert isinstance(own, HierarchicalFindings) and own.curve
        limit = measured_limit([own.curve], study.asymptotic_n)
        shortfall = max(tail.shortfall, limit.shortfall(study.precision))
        return replace(tail, findings=[own], shortfall=shortfall)

    relative = 0.45 * max(ns[0] ** -0.2, 0.05) / math.sqrt(N * min(H, 3))
    if not study.problem.zero_truth or (recipe.whole_ladder and not recipe.drawn):
        relative *= 2
    elif recipe.drawn:
        relative *= 1.5 if error else 0.9 / FREE_ENERGY_SLACK
    relative /= 10 if isinstance(recipe.estimator, Paired) else 1
    needed = "G2" in statuses
    budget = study.seconds if needed else study.spare
    if_crowded = partial(_on_drawn_inputs, study) if needed else None
    scatter = relative / study.precision
    return Part(recipe, ns, statuses, assess, budget, scatter, not needed, if_crowded)
