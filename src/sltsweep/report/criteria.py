"""The figures of `compute: [criteria]`: how each estimator nears what it estimates as n grows."""

from sltsweep.report.chart import Chart, Line, band
from sltsweep.report.curves import BANDS, BLACK, BLUE, ORANGE, PURPLE, SKY, THEORY, VERMILION
from sltsweep.report.results import SHAPE, Results

_TRUTH = Line("generalization_loss", "n·G₂", VERMILION, marker="square")
_LINES = {
    line.column: line
    for line in (
        Line("waic", "WAIC", BLUE, marker="circle"),
        Line("loo", "leave-one-out", SKY, "dashed", "plus"),
        Line("training_loss", "training loss", BLACK, marker="inverted_triangle"),
        Line("nu", "ν", ORANGE, marker="triangle"),
        Line("lambda_wbic", "λ from WBIC", PURPLE, marker="diamond"),
        Line("wbic", "WBIC", VERMILION, "dashdot", "star"),
    )
}


def criteria(results: Results) -> list[Chart]:
    if "loo" not in results.cells:
        return []
    means = [_TRUTH, *(line for name, line in _LINES.items() if name != "wbic")]
    estimators = list(_LINES.values())
    truths = (
        "WAIC, leave-one-out and the training loss are held against their own data set's "
        "generalization loss, WBIC against its free energy, ν against half the mean gap between "
        "generalization and training loss, and λ against its exact value, if that is known."
    )
    caption = (
        "Means over data sets, less the empirical entropy. n·G₂, WAIC, leave-one-out and WBIC's λ "
        "tend to λ, and the training loss to λ − 2ν."
    )
    return [
        _chart(results, "", "Criteria", caption, "mean (nats)", means),
        _chart(results, "_bias", "Criteria: bias", truths, "bias (nats)", estimators),
        _chart(results, "_rmse", "Criteria: error", truths, "RMS error (nats)", estimators),
    ]


def _chart(
    results: Results, suffix: str, title: str, caption: str, label: str, lines: list[Line]
) -> Chart:
    cells = results.cells.dropna(subset=[line.column + suffix for line in lines], how="all")
    theory = [] if suffix else THEORY[:1]
    table = cells[[*SHAPE, "n", *(line.column for line in theory)]].copy()
    for name in (line.column for line in lines):
        column = name + suffix
        table[column], table[f"{column}_se"] = cells[column], cells[f"{column}_se"]
        table[f"{column}_band"] = band(cells[f"{column}_se"], cells[f"{name}_dof"])
        table[f"{column}_status"] = cells[f"{name}_bias_status" if suffix else f"{name}_status"]
    drawn = [*(line._replace(column=line.column + suffix) for line in lines), *theory]
    name, caption, models = f"criteria{suffix}", f"{caption} {BANDS}", results.models.labels
    return Chart(name, title, caption, table, SHAPE, "n", label, drawn, models, log_y=False)
