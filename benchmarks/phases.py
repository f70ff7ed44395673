"""Networks whose posterior has several phases, against values from other methods.

    python benchmarks/phases.py cells    single cells, a transition and a measured λ
    python benchmarks/phases.py lag      F along each path, as the paths get slower
    python benchmarks/phases.py curves results/curves/cube.zarr    after config/curves.yaml

The expected n·G2 and F2 at finite n come from a separate prototype that integrated one data set
along the paths in n and τ. They are good to about 2%, and to some tens of nats. It had no aligned
path, which wins at (30, 30, 33) from n = 10⁵ to 10⁷. There its F is an upper bound, and n·G2 is
held against the slope of the bound in aligned_bound.py, which uses no chain.
"""

import math
import sys
from pathlib import Path

import numpy as np
import typer
import xarray as xr
from stored_runs import measure_all
from threadpoolctl import threadpool_limits

from sltsweep.estimate.variables import Status
from sltsweep.inference.data_set import DataSet
from sltsweep.inference.stages import Sampler
from sltsweep.model.problem import Model, Problem, Shape
from sltsweep.plan.hierarchical import HierarchicalRecipe
from sltsweep.plan.study import Study
from sltsweep.plan.warm_up import warm_up

app = typer.Typer(help=__doc__, add_completion=False)

# Activation, shape, n, n·G2 with its relative allowance, and F2.
CELLS = [
    ("tanh", (30, 30, 33), 1e5, 426, 0.02, 4557),
    ("tanh", (30, 30, 33), 1e6, 426, 0.02, 5676),
    ("tanh", (30, 30, 33), 1e7, 426, 0.02, 6601),
    ("tanh", (30, 30, 33), 1e10, 405, 0.02, 9382),
    ("tanh", (20, 20, 22), 1e10, 180, 0.02, 4109),
    ("tanh", (24, 24, 34), 1e8, 310, 0.02, 5721),
    ("tanh", (20, 20, 60), 1e4, 380, 0.02, 3294),
    ("tanh", (36, 30, 34), 1e12, 510, 0.02, 13000),
    ("tanh", (10, 10, 15), 1e14, 56.33, 0.01, None),
    ("tanh", (30, 30, 45), 1e14, 506.3, 0.01, None),
    ("tanh", (40, 40, 50), 1e14, 791.7, 0.01, None),
    ("linear", (20, 20, 33), 1e14, 194, 0.01, None),
]


@app.command()
def cells(budget: float = 0.5, cores: int = 2, store: Path = Path("results/phases/store")) -> None:
    studies = [
        Study(Model(name), Shape(*shape), (), (n,), 0.02, 0, budget) for name, shape, n, *_ in CELLS
    ]
    print("| Shape, n | n·G2 | Expected | F2 | Expected | Statuses | Switch at | λ | CPU s | |")
    passed = True
    for cell, (outcome, seconds) in zip(CELLS, measure_all(studies, store, cores), strict=True):
        _, shape, n, expected, allowance, F = cell
        found = {name: values[0] for name, values in outcome.cells.items()} | outcome.shape
        G, se = n * found["G2"], n * found["G2_se"]
        statuses = [Status(found[f"{name}_status"]).name.lower() for name in ("G2", "F2")]
        met = abs(G - expected) <= allowance * expected + 3 * se and statuses[0] == "ok"
        met &= F is None or (abs(found["F2"] / F - 1) <= 0.03 and statuses[1] == "ok")
        if shape == (30, 30, 33):
            met &= found["G2_transition_n"] <= 1e5
        if shape == (36, 30, 34):
            met &= not abs(found["lambda_measured"] / 478.7 - 1) > 0.02
        passed &= met
        print(
            f"| {shape}, {n:g} | {G:.2f} ± {se:.2g} | {expected} "
            f"| {found['F2']:.0f} ± {found['F2_se']:.0f} | {F} | {', '.join(statuses)} "
            f"| {found['G2_transition_n']:.2g} "
            f"| {found['lambda_measured']:.1f} ± {found['lambda_measured_se']:.1f} "
            f"| {seconds:.0f} | {'pass' if met else 'FAIL'} |",
            *(f"    {name}: {reason}" for (name, _), reason in outcome.reasons.items()),
            sep="\n",
            flush=True,
        )
    sys.exit(not passed)


@app.command()
def lag(
    m: int = 20,
    n: int = 20,
    h: int = 22,
    samples: float = 1e8,
    datasets: int = 8,
    doublings: int = 0,
) -> None:
    """How much too high the base paths' F is, beside the lag that their own visits show."""
    warm_up()
    threadpool_limits(1)
    for slowness in range(3):
        run = HierarchicalRecipe(
            Problem(Model(), Shape(m, n, h)), samples, False, False, True, 0, slowness, doublings
        )
        # One task each, with one seed, would give other data sets for each slowness.
        rngs = map(np.random.default_rng, range(datasets))
        samplers = [Sampler(DataSet.draw(run.sampling, rng), rng, None) for rng in rngs]
        ends = [[each.end(path, 0) for path in range(len(each.plan.routes))] for each in samplers]
        found = [[(*end["integral"][[0, 2]], end["slope"]) for end in row] for row in ends]
        F, seen, slope = np.mean(found, axis=0).T.round()
        print(f"{3**slowness}× as slow: F by path {F}, lag {seen}, λ̂ {slope}", flush=True)


@app.command()
def curves(path: Path) -> None:
    """No G2 is NaN, 95% are ok, and F2 rises by the integral of n·G2 (eq. 19)."""
    cube = xr.open_zarr(path).load()
    cells = cube.to_dataframe().query("G2_status != 1").reset_index()
    for name in ("G2", "G2_se"):
        cells[name] *= cells.n_train
    print(
        f"{len(cells)} cells, {cells.G2.isna().sum()} NaN, {(cells.G2_status == 0).mean():.1%} ok"
    )
    names = ["M", "H", "n_train", "G2", "G2_se", "G2_status", "F2", "F2_se", "G2_rhat"]
    print(cells.query("G2_status != 0")[names].to_string())
    after = cells.groupby(["M", "H"]).shift(-1)
    ends, errors = np.array([cells.G2, after.G2]), np.hypot(cells.G2_se, after.G2_se)
    rise = (after.F2 - cells.F2) / math.log(10)
    outside = np.maximum(ends.min(axis=0) - rise, rise - ends.max(axis=0))
    cells["z"] = outside / np.hypot(errors, np.hypot(cells.F2_se, after.F2_se) / math.log(10))
    print(f"Of {cells.z.count()} decades, F2's rise is over 3 errors outside its ends in these:")
    print(cells.query("z > 3")[[*names, "z"]].to_string())
    sys.exit(bool(cells.G2.isna().any() or (cells.G2_status == 0).mean() < 0.95))


if __name__ == "__main__":
    app()
