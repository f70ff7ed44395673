"""The layout of the cube and of the replicates, written a block of studies at a time.

A block that holds nothing is never written and reads as absent, so a sparse grid is cheap.
"""

import json
import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from importlib.metadata import version
from itertools import groupby
from typing import Any

import numpy as np
import zarr
from zarr.errors import ZarrUserWarning

from sltsweep.compiled import Array
from sltsweep.estimate.variables import (
    REPLICATE_VARIABLES,
    SHAPE_VARIABLES,
    Variable,
)
from sltsweep.model.axes import CELL_DIMENSIONS, COMPANIONS, LONG_NAMES, MODEL_AXES, coordinate
from sltsweep.plan.estimators import USUAL_VARIABLES, requested_variables
from sltsweep.plan.study import Outcome, Study
from sltsweep.sweep.config.grid import Grid
from sltsweep.sweep.cube.products import PRODUCT_VARIABLES, products
from sltsweep.theory.table import THEORY_VARIABLES, theory_table

CUBE_FORMAT = 1

_BLOCK_CELLS = 2**14
_THEORY_CHUNK = 2**18
_REPLICATE_CHUNK = 32

Measured = tuple[Study, Outcome]


class CubeWriter:
    def __init__(self, grid: Grid, cube: Any, replicates: Any) -> None:
        """`cube` and `replicates` are empty Zarr stores, or paths for them."""
        self._grid = grid
        ns = len(grid.n_train)
        self._block = _chunk(grid.extent, _BLOCK_CELLS // max(1, ns))
        cells, cell_chunk = (*grid.extent, ns), (*self._block, max(1, ns))
        self._cube, self._replicates = self._start(cube), self._start(replicates)
        variables = USUAL_VARIABLES | PRODUCT_VARIABLES | requested_variables(grid.requested)
        self._cells = self._declare(self._cube, variables, cells, cell_chunk)
        self._shapes = self._declare(self._cube, SHAPE_VARIABLES, grid.extent, self._block)
        self._by_replicate = self._declare(
            self._replicates, REPLICATE_VARIABLES, (*cells, 0), (*cell_chunk, _REPLICATE_CHUNK)
        )

    def write_theory(self) -> dict[str, Array]:
        """Also returns the values, each over `Grid.dimensions`."""
        grid = self._grid
        indexes = np.ndindex(grid.extent[: len(grid.listed)])
        theory: dict[str, Array] = defaultdict(lambda: np.full(grid.extent, np.nan))
        for index, model in zip(indexes, grid.models, strict=True):
            where = np.nonzero(grid.wants_bounds[index])
            shapes = np.column_stack([axis[i] for axis, i in zip(grid.sizes, where, strict=True)])
            table = theory_table(model, shapes)
            for name in THEORY_VARIABLES:
                theory[name][index][where] = table.pop(name)
        variables = {name: Variable(long_name) for name, long_name in THEORY_VARIABLES.items()}
        chunk = _chunk(grid.extent, _THEORY_CHUNK)
        for name, array in self._declare(self._cube, variables, grid.extent, chunk).items():
            array[...] = theory[name]
        return theory

    def write_measured(self, outcome_of: Callable[[Study], Outcome]) -> None:
        """Asks for each study's outcome once, and holds one block of them at a time."""

        def corner(study: Study) -> tuple[int, ...]:
            position = self._grid.position(study)
            return tuple(i - i % size for i, size in zip(position, self._block, strict=True))

        for start, studies in groupby(self._grid.studies.values(), corner):
            self._write_block(start, [(study, outcome_of(study)) for study in studies])

    def finish(self, **attributes: Any) -> None:
        count = next(iter(self._by_replicate.values())).shape[-1]
        _coordinate(self._replicates, "replicate", np.arange(count), "replicate")
        config = self._grid.config
        for group in (self._cube, self._replicates):
            group.attrs.update(
                name=config.name,
                config=json.dumps(config.resolved(execution=False)),
                sltsweep_version=version("sltsweep"),
                format_version=CUBE_FORMAT,
                **attributes,
            )
            with warnings.catch_warnings():  # without it, xarray would warn every reader instead
                warnings.filterwarnings("ignore", "Consolidated metadata", ZarrUserWarning)
                zarr.consolidate_metadata(group.store)

    def _start(self, store: Any) -> zarr.Group:
        grid, group = self._grid, zarr.create_group(store)
        for name, values in zip(CELL_DIMENSIONS, [*grid.sizes, grid.n_train], strict=True):
            _coordinate(group, name, values, name)
        of_model: list[tuple[str, str, Any]] = [(name, name, coordinate) for name in MODEL_AXES]
        of_model += [(name, each.axis, each.of_value) for name, each in COMPANIONS.items()]
        for name, axis, of_value in of_model:
            given = getattr(grid.config, axis)
            at = list(map(of_value, given)) if axis in grid.listed else of_value(given)
            _coordinate(group, name, np.asarray(at), axis)
        return group

    def _declare(
        self,
        group: zarr.Group,
        variables: dict[str, Variable],
        shape: tuple[int, ...],
        chunk: tuple[int, ...],
    ) -> dict[str, zarr.Array]:
        listed, arrays = self._grid.listed, {}
        beside = " ".join(name for name in (*MODEL_AXES, *COMPANIONS) if name not in listed)
        for name, variable in variables.items():
            attributes: dict[str, Any] = {"long_name": variable.long_name, "coordinates": beside}
            if variable.flags:
                attributes["flag_values"] = [int(flag) for flag in variable.flags]
                attributes["flag_meanings"] = " ".join(flag.name.lower() for flag in variable.flags)
            arrays[name] = group.create_array(
                name,
                shape=shape,
                chunks=chunk,
                dtype="int8" if variable.flags else "float64",
                fill_value=int(variable.absent) if variable.flags else variable.absent,
                dimension_names=(*listed, *CELL_DIMENSIONS, "replicate")[: len(shape)],
                attributes=attributes,
            )
        return arrays

    def _write_block(self, start: tuple[int, ...], measured: Sequence[Measured]) -> None:
        grid = self._grid
        extent = tuple(map(int, np.minimum(self._block, np.subtract(grid.extent, start))))
        region = tuple(slice(i, i + size) for i, size in zip(start, extent, strict=True))
        at_shape = [tuple(np.subtract(grid.position(study), start)) for study, _ in measured]
        at_cells = [
            (*at, grid.n_train.searchsorted(study.ns))
            for at, (study, _) in zip(at_shape, measured, strict=True)
        ]
        outcomes = [outcome for _, outcome in measured]

        def write(arrays: dict[str, zarr.Array], places: list[Any], values: list[Any]) -> None:
            for name in _names(values):
                array = arrays[name]
                block = np.full(
                    (*extent, *array.shape[len(extent) :]), array.fill_value, array.dtype
                )
                for place, given in zip(places, values, strict=True):
                    if name in given:
                        block[place] = given[name]
                array[region] = block

        write(self._shapes, at_shape, [outcome.shape for outcome in outcomes])
        write(self._cells, at_cells, [outcome.cells for outcome in outcomes])
        write(self._cells, at_cells, [products(*each) for each in measured])

        replicates, ns = [outcome.replicates for outcome in outcomes], len(grid.n_train)
        for name in _names(replicates):
            count = max(given[name].shape[1] for given in replicates if name in given)
            for array in self._by_replicate.values():
                if count > array.shape[-1]:
                    array.resize((*grid.extent, ns, count))
            block = np.full((*extent, ns, count), np.nan)
            for place, given in zip(at_cells, replicates, strict=True):
                if name in given:
                    block[(*place, slice(given[name].shape[1]))] = given[name]
            self._by_replicate[name][(*region, slice(None), slice(count))] = block


def _coordinate(group: zarr.Group, name: str, values: np.ndarray, dimension: str) -> None:
    array = group.create_array(
        name,
        shape=values.shape,
        chunks=tuple(max(1, size) for size in values.shape),
        dtype=str if values.dtype.kind == "U" else values.dtype,  # fixed-width text warns
        dimension_names=(dimension,) * values.ndim,
        attributes={"long_name": LONG_NAMES[name]},
    )
    array[...] = values


def _chunk(shape: Sequence[int], elements: int) -> tuple[int, ...]:
    """A chunk of at most so many elements, which are consecutive in row-major order."""
    chunk: list[int] = []
    for size in reversed(shape):
        chunk.insert(0, max(1, min(size, elements // math.prod(chunk))))
        if chunk[0] < size:
            elements = 0
    return tuple(chunk)


def _names(mappings: Iterable[dict[str, Any]]) -> set[str]:
    return set().union(*mappings)
