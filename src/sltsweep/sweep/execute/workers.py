"""The Dask cluster of one job, and what runs on its workers."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster
from distributed.core import Status
from threadpoolctl import ThreadpoolController

from sltsweep.plan.task import Task
from sltsweep.plan.warm_up import warm_up
from sltsweep.sweep.errors import SweepError
from sltsweep.sweep.execute.batches import DRIVER_BYTES, WORKER_BYTES
from sltsweep.sweep.execute.memory import memory_limit
from sltsweep.sweep.execute.progress import say
from sltsweep.sweep.execute.runs import code_digest
from sltsweep.sweep.store.frames import Entry, digest_of, encode
from sltsweep.sweep.store.replay import describe
from sltsweep.sweep.store.store import FileCheckpoint

HOURS_WITHOUT_WORKERS = 12  # on the user's own cluster, whose workers may wait in a queue
_IDLE_RESTARTS = 3  # of each worker, with no task finished or lost meanwhile

_SETTINGS: dict[str, object] = {
    "distributed.comm.timeouts.connect": "300s",  # a busy file system makes workers slow to start
    "distributed.scheduler.allowed-failures": 0,  # the dispatcher retries, one task at a time
    "distributed.scheduler.worker-ttl": None,  # a paused job's workers are late, not dead
    "distributed.deploy.lost-worker-timeout": "1000h",  # or a slow restart ends a worker for good
    "distributed.scheduler.http.routes": [],  # HTTP is not covered by the cluster's TLS
    "distributed.worker.http.routes": [],
    "distributed.worker.memory.target": False,  # workers hold no data that could be spilled
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.pause": False,
    "distributed.worker.memory.terminate": 1.0,  # one task may fill all that it was promised
    # With Dask's own 64 kB, glibc maps each large temporary anew: half of a wide task's time.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**28,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**25,
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
}


class ClusterLost(SweepError):
    """Its workers cannot start, or cannot stay. Dask neither mends that nor reports it."""


class Workers:
    def __init__(self, client: Client, memory: float, cores: int | None) -> None:
        self.client = client
        self.memory = memory  # bytes that running tasks may use between them
        self.cores = cores  # None for the user's own cluster, whose workers come and go
        self._processes: set[int] = set()  # seen since the last answer
        self._empty_since: float | None = None

    @property
    def slots(self) -> int:
        return self.cores or max(1, sum(self.client.nthreads().values()))

    def answered(self) -> None:
        self._processes.clear()

    def check(self) -> None:
        """Raises if waiting for an answer is in vain."""
        if self.cores is None:
            return self._check_for_any()
        nannies = list(self.client.cluster.workers.values())
        if any(nanny.status in (Status.closed, Status.failed) for nanny in nannies):
            raise ClusterLost("a Dask worker died while it was starting")
        self._processes.update(filter(None, (nanny.pid for nanny in nannies)))
        if len(self._processes) > (1 + _IDLE_RESTARTS) * self.cores:
            raise ClusterLost("Dask's workers keep dying before they take a task")

    def _check_for_any(self) -> None:
        address = self.client.scheduler.address if self.client.scheduler else None
        if address is None:
            raise SweepError("scheduler: it has stopped answering")
        if self.client.nthreads():
            self._empty_since = None
        elif self._empty_since is None:
            self._empty_since = time.monotonic()
            say(f"{address} has no workers. Waiting for up to {HOURS_WITHOUT_WORKERS} hours.")
        elif time.monotonic() - self._empty_since > 3600 * HOURS_WITHOUT_WORKERS:
            raise SweepError(f"scheduler: no worker at {address} for {HOURS_WITHOUT_WORKERS} hours")


class Attempt(NamedTuple):
    frame: bytes | None = None
    checkpointed: bool = False  # whether it leaves states that no later stage needs
    error: str = ""
    needs_room: bool = False  # it may have lacked memory


@contextmanager
def local_workers(cores: int, memory: float = math.inf) -> Iterator[Workers]:
    """A process a core, within what this process really has."""
    memory = min(memory, memory_limit()) - DRIVER_BYTES
    cores = max(1, min(cores, CPU_COUNT, int(memory / (1.25 * WORKER_BYTES))))
    warm_up()  # compile once, not once a worker
    with ExitStack() as stack:
        # From Dask's defaults: a site's settings are for other clusters, and can stall this one.
        defaults = dask.config.merge(*dask.config.defaults)["distributed"]
        stack.enter_context(dask.config.set({"distributed": defaults} | _SETTINGS))
        scratch = TemporaryDirectory(prefix="sltsweep-", ignore_cleanup_errors=True)
        cluster = LocalCluster(
            n_workers=0,
            threads_per_worker=1,
            memory_limit=int(max(memory, 2 * WORKER_BYTES)),
            local_directory=stack.enter_context(scratch),
            death_timeout=600,  # for a worker that hangs as it starts
            # Whoever reaches a scheduler runs code as its owner, and nodes are shared.
            host="127.0.0.1",
            security=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            silence_logs=logging.CRITICAL,
        )
        stack.enter_context(cluster).scale(cores)
        client = stack.enter_context(Client(cluster, set_as_default=False))
        yield Workers(client, memory - cores * WORKER_BYTES, cores)


@contextmanager
def attached_workers(address: str) -> Iterator[Workers]:
    """The user's own cluster. Dask's configuration supplies its TLS settings."""
    try:
        client = Client(address, set_as_default=False)
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        raise SweepError(f"scheduler: cannot attach to {address!r}: {error}") from None
    with client:
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        limits = [worker["memory_limit"] or math.inf for worker in workers]
        yield Workers(client, max(limits, default=math.inf), None)


def run_chunk(tasks: Sequence[Task], threads: int, checkpoints: Path, code: str) -> list[Attempt]:
    if code != code_digest():
        raise SweepError(
            "a Dask worker has another version of sltsweep than this job. "
            "Give both the same, restart the workers and run again"
        )
    _thread_pools().limit(limits=threads)
    return [_attempt(task, FileCheckpoint(checkpoints, task)) for task in tasks]


@cache
def _thread_pools() -> ThreadpoolController:
    warm_up()  # loads every BLAS that the kernels use, and is no part of a task's time
    return ThreadpoolController()


def _attempt(task: Task, checkpoint: FileCheckpoint) -> Attempt:
    try:
        record = task.run(checkpoint)
        frame = encode(digest_of(task.key), Entry(record, checkpoint.seconds))
    except Exception as error:
        return Attempt(error=describe(error), needs_room=isinstance(error, MemoryError))
    return Attempt(frame, task.key == task.whole_key and checkpoint.exists())
