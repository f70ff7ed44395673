"""Answer a study's tasks from the store alone, computing nothing."""

import traceback
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from sltsweep.estimate.variables import Status
from sltsweep.plan.estimators import requested_statuses
from sltsweep.plan.rounds import Result, in_stages
from sltsweep.plan.study import Outcome, Study, measure
from sltsweep.plan.task import Failure, Task
from sltsweep.sweep.store.frames import Entry
from sltsweep.sweep.store.store import Store


class Replay:
    """A study's outcome so far. Cells whose tasks are not in the store are pending."""

    def __init__(self, study: Study, store: Store) -> None:
        self.used: dict[str, float] = {}  # measured CPU seconds, by task key
        self.finished = True
        rounds = measure(study)
        results: Any = None
        while True:
            try:
                tasks = rounds.send(results)
            except StopIteration as end:
                self.outcome: Outcome = end.value
                return
            except Exception as error:  # one shape must not cost the others their cube
                self.outcome, self.finished = _failed(study, describe(error)), False
                return
            results = [self._look_up(task, store) for task in tasks]

    def _look_up(self, task: Task, store: Store) -> Result:
        entry = store.get(task)
        if task.staged:
            whole = entry
            for stage, found in _stored_stages(task, store):
                if isinstance(found.result, Failure):
                    entry = whole or found
                else:
                    self.used[stage.key] = found.seconds
        if entry is None or isinstance(entry.result, Failure):
            self.finished = False
        else:
            self.used[task.key] = entry.seconds
        return None if entry is None else entry.result


def _stored_stages(task: Task, store: Store) -> Iterator[tuple[Task, Entry]]:
    rounds = in_stages(task)
    with suppress(StopIteration):
        stages = next(rounds)
        while True:
            entries = [store.get(stage) for stage in stages]
            yield from ((s, entry) for s, entry in zip(stages, entries, strict=True) if entry)
            stages = rounds.send([entry.result if entry else None for entry in entries])


def describe(error: BaseException) -> str:
    return "".join(traceback.format_exception_only(error)).strip()[:500]


def _failed(study: Study, reason: str) -> Outcome:
    asked = {"G1": study.single_layer, "F1": study.single_layer, "G2": study.hierarchical}
    asked["F2"] = study.hierarchical if study.free_energy else ()
    asked |= {name: ns for word, ns in study.requests for name in requested_statuses(word)}
    return Outcome(
        cells={
            f"{name}_status": np.where(np.isin(study.ns, ns), Status.FAILED, Status.NOT_REQUESTED)
            for name, ns in asked.items()
        },
        reasons={(name, n): reason for name, ns in asked.items() for n in ns},
    )
