"""Drive many studies at once, each through its rounds, until the store has all that they need."""

import math
import traceback
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple

from sltsweep.plan.rounds import Job, Result
from sltsweep.plan.strands import Address, Strand, Strands
from sltsweep.plan.study import Study, forecast, job_of
from sltsweep.plan.task import Task
from sltsweep.sweep.errors import SweepError
from sltsweep.sweep.execute.batches import gigabytes
from sltsweep.sweep.execute.dispatch import Dispatcher
from sltsweep.sweep.execute.progress import Standing, say
from sltsweep.sweep.execute.workers import ClusterLost, Workers
from sltsweep.sweep.store.store import Store

Follower = Callable[[Standing], object]

_CLUSTER_STARTS = 10


class Scope(NamedTuple):
    """What one job does of its studies, if other jobs do the rest."""

    addresses: Mapping[str, Collection[Address]] = {}  # by name; without any, the whole study
    most_seconds: float = math.inf  # if finite, a new round that outgrows the job is left
    given_up: Collection[str] = ()  # tasks that have failed in earlier jobs of this run


class Left(NamedTuple):
    """By a job."""

    unfinished: list[str]  # studies
    given_up: list[str]  # tasks


EVERYTHING = Scope()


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
    scope: Scope = EVERYTHING,
) -> Left:
    """Start the workers again if Dask gives one up. The store has all that was done."""
    for _ in range(_CLUSTER_STARTS - 1):
        try:
            with start() as workers:
                return execute(studies, store, workers, follow, scope)
        except ClusterLost as error:
            say(f"Starting the cluster again, since {error}.")
    with start() as workers:
        return execute(studies, store, workers, follow, scope)


def execute(
    studies: Mapping[str, Study],
    store: Store,
    workers: Workers,
    follow: Follower = lambda standing: None,
    scope: Scope = EVERYTHING,
) -> Left:
    """Studies start in the order given, as workers run short of tasks."""
    costs = [forecast(study) for study in studies.values()]
    for name, cost in zip(studies, costs, strict=True):
        if cost.memory > workers.memory:
            say(
                f"{name} needs {gigabytes(cost.memory)} of memory, and tasks have "
                f"{gigabytes(workers.memory)}. Its cells that do not fit will be marked failed."
            )
    # Of a study that is shared, only the tasks that the job meets are foreseen.
    waiting = [
        (job_of(study), name, 0.0 if name in scope.addresses else cost.seconds)
        for (name, study), cost in zip(studies.items(), costs, strict=True)
    ]
    return Driver(store, Dispatcher(workers, store, scope.given_up), scope).run(waiting, follow)


class Driver(Strands[_Active]):
    def __init__(self, store: Store, dispatcher: Dispatcher, scope: Scope = EVERYTHING) -> None:
        super().__init__()
        self._store, self._dispatcher, self._scope = store, dispatcher, scope
        self._sent: dict[str, list[_Active]] = {}  # tasks under way, and the studies that pay
        self._finished: set[str] = set()
        self._starting, self._arrived = False, ""

    def run(self, studies: Sequence[tuple[Job[Any], str, float]], follow: Follower) -> Left:
        """Each study is given as its job, its name and its forecast in seconds."""
        unbegun = deque(_Active(*study) for study in studies)
        self._spent, self._unspent = 0.0, sum(each.unspent for each in unbegun)
        while unbegun or self._sent:
            self._starting = True
            while unbegun and self._dispatcher.queue.hungry:
                study = unbegun.popleft()
                self.start(study.job, study)
            self._starting = False
            if self._sent:
                share = self._spent / (self._spent + self._unspent) if self._spent else 0.0
                follow(Standing(len(self._finished), len(studies), share))
                for task in self._dispatcher.wait():
                    for study in self._sent.pop(task.key):
                        study.awaited -= task.cost.seconds
                    self._arrived = task.key
                    self.deliver(task)
        follow(Standing(len(self._finished), len(studies), 1.0))
        unfinished = [name for _, name, _ in studies if name not in self._finished]
        return Left(unfinished, sorted(self._dispatcher.given_up))

    def look_up(self, task: Task, owner: _Active) -> Result:
        # Always from the store, so that a study decides on the bytes that assembly will read.
        result = self._store.result(task, self._dispatcher.given_up)
        if result is None and task.key == self._arrived:
            raise SweepError(f"a result that was just stored in {self._store.folder} is damaged")
        if result is not None and not (self._starting and owner.name in self._scope.addresses):
            self._spent += task.cost.seconds
            self._foresee(owner, max(owner.awaited, owner.unspent - task.cost.seconds))
        return result

    def may_ask(self, tasks: list[Task]) -> bool:
        """The rounds that a study awaits at the start are the ones that the job was planned for."""
        if self._starting or self._scope.most_seconds == math.inf:
            return True
        fits = all(task.cost.memory <= self._dispatcher.queue.memory for task in tasks)
        return fits and sum(task.cost.seconds for task in tasks) <= self._scope.most_seconds

    def want(self, task: Task, strand: Strand[_Active], index: int) -> None:
        study, address = strand.owner, strand.address_of(index)
        own = self._scope.addresses.get(study.name)
        if own and not any(address[:length] in own for length in range(len(address) + 1)):
            return
        study.awaited += task.cost.seconds
        self._foresee(study, max(study.awaited, study.unspent))
        if task.key not in self._sent:
            self._dispatcher.add(task, strand.later if strand.staged else 0.0)
        self._sent.setdefault(task.key, []).append(study)

    def ended(self, owner: _Active, error: Exception | None) -> None:
        if error:  # assembly meets it too, and records it
            say(f"{owner.name} failed:\n{''.join(traceback.format_exception(error))}")
        self._foresee(owner, 0.0)
        self._finished.add(owner.name)

    def _foresee(self, study: _Active, unspent: float) -> None:
        self._unspent += unspent - study.unspent
        study.unspent = unspent
