"""How far the sweep's numbers can be trusted: statuses, reasons and diagnostics."""

import json
from typing import NamedTuple

import pandas as pd

from sltsweep.estimate.checks import rank
from sltsweep.estimate.convergence import RHAT_LIMIT
from sltsweep.estimate.estimate import FREE_ENERGY_SLACK
from sltsweep.estimate.variables import SHAPE_VARIABLES, Status
from sltsweep.plan.estimators import CELL_VARIABLES, COUNTED
from sltsweep.report.models import SIZES
from sltsweep.report.results import SHAPE, Results
from sltsweep.report.words import number, place

STATUS_NAMES = {int(status): status.name.lower() for status in Status}


class Diagnostic(NamedTuple):
    name: str
    threshold: str
    median: str
    worst: str
    where: str


def _statuses(results: Results) -> list[tuple[str, pd.DataFrame, pd.Series]]:
    """Each variable with a status, its rows and that status. A shape stands at its last n."""
    ends = results.last()
    return [
        (name.removesuffix("_status"), rows, rows[name])
        for names, rows in ((CELL_VARIABLES, results.cells), (SHAPE_VARIABLES, ends))
        for name in names
        if name.endswith("_status") and name in rows
    ]


def status_counts(results: Results) -> pd.DataFrame:
    counts = {
        variable: status[status != Status.NOT_REQUESTED].value_counts()
        for variable, _, status in _statuses(results)
        if variable in COUNTED
    }
    table = pd.DataFrame(counts).T.dropna(how="all").fillna(0).astype(int)
    return table[sorted(table, key=rank)].rename(columns=STATUS_NAMES)


def problems(results: Results) -> pd.DataFrame:
    """Every requested value that is not ok, the gravest first, with the cube's reason."""
    parts = [
        rows.loc[~status.isin([Status.OK, Status.NOT_REQUESTED]), [*SHAPE, "model_name", "n"]]
        .join(status.rename("status"))
        .assign(variable=variable)
        for variable, rows, status in _statuses(results)
    ]
    rows = pd.concat(parts, ignore_index=True)
    rows["reason"] = _reasons(results, rows)
    rows = rows[rows.variable.isin(COUNTED) | (rows.reason != "")]
    rows = rows.sort_values("status", key=lambda status: -rank(status), kind="stable")
    return rows.assign(status=rows.status.map(STATUS_NAMES))


def _reasons(results: Results, rows: pd.DataFrame) -> list[str]:
    listed, coordinates = (
        json.loads(results.attrs.get("problems", "[]")),
        results.models.coordinates,
    )
    named = [name for name in coordinates if listed and name in listed[0]]
    of_shapes = [name.removesuffix("_status") for name in SHAPE_VARIABLES]

    def keys(table: pd.DataFrame) -> pd.DataFrame:
        n = table.n.mask(table.variable.isin(of_shapes), 0)
        return table[["variable", *named, *SIZES]].assign(n=n)

    given = pd.DataFrame(listed, columns=["variable", *named, *SIZES, "n", "reason"])
    reasons = dict(zip(keys(given).itertuples(index=False), given.reason, strict=True))
    wanted = keys(rows.join(coordinates[named], on="model"))
    # A cube joined by hand has one sweep's reasons, which do not say whose they are.
    unclear = wanted.duplicated(keep=False)
    return [
        "" if twice else reasons.get(key, "")
        for key, twice in zip(wanted.itertuples(index=False), unclear, strict=True)
    ]


def diagnostics(results: Results) -> list[Diagnostic]:
    cells, precision = results.cells, results.config.get("precision")

    def target(times: int) -> str:
        words = "precision" if times == 1 else f"{times} × precision"
        return f"at most {number(times * precision)} ({words})" if precision else f"at most {words}"

    def relative(name: str) -> pd.Series:
        return cells[f"{name}_se"] / cells[name].abs()

    # Each with its threshold, and whether the greatest is the worst.
    in_the_error = "none: it enters the standard error"
    table = [
        ("relative standard error of G₁", relative("G1"), target(1), True),
        ("relative standard error of G₂", relative("G2"), target(1), True),
        ("relative standard error of F₁", relative("F1"), target(FREE_ENERGY_SLACK), True),
        ("relative standard error of F₂", relative("F2"), target(FREE_ENERGY_SLACK), True),
        ("split R-hat", cells.G2_rhat, f"at most {RHAT_LIMIT}", True),
        ("effective sample size", cells.G2_ess, in_the_error, False),
        ("ladder round trips", cells.G2_round_trips, "none: long ladders seldom make one", False),
        ("data sets behind G₁", cells.G1_datasets, in_the_error, False),
        ("data sets behind G₂", cells.G2_datasets, in_the_error, False),
    ]
    rows = []
    for name, column, threshold, greatest in table:
        if len(values := column.dropna()):
            at = values.idxmax() if greatest else values.idxmin()
            median, worst = number(values.median()), number(values[at])
            rows.append(Diagnostic(name, threshold, median, worst, place(cells.loc[at])))
    return rows
