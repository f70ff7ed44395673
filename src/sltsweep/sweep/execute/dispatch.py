"""Send tasks to Dask, retry them, and store them."""

import time
from collections.abc import Collection
from queue import Empty, SimpleQueue

from distributed import Future, KilledWorker

from sltsweep.plan.task import Failure, Task
from sltsweep.sweep.errors import SweepError
from sltsweep.sweep.execute.batches import gigabytes
from sltsweep.sweep.execute.runs import code_digest
from sltsweep.sweep.execute.task_queue import Chunk, Queued, TaskQueue
from sltsweep.sweep.execute.workers import Attempt, Workers, run_chunk
from sltsweep.sweep.store.frames import Entry, digest_of, encode
from sltsweep.sweep.store.store import FileCheckpoint, Store

ATTEMPTS = 3


class Dispatcher:
    def __init__(self, workers: Workers, store: Store, given_up: Collection[str] = ()) -> None:
        self._workers, self._store = workers, store
        self.queue = TaskQueue(workers.cores, workers.memory, workers.slots)
        self.given_up = set(given_up)
        self._running: dict[Future, Chunk] = {}
        self._completed: SimpleQueue[Future] = SimpleQueue()
        self._refused: list[Task] = []
        self._checked = time.monotonic()

    def add(self, task: Task, later: float) -> None:
        needed, memory = task.cost.memory, self._workers.memory
        if needed <= memory:
            return self.queue.add(task, later)
        reason = f"needs {gigabytes(needed)} of memory; tasks have {gigabytes(memory)}"
        self._store.put([(task, self._give_up(task, reason))])
        self._refused.append(task)

    def wait(self) -> list[Task]:
        """The next tasks whose record, or last failure, is now in the store. May be empty."""
        self._submit()
        if self._refused:
            settled, self._refused = self._refused, []
            return settled
        if time.monotonic() - self._checked > 0.5:
            self._workers.check()
            self._checked = time.monotonic()
        try:
            future = self._completed.get(timeout=0.5)
        except Empty:
            return []
        self._workers.answered()
        chunk = self._running.pop(future)
        self.queue.release(chunk)
        self._submit()  # before storing, so that no worker waits for the disk
        try:
            attempts = future.result()
        except KilledWorker:
            lost = Attempt(error="its worker died, or ran out of memory", needs_room=True)
            attempts = [lost] * len(chunk.items)
        except Exception as error:
            raise SweepError(f"Dask could not run the tasks: {error}") from error
        return self._settle(chunk.items, attempts)

    def _settle(self, items: list[Queued], attempts: list[Attempt]) -> list[Task]:
        frames = []
        for item, attempt in zip(items, attempts, strict=True):
            if attempt.frame is not None:
                frames.append((item.task, attempt.frame))
            elif item.failures + 1 == ATTEMPTS:
                frames.append((item.task, self._give_up(item.task, attempt.error)))
            else:
                item.failures += 1
                if attempt.needs_room:
                    # Any task of a chunk may be the cause. The last attempt has the whole job.
                    item.alone = True
                    if item.failures + 1 == ATTEMPTS:
                        item.slots = self._workers.cores or 1
                self.queue.put(item)
        self._store.put(frames)
        for item, attempt in zip(items, attempts, strict=True):
            if attempt.checkpointed:
                FileCheckpoint(self._store.checkpoints, item.task).remove()
        return [task for task, _ in frames]

    def _give_up(self, task: Task, reason: str) -> bytes:
        self.given_up.add(task.key)
        return encode(digest_of(task.key), Entry(Failure(reason), 0.0))

    def _submit(self) -> None:
        self.queue.slots = self._workers.slots
        for chunk in self.queue.take():
            future = self._workers.client.submit(
                run_chunk,
                tuple(item.task for item in chunk.items),
                chunk.items[0].threads,
                self._store.checkpoints,
                code_digest(),
                pure=False,
            )
            self._running[future] = chunk
            future.add_done_callback(self._completed.put)
