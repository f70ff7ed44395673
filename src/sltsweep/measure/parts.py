"""What a study asks for, and the runs that it takes."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from sltsweep.inference.hierarchical import HierarchicalRun
from sltsweep.inference.run import Record, Run
from sltsweep.inference.single_layer import DrawnSingleLayerRun
from sltsweep.inference.spectrum import SpectralRun
from sltsweep.measure.designs import is_drawn
from sltsweep.measure.estimate import Findings
from sltsweep.measure.hierarchical import FREE_ENERGY_SLACK, judge_hierarchical
from sltsweep.measure.rounds import Verdict, first_round
from sltsweep.measure.single_layer import judge_drawn, judge_spectral
from sltsweep.model.spec import Model, Shape

_LADDER_SECONDS = 10.0  # a replicate to n = 10¹²; a wide network past this samples each n alone
_FREE_ENERGY_SHARE = 0.1  # of the budget, for work that only F2 needs


@dataclass(frozen=True)
class Study:
    model: Model
    shape: Shape
    single_layer: tuple[float, ...]  # the n at which G1 is wanted, ascending
    hierarchical: tuple[float, ...]
    precision: float
    seed: int
    budget: float = 0.5  # nominal CPU hours of one run beyond its first round
    free_energy: bool = True
    draws: int = 0

    @property
    def ns(self) -> tuple[float, ...]:
        return tuple(sorted({*self.single_layer, *self.hierarchical}))

    @property
    def narrower(self) -> "Study | None":
        """The same study at the teacher's width, which the nonredundant error needs."""
        teacher = self.model.teacher
        if teacher is None or teacher.units >= self.shape.H:
            return None
        narrow = self.shape._replace(H=teacher.units)
        return replace(self, shape=narrow, draws=0)


class Part(NamedTuple):
    """One run of a study."""

    recipe: Run
    ns: list[float]
    statuses: tuple[str, ...]  # the variables that stand or fall with it
    judge: Callable[[Any, Record], Verdict[list[Findings]]]
    budget: float  # seconds
    scatter: float  # a guess at the sd of one replicate over the target error, for forecasts

    @property
    def expected_seconds(self) -> float:
        each = self.recipe.cost.seconds
        first = first_round(self.recipe) * each
        return min(max(first, 1.3 * self.scatter**2 * each), first + self.budget)


def parts_of(study: Study) -> list[Part]:
    return _single_layer(study) + _hierarchical(study)


def _split(study: Study, ns: tuple[float, ...]) -> tuple[list[float], list[float]]:
    drawn = [float(n) for n in ns if is_drawn(study.shape, n, study.precision)]
    return drawn, [float(n) for n in ns[len(drawn) :]]


def _single_layer(study: Study) -> list[Part]:
    model, shape, budget = study.model, study.shape, 3600 * study.budget
    drawn, large = _split(study, study.single_layer)

    def scatter(n: float) -> float:
        relative = max(n**-0.2, 0.04) if model.teacher is None else 1.5
        return 1.1 * relative / math.sqrt(shape.H * shape.M) / study.precision

    judge = partial(judge_drawn, precision=study.precision)
    parts = [
        Part(DrawnSingleLayerRun(model, shape, n), [n], ("G1",), judge, budget, scatter(n))
        for n in drawn
    ]
    # Eq. 35 holds at zero truth only. It is not worth a run that dwarfs the drawn ones.
    spectral = SpectralRun(model, shape, tuple(large if model.teacher else drawn + large))
    if large or (spectral.ns and spectral.cost.seconds < 1):
        judge = partial(judge_spectral, ns=large, precision=study.precision)
        parts.append(
            Part(spectral, large, ("G1",), judge, budget, scatter(large[0]) if large else 0)
        )
    return parts


def _hierarchical(study: Study) -> list[Part]:
    model, shape, budget = study.model, study.shape, 3600 * study.budget
    spare = _FREE_ENERGY_SHARE * budget if study.free_energy else 0.0
    drawn, large = _split(study, study.hierarchical)
    ladders = [(HierarchicalRun(model, shape, n, True, True), [n]) for n in drawn]
    if large:
        top = float(f"1e{math.ceil(math.log10(large[-1]) - 1e-9)}")
        ladders.append((HierarchicalRun(model, shape, top, False, True), large))

    def part(recipe: HierarchicalRun, ns: list[float], *statuses: str) -> Part:
        error = "G2" in statuses
        judge = partial(
            judge_hierarchical, ns=ns, precision=study.precision, error=error, spare=spare
        )
        relative = 0.45 * max(ns[0] ** -0.2, 0.05) / math.sqrt(shape.N * min(shape.H, 3))
        relative *= (1 if error else 1.5 / FREE_ENERGY_SLACK) * (3 if model.teacher else 1)
        return Part(
            recipe, ns, statuses, judge, budget if error else spare, relative / study.precision
        )

    parts = []
    for ladder, ns in ladders:
        if _needs_ladder(ladder):
            parts.append(part(ladder, ns, "G2", "F2"))
            continue
        parts += [part(replace(ladder, n=n, whole_ladder=False), [n], "G2") for n in ns]
        if first_round(ladder) * ladder.cost.seconds <= spare:
            parts.append(part(ladder, ns, "F2"))
    return parts


def _needs_ladder(ladder: HierarchicalRun) -> bool:
    """Whether G2 comes from the whole ladder, or from a run at each n."""
    if ladder.model.teacher is not None:
        return True  # for the separate modes
    if ladder.drawn:
        return False
    # Judged at a fixed n, so that adding an n does not change how the others are sampled.
    return not ladder.uses_hmc or replace(ladder, n=1e12).cost.seconds < _LADDER_SECONDS
