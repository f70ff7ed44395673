"""What the workflow's rules run, each given the run's folder first.

Dask and xarray are imported by the steps that need them: every worker imports this module too.
"""

import json
import sys
from functools import partial
from pathlib import Path

from threadpoolctl import threadpool_limits

from sltsweep.sweep.config.grid import Grid
from sltsweep.sweep.execute.batches import (
    duration,
    job_seconds,
    make_batches,
    read_plan,
    write_plan,
)
from sltsweep.sweep.execute.progress import reporting
from sltsweep.sweep.execute.runs import Run, store_folder
from sltsweep.sweep.files import write_whole
from sltsweep.sweep.store.remaining import remaining_work
from sltsweep.sweep.store.store import Store


def plan(run: Run, wave: int) -> None:
    config, on_cluster = run.settings()
    grid = Grid(config)
    unfinished, given_up = _left_before(run, wave)
    studies = {p: s for p, s in grid.studies.items() if not wave or grid.label(s) in unfinished}
    store, most_seconds = Store(store_folder(config)), job_seconds(config, on_cluster)
    work = remaining_work(studies, store, most_seconds, given_up)
    write_plan(run.plan(wave), make_batches(work, config, on_cluster))
    seconds = duration(sum(piece.seconds for piece in work.values()))
    print(f"{len(work):,} of {len(grid.studies):,} shapes to measure, about {seconds} of CPU")


def measure(run: Run, wave: int, index: int, cores: int, megabytes: int) -> None:
    from sltsweep.sweep.execute.driver import Scope, execute_anew_if_lost
    from sltsweep.sweep.execute.workers import attached_workers, local_workers

    config, on_cluster = run.settings()
    batch = read_plan(run.plan(wave))[index]
    studies = Grid(config).labelled(batch.places)
    own = {name: set(batch.addresses[i]) for i, name in enumerate(studies) if i in batch.addresses}
    scope = Scope(own, batch.most_seconds, _left_before(run, wave)[1])
    memory = megabytes * 1e6 if on_cluster else batch.most_memory
    address = config.scheduler
    start = partial(attached_workers, address) if address else partial(local_workers, cores, memory)
    with reporting(config.name, run.progress(wave, index)) as follow:
        left = execute_anew_if_lost(studies, Store(store_folder(config)), start, follow, scope)
    write_whole(run.measured(wave, index), json.dumps(left).encode())


def _left_before(run: Run, wave: int) -> tuple[set[str], set[str]]:
    """The studies that the last wave's jobs left unfinished, and the tasks given up so far."""
    jobs = range(len(read_plan(run.plan(wave - 1))) if wave else 0)
    left = [json.loads(run.measured(wave - 1, index).read_bytes()) for index in jobs]
    return {name for names, _ in left for name in names}, {key for _, keys in left for key in keys}


def publish(run: Run) -> None:
    from sltsweep.sweep.execute.publish import publish

    print(publish(run, run.settings()[0]))


if __name__ == "__main__":
    step, folder, *numbers = sys.argv[1:]
    # One BLAS thread outside the tasks, so that no result depends on the cores.
    with threadpool_limits(1):
        globals()[step](Run(Path(folder)), *map(int, numbers))
