"""Tiny sweeps, and tasks that misbehave on request. Dask's workers import this too."""

import os
import shutil
import signal
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_info

from sltsweep.model.problem import Shape
from sltsweep.plan.task import Cost
from sltsweep.sweep.config.schema import parse_config

ROOT = Path(__file__).parents[2]
TINY_GRID = {"M": 1, "N": 1, "H": [1, 2], "n": [10, 1e6]}


def tiny(**changes):
    grid = TINY_GRID | {key: changes.pop(key) for key in [*"MNHn", "compute"] if key in changes}
    return parse_config({"name": "tiny", "grid": grid, "precision": 0.1} | changes)


def opened(path):
    return xr.open_zarr(path, chunks=None).load()


def unpack_release(folder):
    """test_release.py says what it holds."""
    shutil.unpack_archive(ROOT / "tests/sweep/format-1/release.tar.xz", folder)
    return folder


def assert_same_results(first, second):
    assert set(first.variables) == set(second.variables)
    for name in first.variables:
        np.testing.assert_array_equal(first[name].values, second[name].values, name, strict=True)


@dataclass(frozen=True)
class Scripted:
    """Counts its attempts in a file, and on the k-th does what `script[k]` says."""

    log: Path
    script: tuple[str, ...] = ()
    cost: Cost = Cost(0.001, 1000, 1)  # noqa: RUF009
    shape: Shape = Shape(1, 1, 1)  # noqa: RUF009

    @property
    def key(self):
        return self.log.name

    whole_key, staged = key, False

    @property
    def attempts(self):
        return self.log.stat().st_size if self.log.exists() else 0

    def run(self, checkpoint):
        action = (self.script[self.attempts :] or ("succeed",))[0]
        with self.log.open("a") as file:
            file.write(".")
        resumed = checkpoint.load("state")
        if action == "save and die":
            checkpoint.save("state", {"step": np.array(7)})
        if action.endswith("die"):
            os.kill(os.getpid(), signal.SIGKILL)
        if action == "raise":
            raise ArithmeticError("on purpose")
        threads = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
        return {"step": resumed["step"] if resumed else np.array(0), "threads": np.array(threads)}
