"""What is left to do, split into jobs of equal cost, and what each job asks of a cluster."""

import heapq
import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sltsweep.plan.strands import Address
from sltsweep.sweep.config.grid import Place
from sltsweep.sweep.config.schema import Config
from sltsweep.sweep.files import write_whole
from sltsweep.sweep.store.remaining import Piece

DRIVER_BYTES = 1e9  # Snakemake, the scheduler and the store's index
WORKER_BYTES = 0.4e9  # Python, Dask and the compiled kernels
RUN_SECONDS = 30.0  # of CPU outside the tasks: Snakemake, Dask, the cube and the report
CLUSTER_JOB_GB = 64
MOST_JOBS = 500


@dataclass(frozen=True)
class Batch:
    places: list[Place]  # the costliest first, so that the job ends on short tasks
    seconds: float
    memory: float  # of the tasks that run at once
    cores: int | None  # None on one machine, where the single job takes all that Snakemake has
    most_memory: float
    most_seconds: float = math.inf  # a round that costs more is left to the next wave of jobs
    # Of each place that it shares with other jobs, by its index: the pieces that are its own.
    addresses: dict[int, list[Address]] = field(default_factory=dict)

    def minutes(self, attempt: int) -> int:
        """Three times the forecast, and time to compile. Each retry doubles it."""
        return math.ceil(10 + 3 * self.seconds / 60 / (self.cores or 1)) * 2 ** (attempt - 1)

    def megabytes(self, attempt: int) -> int:
        needed = DRIVER_BYTES + 1.25 * ((self.cores or 1) * WORKER_BYTES + self.memory)
        return math.ceil(min(max(needed, 2e9) * 1.5 ** (attempt - 1), self.most_memory) / 1e6)


class _Item(NamedTuple):
    """A piece, and where it is. Several studies can await the same one."""

    piece: Piece
    seconds: float
    owners: list[tuple[Place, Address]]


def job_seconds(config: Config, on_cluster: bool) -> float:
    """The nominal work of one job."""
    several = on_cluster and not config.scheduler
    return 3600 * config.job_hours * config.job_cores if several else math.inf


def make_batches(work: Mapping[Place, Piece], config: Config, on_cluster: bool) -> list[Batch]:
    if not work:
        return []
    most_seconds, most_memory = job_seconds(config, on_cluster), memory_cap(config, on_cluster)
    if most_seconds == math.inf:
        order = sorted(work, key=lambda place: -work[place].seconds)
        total = sum(piece.seconds for piece in work.values())
        return [Batch(order, total, 0.0, 1 if config.scheduler else None, most_memory)]

    def weight(item: _Item) -> float:
        """One that outlasts a job on its few cores goes alone, or the other cores would idle."""
        long = item.seconds / min(item.piece.width / config.job_cores, 1) > most_seconds
        return max(item.seconds, 2 * most_seconds) if long else item.seconds

    items = sorted(_items(work, most_seconds), key=weight, reverse=True)
    wanted = math.ceil(sum(min(weight(item) / most_seconds, 1) for item in items))
    groups: list[list[_Item]] = [[] for _ in range(max(1, min(wanted, MOST_JOBS)))]
    loads = [(0.0, index) for index in range(len(groups))]
    for item in items:  # longest first, each to the lightest job
        load, index = loads[0]
        groups[index].append(item)
        heapq.heapreplace(loads, (load + weight(item), index))
    return [_batch(group, config, most_memory, most_seconds) for group in groups if group]


def _items(work: Mapping[Place, Piece], most_seconds: float) -> list[_Item]:
    items: dict[object, _Item] = {}
    for place, whole in work.items():
        for piece in whole.smallest():
            # Rounds grow, so a run leaves its job soon after it has had one job's work.
            most = 2 * most_seconds if piece.address and piece.width == math.inf else math.inf
            item = items.setdefault(piece.keys or place, _Item(piece, min(piece.seconds, most), []))
            item.owners.append((place, piece.address))
    return list(items.values())


def _batch(items: list[_Item], config: Config, most_memory: float, most_seconds: float) -> Batch:
    by_place: dict[Place, list[Address]] = {}
    for place, address in (owner for item in items for owner in item.owners):
        by_place.setdefault(place, []).append(address)
    cores = int(min(config.job_cores, sum(item.piece.width for item in items)))
    memory = max(item.piece.memory * max(1, cores // item.piece.threads) for item in items)
    shared = {index: own for index, own in enumerate(by_place.values()) if own != [()]}
    seconds = sum(item.seconds for item in items)
    return Batch(list(by_place), seconds, memory, cores, most_memory, most_seconds, shared)


def is_last(batches: list[Batch]) -> bool:
    """Whether no job of this wave can leave any work."""
    return all(batch.most_seconds == math.inf for batch in batches)


def memory_cap(config: Config, on_cluster: bool) -> float:
    return 1e9 * (config.job_gb or (CLUSTER_JOB_GB if on_cluster else math.inf))


def write_plan(path: Path, batches: list[Batch]) -> None:
    write_whole(path, json.dumps([asdict(batch) for batch in batches]).encode())


def read_plan(path: str | Path) -> list[Batch]:
    return _parse_plan(Path(path).read_text())


@cache
def _parse_plan(text: str) -> list[Batch]:
    batches = json.loads(text)
    for batch in batches:
        batch["places"] = list(map(tuple, batch["places"]))
        shared = batch["addresses"].items()
        batch["addresses"] = {int(index): list(map(tuple, own)) for index, own in shared}
    return [Batch(**batch) for batch in batches]


def gigabytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"
