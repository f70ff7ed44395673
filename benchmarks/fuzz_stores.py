"""Random and damaged store files, under a cap on memory and time: each costs only what it lost."""

import resource
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

import numpy as np
import typer
from threadpoolctl import threadpool_limits

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from sweep.random_stores import RandomStores
from sweep.support import Scripted

from sltsweep.sweep.execute.dispatch import Dispatcher
from sltsweep.sweep.execute.workers import local_workers
from sltsweep.sweep.store.store import Store

MOST_SECONDS, MOST_GB = 5, 3  # CPU time of one file, and address space of the process


class Large(Scripted):
    def run(self, checkpoint: object) -> dict:
        return {"x": np.full(2**31 + 9, 7, np.uint8)}


def store_a_large_record() -> None:
    """All the way from a worker."""
    task = Large(Path("large"))
    with tempfile.TemporaryDirectory() as folder:
        with local_workers(1) as workers:
            dispatcher = Dispatcher(workers, Store(Path(folder)))
            dispatcher.add(task, 0.0)
            while not dispatcher.wait():
                pass
        record = Store(Path(folder)).result(task, ())
    if not record or (record["x"].size, record["x"].min(), record["x"].max()) != (2**31 + 9, 7, 7):
        sys.exit("a record of over 2 GiB did not come back")
    print("a record of over 2 GiB comes back")


def main(count: int = 10_000, first: int = 0, large: bool = False) -> None:
    """Each file is made from its number, so --first K --count 1 repeats one.

    --large tries one record of over 2 GiB instead, and needs 12 GB of memory.
    """
    if large:
        return store_a_large_record()
    threadpool_limits(1)
    np.seterr(all="ignore")  # a forged record may hold any numbers
    resource.setrlimit(resource.RLIMIT_AS, (MOST_GB * 10**9,) * 2)
    counts: Counter[str] = Counter()
    slowest = 0.0
    with tempfile.TemporaryDirectory() as folder:
        stores = RandomStores(Path(folder))
        for seed in range(first, first + count):
            # No exception would do, since a replay turns each into a failed cell.
            signal.signal(signal.SIGPROF, lambda *_, seed=seed: sys.exit(f"file {seed} is slow"))
            signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
            started = time.process_time()
            try:
                counts["gave a result" if stores.try_one(seed) else "left work to do"] += 1
            except Exception:
                counts["faults"] += 1
                print(f"file {seed}:\n{traceback.format_exc(limit=-3)}")
            slowest = max(slowest, time.process_time() - started)
    signal.setitimer(signal.ITIMER_PROF, 0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(", ".join(f"{number:,} {result}" for result, number in counts.items()))
    print(f"the slowest took {slowest:.2f} s; peak memory {peak:.2f} GB")
    if counts["faults"]:
        sys.exit("some files were misread")


if __name__ == "__main__":
    typer.run(main)
