"""The order in which tasks start, in chunks that fit the cores and the memory."""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

from sltsweep.plan.task import Task

_CHUNK_SECONDS = 0.5  # Dask spends about 4 ms on each of its tasks
_CHUNK_TASKS = 200
_LONG_SECONDS = 2.0  # of a task whose start is worth choosing


@dataclass
class Queued:
    task: Task
    seconds: float
    threads: int
    slots: int  # that it keeps from other tasks, for its threads or its memory
    span: float  # seconds from its start to the end of its replicate, with cores to spare
    failures: int = 0
    alone: bool = False


class Chunk(NamedTuple):
    items: list[Queued]
    slots: int


class TaskQueue:
    """Long tasks start first, the longest span foremost, so that short ones fill in at the end."""

    def __init__(self, cores: int | None, memory: float, slots: int) -> None:
        self._cores, self.memory, self.slots = cores, memory, slots
        self._heap: list[tuple[float, int, Queued]] = []
        self._arrivals, self._seconds = count(), 0.0
        self._running = self._taken = 0  # chunks, and their slots

    @property
    def hungry(self) -> bool:
        """Whether it is too short to hand each worker a full chunk."""
        chunks = max(self._seconds / _CHUNK_SECONDS, len(self._heap) / _CHUNK_TASKS)
        return min(chunks, len(self._heap)) < 2 * self.slots

    def add(self, task: Task, later: float) -> None:
        """`later` is the work of its replicate's further stages, which two chains share."""
        cost, cores = task.cost, self._cores
        threads = min(cost.threads, cores or 1)
        slots = max(threads, math.ceil(cost.memory / self.memory * cores)) if cores else 1
        self.put(Queued(task, cost.seconds, threads, slots, (cost.seconds + later / 2) / threads))

    def put(self, item: Queued) -> None:
        urgency = item.span if item.span > _LONG_SECONDS else 0.0
        heapq.heappush(self._heap, (-urgency, next(self._arrivals), item))
        self._seconds += item.seconds

    def take(self) -> Iterator[Chunk]:
        """Those that can start now. Each holds its slots until it is released."""
        while self._heap and self._has_room(self._heap[0][-1]):
            chunk = self._next_chunk()
            self._running, self._taken = self._running + 1, self._taken + chunk.slots
            yield chunk

    def release(self, chunk: Chunk) -> None:
        self._running, self._taken = self._running - 1, self._taken - chunk.slots

    def _has_room(self, item: Queued) -> bool:
        # One-slot chunks can wait on the workers: however Dask orders them, they fit.
        may_wait = item.slots == 1 and self._taken == self._running and item.span <= _LONG_SECONDS
        return self._taken + item.slots <= self.slots * (2 if may_wait else 1)

    def _next_chunk(self) -> Chunk:
        # Shorter chunks when little is queued, so that one shape's round spreads over all cores.
        target = min(_CHUNK_SECONDS, self._seconds / (2 * self.slots))
        first = heapq.heappop(self._heap)[-1]
        items, seconds = [first], first.seconds
        while self._heap and len(items) < _CHUNK_TASKS and not first.alone:
            item = self._heap[0][-1]
            alike = (item.threads, item.slots, item.alone) == (first.threads, first.slots, False)
            if not alike or seconds + item.seconds > target:
                break
            items.append(heapq.heappop(self._heap)[-1])
            seconds += item.seconds
        self._seconds = self._seconds - seconds if self._heap else 0.0
        return Chunk(items, first.slots)
