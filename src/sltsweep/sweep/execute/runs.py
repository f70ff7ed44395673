"""One run of the workflow on a sweep: its folders, and how it began and ended.

A run's small files live in a folder of their own. Unless the last run was of the same config and
code, ended whole, and all that it left is still there, the next takes a new folder and plans again
from the store. So nothing that a killed or failed run left behind, and none of Snakemake's
metadata, is ever trusted.
"""

import atexit
import hashlib
import json
import shutil
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sltsweep.report.faults import broken_theorems
from sltsweep.sweep.config.schema import Config, parse_config
from sltsweep.sweep.errors import SweepError
from sltsweep.sweep.execute.lock import locked
from sltsweep.sweep.files import put_back, write_whole

PACKAGE = Path(__file__).parents[2]
CUBE = "cube.zarr"
OUTPUTS = ("draws", "replicates.zarr", "summary.csv", CUBE)  # in the order of their publishing


def results_folder(config: Config) -> Path:
    return Path("results", config.name)


def store_folder(config: Config) -> Path:
    return results_folder(config) / "store"


def keep_config(results: Path, text: str) -> Path:
    path = results / "configs" / f"{hashlib.sha256(text.encode()).hexdigest()[:12]}.json"
    write_whole(path, text.encode())
    return path


@cache
def code_digest() -> str:
    """Of all that can change a cube. A change replans; only a changed task key recomputes."""
    paths = sorted(set(PACKAGE.rglob("*.py")) - set((PACKAGE / "report").rglob("*.py")))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()


def contents_digest(results: Path) -> str:
    """Of the cube, its companions and the store, so that any loss or damage shows."""
    paths = list(results.glob("store/*/*/*.frames"))
    paths += [path for name in OUTPUTS for path in (results / name, *(results / name).rglob("*"))]
    digest = hashlib.sha256()
    for path in sorted(filter(Path.is_file, paths)):
        with path.open("rb") as file:
            digest.update(bytes(path.relative_to(results)))
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


class Receipt(NamedTuple):
    """What a run has published."""

    contents: str  # as `contents_digest` gave it
    summary: str
    faults: str  # a short list of what failed; empty if nothing did


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder, self.results = folder, folder.parent.parent
        self.published = folder / "published.json"
        self.reported = folder / "reported"
        self._settings = folder / "settings.json"

    @classmethod
    def next_for(cls, config: Config) -> "Run":
        identity = json.dumps(config.resolved(execution=False)) + code_digest()
        digest = hashlib.sha256(identity.encode()).hexdigest()[:12]
        work = results_folder(config) / "work"
        number, last = max(_earlier_runs(work), default=(0, work))
        if last.name == f"{number}-{digest}" and cls(last)._stands():
            return cls(last)
        return cls(work / f"{number + 1}-{digest}")

    def begin(self, config: Config, on_cluster: bool) -> None:
        held = ExitStack()
        held.enter_context(locked(self.results))
        atexit.register(held.close)
        for name in OUTPUTS:
            put_back(self.results / name)
        older = [folder for _, folder in _earlier_runs(self.folder.parent) if folder != self.folder]
        abandoned = [path for path in self.results.glob(".*.tmp") if not path.match(".partial.*")]
        settings = {"config": config.resolved(), "on_cluster": on_cluster}
        write_whole(self._settings, json.dumps(settings).encode())
        for folder in older + abandoned:
            shutil.rmtree(folder, ignore_errors=True)
        keep_config(self.results, json.dumps(config.resolved()))

    def settings(self) -> tuple[Config, bool]:
        """The config and whether jobs go to a cluster, as they were when the run began."""
        settings = json.loads(self._settings.read_text())
        return parse_config(settings["config"]), settings["on_cluster"]

    def plan(self, wave: int) -> Path:
        return self.folder / f"plan-{wave}.json"

    def progress(self, wave: int, batch: int) -> Path:
        return self.folder / f"batch-{wave}-{batch}.progress"

    def measured(self, wave: int, batch: int) -> Path:
        return self.folder / f"batch-{wave}-{batch}.done"

    def write_receipt(self, summary: str, faults: str) -> None:
        receipt = Receipt(contents_digest(self.results), summary, faults)
        write_whole(self.published, json.dumps(receipt).encode())

    def receipt(self) -> Receipt | None:
        try:
            return Receipt(*json.loads(self.published.read_bytes()))
        except (FileNotFoundError, TypeError, ValueError):
            return None

    def failed_cells(self) -> str:
        receipt = self.receipt()
        if receipt is None or not receipt.faults:
            return ""
        return f"{receipt.faults}\nThe other cells are in the cube. Run again to retry these."

    def broken_theorems(self) -> str:
        return broken_theorems(self.results) if self.reported.exists() else ""

    def end(self) -> None:
        if faults := "\n".join(filter(None, (self.broken_theorems(), self.failed_cells()))):
            raise SweepError(faults)

    def _stands(self) -> bool:
        receipt = self.receipt()
        if receipt is None or receipt.faults or self.broken_theorems():
            return False
        return receipt.contents == contents_digest(self.results)


def _earlier_runs(work: Path) -> list[tuple[int, Path]]:
    numbered = ((folder.name.partition("-")[0], folder) for folder in work.glob("*-*"))
    return [(int(number), folder) for number, folder in numbered if number.isdecimal()]
