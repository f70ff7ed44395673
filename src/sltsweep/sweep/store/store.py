"""Finished work, by task key. No rule declares this folder, so no rule can delete it.

Each process appends frames to files of its own, so that jobs on a shared file system need no
lock. Files are spread over folders by shape, so that a job reads little beyond its own shapes.
"""

import mmap
import shutil
import time
import uuid
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from sltsweep.plan.task import Failure, Record, Task
from sltsweep.sweep.errors import SweepError
from sltsweep.sweep.files import write_whole
from sltsweep.sweep.store.frames import Entry, decode, digest_of, encode, scan

STORE_FORMAT = 1
_BUCKETS = 64

_Place = tuple[Path, int, int]
_Index = dict[bytes, list[_Place]]  # a task's frames: failures, then records, each oldest first


class Store:
    def __init__(self, folder: Path) -> None:
        # The version is a folder's name, so that no damaged file can hide it.
        self.folder = folder.absolute() / f"format-{STORE_FORMAT}"
        for other in folder.glob("format-*"):
            if other.name != self.folder.name:
                raise SweepError(
                    f"{other} is not in store format {STORE_FORMAT}, which this version reads. "
                    "Upgrade sltsweep, or give the sweep another name"
                )
        self.checkpoints = self.folder / "checkpoints"
        self._own_file = f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.frames"
        self._indexes: dict[str, _Index] = {}

    def get(self, task: Task) -> Entry | None:
        """The task's record if there is one, or else its latest failure."""
        for path, start, size in reversed(self._index(_bucket(task)).get(digest_of(task.key), [])):
            with path.open("rb") as file:  # buffered, since one raw read ends at 2 GiB
                file.seek(start)
                if entry := decode(file.read(size)):
                    return entry
        return None

    def result(self, task: Task, given_up: Collection[str]) -> Record | Failure | None:
        """A failure counts only if this run has given its task up. Others are tried again."""
        entry = self.get(task)
        if entry is None or (isinstance(entry.result, Failure) and task.key not in given_up):
            return None
        return entry.result

    def put(self, frames: Iterable[tuple[Task, bytes]]) -> None:
        buckets = defaultdict(list)
        for task, frame in frames:
            buckets[_bucket(task)].append((digest_of(task.key), frame))
        for bucket, items in buckets.items():
            index, path = self._index(bucket), self.folder / bucket / self._own_file
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("ab") as file:
                for digest, frame in items:
                    index[digest] = [(path, file.tell(), len(frame))]
                    file.write(frame)

    def _index(self, bucket: str) -> _Index:
        if bucket not in self._indexes:
            records: list[tuple[bytes, _Place]] = []
            failures: list[tuple[bytes, _Place]] = []
            for path in sorted((self.folder / bucket).glob("*.frames")):
                if path.stat().st_size == 0:
                    continue
                with (
                    path.open("rb") as file,
                    mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
                ):
                    for digest, failed, start, size in scan(data):
                        (failures if failed else records).append((digest, (path, start, size)))
            index = self._indexes[bucket] = {}
            for digest, place in failures + records:
                index.setdefault(digest, []).append(place)
        return self._indexes[bucket]


def _bucket(task: Task) -> str:
    name = ",".join(map(str, task.shape))
    return f"{zlib.crc32(name.encode()) % _BUCKETS:02d}"


class FileCheckpoint:
    """The states of one unfinished replicate, and the CPU time that one of its tasks has had."""

    def __init__(self, folder: Path, task: Task) -> None:
        self._digest = digest_of(task.key)
        self._folder = folder / digest_of(task.whole_key).hex()
        self._clock = f"seconds-{self._digest.hex()}"
        self._started = time.process_time()
        self._earlier: float | None = None  # read only by a task that uses its checkpoint

    @property
    def seconds(self) -> float:
        return (self._earlier or 0.0) + time.process_time() - self._started

    def load(self, name: str) -> Record | None:
        if self._earlier is None:
            clock = self._read(self._clock)
            self._earlier = clock.seconds if clock else 0.0
        entry = self._read(name)
        return None if entry is None or isinstance(entry.result, Failure) else entry.result

    def save(self, name: str, state: Record) -> None:
        write_whole(self._folder / name, encode(self._digest, Entry(state, 0.0)))
        write_whole(self._folder / self._clock, encode(self._digest, Entry({}, self.seconds)))

    def exists(self) -> bool:
        return self._folder.exists()

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _read(self, name: str) -> Entry | None:
        path = self._folder / name
        return decode(path.read_bytes()) if path.exists() else None
