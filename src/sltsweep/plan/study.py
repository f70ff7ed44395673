"""All that is measured of one shape: its runs, and their results side by side."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import ThreadpoolController

from sltsweep.estimate.checks import Check, failing, has_value
from sltsweep.estimate.derived import add_decomposition, add_gap
from sltsweep.estimate.draws import draws_mix
from sltsweep.estimate.findings import Findings
from sltsweep.estimate.hierarchical import HierarchicalFindings
from sltsweep.estimate.variables import Status
from sltsweep.plan.asymptote import far_look, measure_limit
from sltsweep.plan.cost import Cost
from sltsweep.plan.draws import DrawsRecipe
from sltsweep.plan.estimators import CELL_VARIABLES, parts_of
from sltsweep.plan.hierarchical import HierarchicalRecipe, has_phases, weighed
from sltsweep.plan.outcome import Outcome
from sltsweep.plan.part import Part, Study
from sltsweep.plan.rounds import Interrupted, Job, Rounds, Settled, in_rounds, together
from sltsweep.plan.switch import find_switch
from sltsweep.plan.task import Task
from sltsweep.plan.warm_up import warm_up

__all__ = ["Outcome", "Study", "forecast", "job_of", "measure", "run_here"]


def measure(study: Study) -> Rounds[Outcome]:
    """Yields rounds of tasks, is sent their results, and returns the outcome."""
    return in_rounds(job_of(study))


def job_of(study: Study) -> Job[Outcome]:
    narrower = study.narrower
    widths = [_Width(study)] if narrower is None else [_Width(study), _Width(narrower)]
    yield from together([width.measure() for width in widths])
    outcome, narrow = widths[0].outcome, widths[-1].outcome
    add_gap(outcome.cells)
    add_decomposition(outcome.cells, narrow.cells, not study.problem.zero_truth)
    # E = G − G^f is no variable of the cube. What it lacks is said of the parts made from it.
    for each, part in ((widths[-1], "n"), (widths[0], "r")):
        for (name, n), reason in list(each.outcome.reasons.items()):
            if name in ("E1", "E2") or (name in ("G1", "G2") and each is not widths[0]):
                outcome.reasons[f"G{name[1]}_{part}", n] = f"at H = {each.study.shape.H}, {reason}"
    outcome.reasons = {key: text for key, text in outcome.reasons.items() if key[0][0] != "E"}
    outcome.cells = {name: v for name, v in outcome.cells.items() if name in CELL_VARIABLES}
    return outcome


class _Width:
    """The runs of a study at its own width."""

    def __init__(self, study: Study) -> None:
        self.study, self.outcome = study, Outcome()
        self.found: list[HierarchicalFindings] = []
        self.missing: list[Check] = []  # for the runs of G2 that gave no result
        self.recipes: dict[float, HierarchicalRecipe] = {}  # behind G2 at each n
        # For where a rule for q(x) has measured its own error, and found it too large.
        self.on_drawn_inputs: list[Part] = []

    def measure(self) -> Job[None]:
        yield from self._run(parts_of(self.study), _later_parts(self.study))
        yield from self._run([part._replace(optional=True) for part in self.on_drawn_inputs])
        yield from self._run(self._with_phases_weighed())
        if self.study.hierarchical and not self.study.cells_only:
            last = self._status(max(self.study.hierarchical))
            jobs = [measure_limit(self.study, self.found, self.missing, last), self._transitions()]
            jobs += [self._draws(n) for n in self.study.hierarchical if self.study.draws]
            for findings in (yield from together(jobs)):
                self.outcome.take(self.study.ns, findings)

    def _run(self, parts: list[Part], later: Sequence[Part] = ()) -> Job[None]:
        jobs = [part.run(self.study.seed) for part in parts if not part.skipped]
        endings = iter((yield from together(jobs, sum(part.expected_seconds for part in later))))
        for part in parts:
            ending = None if part.skipped else next(endings)
            if isinstance(ending, Settled):
                self._enter(part, ending)
                continue
            check = ending.check if ending else failing(Status.SKIPPED, "it is beyond the budget")
            if ending and ("G2" in part.statuses or not part.statuses):
                self.missing.append(check)
            findings = Findings(np.array(part.ns))
            for name in part.statuses:
                findings.set_status(name, [check])
            self.outcome.take(self.study.ns, findings)

    def _enter(self, part: Part, ending: Settled) -> None:
        for findings in ending.findings:
            if isinstance(findings, HierarchicalFindings):
                self.found.append(findings)
            if not part.statuses:
                continue
            taken = self.outcome.take(self.study.ns, findings)
            if "G2" in taken and isinstance(ending.recipe, HierarchicalRecipe):
                self.recipes |= dict.fromkeys(part.ns, ending.recipe)
            if part.if_crowded:
                for n in findings.crowded:
                    self.on_drawn_inputs += part.if_crowded(float(n))

    def _with_phases_weighed(self) -> list[Part]:
        """Where a small network's two starts, which its moves should join, have stayed apart."""
        study, cells = self.study, self.outcome.cells
        apart = {
            n: recipe.drawn
            for n, recipe in self.recipes.items()
            if not recipe.weighed
            for name in ("G2_status", "F2_status")
            if name in cells
            and cells[name][study.ns.index(n)] in (Status.UNCONVERGED, Status.SLOW_MIXING)
        }
        shared = replace(study, budget=study.budget / max(1, len(apart)))
        parts = [weighed(shared, n, drawn, "G2", "F2") for n, drawn in apart.items()]
        return [part._replace(optional=True) for part in parts]

    def _transitions(self) -> Job[Findings]:
        """A ladder has looked for its own. Where phases were weighed, their switch is sought."""
        findings = Findings(np.array([max(self.study.hierarchical)]))
        contests = [each.contest for each in self.found if each.contest]
        whole = any(
            "G2_transitions" in each.shape and each.ns[-1] >= findings.ns[0] for each in self.found
        )
        if self.missing:
            findings.add_transitions("G2", [], self.missing)
        elif contests and not (whole and self.outcome.shape["G2_transitions_status"] == Status.OK):
            ns, checks = yield from find_switch(self.study, contests)
            if ns or not whole:
                findings.add_transitions("G2", ns, checks)
        return findings

    def _status(self, n: float) -> Status:
        return Status(self.outcome.cells["G2_status"][self.study.ns.index(n)])

    def _draws(self, n: float) -> Job[Findings]:
        """On one more data set, by the sampler that gave G2 at this n."""
        findings = Findings(np.array([n]))
        status = self._status(n)
        # An imprecise G2 has too few data sets, which says nothing against the draws on one.
        sound = np.array([status in (Status.OK, Status.IMPRECISE)])
        checks = [Check(sound, status, "G2 is not ok at this n")]
        if has_value(status):
            recipe = DrawsRecipe.like(self.recipes[n], n, self.study.draws)
            (result,) = yield [Task(recipe, self.study.seed, 0, 1)]
            if isinstance(result, dict):
                self.outcome.draws[n] = {name: values[0] for name, values in result.items()}
                checks.append(draws_mix(self.outcome.draws[n].pop("log_scale")))
            else:
                checks.append(Interrupted(result).check)
        findings.set_status("draws", checks)
        return findings


def run_here(study: Study, on_task: Callable[[Task], object] = lambda task: None) -> Outcome:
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
                on_task(task)
            with pools.limit(limits=1):
                tasks = job.send(results)
    except StopIteration as stop:
        return stop.value


def _later_parts(study: Study) -> list[Part]:
    """Those that are likely to follow the first. A wide network seldom needs the look."""
    wanted = study.hierarchical and not study.cells_only and not has_phases(study)
    return [look] if wanted and (look := far_look(study)) else []


def forecast(study: Study) -> Cost:
    """The whole study's seconds, and the memory and threads of its largest task."""
    parts = [part for each in (study, study.narrower) if each for part in parts_of(each)]
    parts += _later_parts(study)
    costs = [part.recipe.cost for part in parts if not part.skipped]
    seconds = sum(part.expected_seconds for part in parts)
    memory = max((cost.memory for cost in costs), default=0)
    return Cost(seconds, memory, max((cost.threads for cost in costs), default=1))
