"""Random and mutated store files, each made from its number."""

import json
import random
import shutil
import struct
import zlib

import numpy as np
from sweep.support import tiny

from sltsweep.plan.study import measure
from sltsweep.sweep.config.grid import Grid
from sltsweep.sweep.store.frames import Entry, digest_of, encode
from sltsweep.sweep.store.replay import Replay
from sltsweep.sweep.store.store import FileCheckpoint, Store

PREFIX, HEADER = 16, 29  # bytes before a frame's body, and before the body's JSON
ODD_VALUES = [None, -1, 0, 2**62, 10**30, 1.5, "", "O", "<U9", "<f3", "1,2", [], [[]], {}, True]


class RandomStores:
    def __init__(self, folder):
        self.folder = folder
        (self.study,) = Grid(tiny(H=1, n=1e6, compute="single_layer")).studies.values()
        self.frames, rounds, results = {}, measure(self.study), None
        try:
            while True:
                tasks = rounds.send(results)
                results = [task.run() for task in tasks]
                for task, record in zip(tasks, results, strict=True):
                    self.frames[task] = encode(digest_of(task.key), Entry(record, 1.0))
        except StopIteration as end:
            self.cells = end.value.cells
        Store(folder).put(self.frames.items())
        (self.file,) = folder.rglob("*.frames")

    def try_one(self, seed):
        """Whether the study came out finished. Unless a checksum was forged, it is then exact."""
        rng, frames = random.Random(seed), list(self.frames.values())
        forged = rng.random() < 0.4
        if forged:
            at = rng.randrange(len(frames))
            frames[at] = _forge(frames[at], rng)
        rng.shuffle(frames)
        content = b"".join(frames)
        for _ in range(0 if forged else rng.choice([1, 1, 2, 5])):
            content = _mutate(content, rng)
        self.file.write_bytes(content)

        store, task = Store(self.folder), rng.choice(list(self.frames))
        FileCheckpoint(store.checkpoints, task).save("state", {})
        next(store.checkpoints.glob("*/state")).write_bytes(content)
        FileCheckpoint(store.checkpoints, task).load("state")
        shutil.rmtree(store.checkpoints)
        for task, frame in self.frames.items():
            entry = store.get(task)
            if not forged:
                stored = entry and encode(digest_of(task.key), entry)
                assert stored == (frame if frame in content else None)
        replay = Replay(self.study, store)
        if replay.finished and not forged:
            np.testing.assert_equal(replay.outcome.cells, self.cells)
        return replay.finished


def _mutate(content, rng):
    start = rng.randrange(len(content) + 1)
    size = rng.choice([1, 1, 8, 100, 4096])
    before, part, after = content[:start], content[start : start + size], content[start + size :]
    return rng.choice(
        [
            before,
            after,
            before + after,
            before + bytes(byte ^ 1 << rng.randrange(8) for byte in part) + after,
            before + bytes(len(part)) + after,
            before + b"\xff" * len(part) + after,
            before + rng.randbytes(size) + part + after,
            before + content[:PREFIX] * size + part + after,
            before + content,
            content.replace(b"\n", b"\r\n"),
            rng.randbytes(size),
        ]
    )


def _forge(frame, rng):
    """A frame that is wrong although its checksum holds."""
    body = frame[PREFIX:]
    if rng.random() < 0.5:
        body = _mutate(body, rng)
    else:
        end = HEADER + struct.unpack_from("<I", body, HEADER - 4)[0]
        place = described = json.loads(body[HEADER:end])
        at = rng.randrange(len(place))
        while isinstance(place[at], list) and place[at] and rng.random() < 0.8:
            place, at = place[at], rng.randrange(len(place[at]))
        place[at] = rng.choice(ODD_VALUES)
        text = json.dumps(described).encode() if rng.random() < 0.95 else b"[" * 100_000
        body = body[: HEADER - 4] + struct.pack("<I", len(text)) + text + body[end:]
    return frame[:4] + struct.pack("<IQ", zlib.crc32(body), len(body)) + body
