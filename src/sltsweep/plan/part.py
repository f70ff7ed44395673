"""What a study asks for, and one of the runs that it takes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from sltsweep.estimate.findings import Assessment
from sltsweep.inference.record import Record
from sltsweep.model.problem import Model, Problem, Shape
from sltsweep.plan.regimes import is_drawn
from sltsweep.plan.rounds import Interrupted, Job, Settled, first_seconds, settle
from sltsweep.plan.task import Recipe

_SPARE_SHARE = 0.1  # of the budget, for a run that G2 does not need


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
    cells_only: bool = False  # G and F, with no limit, transitions or kernel
    requests: tuple[tuple[str, tuple[float, ...]], ...] = ()  # further words of `compute`, with n

    @cached_property
    def problem(self) -> Problem:
        return Problem(self.model, self.shape)

    @property
    def ns(self) -> tuple[float, ...]:
        requested = (ns for _, ns in self.requests)
        return tuple(sorted({*self.single_layer, *self.hierarchical}.union(*requested)))

    def asked(self, word: str) -> tuple[float, ...]:
        return dict(self.requests).get(word, ())

    @property
    def seconds(self) -> float:
        return 3600 * self.budget

    @property
    def spare(self) -> float:
        return _SPARE_SHARE * self.seconds

    @property
    def asymptotic_n(self) -> float:
        """From which a curve may count as level."""
        return 100.0 * (self.shape.H + self.shape.M)

    @property
    def narrower(self) -> "Study | None":
        """The same study at the teacher's width, which the nonredundant error needs."""
        teacher = self.model.teacher
        if teacher is None or teacher.units >= self.shape.H:
            return None
        narrow = self.shape._replace(H=teacher.units)
        return replace(self, shape=narrow, draws=0, cells_only=True, requests=())

    def split(self, ns: tuple[float, ...]) -> tuple[list[float], list[float]]:
        """Into those whose inputs are drawn, and the larger ones."""
        drawn = [float(n) for n in ns if is_drawn(self.shape, n, self.precision)]
        return drawn, [float(n) for n in ns[len(drawn) :]]


class Part(NamedTuple):
    """One run of a study."""

    recipe: Recipe
    ns: list[float]
    statuses: tuple[str, ...]  # the variables that stand or fall with it
    assess: Callable[[Any, Record], Assessment]
    budget: float  # seconds
    scatter: float  # a guess at the sd of one replicate over the target error, for forecasts
    optional: bool = False  # skipped unless its first round is within its budget
    if_crowded: Callable[[float], list["Part"]] | None = None  # the runs on drawn inputs at an n

    @property
    def skipped(self) -> bool:
        return self.optional and first_seconds(self.recipe) > self.budget

    @property
    def expected_replicates(self) -> float:
        return 1.3 * self.scatter**2

    @property
    def expected_seconds(self) -> float:
        first = first_seconds(self.recipe)
        needed = self.expected_replicates * self.recipe.cost.seconds
        return 0.0 if self.skipped else min(max(first, needed), first + self.budget)

    def run(self, seed: int) -> Job[Settled | Interrupted]:
        return settle(self.recipe, seed, self.budget, self.assess, self.expected_replicates)
