"""Shared by several benchmarks: measure studies on two processes, and keep their tasks."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from sltsweep.plan.study import Study, measure
from sltsweep.plan.warm_up import warm_up
from sltsweep.sweep.store.frames import Entry, digest_of, encode
from sltsweep.sweep.store.store import Store


def measured(study: Study, folder: Path, how: Callable = measure) -> tuple[Any, float]:
    """Also the CPU seconds of its tasks, whether they ran now or before."""
    warm_up()
    threadpool_limits(1)
    store, job, results, seconds = Store(folder), how(study), None, 0.0
    while True:
        try:
            tasks = job.send(results)
        except StopIteration as stop:
            return stop.value, seconds
        results = []
        for task in tasks:
            if (entry := store.get(task)) is None:
                started = time.process_time()
                entry = Entry(task.run(), time.process_time() - started)
                store.put([(task, encode(digest_of(task.key), entry))])
            results.append(entry.result)
            seconds += entry.seconds


def measure_all(
    studies: Sequence[Study], folder: Path, cores: int, how: Callable = measure
) -> Iterator[tuple[Any, float]]:
    warm_up()
    # As a sweep's workers have them. Else glibc maps each large temporary anew.
    os.environ.update(MALLOC_TRIM_THRESHOLD_=str(2**28), MALLOC_MMAP_THRESHOLD_=str(2**25))
    with get_context("spawn").Pool(cores) as pool:
        yield from pool.imap(partial(measured, folder=folder, how=how), studies)
