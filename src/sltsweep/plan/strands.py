"""Take jobs as far as known results allow, with no run or replicate waiting for another."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from sltsweep.plan.rounds import Fork, Job, in_stages
from sltsweep.plan.task import Failure, Record, Task

Owner = TypeVar("Owner")
# Of a strand or a task in its study: for each strand above it, that one's turn and an index in what
# it then asked. It depends on results alone, so every process finds the same.
Address = tuple[int, ...]


@dataclass(eq=False)
class Strand(Generic[Owner]):
    """A study, one of the jobs that it runs together, or a replicate in stages."""

    job: Job[Any]
    owner: Owner
    parent: "Strand[Owner] | None" = None
    address: Address = ()
    staged: bool = False  # whether it is a replicate
    turn: int = 0
    asked: list[Task] | Fork = field(default_factory=list)
    answers: list[Any] = field(default_factory=list)
    missing: int = 0

    @property
    def later(self) -> float:
        return getattr(self.asked, "later", 0.0)

    def address_of(self, index: int) -> Address:
        return (*self.address, self.turn, index)


class Strands(Generic[Owner]):
    """A subclass says where results come from, and calls `deliver` when it has one more."""

    def __init__(self) -> None:
        self.waiting: dict[str, list[tuple[Strand[Owner], int]]] = {}  # strands can share tasks
        self._broken: set[Owner] = set()

    def look_up(self, task: Task, owner: Owner) -> Record | Failure | None:
        raise NotImplementedError

    def want(self, task: Task, strand: Strand[Owner], index: int) -> None:
        """Called for each task that has no result."""

    def may_ask(self, tasks: list[Task]) -> bool:
        """If not, the strand goes no further."""
        return True

    def ended(self, owner: Owner, error: Exception | None) -> None:
        pass

    def start(self, job: Job[Any], owner: Owner) -> Strand[Owner]:
        root = Strand(job, owner)
        self._advance(root, None)
        return root

    def deliver(self, task: Task) -> None:
        for strand, index in self.waiting.pop(task.key):
            self._answer(strand, index, self.look_up(task, strand.owner))

    def _answer(self, strand: Strand[Owner], index: int, answer: Any) -> None:
        strand.answers[index] = answer
        strand.missing -= 1
        if not strand.missing:
            self._advance(strand, strand.answers)

    def _advance(self, strand: Strand[Owner], answers: Any) -> None:
        while not strand.missing and strand.owner not in self._broken:
            try:
                strand.asked = strand.job.send(answers)
            except StopIteration as stop:
                if strand.parent:
                    return self._answer(strand.parent, strand.address[-1], stop.value)
                return self.ended(strand.owner, None)
            except Exception as error:  # one shape must not end the others
                self._broken.add(strand.owner)
                return self.ended(strand.owner, error)
            if not isinstance(strand.asked, Fork) and not self.may_ask(strand.asked):
                return None
            answers = self._ask(strand)

    def _ask(self, strand: Strand[Owner]) -> list[Any]:
        asked, owner, strand.turn = strand.asked, strand.owner, strand.turn + 1
        items: Sequence[Task | Job[Any]] = asked.jobs if isinstance(asked, Fork) else asked
        # One more than are missing, so that a job which ends at once cannot move this one on.
        strand.answers, strand.missing = [None] * len(items), len(items) + 1
        for index, item in enumerate(items):
            if isinstance(item, Generator):
                self._advance(Strand(item, owner, strand, strand.address_of(index)), None)
            elif (result := self.look_up(item, owner)) is not None:
                self._answer(strand, index, result)
            elif item.staged:
                address = strand.address_of(index)
                self._advance(Strand(in_stages(item), owner, strand, address, staged=True), None)
            else:
                self.want(item, strand, index)
                self.waiting.setdefault(item.key, []).append((strand, index))
        strand.missing -= 1
        return strand.answers
