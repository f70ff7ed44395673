"""The bytes of one task's result. A checksum makes a frame count whole or not at all."""

import hashlib
import json
import math
import re
import struct
import zlib
from collections.abc import Iterator
from functools import reduce
from mmap import mmap
from typing import NamedTuple

import numpy as np

from sltsweep.plan.task import Failure, Record

_MAGIC = b"\x89slt"
_PREFIX = struct.Struct("<4sIQ")  # magic, CRC-32 and length of the body
_HEADER = struct.Struct("<16s?dI")  # key digest, failed, CPU seconds, length of the JSON
_DTYPE = re.compile(r"[<>|][biufc]\d\d?")


class Entry(NamedTuple):
    result: Record | Failure
    seconds: float


class Location(NamedTuple):
    digest: bytes
    failed: bool
    start: int
    size: int


def digest_of(key: str) -> bytes:
    return hashlib.blake2b(key.encode(), digest_size=16).digest()


def encode(digest: bytes, entry: Entry) -> bytes:
    # Not .npz, which takes longer to read than the cheapest tasks take to run.
    result = entry.result
    if isinstance(result, Failure):
        text, data = json.dumps(result.reason), []
    else:
        arrays = {name: np.asarray(value) for name, value in result.items()}
        if any(array.dtype.kind not in "biufc" for array in arrays.values()):
            raise TypeError("a record may hold only arrays of numbers")
        text = json.dumps([(name, a.dtype.str, a.shape) for name, a in arrays.items()])
        data = [array.ravel().view(np.uint8).data for array in arrays.values()]
    header = _HEADER.pack(digest, isinstance(result, Failure), entry.seconds, len(text))
    body: list[bytes | memoryview] = [header, text.encode(), *data]  # copied once: it can be huge
    checksum = reduce(lambda so_far, part: zlib.crc32(part, so_far), body, 0)
    return b"".join([_PREFIX.pack(_MAGIC, checksum, sum(map(len, body))), *body])


def decode(frame: bytes) -> Entry | None:
    """None if the frame is damaged."""
    size = _checked_size(frame, 0)
    try:
        return _parse(memoryview(frame)[_PREFIX.size : size]) if size else None
    except (OverflowError, RecursionError, TypeError, ValueError):
        return None


def _parse(body: memoryview) -> Entry:
    _, failed, seconds, length = _HEADER.unpack_from(body)
    offset = _HEADER.size + length
    described = json.loads(bytes(body[_HEADER.size : offset]))
    record = {}
    for name, dtype, shape in () if failed else described:
        if not _DTYPE.fullmatch(dtype) or not all(0 <= size < 2**63 for size in shape):
            raise ValueError("not an array of numbers")
        record[name] = np.frombuffer(body, dtype, math.prod(shape), offset).reshape(shape).copy()
        offset += record[name].nbytes
    if offset != len(body) or not 0 <= seconds < math.inf or failed != isinstance(described, str):
        raise ValueError("not what `encode` writes")
    return Entry(Failure(described) if failed else record, seconds)


def scan(data: bytes | mmap) -> Iterator[Location]:
    """Every sound frame. Damage costs only the frames that it touches."""
    start = data.find(_MAGIC, 0)
    while start >= 0:
        if size := _checked_size(data, start):
            digest, failed, _, _ = _HEADER.unpack_from(data, start + _PREFIX.size)
            yield Location(digest, failed, start, size)
        start = data.find(_MAGIC, start + (size or 1))


def _checked_size(data: bytes | mmap, start: int) -> int | None:
    first = start + _PREFIX.size
    if first > len(data):
        return None
    _, checksum, length = _PREFIX.unpack_from(data, start)
    if not _HEADER.size <= length <= len(data) - first:
        return None
    sound = zlib.crc32(memoryview(data)[first : first + length]) == checksum
    return _PREFIX.size + length if sound else None
