"""All that is measured of one shape: its runs, and their results side by side."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields

import numpy as np
from threadpoolctl import ThreadpoolController

from sltsweep.compiled import Array
from sltsweep.inference.draws import DrawsRun
from sltsweep.inference.hierarchical import HierarchicalRun
from sltsweep.inference.run import Cost, Record
from sltsweep.measure.derived import add_decomposition, add_gap
from sltsweep.measure.estimate import Findings
from sltsweep.measure.hierarchical import HierarchicalFindings
from sltsweep.measure.limit import measured_limit
from sltsweep.measure.parts import Part, Study, parts_of
from sltsweep.measure.rounds import Interrupted, Job, Verdict, settle, together
from sltsweep.measure.task import Task, warm_up
from sltsweep.measure.variables import CELL_VARIABLES, Status

__all__ = ["Outcome", "Study", "forecast", "measure", "run_here"]


@dataclass
class Outcome:
    cells: dict[str, Array] = field(default_factory=dict)  # over `Study.ns`
    shape: dict[str, float] = field(default_factory=dict)
    replicates: dict[str, Array] = field(default_factory=dict)  # over n and replicate
    draws: dict[float, Record] = field(default_factory=dict)
    reasons: dict[tuple[str, float], str] = field(default_factory=dict)


def measure(study: Study) -> Job[Outcome]:
    """Yields rounds of tasks, is sent their results, and returns the outcome."""
    narrower = study.narrower
    studies = [study] if narrower is None else [study, narrower]
    outcomes = yield from together([_measure_width(each) for each in studies])
    outcome = outcomes[0]
    add_gap(outcome.cells)
    add_decomposition(outcome.cells, outcomes[-1].cells, study.model.teacher is not None)
    outcome.cells = {name: v for name, v in outcome.cells.items() if name in CELL_VARIABLES}
    return outcome


def _measure_width(study: Study) -> Job[Outcome]:
    parts = parts_of(study)
    verdicts = yield from together([settle(p.recipe, study.seed, p.budget, p.judge) for p in parts])
    found: list[Findings] = []
    for part, verdict in zip(parts, verdicts, strict=True):
        found += [_no_result(part, verdict)] if isinstance(verdict, Interrupted) else verdict.result
    outcome = _side_by_side(study.ns, found)
    if study.hierarchical:
        curves = [f.curve for f in found if isinstance(f, HierarchicalFindings) and f.curve]
        smallest = 100.0 * (study.shape.H + study.shape.M)
        names = ("lambda_measured", "lambda_measured_se", "lambda_measured_dof")
        outcome.shape.update(zip(names, measured_limit(curves, smallest), strict=True))
    if study.draws:
        passed = {
            n: verdict.recipe
            for part, verdict in zip(parts, verdicts, strict=True)
            if "G2" in part.statuses and isinstance(verdict, Verdict)
            for n in part.ns
            if np.isfinite(outcome.cells["G2"][study.ns.index(n)])
        }
        outcome.draws = yield from _draws(study, passed)
    return outcome


def _no_result(part: Part, interrupted: Interrupted) -> Findings:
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
        outcome.shape |= findings.shape  # the run that reaches the largest n comes last
    return outcome


def _draws(study: Study, passed: Mapping[float, object]) -> Job[dict[float, Record]]:
    """Draws on one more data set at each n, by the sampler that passed its checks there."""
    tasks = {}
    for n, recipe in passed.items():
        settings = {item.name: getattr(recipe, item.name) for item in fields(HierarchicalRun)}
        settings["n"] = n
        tasks[n] = Task(DrawsRun(**settings, draws=study.draws), study.seed, 0, 1)
    results = (yield list(tasks.values())) if tasks else []
    return {
        n: {name: values[0] for name, values in result.items()}
        for n, result in zip(tasks, results, strict=True)
        if isinstance(result, dict)
    }


def run_here(study: Study) -> Outcome:
    """Measure in the calling process, with the same numbers as a sweep."""
    warm_up()
    job, pools = measure(study), ThreadpoolController()
    try:
        tasks = next(job)
        while True:
            results = []
            for task in tasks:
                with pools.limit(limits=1 if task.cost.threads == 1 else None):
                    results.append(task.run())
            with pools.limit(limits=1):
                tasks = job.send(results)
    except StopIteration as stop:
        return stop.value


def forecast(study: Study) -> Cost:
    """The whole study's seconds, and the memory and threads of its largest task."""
    parts = [part for each in (study, study.narrower) if each for part in parts_of(each)]
    costs = [part.recipe.cost for part in parts]
    seconds = sum(part.expected_seconds for part in parts)
    memory = max((cost.memory for cost in costs), default=0)
    return Cost(seconds, memory, max((cost.threads for cost in costs), default=1))
