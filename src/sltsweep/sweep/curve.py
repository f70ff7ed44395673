"""One shape's learning curve, computed in the calling process."""

from collections.abc import Collection, Sequence
from typing import Any

import xarray as xr
from zarr.storage import MemoryStore

from sltsweep.model.axes import SHAPE_DIMENSIONS
from sltsweep.plan.study import Outcome, Study, forecast, run_here
from sltsweep.plan.task import Task
from sltsweep.plan.warm_up import warm_up
from sltsweep.sweep.config.blocks import BY_DEFAULT
from sltsweep.sweep.config.grid import Grid
from sltsweep.sweep.config.schema import parse_config
from sltsweep.sweep.cube.tally import Tally
from sltsweep.sweep.cube.writer import CubeWriter
from sltsweep.sweep.errors import SweepError
from sltsweep.sweep.execute.progress import ProgressBar


def learning_curve(
    M: int,
    N: int,
    H: int,
    n: float | Sequence[float] | dict[str, float],
    precision: float = 0.02,
    seed: int = 0,
    compute: Sequence[str] = BY_DEFAULT,
    **settings: Any,
) -> xr.Dataset:
    """The cube's variables for one shape, over `n_train`. Nothing is written to disk.

    Arguments are read as in a config, and `settings` takes its other keys, such as `activation`,
    `teacher` or `budget`. A list for a key of the model adds a dimension. Bad input raises
    ValueError.
    """
    block = {"M": M, "N": N, "H": H, "n": n, "compute": compute}
    written = {"name": "learning_curve", "grid": block, "precision": precision, "seed": seed}
    grid = Grid(parse_config(written | settings, "the call"))
    if any(len(axis) > 1 for axis in grid.sizes) or grid.config.draws:
        raise SweepError("learning_curve takes one M, N and H, and saves no draws. Use a sweep")
    tally, store = Tally(grid), MemoryStore()

    def outcome_of(study: Study) -> Outcome:
        outcome = progress.run(study)
        tally.add(study, outcome)
        return outcome

    cube = CubeWriter(grid, store, MemoryStore())
    cube.write_theory()
    with ProgressBar("learning_curve") as bar:
        progress = _Progress(bar, grid.studies.values())
        cube.write_measured(outcome_of)
    cube.finish(problems=tally.as_json())
    return xr.open_zarr(store, chunks=None).load().drop_encoding().squeeze(SHAPE_DIMENSIONS)


class _Progress:
    """Runs studies, and shows the share of their forecast that is done, in nominal seconds."""

    def __init__(self, bar: ProgressBar, studies: Collection[Study]) -> None:
        self._bar, self._tasks, self._spent = bar, 0, 0.0
        if studies:
            warm_up()  # before a forecast compiles an activation here
        self._ahead = {study: forecast(study).seconds for study in studies}  # those not begun
        self._later = sum(self._ahead.values())

    def run(self, study: Study) -> Outcome:
        left = self._ahead.pop(study)
        self._later = self._later - left if self._ahead else 0.0

        def count(task: Task) -> None:
            nonlocal left
            seconds = task.cost.seconds
            self._tasks, self._spent = self._tasks + 1, self._spent + seconds
            left = max(left - seconds, seconds)  # past its forecast, foresee one more such task
            self._show(left)

        outcome = run_here(study, count)
        self._show(0.0)
        return outcome

    def _show(self, left: float) -> None:
        foreseen = self._spent + left + self._later
        self._bar.show(self._spent / foreseen if foreseen else 1.0, f"{self._tasks:,} tasks done")
