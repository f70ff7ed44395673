"""Variables that combine runs: G1 − G2, and the decomposition of eqs. 21–22."""

import numpy as np

from sltsweep.compiled import Array


def add_gap(cells: dict[str, Array]) -> None:
    """G1 has the labels' noise integrated out, so sharing data with G2 would cancel nothing."""
    if "G1" in cells and "G2" in cells:
        cells["G_gap"] = cells["G1"] - cells["G2"]
        cells["G_gap_se"] = np.hypot(cells["G1_se"], cells["G2_se"])


def add_decomposition(cells: dict[str, Array], narrow: dict[str, Array], teacher: bool) -> None:
    """With E = G − G^f: G^n is E at width min(H, H₀), which `narrow` holds, and G^r the rest."""
    for i in (1, 2):
        G, E = f"G{i}", f"E{i}"
        if G not in cells:
            continue
        zero = 0 * np.abs(cells[G])  # NaN where G is
        if not teacher:
            parts = {"f": (zero, zero), "n": (zero, zero), "r": (cells[G], cells[f"{G}_se"])}
        elif narrow is cells:
            parts = {"n": (cells[E], cells[f"{E}_se"]), "r": (zero, zero)}
        elif E in narrow:
            se = np.hypot(cells[f"{E}_se"], narrow[f"{E}_se"])
            parts = {"n": (narrow[E], narrow[f"{E}_se"]), "r": (cells[E] - narrow[E], se)}
        else:
            continue
        for part, (value, error) in parts.items():
            cells[f"{G}_{part}"], cells[f"{G}_{part}_se"] = value, error
