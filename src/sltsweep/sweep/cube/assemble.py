"""Build a sweep's outputs from the store, with one writer."""

import hashlib
import warnings
from pathlib import Path
from urllib.parse import quote

from zarr.errors import ZarrUserWarning

from sltsweep.estimate.variables import Status
from sltsweep.model.axes import spelled
from sltsweep.plan.study import Outcome, Study
from sltsweep.sweep.config.grid import Grid
from sltsweep.sweep.config.schema import Config
from sltsweep.sweep.cube.draws import draws_tree
from sltsweep.sweep.cube.summary import SummaryWriter
from sltsweep.sweep.cube.tally import Tally
from sltsweep.sweep.cube.writer import CubeWriter
from sltsweep.sweep.execute.runs import results_folder, store_folder
from sltsweep.sweep.files import replacing
from sltsweep.sweep.store.replay import Replay
from sltsweep.sweep.store.store import Store

_TABLE_LIMIT = 2 * 10**7  # pointwise log-likelihoods of one cell, which take 160 MB


def assemble(grid: Grid, store: Store, folder: Path) -> Tally:
    """Write cube.zarr, replicates.zarr, summary.csv and any draws into a new folder."""
    folder.mkdir(parents=True)
    if grid.config.draws:
        (folder / "draws").mkdir()
    cube = CubeWriter(grid, folder / "cube.zarr", folder / "replicates.zarr")
    tally = Tally(grid)
    with (folder / "summary.csv").open("w", encoding="utf-8", newline="") as file:
        summary = SummaryWriter(file, grid, cube.write_theory())

        def outcome_of(study: Study) -> Outcome:
            replay = Replay(study, store)
            summary.add(study, replay.outcome, tally.add(study, replay.outcome))
            tally.count_time(replay.used)
            _write_draws(grid, study, replay.outcome, folder / "draws")
            replay.outcome.draws.clear()  # a whole block of outcomes stays in memory
            return replay.outcome

        cube.write_measured(outcome_of)
        summary.add_bounds_only_shapes()
    cube.finish(problems=tally.as_json(), cpu_seconds=tally.cpu_seconds)
    return tally


def assemble_partial(config: Config) -> tuple[Path, Tally]:
    """The same outputs from the work done so far, in a folder that no run touches."""
    folder = results_folder(config) / "partial"
    with replacing(folder) as path:
        return folder, assemble(Grid(config), Store(store_folder(config)), path)


def _write_draws(grid: Grid, study: Study, outcome: Outcome, folder: Path) -> None:
    for n, draws in outcome.draws.items():
        tree = draws_tree(study.problem, draws, _TABLE_LIMIT)
        tree["posterior"].attrs = {
            **grid.coordinates(study),
            "n_train": float(n),
            "status": Status(outcome.cells["draws_status"][study.ns.index(n)]).name.lower(),
            "reason": outcome.reasons.get(("draws", n), ""),
        }
        path = folder / _draws_name(grid, study, n)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Consolidated metadata", ZarrUserWarning)
            tree.to_zarr(path)


def _draws_name(grid: Grid, study: Study, n: float) -> str:
    """Such as `noise_sd=0.1_M1_N1_H2_n1000.zarr`. No label can lead out of the folder."""
    listed = grid.of_model(study.model).items()
    model = "".join(f"{name}={quote(spelled(at), safe='()=,+ ')}_" for name, at in listed)
    if len(model) > 180:  # a file's name has at most 255 bytes
        model = f"{model[:160]}~{hashlib.sha256(model.encode()).hexdigest()[:16]}_"
    M, N, H = study.shape
    return f"{model}M{M}_N{N}_H{H}_n{spelled(float(n))}.zarr"
