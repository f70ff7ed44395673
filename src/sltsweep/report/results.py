"""The cube as two tables. Grids are often sparse, and claims are made row by row."""

import json
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from sltsweep.estimate.checks import rank
from sltsweep.estimate.limit import LEVEL_DECADES
from sltsweep.estimate.variables import SHAPE_VARIABLES, Status
from sltsweep.plan.estimators import CELL_VARIABLES, COUNTED, USUAL_VARIABLES
from sltsweep.report.models import GRID, SIZES, Models
from sltsweep.theory.table import THEORY_VARIABLES

# The keys of a row, and of the rows that differ only in H and n.
SHAPE, PAIR = ["model", *SIZES], ["model", "M", "N"]
STATUSES = [f"{name}_status" for name in COUNTED if f"{name}_dof" in CELL_VARIABLES]
_PARTS = [f"G{i}_{part}" for i in (1, 2) for part in "fnr"]
_TIMES_N = ["G1", "G2", "G1_n", "G2_n", "G1_r", "G2_r", "G1_upper", "G1_lower", "G1_spectral"]
_TIMES_N += ["G_kernel"]
_PRODUCTS = {f"n{name}{suffix}": name + suffix for name in _TIMES_N for suffix in ("", "_se")}

# Each measured value, and the column of its status.
STATUS_OF = {
    **{name: f"{name}_status" for name in ["G1", "G2", "F1", "F2", "G_kernel", *_PARTS]},
    **dict.fromkeys(["G1_upper", "G1_lower", "G1_spectral", "G1_features"], "G1_status"),
    **dict.fromkeys(["G2_features", "b_scale"], "G2_status"),
    "lambda_measured": "lambda_measured_status",
    **{f"G{i}_transition{end}": f"G{i}_transitions_status" for i in (1, 2) for end in ("s", "_n")},
}
STATUS_OF |= {f"n{name}": STATUS_OF[name] for name in _TIMES_N}


@dataclass(frozen=True)
class Results:
    """Every usual variable is a column, NaN if the cube lacks it; nG1 is n·G1, and so on.

    Rows also have their model's `model_name`, which is empty without an axis, and its `depth`,
    `has_teacher` and `is_plain`.
    """

    cells: pd.DataFrame  # a row for each requested (model, M, N, H, n), in that order
    shapes: pd.DataFrame  # a row for each (model, M, N, H) of which anything is known
    models: Models
    attrs: dict[str, Any]

    @classmethod
    def read(cls, cube: xr.Dataset) -> "Results":
        if "n_train" not in cube.coords:
            cube = cube.assign_coords(n_train=np.empty(0))
        if lacking := [dim for dim in GRID if dim not in cube.dims]:
            raise ValueError(
                f"a report needs the dimension {lacking[0]}; select with a list, as in M=[2]"
            )
        models = Models.read(cube)
        axes = list(models.axes)

        statuses = [cube[name] for name in STATUSES if name in cube]
        asked = [status.notnull() & (status != Status.NOT_REQUESTED) for status in statuses]
        requested = _any(cube, [*axes, *GRID], asked)
        names = [name for name in CELL_VARIABLES if name in USUAL_VARIABLES or name in cube]
        cells = _rows(cube, axes, GRID, requested, names).rename(columns={"n_train": "n"})
        cells = cells.assign(**{name: cells.n * cells[of] for name, of in _PRODUCTS.items()})

        names = [*THEORY_VARIABLES, *SHAPE_VARIABLES]
        if cube.n_train.size:  # a join along n repeats these along it
            cube = cube.isel(n_train=cube.n_train.to_numpy().argmax())
        values = [cube[name] for name in names if name in cube and not name.endswith("_status")]
        known = _any(cube, [*axes, *SIZES], [each.notnull() for each in values])
        shapes = _rows(cube, axes, SIZES, known | requested.any(axis=-1), names)
        shapes["model_name"] = models.names[shapes.model]
        for name in ("depth", "has_teacher", "is_plain"):
            shapes[name] = getattr(models, name)[shapes.model]
        _complete_statuses(cells, shapes)
        # The copy joins the many columns into blocks, or pandas would warn at each new one.
        return cls(cells.merge(shapes, on=SHAPE).copy(), shapes, models, cube.attrs)

    @property
    def config(self) -> dict[str, Any]:
        return dict(json.loads(self.attrs.get("config", "{}")))

    def only_ok(self) -> "Results":
        """With NaN for each measured value whose status is not ok."""

        def masked(table: pd.DataFrame) -> pd.DataFrame:
            names = [name for name in STATUS_OF if name in table]
            return table.assign(
                **{name: table[name].where(table[STATUS_OF[name]] == Status.OK) for name in names}
            )

        return replace(self, cells=masked(self.cells), shapes=masked(self.shapes))

    def of_models(self, kept: np.ndarray) -> "Results":
        cells, shapes = (table[kept[table.model]] for table in (self.cells, self.shapes))
        return replace(self, cells=cells, shapes=shapes)

    def last(self, *names: str) -> pd.DataFrame:
        """Each shape's cell of largest n among those that have all the named values."""
        return self.cells.dropna(subset=list(names)).drop_duplicates(SHAPE, keep="last")

    @cached_property
    def limits(self) -> pd.DataFrame:
        """The shapes, each beside the end of its curve of n·G2."""
        ends = self.last("G2")[[*SHAPE, "n", "nG2", "nG2_se", "G2_dof", "G2_status"]]
        return self.shapes.merge(ends, on=SHAPE, how="left")


def _complete_statuses(cells: pd.DataFrame, shapes: pd.DataFrame) -> None:
    """Where a stored cube has no status for a value, it takes that of the G it was made from."""
    for name in ["F1", *_PARTS]:
        cells[f"{name}_status"] = cells[f"{name}_status"].fillna(cells[f"G{name[1]}_status"])
    tail = cells.n * 10**LEVEL_DECADES * (1 + 1e-6) >= cells.groupby(SHAPE).n.transform("max")
    sources = {"lambda_measured": ("G2", tail), "G1_transitions": ("G1", True)}
    for name, (G, used) in (sources | {"G2_transitions": ("G2", True)}).items():
        status = f"{name}_status"
        if (lacking := shapes[name].notna() & shapes[status].isna()).any():
            own = cells.loc[cells[G].notna() & used, [*SHAPE, f"{G}_status"]]
            own = own.iloc[np.argsort(rank(own[f"{G}_status"].to_numpy()), kind="stable")]
            gravest = shapes[SHAPE].merge(own.drop_duplicates(SHAPE, keep="last"), "left")
            shapes[status] = shapes[status].mask(lacking, gravest[f"{G}_status"])
    for table in (cells, shapes):
        names = [name for name in table if name.endswith("_status")]
        table[names] = table[names].fillna(int(Status.NOT_REQUESTED)).astype("int8")


def _any(cube: xr.Dataset, dims: list[str], masks: list[xr.DataArray]) -> np.ndarray:
    sizes = {dim: cube.sizes[dim] for dim in dims}
    found = np.zeros(list(sizes.values()), dtype=bool)
    for mask in masks:
        found |= mask.variable.set_dims(sizes).to_numpy()
    return found


def _rows(
    cube: xr.Dataset, axes: list[str], grid: list[str], mask: np.ndarray, names: list[str]
) -> pd.DataFrame:
    where = dict(zip([*axes, *grid], np.nonzero(mask), strict=True))
    columns = {"model": np.flatnonzero(mask) // max(1, int(np.prod(mask.shape[len(axes) :])))}
    columns |= {dim: cube[dim].to_numpy()[where[dim]] for dim in grid}
    columns |= {name: np.full(len(columns["model"]), np.nan) for name in names}
    if mask.any():  # one variable of the rows' bounding box at a time: a sparse cube can be vast
        box = {dim: slice(index.min(), index.max() + 1) for dim, index in where.items()}
        inside = {dim: index - box[dim].start for dim, index in where.items()}
        for name in (name for name in names if name in cube):
            dims = list(map(str, cube[name].dims))
            values = cube[name].variable[tuple(box[dim] for dim in dims)].to_numpy()
            columns[name] = values[tuple(inside[dim] for dim in dims)]
    return pd.DataFrame(columns).sort_values(["model", *grid], ignore_index=True)
