"""summary.csv: a row a measured cell, then a row for each shape that has only bounds."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from typing import TextIO

import numpy as np

from sltsweep.compiled import Array
from sltsweep.estimate.variables import SHAPE_VARIABLES, Variable
from sltsweep.model.axes import CELL_DIMENSIONS, Coordinate
from sltsweep.plan.estimators import CELL_VARIABLES, requested_variables
from sltsweep.plan.study import Outcome, Study
from sltsweep.sweep.config.grid import Grid
from sltsweep.sweep.cube.products import PRODUCT_VARIABLES, products
from sltsweep.sweep.cube.tally import Flaw

_CELL_COLUMNS = [
    f"{name}{part}"
    for names, parts in ((("G1", "G2"), ("", "_se", "_status")), (("F1", "F2"), ("", "_se")))
    for name in names
    for part in parts
] + ["F2_status", "F1_status", "G2_rhat", "G2_ess", "G1_dof", "G2_dof", "F1_dof", "F2_dof"]
_ROWS_AT_A_TIME = 2**16


class SummaryWriter:
    def __init__(self, file: TextIO, grid: Grid, theory: dict[str, Array]) -> None:
        self._grid, self._theory = grid, theory
        self._without_row = grid.wants_bounds.copy()
        listed = [np.array(list(map(_inert, each)), dtype=object) for each in grid.listed.values()]
        self._axes = [*listed, *grid.sizes]
        self._of_cell = [*_CELL_COLUMNS, *requested_variables(grid.requested)]
        self._measured = [*PRODUCT_VARIABLES, *self._of_cell, *SHAPE_VARIABLES]
        self._csv = csv.writer(file, lineterminator="\n")
        self._csv.writerow([*grid.listed, *CELL_DIMENSIONS, *self._measured, *theory, "problems"])

    def add(self, study: Study, outcome: Outcome, flaws: Sequence[Flaw]) -> None:
        position = self._grid.position(study)
        self._without_row[position] = False
        head = [axis[i] for axis, i in zip(self._axes, position, strict=True)]
        ns = np.array(study.ns)
        cells = {
            name: outcome.cells.get(name, np.full(len(ns), CELL_VARIABLES[name].absent))
            for name in self._of_cell
        }
        columns = [_numbers(ns), *map(_numbers, products(study, outcome).values())]
        columns += [_fields(CELL_VARIABLES[name], values) for name, values in cells.items()]
        tail = [
            _fields(variable, np.array([outcome.shape.get(name, variable.absent)]))[0]
            for name, variable in SHAPE_VARIABLES.items()
        ]
        tail += _numbers(np.array([values[position] for values in self._theory.values()]))
        # Each reason follows a variable's name, so a spreadsheet never takes one for a formula.
        notes = defaultdict(list)
        for flaw in flaws:
            notes[flaw.n].append(f"{flaw.variable}: {' '.join(flaw.reason.split())}")
        for n, row in zip(study.ns, zip(*columns, strict=True), strict=True):
            self._csv.writerow([*head, *row, *tail, " | ".join(notes[n])])

    def add_bounds_only_shapes(self) -> None:
        left = np.flatnonzero(self._without_row)
        for start in range(0, len(left), _ROWS_AT_A_TIME):
            at = np.unravel_index(left[start : start + _ROWS_AT_A_TIME], self._grid.extent)
            heads = [axis[i].tolist() for axis, i in zip(self._axes, at, strict=True)]
            blank = [None] * len(at[0])
            unmeasured = [blank] * (1 + len(self._measured))
            theory = [_numbers(values[at]) for values in self._theory.values()]
            self._csv.writerows(zip(*heads, *unmeasured, *theory, blank, strict=True))


def _inert(at: Coordinate) -> Coordinate:
    """Text that a spreadsheet would run gets a leading apostrophe."""
    risky = isinstance(at, str) and at.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{at}" if risky else at


def _fields(variable: Variable, values: Array) -> list[object]:
    flags = variable.flags
    return [flags(int(value)).name.lower() for value in values] if flags else _numbers(values)


def _numbers(values: Array) -> list[object]:
    """Written in full, with an empty field for NaN."""
    return [None if value != value else value for value in np.asarray(values).tolist()]
