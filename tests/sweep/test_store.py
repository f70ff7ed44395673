import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from sweep.random_stores import RandomStores
from sweep.support import Scripted

from sltsweep.plan.task import Failure
from sltsweep.sweep.errors import SweepError, plain_errors
from sltsweep.sweep.files import replacing
from sltsweep.sweep.store.frames import Entry, decode, digest_of, encode, scan
from sltsweep.sweep.store.store import FileCheckpoint, Store

TASKS = [Scripted(Path(f"task-{k}")) for k in range(3)]
ARRAYS = hnp.arrays(
    st.sampled_from(["f8", "f4", "i8", "u8", "?"]), hnp.array_shapes(min_dims=0, min_side=0)
)


def framed(task, result):
    return task, encode(digest_of(task.key), Entry(result, 1.5))


def three_frames():
    return [framed(task, {"x": np.full(5, k)}) for k, task in enumerate(TASKS)]


@given(st.dictionaries(st.text(), ARRAYS, max_size=3))
def test_record_comes_back_bit_for_bit(record):
    record = {name: array.T for name, array in record.items()}
    back = decode(framed(TASKS[0], record)[1]).result
    assert [(k, a.dtype, a.shape, a.tobytes()) for k, a in back.items()] == [
        (k, a.dtype, a.shape, a.tobytes()) for k, a in record.items()
    ]


def test_damage_to_any_byte_costs_exactly_its_frame():
    frames = [frame for _, frame in three_frames()]
    whole, size = b"".join(frames), len(frames[0])
    for at in range(len(whole)):
        flipped = whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
        assert [found.start // size for found in scan(flipped)] == sorted({0, 1, 2} - {at // size})
        assert len(list(scan(whole[:at]))) == at // size


def test_truncated_file_loses_only_its_tail(tmp_path):
    Store(tmp_path).put(three_frames())
    (file,) = tmp_path.rglob("*.frames")
    file.write_bytes(file.read_bytes()[:-1])
    file.with_name("empty.frames").touch()
    store = Store(tmp_path)
    assert [store.get(task) is None for task in TASKS] == [False, False, True]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # a forged record may hold any numbers
def test_random_damage_costs_only_what_it_touches(tmp_path):
    stores = RandomStores(tmp_path)
    assert {stores.try_one(seed) for seed in range(200)} == {True, False}


def test_record_longer_than_one_read_comes_back(tmp_path, monkeypatch):
    """Linux ends a read at 2 GiB, and this file at 16 bytes. fuzz_stores.py tries the real size."""

    class ShortReads(io.FileIO):
        read = io.RawIOBase.read

        def readinto(self, buffer):
            return super().readinto(memoryview(buffer)[:16])

    def opened(path, mode, buffering=-1):
        return io.BufferedReader(ShortReads(path)) if buffering else ShortReads(path)

    Store(tmp_path).put(three_frames())
    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", opened)
        entry = Store(tmp_path).get(TASKS[2])
    assert entry.result["x"].tolist() == [2] * 5


def test_record_outranks_any_failure(tmp_path):
    for result in (Failure("first"), Failure("second")):
        Store(tmp_path).put([framed(TASKS[0], result)])
    assert Store(tmp_path).get(TASKS[0]).result == Failure("second")
    for result in ({"x": np.array(1)}, Failure("third")):
        Store(tmp_path).put([framed(TASKS[0], result)])
    assert Store(tmp_path).get(TASKS[0]) == ({"x": 1}, 1.5)


def test_other_format_is_refused(tmp_path):
    (tmp_path / "format-99").mkdir()
    with pytest.raises(SweepError, match="not in store format 1"):
        Store(tmp_path)


def test_damaged_checkpoint_is_ignored(tmp_path):
    FileCheckpoint(tmp_path, TASKS[0]).save("state", {"step": np.array(3)})
    assert FileCheckpoint(tmp_path, TASKS[0]).load("state") == {"step": 3}
    assert FileCheckpoint(tmp_path, TASKS[1]).load("state") is None
    (file,) = tmp_path.glob("*/state")
    file.write_bytes(file.read_bytes()[:-1])
    assert FileCheckpoint(tmp_path, TASKS[0]).load("state") is None


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_full_disk_is_named(tmp_path):
    store = Store(tmp_path)
    store.put(three_frames()[:1])
    (file,) = tmp_path.rglob("*.frames")
    file.unlink()
    file.symlink_to("/dev/full")
    with pytest.raises(SystemExit, match="The disk is full"), plain_errors():
        store.put(three_frames()[1:])


def test_failed_write_keeps_the_old_folder(tmp_path):
    (tmp_path / "cube" / "old").mkdir(parents=True)
    with pytest.raises(ZeroDivisionError), replacing(tmp_path / "cube") as path:
        path.mkdir()
        raise ZeroDivisionError
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["cube", "old"]
