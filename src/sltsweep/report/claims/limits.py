"""Claims about n → ∞. A cell cannot contradict them; an exact value or a levelled curve can."""

import numpy as np
import pandas as pd

from sltsweep.report.claims.evidence import (
    DESIGN_ERROR,
    LIMIT_ERROR,
    WIDE,
    Comparison,
    Finding,
    Verdict,
    joined,
    levelled,
    needs,
)
from sltsweep.report.results import SHAPE, Results
from sltsweep.report.words import counted, number, shape, span

_FAR = 1e6  # n/H from which a curve at λ is taken to have arrived, and not to be passing through


def reaches(ends: pd.DataFrame, target: str, label: str) -> Finding:
    """Whether n·G₁ has come to a target by the last n of each shape."""
    G = Comparison(ends, "nG1", target, ("G1_dof",))
    if not G:
        return needs("single-layer learning at zero truth, with independent features")
    there = G.agrees() & (G.rows.n >= WIDE * G.rows.H)  # near n = H a curve only passes through
    text = f"n·G₁ has reached {label} at {there.sum():,} of {counted(len(G), 'shape')}."
    if not there.all():
        rest = "At the others" if there.any() else "At the last n"
        text += f" {rest} it is {span(G.ratio[~there])} times that."
    verdict = Verdict.SUPPORTED if there.any() else Verdict.NOT_YET
    return Finding(verdict, text, len(G), joined(G.cite(there), G.cite(~there)))


def eq_27(results: Results) -> Finding:
    return reaches(results.last("G1"), "lambda_regular", "HN/2")


def eq_35(results: Results) -> Finding:
    return reaches(results.last("G1", "G1_spectral"), "nG1_spectral", "its spectral form")


def overshoot(results: Results, bound: str) -> pd.DataFrame:
    """Each shape's last cell above a bound, and whether its curve ends there still unlevelled."""
    G = Comparison(results.cells, "nG2", bound, ("G2_dof",))
    over = G.rows[G.above(DESIGN_ERROR)].drop_duplicates(SHAPE, keep="last")
    ends = over.index.isin(results.last("G2").index)
    return over.assign(open=ends & over.lambda_measured.isna() & over.lambda_exact.isna())


def exceeds(over: pd.DataFrame, label: str) -> str:
    """Say how far in n the overshoot goes, at an open shape if there is one."""
    if over.empty:
        return ""
    worst = over.sort_values(["open", "n"]).iloc[-1]
    others = f", and somewhere at {counted(len(over) - 1, 'other shape')}" if len(over) > 1 else ""
    return f" n·G₂ exceeds {label} up to n = {number(worst.n)} at {shape(worst)}{others}."


def lambda_bound(results: Results) -> Finding:
    return _under_bound(results, results.shapes)


def _under_bound(results: Results, exact_shapes: pd.DataFrame) -> Finding:
    shapes = results.limits()
    exact = Comparison(exact_shapes, "lambda_exact", "lambda_bound", per_cell=False)
    measured = levelled(shapes, "lambda_bound")
    ends = Comparison(shapes[shapes.lambda_measured.isna()], "nG2", "lambda_bound", ("G2_dof",))
    count = len(exact) + len(measured)
    if not count and not ends:
        return needs("Λ, beside an exact λ or hierarchical learning at zero truth")
    wrong, too_high = exact.above(), measured.above(LIMIT_ERROR)
    if wrong.any() or too_high.any():
        text = (
            f"Λ lies under {counted(wrong.sum(), 'exact value')} and "
            f"{counted(too_high.sum(), 'levelled measurement')} of λ."
        )
        evidence = joined(exact.cite(wrong), measured.cite(too_high))
        return Finding(Verdict.CONTRADICTED, text, count, evidence)
    over, held = overshoot(results, "lambda_bound"), measured.at_most()
    text = (
        f"Confirmed by {counted(len(exact), 'exact value')} and {held.sum():,} of "
        f"{counted(len(measured), 'levelled measurement')}, and contradicted by none."
        if count
        else "No curve has levelled off."
    )
    settled = (exact or held.any()) and not over.open.any()
    evidence = joined(measured.cite(), ends.cite(ends.left > ends.right), exact.cite(closest=True))
    verdict = Verdict.SUPPORTED if settled else Verdict.NOT_YET
    return Finding(verdict, text + exceeds(over, "Λ"), count + len(ends), evidence or ends.cite())


def eq_40(results: Results) -> Finding:
    shapes = results.limits()
    return _meets_exact(shapes[_is_eq_40(shapes)], "M = N = 1, with tanh, erf or sin")


def known_values(results: Results) -> Finding:
    shapes = results.limits()
    return _meets_exact(shapes[~_is_eq_40(shapes)], "another shape whose λ is known")


def _is_eq_40(shapes: pd.DataFrame) -> pd.Series:
    return (shapes.M == 1) & (shapes.N == 1) & shapes.lambda_closed_form.notna()


def _meets_exact(shapes: pd.DataFrame, where: str) -> Finding:
    ends = Comparison(shapes, "nG2", "lambda_exact", ("G2_dof",))
    measured = levelled(shapes, "lambda_exact")
    if not ends:
        return needs(f"hierarchical learning at {where}")
    wrong = measured.above(LIMIT_ERROR) | measured.below(LIMIT_ERROR + _drift(measured))
    if wrong.any():
        text = f"The levelled measurement differs from λ at {counted(wrong.sum(), 'shape')}."
        return Finding(Verdict.CONTRADICTED, text, len(measured), measured.cite(wrong))
    arrived = ends.agrees(_drift(ends)) & (ends.rows.n >= _FAR * ends.rows.H)
    met = arrived | measured.agrees(_drift(measured)).reindex(arrived.index, fill_value=False)
    text = (
        f"Confirmed at {met.sum():,} of {counted(len(ends), 'shape')}, and contradicted at none. "
        f"At the last n, n·G₂ is {span(ends.ratio)} times λ."
    )
    verdict = Verdict.SUPPORTED if met.any() else Verdict.NOT_YET
    return Finding(verdict, text, len(ends) + len(measured), joined(ends.cite(), measured.cite()))


def _drift(pair: Comparison) -> pd.Series:
    """How far short of λ, relatively, (θ−1)/log n leaves a curve. An unknown θ is taken as 2."""
    shortfall = (pair.rows.multiplicity.fillna(2) - 1) / np.log1p(pair.rows.n) / pair.right
    return shortfall.where(pair.left < pair.right, 0)


def activations(results: Results) -> Finding:
    """Eq. 27, and the measured λ against the Λ of the activation's own Taylor degrees."""
    both = [eq_27(results), _under_bound(results, exact_shapes=results.shapes[:0])]
    parts = {
        label: part
        for label, part in zip(["Eq. 27", "λ ≤ Λ"], both, strict=True)
        if part.verdict != Verdict.NOT_TESTED
    }
    if results.activation == "tanh" or not parts:
        return needs("measurements at zero truth with an activation other than tanh")
    order = [Verdict.CONTRADICTED, Verdict.NOT_YET, Verdict.SUPPORTED]
    return Finding(
        min((part.verdict for part in parts.values()), key=order.index),
        f"With {results.activation}. " + " ".join(f"{k}: {part.text}" for k, part in parts.items()),
        sum(part.comparisons for part in parts.values()),
        joined(*(part.evidence for part in parts.values())),
    )
