"""Drive many studies at once, each through its rounds, until the store has all that they need."""

import traceback
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from sltsweep.plan.rounds import Job, Result
from sltsweep.plan.strands import Strand, Strands
from sltsweep.plan.study import Study, forecast, job_of
from sltsweep.plan.task import Failure, Task
from sltsweep.sweep.execute.batches import gigabytes
from sltsweep.sweep.execute.dispatch import Dispatcher
from sltsweep.sweep.execute.progress import Standing, say
from sltsweep.sweep.execute.workers import ClusterLost, Workers
from sltsweep.sweep.store.store import Store

Follower = Callable[[Standing], object]

_CLUSTER_STARTS = 10


@dataclass(eq=False)
class _Active:
    job: Job[Any]
    name: str
    unspent: float  # of its forecast, or of the tasks that it awaits if that is more; nominal
    awaited: float = 0.0


def execute_anew_if_lost(
    studies: Mapping[str, Study],
    store: Store,
    start: Callable[[], AbstractContextManager[Workers]],
    follow: Follower = lambda standing: None,
) -> None:
    """Start the workers again if Dask gives one up. The store has all that was done."""
    for restarts_left in reversed(range(_CLUSTER_STARTS)):
        try:
            with start() as workers:
                return execute(studies, store, workers, follow)
        except ClusterLost as error:
            if not restarts_left:
                raise
            say(f"Starting the cluster again, since {error}.")


def execute(
    studies: Mapping[str, Study],
    store: Store,
    workers: Workers,
    follow: Follower = lambda standing: None,
) -> None:
    """Studies start in the order given, as workers run short of tasks."""
    costs = [forecast(study) for study in studies.values()]
    for name, cost in zip(studies, costs, strict=True):
        if cost.memory > workers.memory:
            say(
                f"{name} needs {gigabytes(cost.memory)} of memory, and tasks have "
                f"{gigabytes(workers.memory)}. Its cells that do not fit will be marked failed."
            )
    waiting = [
        (job_of(study), name, cost.seconds)
        for (name, study), cost in zip(studies.items(), costs, strict=True)
    ]
    Driver(store, workers).run(waiting, follow)


class Driver(Strands[_Active]):
    def __init__(self, store: Store, workers: Workers) -> None:
        super().__init__()
        self._store = store
        self._dispatcher = Dispatcher(workers, store)

    def run(self, studies: Sequence[tuple[Job[Any], str, float]], follow: Follower) -> None:
        """Each study is given as its job, its name and its forecast in seconds."""
        unbegun = deque(_Active(*study) for study in studies)
        self._finished, self._spent, self._unspent = 0, 0.0, sum(each.unspent for each in unbegun)
        while unbegun or self.waiting:
            while unbegun and self._dispatcher.hungry:
                study = unbegun.popleft()
                self.start(study.job, study)
            if self.waiting:
                share = self._spent / (self._spent + self._unspent) if self._spent else 0.0
                follow(Standing(self._finished, len(studies), share))
                for task in self._dispatcher.wait():
                    for strand, _ in self.waiting[task.key]:
                        strand.owner.awaited -= task.cost.seconds
                    self.deliver(task)
        follow(Standing(len(studies), len(studies), 1.0))

    def look_up(self, task: Task, owner: _Active) -> Result:
        # Always from the store, so that a study decides on the bytes that assembly will read.
        entry = self._store.get(task)
        if entry is None:
            return None
        if isinstance(entry.result, Failure) and task.key not in self._dispatcher.given_up:
            return None  # an earlier run's failure: try again
        self._spent += task.cost.seconds
        self._foresee(owner, max(owner.awaited, owner.unspent - task.cost.seconds))
        return entry.result

    def want(self, task: Task, strand: Strand[_Active], index: int) -> None:
        study = strand.owner
        study.awaited += task.cost.seconds
        self._foresee(study, max(study.awaited, study.unspent))
        if task.key not in self.waiting:
            self._dispatcher.add(task)

    def ended(self, owner: _Active, error: Exception | None) -> None:
        if error:  # assembly meets it too, and records it
            say(f"{owner.name} failed:\n{''.join(traceback.format_exception(error))}")
        self._foresee(owner, 0.0)
        self._finished += 1

    def _foresee(self, study: _Active, unspent: float) -> None:
        self._unspent += unspent - study.unspent
        study.unspent = unspent
