"""Shared by kills.py, scale.py and slurm.py: start a sweep as a user would, and compare cubes."""

import json
import subprocess
import sys
from pathlib import Path

import xarray as xr
import yaml

ROOT = Path(__file__).resolve().parent.parent
BIN = Path(sys.executable).parent
NAME = "sweep"
CUBE_ONLY = ["--until", "publish_cube"]


def default_sweep() -> dict:
    return yaml.safe_load((ROOT / "config/config.yaml").read_text(encoding="utf-8"))


def prepare(folder: Path, config: dict) -> Path:
    folder.mkdir(exist_ok=True)
    (folder / "sweep.json").write_text(json.dumps(config | {"name": NAME}))
    return folder


def start(folder: Path, *flags: str) -> subprocess.Popen:
    """In a process group of its own, with its output added to folder/log."""
    with (folder / "log").open("a") as log:
        command = [BIN / "sltsweep", "run", "sweep.json", *flags]
        return subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, start_new_session=True)


def finish(process: subprocess.Popen, folder: Path) -> None:
    if process.wait():
        sys.exit(f"{(folder / 'log').read_text()[-5000:]}\nThe sweep failed.")


def run(folder: Path, *flags: str) -> Path:
    finish(start(folder, *flags), folder)
    return folder


def results(folder: Path) -> Path:
    return folder / "results" / NAME


def require_same_results(first: Path, second: Path) -> None:
    for store in ("cube.zarr", "replicates.zarr"):
        one, other = (xr.open_zarr(results(folder) / store) for folder in (first, second))
        for name in {*one.data_vars, *other.data_vars}:
            if one[name].values.tobytes() != other[name].values.tobytes():
                sys.exit(f"{name} in {store} differs between {first} and {second}")
