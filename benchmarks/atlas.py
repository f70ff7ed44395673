"""Hold the atlas to its targets and to the exact λ, and write its table to docs/atlas.csv.

snakemake --cores 2 --configfile config/atlas.yaml
python benchmarks/atlas.py [results/atlas/summary.csv]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

TABLE = Path(__file__).parents[1] / "docs/atlas.csv"
KEYS = ["activation", "M", "N", "H"]
MEASURED = [f"lambda_measured{part}" for part in ("", "_se", "_dof", "_status")]
THEORY = ["lambda_upper", "lambda_bound_capped", "lambda_exact"]
TO_TELL = [("tanh", 2, 1, 7), ("tanh", 3, 2, 22)]

summary = pd.read_csv(sys.argv[1] if len(sys.argv) > 1 else "results/atlas/summary.csv")
table = summary.set_index(KEYS)[[*MEASURED, "n_train", "nG2", "nG2_se", *THEORY]]
table.round({"lambda_measured_dof": 1}).to_csv(TABLE, float_format="%.7g", lineterminator="\n")

value, se, bound = table.lambda_measured, table.lambda_measured_se, table.lambda_upper
errors, found = (value - bound) / se, value.notna()
sharper = bound < table.lambda_bound_capped
told = (table.lambda_bound_capped - value) / se
tanh = table.index.get_level_values("activation") == "tanh"
groups = {
    "tanh, λ known": tanh & table.lambda_exact.notna(),
    "tanh, λ not known": tanh & table.lambda_exact.isna(),
    "tanh, U under capped Λ": tanh & sharper,
    "silu": ~tanh,
    "All": np.full(len(table), True),
}
print("| | Shapes | With λ | ok | Within 3 errors of U | Median error | Median distance |")
for name, rows in groups.items():
    ok = table.lambda_measured_status[rows] == "ok"
    counts = rows.sum(), found[rows].sum(), ok.sum(), (errors[rows].abs() <= 3).sum()
    medians = (f"{(each / bound)[rows].median():.3%}" for each in (se, (value - bound).abs()))
    print("|", " | ".join(map(str, [name, *counts, *medians])), "|")
print(f"\nOf {(tanh & sharper).sum()} shapes where U is under capped Λ, the measurement is so by")
print(f"3 errors at {(told[tanh & sharper] >= 3).sum()}.")
print(table.assign(errors_under_Λ=told).loc[TO_TELL].to_string())
print("\nWith no λ, or over 3 errors from U:")
print(table.assign(errors=errors)[~(errors.abs() <= 3)].to_string())
met = found.mean() >= 0.95 and (se / bound).median() < 0.003 and (told[TO_TELL] >= 3).all()
sys.exit(0 if met else 1)
