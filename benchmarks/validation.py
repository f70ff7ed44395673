"""Compare a cube's n·G2 and measured λ with the exact λ.

snakemake --cores 2 --configfile config/validation.yaml
python benchmarks/validation.py [results/validation/cube.zarr]
"""

import sys

import numpy as np
import xarray as xr

cube = xr.open_zarr(sys.argv[1] if len(sys.argv) > 1 else "results/validation/cube.zarr").load()
names = ["G2", "G2_se", "G2_status", "lambda_exact", "multiplicity"]
cells = cube[names].to_dataframe().query("G2_status != 1").reset_index()
n, exact = cells.n_train, cells.lambda_exact
allowed = 0.01 * exact + cells.multiplicity.fillna(2) / np.log(n) + 3 * n * cells.G2_se
cells["share"] = (n * cells.G2 - exact).abs() / allowed
bad = cells[~(cells.share <= 1) | (cells.G2_status != 0)]
print(f"{len(cells) - len(bad)} of {len(cells)} cells are ok and within 1% + θ/log n + 3 se;")
print(f"the worst uses {cells.share.max():.0%} of that allowance.")

shapes = cube[["lambda_exact", "lambda_measured", "lambda_measured_se"]].to_dataframe()
shapes = shapes.loc[cells.set_index(["M", "N", "H"]).index.unique()]
level = shapes.dropna()
miss = (level.lambda_measured - level.lambda_exact).abs()
covered = miss <= 3 * level.lambda_measured_se
relative = (level.lambda_measured_se / level.lambda_exact).median()
print(f"{len(level)} of {len(shapes)} shapes have a measured λ; {covered.sum()} are within 3 se.")
print(f"Median se {relative:.2%}, median miss {(miss / level.lambda_exact).median():.2%}.")
for table in (bad, level[~covered]):
    if len(table):
        print(table.to_string())
passed = covered.mean() >= 0.95 and relative < 0.02 and len(level) >= 0.8 * len(shapes)
sys.exit(0 if passed and bad.empty else 1)
