"""What the store lacks of each study, as pieces that different jobs could take."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from sltsweep.plan.rounds import Fork, Result
from sltsweep.plan.strands import Address, Strand, Strands
from sltsweep.plan.study import Study, forecast, job_of
from sltsweep.plan.task import Failure, Task
from sltsweep.sweep.config.grid import Place
from sltsweep.sweep.store.store import Store


@dataclass
class Piece:
    """A study, a run, a replicate or a task."""

    seconds: float  # nominal, with the rounds that are foreseen
    memory: int  # of its largest task
    threads: int
    address: Address = ()
    width: float = math.inf  # the cores that it can keep busy
    keys: frozenset[str] = frozenset()  # of the tasks that it awaits
    parts: list["Piece"] = field(default_factory=list)  # none, unless it is too large for a job

    def smallest(self) -> list["Piece"]:
        return [each for part in self.parts for each in part.smallest()] or [self]


def remaining_work(
    studies: Mapping[Place, Study],
    store: Store,
    most_seconds: float = math.inf,
    given_up: Collection[str] = (),
) -> dict[Place, Piece]:
    """Of each unfinished study. A failed task is to be tried again, unless it is `given_up`."""
    remaining, begun = {}, store.folder.exists()
    for place, study in studies.items():
        piece: Piece | None = None
        if not begun:
            piece = Piece(*forecast(study))
        if piece is None or piece.seconds > most_seconds:
            piece = _Survey(store, most_seconds, given_up).of(study)
        if piece:
            remaining[place] = piece
    return remaining


class _Survey(Strands[None]):
    def __init__(self, store: Store, most_seconds: float, given_up: Collection[str]) -> None:
        super().__init__()
        self._store, self._most_seconds, self._given_up = store, most_seconds, given_up
        self._awaited: dict[Strand[None], dict[int, Strand[None] | Task]] = {}
        self._finished = False

    def of(self, study: Study) -> Piece | None:
        root = self.start(job_of(study), None)
        if self._finished:
            return None
        cost = forecast(study)  # of later runs too
        if root not in self._awaited:  # it raised, which a job will report
            return Piece(0.0, cost.memory, cost.threads)
        piece = self._of_strand(root)
        return replace(piece, memory=max(piece.memory, cost.memory), keys=frozenset())

    def look_up(self, task: Task, owner: None) -> Result:
        return self._store.result(task, self._given_up)

    def want(self, task: Task, strand: Strand[None], index: int) -> None:
        item: Strand[None] | Task = task
        while True:
            self._awaited.setdefault(strand, {})[index] = item
            if strand.parent is None:
                return
            strand, index, item = strand.parent, strand.address[-1], strand

    def ended(self, owner: None, error: Exception | None) -> None:
        self._finished = error is None

    def _of_strand(self, strand: Strand[None]) -> Piece:
        parts = [
            self._of_task(item, strand.address_of(index))
            if isinstance(item, Task)
            else self._of_strand(item)
            for index, item in self._awaited[strand].items()
        ]
        present = sum(part.seconds for part in parts)
        seconds, largest = present + strand.later, max(parts, key=lambda part: part.memory)
        # A run whose present round fits stays whole, since its job gives back one that does not.
        is_run = not (strand.staged or isinstance(strand.asked, Fork))
        split = (present if is_run else seconds) > self._most_seconds
        width = sum(part.width for part in parts) if strand.staged else math.inf
        keys = frozenset().union(*(part.keys for part in parts))
        sizes = seconds, largest.memory, largest.threads
        return Piece(*sizes, strand.address, width, keys, parts if split else [])

    def _of_task(self, task: Task, address: Address) -> Piece:
        seconds, memory, threads = task.cost
        entry = self._store.get(task)
        if entry and isinstance(entry.result, Failure):  # it may have lacked memory
            memory = int(2 * memory + 1e9)
        return Piece(seconds, memory, threads, address, threads, frozenset([task.key]))
