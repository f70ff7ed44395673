"""Variables that combine runs: G1 − G2, and the decomposition of eqs. 21–22."""

import numpy as np

from sltsweep.compiled import Array
from sltsweep.estimate.checks import has_value, worse
from sltsweep.estimate.variables import Status


def add_gap(cells: dict[str, Array]) -> None:
    """The difference of the two runs or, where that errs more, of both schemes on G2's data."""
    if "G1_status" in cells and "G2_status" in cells:
        cells["G_gap_status"] = worse(cells["G1_status"], cells["G2_status"])
    if "G1" in cells and "G2" in cells:
        gap, se = cells["G1"] - cells["G2"], np.hypot(cells["G1_se"], cells["G2_se"])
        paired, paired_se = _with_error(cells, "G2_paired_gap", gap)
        cells["G_gap"], cells["G_gap_se"] = np.where(paired_se < se, [paired, paired_se], [gap, se])


def add_decomposition(cells: dict[str, Array], narrow: dict[str, Array], teacher: bool) -> None:
    """With E = G − G^f: G^n is E at width min(H, H₀), which `narrow` holds, and G^r the rest.

    Each part has the gravest status among the values that it is made of.
    """
    for G, E in (("G1", "E1"), ("G2", "E2")):
        if f"{G}_status" not in cells:
            continue
        own = cells[f"{G}_status"]
        wide, least = _status_of_rest(cells, G, E), _status_of_rest(narrow, G, E)
        for part, status in zip("fnr", (own, least, worse(wide, least)), strict=True):
            cells[f"{G}_{part}_status"] = np.where(own == Status.NOT_REQUESTED, own, status)
        zero = np.where(has_value(own), 0.0, np.nan)
        if not teacher:
            parts = {"f": (zero, zero), "n": (zero, zero), "r": _with_error(cells, G, zero)}
        else:
            whole, needed = _with_error(cells, E, zero), _with_error(narrow, E, zero)
            rest = (whole[0] - needed[0], np.hypot(whole[1], needed[1]))
            parts = {"n": needed, "r": (zero, zero) if narrow is cells else rest}
        for part, (value, error) in parts.items():
            cells[f"{G}_{part}"], cells[f"{G}_{part}_se"] = value, error


def _status_of_rest(cells: dict[str, Array], G: str, E: str) -> Array:
    """E has a status of its own only with a teacher, and where a run gave a result."""
    own = cells.get(f"{E}_status", np.nan)
    return worse(cells[f"{G}_status"], np.where(np.isnan(own), Status.OK, own))


def _with_error(cells: dict[str, Array], name: str, like: Array) -> tuple[Array, Array]:
    return cells.get(name, like + np.nan), cells.get(f"{name}_se", like + np.nan)
