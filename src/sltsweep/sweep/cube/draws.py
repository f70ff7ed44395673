"""Posterior draws with their data and log-likelihood, as the tree that ArviZ reads."""

import math
from typing import Any

import numpy as np
import xarray as xr

from sltsweep.compiled import Array
from sltsweep.estimate.variables import WEIGHT_DIMENSIONS
from sltsweep.inference.record import Record
from sltsweep.model.problem import Problem


def numbered(variables: dict[str, Any]) -> xr.Dataset:
    dataset = xr.Dataset(variables)
    return dataset.assign_coords({name: range(size) for name, size in dataset.sizes.items()})


def weights(values: Record, leading: tuple[str, ...] = ()) -> dict[str, Any]:
    return {name: ((*leading, *WEIGHT_DIMENSIONS[name]), array) for name, array in values.items()}


def draws_tree(problem: Problem, record: Record, table_limit: int) -> xr.DataTree:
    """`record` has the named weights over (chain, draw), and `x` and `y` with a row a sample.

    With `weight`, each row is a point whose `y` is the mean of so many labels.
    """
    named = {name: values for name, values in record.items() if name in WEIGHT_DIMENSIONS}
    x, y, weight = record["x"], record["y"], record.get("weight")
    row = "sample" if weight is None else "point"
    groups = {
        "posterior": weights(named, ("chain", "draw")),
        "observed_data": {"y": ((row, "output"), y)},
        "constant_data": {"x": ((row, "input"), x)},
    }
    if weight is not None:
        groups["constant_data"]["weight"] = (row, weight)
    root = xr.Dataset()
    if math.prod(named["a"].shape[:2]) * len(x) <= table_limit:
        variance = problem.model.noise_sd**2 / (1.0 if weight is None else weight)
        table = _log_likelihood(problem, named, x, y, variance)
        groups["log_likelihood"] = {"y": (("chain", "draw", row), table)}
    else:
        root.attrs["left_out"] = (
            f"log_likelihood is left out: it is past the limit of {table_limit:,} values"
        )
    children = {name: numbered(group) for name, group in groups.items()}
    return xr.DataTree.from_dict({"/": root, **children})


def _log_likelihood(
    problem: Problem, named: Record, x: Array, y: Array, variance: Array | float
) -> Array:
    (_, N, H), table = problem.shape, np.empty((*named["a"].shape[:2], len(x)))
    no_bias, constant = np.zeros((problem.model.depth, H)), N * np.log(2 * math.pi * variance)
    for at in np.ndindex(table.shape[:2]):
        draw = {name: values[at] for name, values in named.items()}
        hidden = problem.hidden([draw["b"], *draw.get("inner", ())], draw.get("bias", no_bias), x.T)
        residual = y - hidden.T @ draw["a"]
        table[at] = -0.5 * (np.einsum("ij,ij->i", residual, residual) / variance + constant)
    return table
