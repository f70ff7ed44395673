"""All that is measured of one shape: which runs it takes, and their results side by side."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from sltsweep.compiled import Array
from sltsweep.inference.draws import DrawsRun
from sltsweep.inference.hierarchical import HierarchicalRun
from sltsweep.inference.run import Cost, Record, Run
from sltsweep.inference.single_layer import DrawnSingleLayerRun
from sltsweep.inference.spectrum import SpectralRun
from sltsweep.measure.derived import add_decomposition, add_gap
from sltsweep.measure.designs import is_drawn
from sltsweep.measure.estimate import Findings
from sltsweep.measure.hierarchical import HierarchicalFindings, judge_hierarchical
from sltsweep.measure.limit import measured_limit
from sltsweep.measure.rounds import Interrupted, Job, Verdict, first_round, settle, together
from sltsweep.measure.single_layer import judge_drawn, judge_spectral
from sltsweep.measure.task import Task
from sltsweep.measure.variables import CELL_VARIABLES, Status
from sltsweep.model.spec import Model, Shape

N_LIMIT = 1e24  # features are rounded by 10⁻¹⁶ √n, against a prior of 1
TEACHER_N_LIMIT = 1e12  # a teacher's likelihood is rounded by 10⁻¹⁶ n

_LADDER_SECONDS = 15.0  # a replicate; past this each n is sampled by itself
_FREE_ENERGY_SHARE = 0.1  # of the budget, for a first round that only F2 needs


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


@dataclass
class Outcome:
    cells: dict[str, Array] = field(default_factory=dict)  # over `Study.ns`
    shape: dict[str, float] = field(default_factory=dict)
    replicates: dict[str, Array] = field(default_factory=dict)  # over n and replicate
    draws: dict[float, Record] = field(default_factory=dict)
    reasons: dict[tuple[str, float], str] = field(default_factory=dict)


class _Part(NamedTuple):
    """One run of a study."""

    recipe: Run
    ns: list[float]
    statuses: tuple[str, ...]  # the variables that stand or fall with it
    judge: Callable[[Any, Record], Verdict[list[Findings]]]
    seconds: float


def _split(study: Study, ns: tuple[float, ...]) -> tuple[list[float], list[float]]:
    drawn = [float(n) for n in ns if is_drawn(study.shape, n, study.precision)]
    return drawn, [float(n) for n in ns if n not in drawn]


def _single_layer_parts(study: Study) -> list[_Part]:
    model, shape, seconds = study.model, study.shape, 3600 * study.budget
    drawn, large = _split(study, study.single_layer)
    judge = partial(judge_drawn, precision=study.precision)
    parts = [
        _Part(DrawnSingleLayerRun(model, shape, n), [n], ("G1",), judge, seconds) for n in drawn
    ]
    # Eq. 35 holds at zero truth only. It is not worth a run that dwarfs the drawn ones.
    spectral = SpectralRun(model, shape, tuple(large if model.teacher else drawn + large))
    if large or (spectral.ns and spectral.cost.seconds < 1):
        judge = partial(judge_spectral, ns=large, precision=study.precision)
        parts.append(_Part(spectral, large, ("G1",), judge, seconds))
    return parts


def _hierarchical_parts(study: Study) -> list[_Part]:
    model, shape, seconds = study.model, study.shape, 3600 * study.budget
    drawn, large = _split(study, study.hierarchical)
    groups = [(HierarchicalRun(model, shape, n, True, True), [n]) for n in drawn]
    if large:
        top = float(f"1e{math.ceil(math.log10(large[-1]) - 1e-9)}")
        groups.append((HierarchicalRun(model, shape, top, False, True), large))
    parts = []
    for ladder, ns in groups:
        judge = partial(judge_hierarchical, precision=study.precision)
        # Judged at a fixed n, so that adding an n never changes how the others are sampled.
        affordable = replace(ladder, n=1e12).cost.seconds if not ladder.drawn else math.inf
        if model.teacher is not None or (not ladder.uses_hmc and not ladder.drawn):
            affordable = 0.0
        if affordable < _LADDER_SECONDS:
            parts.append(
                _Part(ladder, ns, ("G2", "F2"), partial(judge, ns=ns, error=True), seconds)
            )
            continue
        for n in ns:
            alone = replace(ladder, n=n, whole_ladder=False)
            parts.append(_Part(alone, [n], ("G2",), partial(judge, ns=[n], error=True), seconds))
        first = first_round(ladder) * ladder.cost.seconds
        if study.free_energy and first <= _FREE_ENERGY_SHARE * seconds:
            spare = _FREE_ENERGY_SHARE * seconds
            parts.append(_Part(ladder, ns, ("F2",), partial(judge, ns=ns, error=False), spare))
    return parts


def _parts(study: Study) -> list[_Part]:
    return _single_layer_parts(study) + _hierarchical_parts(study)


def _narrower(study: Study) -> Study | None:
    """The same study at the teacher's width, which the nonredundant error needs."""
    teacher = study.model.teacher
    if teacher is None or teacher.units >= study.shape.H:
        return None
    return replace(study, shape=study.shape._replace(H=teacher.units), draws=0)


def measure(study: Study) -> Job[Outcome]:
    """Yields rounds of tasks, is sent their results, and returns the outcome."""
    narrower = _narrower(study)
    studies = [study] if narrower is None else [study, narrower]
    outcomes = yield from together([_measure_width(each) for each in studies])
    outcome = outcomes[0]
    add_gap(outcome.cells)
    add_decomposition(outcome.cells, outcomes[-1].cells, study.model.teacher is not None)
    outcome.cells = {name: v for name, v in outcome.cells.items() if name in CELL_VARIABLES}
    return outcome


def _measure_width(study: Study) -> Job[Outcome]:
    parts = _parts(study)
    verdicts = yield from together(
        [settle(p.recipe, study.seed, p.seconds, p.judge) for p in parts]
    )
    found: list[Findings] = []
    for part, verdict in zip(parts, verdicts, strict=True):
        found += [_no_result(part, verdict)] if isinstance(verdict, Interrupted) else verdict.result
    outcome = _side_by_side(study.ns, found)
    if study.hierarchical:
        curves = [f.curve for f in found if isinstance(f, HierarchicalFindings) and f.curve]
        smallest = 100.0 * (study.shape.H + study.shape.M)
        realizable = study.model.teacher is None or study.model.teacher.units <= study.shape.H
        value, se = measured_limit(curves if realizable else [], smallest)
        outcome.shape |= {"lambda_measured": value, "lambda_measured_se": se}
    if study.draws:
        outcome.draws = yield from _draws(study, parts, verdicts, outcome)
    return outcome


def _no_result(part: _Part, interrupted: Interrupted) -> Findings:
    findings, failure = Findings(np.array(part.ns)), interrupted.failure
    status, reason = (Status.FAILED, failure.reason) if failure else (Status.PENDING, "pending")
    for name in part.statuses:
        for i in range(len(part.ns)):
            findings.set_status(name, i, status, reason)
    return findings


def _side_by_side(ns: tuple[float, ...], found: list[Findings]) -> Outcome:
    outcome = Outcome()
    for findings in found:
        at = np.searchsorted(ns, findings.ns)
        for name, values in findings.cells.items():
            absent = CELL_VARIABLES[name].absent if name in CELL_VARIABLES else np.nan
            outcome.cells.setdefault(name, np.full(len(ns), float(absent)))[at] = values
        for name, values in findings.replicates.items():
            width = max(f.replicates[name].shape[1] for f in found if name in f.replicates)
            table = outcome.replicates.setdefault(name, np.full((len(ns), width), np.nan))
            table[at, : values.shape[1]] = values
        outcome.reasons |= findings.reasons
    return outcome


def _draws(
    study: Study, parts: list[_Part], verdicts: list[Any], outcome: Outcome
) -> Job[dict[float, Record]]:
    """For each cell that has a value, draws on one more data set, by the sampler that passed."""
    tasks = {
        n: Task(DrawsRun(**_fields(verdict.recipe) | {"n": n}, draws=study.draws), study.seed, 0, 1)
        for part, verdict in zip(parts, verdicts, strict=True)
        for n in part.ns
        if "G2" in part.statuses
        and isinstance(verdict, Verdict)
        and np.isfinite(outcome.cells["G2"][study.ns.index(n)])
    }
    results = (yield list(tasks.values())) if tasks else []
    return {
        n: {name: values[0] for name, values in result.items()}
        for n, result in zip(tasks, results, strict=True)
        if isinstance(result, dict)
    }


def _fields(recipe: Any) -> dict[str, Any]:
    return {name: getattr(recipe, name) for name in recipe.__dataclass_fields__}


def run_here(study: Study) -> Outcome:
    """Measure in the calling process, with the same numbers as a sweep."""
    job = measure(study)
    try:
        tasks = next(job)
        while True:
            results = []
            for task in tasks:
                with threadpool_limits(1 if task.cost.threads == 1 else None):
                    results.append(task.run())
            tasks = job.send(results)
    except StopIteration as stop:
        return stop.value


def forecast(study: Study) -> Cost:
    """The whole study's seconds, and the memory and threads of its largest task."""
    parts = [part for each in (study, _narrower(study)) if each for part in _parts(each)]
    costs = [part.recipe.cost for part in parts]
    seconds = sum(first_round(p.recipe) * c.seconds * 2 for p, c in zip(parts, costs, strict=True))
    memory = max((cost.memory for cost in costs), default=0)
    return Cost(seconds, memory, max((cost.threads for cost in costs), default=1))
