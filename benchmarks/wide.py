"""Wide networks: the gradient's rate, and the time and memory of single cells.

python benchmarks/wide.py gradient 100 100 1000     against dgemm, and a forecast for G2
python benchmarks/wide.py cell G1 100 100 10000 1e5 1e8
python benchmarks/wide.py cell G2 30 30 300 1e10 --precision 0.01
"""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from timeit import repeat

import numpy as np
import psutil
import sweep_runs as sweeps
import typer
import xarray as xr
from scale import sweep_folder
from threadpoolctl import threadpool_limits

from sltsweep.inference.data_set import DataSet
from sltsweep.model.problem import Model, Problem, Shape
from sltsweep.plan.cost import joint_gradient_seconds
from sltsweep.plan.hierarchical import HierarchicalRecipe, JointRecipe
from sltsweep.plan.rounds import first_seconds
from sltsweep.plan.warm_up import warm_up
from sltsweep.sample.joint.target import JointTarget
from sltsweep.sample.ladder import at_rung
from sltsweep.sample.posterior import evaluate

app = typer.Typer(help=__doc__, add_completion=False)


def cpu_seconds(call: Callable[[], object], times: int) -> float:
    return min(repeat(call, timer=time.process_time, number=1, repeat=times))


@app.command()
def gradient(
    m: int, n: int, h: int, samples: float = 1e10, times: int = 5, collapsed: bool = False
) -> None:
    """Time the joint gradient on one core, and that of b alone if --collapsed."""
    warm_up()
    threadpool_limits(1)
    problem, rng = Problem(Model(), Shape(m, n, h)), np.random.default_rng(0)
    run, other = (
        kind(problem, samples, False, False, True) for kind in (JointRecipe, HierarchicalRecipe)
    )
    target = JointTarget(at_rung(DataSet.draw(run.sampling, rng).ladder, -1), h, 1.0)
    position, K = rng.standard_normal(h * (m + n)), run.design.size
    b = target.split(position)[1]
    b *= np.exp(target.guess.log_scale(1.0))
    seconds, A = cpu_seconds(lambda: target.at(position), times), rng.standard_normal((2000, 2000))
    peak = 2 * len(A) ** 3 / cpu_seconds(lambda: A @ A, 5)
    rate = 2 * K * h * (2 * m + 3 * n) / seconds  # of the five large products alone
    print(f"dgemm: {peak / 1e9:.1f} Gflop/s")
    print(f"Joint, K = {K}: {seconds:.3g} s, {rate / 1e9:.1f} Gflop/s, {rate / peak:.0%} of dgemm")
    # The Gram matrix, its inverse, J⁻¹Φ, and the five products with b, Y, μ and x.
    flops = h**3 + other.design.size * h * (3 * h + 4 * m + 6 * n)
    print(f"b alone, K = {other.design.size}: {flops / (0.75 * peak):.3g} s at 75% of dgemm")
    if collapsed:
        data = at_rung(DataSet.draw(other.sampling, rng).ladder, -1)
        alone = cpu_seconds(lambda: evaluate(data, b, True), times)
        print(f"  it takes {alone:.3g} s, {flops / alone / peak:.0%} of dgemm")
    for length in range(3):
        gradients = first_seconds(replace(run, length=length)) / joint_gradient_seconds(problem, K)
        minutes = gradients * seconds / 60
        print(f"Lengthened {length} times: {gradients:.0f} gradients, {minutes:.0f} CPU minutes")


@app.command()
def cell(
    quantity: str, m: int, n: int, h: int, samples: list[float], precision: float = 0.02
) -> None:
    """Run the workflow to the cube, and sum the memory of all its processes."""
    scheme = {"G1": "single_layer", "G2": "hierarchical"}[quantity]
    grid = {"M": m, "N": n, "H": h, "n": samples, "compute": scheme}
    with sweep_folder({"grid": grid, "precision": precision}) as folder:
        started, peak = time.monotonic(), 0
        run = sweeps.start(folder, *sweeps.CUBE_ONLY)
        while run.poll() is None:
            peak = max(peak, resident_bytes(run.pid))
            time.sleep(0.5)
        sweeps.finish(run, folder)
        print(f"{time.monotonic() - started:.0f} s, {peak / 1e9:.1f} GB")
        show(sweeps.results(folder), quantity)


def resident_bytes(pid: int) -> int:
    try:
        root = psutil.Process(pid)
        return sum(p.memory_info().rss for p in (root, *root.children(recursive=True)))
    except psutil.Error:  # a process ended meanwhile
        return 0


def show(results: Path, quantity: str) -> None:
    cube = xr.open_zarr(results / "cube.zarr").load()
    for name in (quantity, f"{quantity}_se"):
        cube[name] = cube[name] * cube.n_train
    names = [quantity, *(f"{quantity}_{part}" for part in ("se", "status", "dof"))]
    names += ["G2_rhat", "b_scale", "F2", "F2_se"] if quantity == "G2" else ["F1", "F1_se"]
    print(f"CPU {cube.attrs['cpu_seconds']:.0f} s; G is times n")
    print(cube[names].to_dataframe().to_string())


if __name__ == "__main__":
    app()
