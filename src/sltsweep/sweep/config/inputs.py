"""The written form of the inputs. A file is read once, and its rows then stand in the config."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sltsweep.model.inputs import INPUTS, Inputs, Table
from sltsweep.sweep.config.blocks import Group, union
from sltsweep.sweep.config.numbers import brief, check_keys, write_axis
from sltsweep.sweep.config.section import SCALE_LIMITS, Form
from sltsweep.sweep.config.table_file import read_table

ROWS_LIMIT = 10**4  # at large n each is a point of the design
NUMBERS_LIMIT = 10**5


def _read(written: Any) -> Inputs:
    if not isinstance(written, dict):
        check_keys([written], INPUTS, "distribution")
        return INPUTS[written]
    check_keys(written, ("file", "rows"))
    if len(written) != 1 or not isinstance(written.get("file", ""), str | Path):
        raise ValueError("give either 'file' with a path, or 'rows' with the numbers")
    if "file" in written:
        return _table(read_table(Path(written["file"]).expanduser()))
    try:
        return _table(np.array(written["rows"], dtype=float))
    except TypeError as error:
        raise ValueError(f"'rows' must be rows of numbers: {error}") from None


def _table(array: np.ndarray) -> Table:
    if array.dtype.kind not in "biuf" or array.ndim not in (1, 2) or not array.size:
        raise ValueError(
            f"needs rows of real numbers, but has {array.dtype} of shape {array.shape}"
        )
    rows = array.reshape(len(array), -1).astype(float)
    if len(rows) > ROWS_LIMIT or rows.size > NUMBERS_LIMIT:
        raise ValueError(
            f"{len(rows):,} rows of {rows.shape[1]:,} are past the limit of {ROWS_LIMIT:,} rows "
            f"and {NUMBERS_LIMIT:,} numbers"
        )
    least, most = SCALE_LIMITS
    for row, column in np.argwhere(~(np.abs(rows) <= most))[:1]:
        fault = f"{rows[row, column]} is not a number within ±{most:.0e}"
        raise ValueError(f"row {row + 1}, column {column + 1}: {fault}")
    if np.abs(rows).max() < least:
        raise ValueError(f"all inputs are zero, or under the limit of {least:.0e}")
    return Table.of(rows)


def _write(inputs: Inputs) -> Any:
    return {"rows": inputs.rows.tolist()} if isinstance(inputs, Table) else inputs.label


def _check(groups: Sequence[Group]) -> None:
    for models, blocks in groups:
        sizes = union(blocks, "M")
        for inputs in {model.inputs for model in models}:
            if isinstance(inputs, Table) and sizes != inputs.rows.shape[1:]:
                raise ValueError(
                    f"inputs: the table has {inputs.rows.shape[1]} columns, and so fits only that "
                    f"M, but the grid has M = {brief(write_axis(sizes))}"
                )


INPUTS_FORM = Form(_read, _write, _check)
