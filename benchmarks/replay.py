"""How busy a finished sweep would keep many cores, from the task times in its store.

The real driver and queue choose what starts when, on a simulated clock. A task takes its recorded
CPU time, shared evenly among its threads. The driver's own time is printed and not simulated.

python benchmarks/replay.py CONFIG [RESULTS] [--cores 64]
"""

import argparse
import heapq
import math
import sys
import time
from collections import deque
from collections.abc import Collection
from itertools import count
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from sltsweep.plan.rounds import Result
from sltsweep.plan.study import forecast, job_of
from sltsweep.plan.task import Task
from sltsweep.sweep.config.file import load_config
from sltsweep.sweep.config.grid import Grid
from sltsweep.sweep.execute.driver import Driver
from sltsweep.sweep.execute.runs import results_folder
from sltsweep.sweep.execute.task_queue import Chunk, TaskQueue
from sltsweep.sweep.store.store import Store

DASK_SECONDS = 0.004  # of each chunk, which do not count as busy


class Simulated:
    """Stands in for both the dispatcher and the store."""

    def __init__(self, store: Store, cores: int) -> None:
        self.store, self.free = store, cores
        self.queue, self.given_up = TaskQueue(cores, math.inf, cores), set[str]()
        self.now = self.busy = self.longest = 0.0
        self.done: set[str] = set()
        self._waiting: deque[Chunk] = deque()  # in Dask, for a worker
        self._running: list[tuple[float, int, Chunk]] = []
        self._numbers = count()

    def result(self, task: Task, given_up: Collection[str]) -> Result:
        return self._entry(task).result if task.key in self.done else None

    def add(self, task: Task, later: float) -> None:
        self.queue.add(task, later)

    def wait(self) -> list[Task]:
        self._submit()
        self.now, _, chunk = heapq.heappop(self._running)
        self.free += chunk.slots
        self.queue.release(chunk)
        self._submit()
        self.done.update(item.task.key for item in chunk.items)
        return [item.task for item in chunk.items]

    def _submit(self) -> None:
        self._waiting.extend(self.queue.take())
        while self._waiting and self._waiting[0].slots <= self.free:
            chunk = self._waiting.popleft()
            cpu = sum(self._entry(item.task).seconds for item in chunk.items)
            seconds = DASK_SECONDS + cpu / chunk.items[0].threads
            self.free, self.busy = self.free - chunk.slots, self.busy + cpu
            self.longest = max(self.longest, seconds)
            heapq.heappush(self._running, (self.now + seconds, next(self._numbers), chunk))

    def _entry(self, task: Task) -> Any:
        return self.store.get(task) or sys.exit(f"Finish the sweep first. It lacks {task.key}")


def main(path: Path, results: Path | None, cores: int) -> None:
    config = load_config(path)
    grid = Grid(config)
    machine: Any = Simulated(Store((results or results_folder(config)) / "store"), cores)
    studies = [(job_of(s), grid.label(s), forecast(s).seconds) for s in grid.studies.values()]
    started = time.process_time()
    Driver(machine, machine).run(sorted(studies, key=lambda s: -s[2]), lambda standing: None)
    print(
        f"{len(machine.done):,} tasks of {machine.busy:,.0f} CPU s take {machine.now:,.1f} s on "
        f"{cores} cores, which are {machine.busy / cores / machine.now:.1%} busy.\n"
        f"The longest task takes {machine.longest:,.1f} s, and the driver's decisions "
        f"{time.process_time() - started:,.1f} CPU s.\n"
        f"The tasks took {machine.busy / sum(s[2] for s in studies):.2f} times the forecast."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("results", type=Path, nargs="?", help="results/NAME by default")
    parser.add_argument("--cores", type=int, default=64)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        main(arguments.config, arguments.results, arguments.cores)
