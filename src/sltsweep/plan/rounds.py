"""Add replicates until the target is met, lengthening chains and refining designs on the way.

Nothing here computes. A `Job` yields the tasks that it needs and is sent their results, so the
same decisions are made in one process, on a cluster, and when a cube is rebuilt from the store.
They depend on a prefix of the replicates alone, never on what else a store holds.
"""

import math
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sltsweep.estimate.checks import Check, failing
from sltsweep.estimate.estimate import t_factor
from sltsweep.estimate.findings import Assessment, Findings, Remedy
from sltsweep.estimate.variables import Status
from sltsweep.inference.record import Record
from sltsweep.inference.stages import SUMMARY, Stage
from sltsweep.plan.task import Failure, Recipe, Task

_FEW = 8  # replicates; a cheap run starts with more

T = TypeVar("T")
Result = Record | Failure | None  # None: it is still to come


class Fork(NamedTuple):
    """Jobs that do not depend on each other. Who yields it is sent what they return."""

    jobs: Sequence["Job[Any]"]
    later: float = 0.0  # as in `Round`


class Round(list[Task]):
    """With the nominal seconds that its job foresees after it. They decide no result."""

    def __init__(self, tasks: Iterable[Task], later: float) -> None:
        super().__init__(tasks)
        self.later = max(0.0, later)


Job = Generator[list[Task] | Fork, Any, T]
Rounds = Generator[list[Task], Sequence[Result], T]


class Settled(NamedTuple):
    recipe: Recipe  # the last that was tried
    findings: list[Findings]


class Interrupted(NamedTuple):
    failure: Failure | None  # None: work is still to come

    @property
    def check(self) -> Check:
        if self.failure:
            return failing(Status.FAILED, self.failure.reason)
        return failing(Status.PENDING, "pending")


def first_round(recipe: Recipe) -> int:
    """Enough replicates to know their spread. The costly ones self-average, so few serve.

    benchmarks/intervals.py and wide_errors.py measure the coverage that these counts give.
    """
    seconds = recipe.cost.seconds
    if seconds > (3 if recipe.tail_replicates else 1):
        return 4 if seconds < 15 else 3
    affordable = min(recipe.tail_replicates, int(3 / seconds))
    return max(_FEW, affordable, min(32, math.ceil(0.5 / seconds)))


def first_seconds(recipe: Recipe) -> float:
    return first_round(recipe) * recipe.cost.seconds


def blocks(recipe: Recipe, seed: int) -> Iterator[Task]:
    """A fixed family: small blocks first, so that little is wasted, then up to two seconds."""
    seconds = recipe.cost.seconds
    smallest = min(first_round(recipe), math.ceil(0.03 / seconds))
    first = 0
    while True:
        count = max(smallest, min(first // 8, int(2 / seconds)))
        yield Task(recipe, seed, first, count)
        first += count


def settle(
    recipe: Recipe,
    seed: int,
    seconds: float,
    assess: Callable[[Any, Record], Assessment],
    needed: float = 0.0,
) -> Job[Settled | Interrupted]:
    """Run `recipe` until `assess` is content, or `seconds` beyond the first round are spent.

    `needed` is a guess at the number of replicates, for forecasts until there is a measured one.
    """
    seconds += first_seconds(recipe)
    while True:
        source, wanted, count = blocks(recipe, seed), first_round(recipe), 0
        records: list[Record] = []
        while True:
            tasks = []
            while count < wanted:
                tasks.append(next(source))
                count += tasks[-1].count
            seconds -= sum(task.cost.seconds for task in tasks)
            results = yield Round(tasks, min(seconds, (needed - count) * recipe.cost.seconds))
            if not all(isinstance(result, dict) for result in results):
                return Interrupted(next((r for r in results if isinstance(r, Failure)), None))
            records += [result for result in results if isinstance(result, dict)]
            joined = {name: np.concatenate([r[name] for r in records]) for name in records[0]}
            assessment = assess(recipe, joined)
            needed = 1.1 * assessment.shortfall * count
            options = _improvements(recipe, assessment)
            better = next((each for each in options if first_seconds(each) <= seconds), None)
            if better:
                recipe = better
                break
            affordable = int(seconds / recipe.cost.seconds)
            if assessment.shortfall <= 1 or affordable < 1:
                return Settled(recipe, assessment.findings)
            # Aim a little past the forecast: stopping at the first lucky dip biases the error.
            growth = min(4.0, 1.1 * assessment.shortfall)
            wanted = min(grown(count, growth), count + affordable)


def grown(count: int, growth: float) -> int:
    """The replicates that divide the square of an interval by `growth`.

    From a few costly ones, most of that comes from the t factor, and far fewer serve.
    """
    plain = math.ceil(count * growth)
    if count >= _FEW:
        return plain
    goal = t_factor(count) ** 2 / count / growth
    return next(more for more in range(count + 1, plain + 1) if t_factor(more) ** 2 / more <= goal)


def _improvements(recipe: Recipe, assessment: Assessment) -> Iterator[Recipe]:
    for remedy in assessment.remedies:
        better: Recipe | None = recipe
        for _ in range(assessment.triplings if remedy == Remedy.LONGER else 1):
            better = better and better.improved(remedy)
        if better:
            yield better


def together(jobs: Sequence[Job[T]], later: float = 0.0) -> Job[list[T]]:
    return (yield Fork(jobs, later))


def in_stages(task: Task) -> Rounds[Result]:
    """A costly replicate as its walkers, its chains and its summary."""
    done: dict[Stage, Record] = {}
    later = task.cost.seconds
    while stages := task.staged_recipe.next_stages(done):
        tasks = [replace(task, stage=stage) for stage in stages]
        later -= sum(each.cost.seconds for each in tasks)
        results = yield Round(tasks, later)
        for stage, result in zip(stages, results, strict=True):
            if not isinstance(result, dict):
                return next((r for r in results if isinstance(r, Failure)), None)
            done[stage] = result
    return (yield [replace(task, stage=SUMMARY)])[0]


def in_rounds(job: Job[T]) -> Rounds[T]:
    """With its forks in step, so that each round holds the tasks of all."""
    answer: Any = None
    while True:
        try:
            asked = job.send(answer)
        except StopIteration as stop:
            return stop.value
        if isinstance(asked, Fork):
            answer = yield from _in_step([in_rounds(each) for each in asked.jobs])
        else:
            answer = yield asked


def _in_step(jobs: Sequence[Rounds[T]]) -> Rounds[list[T]]:
    finished: dict[int, T] = {}
    answers: dict[int, Sequence[Result] | None] = dict.fromkeys(range(len(jobs)))
    while True:
        asked = {}
        for i, answer in answers.items():
            try:
                asked[i] = next(jobs[i]) if answer is None else jobs[i].send(answer)
            except StopIteration as stop:
                finished[i] = stop.value
        if not asked:
            return [finished[i] for i in range(len(jobs))]
        results = iter((yield [task for tasks in asked.values() for task in tasks]))
        answers = {i: [next(results) for _ in tasks] for i, tasks in asked.items()}
