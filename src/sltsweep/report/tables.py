"""The CSV files and the LaTeX table."""

import math
from fractions import Fraction
from pathlib import Path

import pandas as pd

from sltsweep.report.chart import spread
from sltsweep.report.results import SHAPE, Results

THEORY_ROWS = 40  # a page's worth, when nothing was measured
_THEORY = {
    "lambda_regular": "$HN/2$",
    "lambda_closed_form": "eq.~(28)",
    "lambda_bound": r"$\Lambda$",
    "lambda_exact": r"exact $\lambda$",
}


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """With a byte-order mark, without which spreadsheets misread the Greek."""
    table.map(_not_a_formula).to_csv(path, index=False, encoding="utf-8-sig")


def _not_a_formula(value: object) -> object:
    risky = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if risky else value


def lambda_table(results: Results) -> str:
    """A booktabs tabular of the measured shapes. It holds no text of the user's."""
    shapes = results.limits()
    rows = shapes.dropna(subset="nG2")
    header = [*(f"${size}$" for size in SHAPE), *_THEORY.values()]
    if measured := not rows.empty:
        header += [r"measured $\lambda$", "last $n$", "$nG_2$ there"]
    else:
        rows = shapes.iloc[spread(len(shapes), THEORY_ROWS)]
    body = []
    for row in rows.itertuples():
        entries = [f"${getattr(row, size)}$" for size in SHAPE]
        entries += [_theory(getattr(row, name), name != "lambda_closed_form") for name in _THEORY]
        if measured:
            entries += [_measured(row.lambda_measured, row.lambda_measured_se)]
            entries += [f"${_decimal(row.n)}$", _measured(row.nG2, row.nG2_se)]
        body.append(" & ".join(entries) + r" \\")
    lines = [
        rf"% {len(rows)} of {len(shapes)} shapes. Errors are standard errors. Needs booktabs.",
        rf"\begin{{tabular}}{{{'r' * len(header)}}}",
        r"\toprule",
        " & ".join(header) + r" \\",
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _decimal(value: float) -> str:
    if abs(value) < 1e6:
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    mantissa, exponent = f"{value:.3e}".split("e")
    factor = "" if float(mantissa) == 1 else rf"{float(mantissa):g} \times "
    return f"{factor}10^{{{int(exponent)}}}"


def _theory(value: float, rational: bool) -> str:
    if math.isnan(value):
        return "--"
    fraction = Fraction(value).limit_denominator(1000)
    exact = rational and value < 1e6 and float(fraction) == value
    return f"${fraction if exact else _decimal(value)}$"


def _measured(value: float, error: float) -> str:
    if math.isnan(value):
        return "--"
    places = min(max(1 - math.floor(math.log10(error)), 0), 8) if error > 0 else 4
    return rf"${value:.{places}f} \pm {error:.{places}f}$"
