"""Whether a wide network's standard error on G2 holds what its design and its sampler miss.

python benchmarks/wide_errors.py design 30 30 300 1e10   against designs with more points
python benchmarks/wide_errors.py few 30 30 70 1e10       three data sets against many
python benchmarks/wide_errors.py samplers 30 30 300 1e6  the joint sampler against that of b alone
python benchmarks/wide_errors.py aligned 30 30 300 1e5   the phase that it leaves out on ample data
"""

import time
from dataclasses import replace

import numpy as np
import typer
from scipy import stats
from threadpoolctl import threadpool_limits

from sltsweep.estimate.hierarchical import assess_hierarchical
from sltsweep.inference.data_set import DataSet
from sltsweep.inference.joint import sampler_for
from sltsweep.inference.record import Record
from sltsweep.inference.sampling import ALIGNED, ALONG_N, ALONG_TAU
from sltsweep.inference.stages import Sampler
from sltsweep.model.problem import Model, Problem, Shape
from sltsweep.plan.hierarchical import HierarchicalRecipe, JointRecipe, weighed
from sltsweep.plan.part import Study
from sltsweep.plan.task import Task
from sltsweep.plan.warm_up import warm_up
from sltsweep.sample.trace import FEATURES, LAMBDA, LOG_SCALE

app = typer.Typer(help=__doc__, add_completion=False)
PRECISION = 0.02


def base_run(m: int, n: int, h: int, samples: float) -> HierarchicalRecipe:
    return weighed(Study(Model(), Shape(m, n, h), (), (), PRECISION, 0), samples, False).recipe


def cells(run: HierarchicalRecipe, record: Record) -> Record:
    """As the cube would have them."""
    found = assess_hierarchical(run.estimator, record, [run.n], PRECISION, True, True)
    return {name: values[0] for name, values in found.findings[0].cells.items()}


def estimate(run: HierarchicalRecipe, record: Record) -> tuple[float, float]:
    found = cells(run, record)
    return run.n * found["G2"], run.n * found["G2_se"]


@app.command()
def design(m: int, n: int, h: int, samples: float, doublings: int = 2, datasets: int = 4) -> None:
    """n·G2 with and without the correction for the design, and F2, as its points double."""
    for fineness in range(doublings + 1):
        run = replace(base_run(m, n, h, samples), fineness=fineness)
        record = Task(run, 0, 0, datasets).run()
        plain = run.estimator.replicates(record, PRECISION).values[:, -1].mean()
        (value, se), found = estimate(run, record), cells(run, record)
        print(f"K = {run.design.size}: {value:.2f} ± {se:.2f}, uncorrected {plain:.2f}", end="; ")
        print(f"F2 = {found['F2']:.0f} ± {found['F2_se']:.0f}", flush=True)


def both_samplers(problem: Problem, samples: float) -> list[Sampler]:
    """The joint one and that of b alone, on the same data set."""
    joint, other = (
        kind(problem, samples, False, False, True).sampling
        for kind in (JointRecipe, HierarchicalRecipe)
    )
    plans = joint, replace(other, design=joint.design)
    rngs = np.random.default_rng(0), np.random.default_rng(0)
    return [
        sampler_for(DataSet.draw(*each), each[1], None) for each in zip(plans, rngs, strict=True)
    ]


def free_energy(sampler: Sampler, path: int) -> str:
    F, *errors = sampler.end(path, 0)["integral"]
    return f"F = {F:.0f} ± {np.linalg.norm(errors):.0f}"


@app.command()
def samplers(m: int, n: int, h: int, samples: float, saturated: bool = False) -> None:
    """One phase's path and a chain from its end. Errors are from eight batches of its draws."""
    path = ALONG_N if saturated else ALONG_TAU
    for sampler in both_samplers(Problem(Model(), Shape(m, n, h)), samples):
        started, trace = time.process_time(), sampler.chain(path, 0).trace[-1]
        batches = trace.reshape(8, -1, trace.shape[-1]).mean(axis=1)
        mean, se = batches.mean(axis=0), stats.sem(batches)
        print(f"{type(sampler).__name__}: {free_energy(sampler, path)}", end=", ")
        for name, column in (("λ̂", LAMBDA), ("log scale", LOG_SCALE), ("features", FEATURES)):
            print(f"{name} {mean[column]:.5g} ± {se[column]:.2g}", end=", ")
        print(f"{time.process_time() - started:.1f} CPU s", flush=True)


class AllPaths(JointRecipe):
    may_align = True


@app.command()
def aligned(
    m: int,
    n: int,
    h: int,
    samples: float,
    b_sd: float = 1.0,
    doublings: int = 3,
    drawn: bool = False,
) -> None:
    """F by each path of the joint sampler on one data set: of Sobol points, or of drawn inputs."""
    problem, rng = Problem(Model(b_sd=b_sd), Shape(m, n, h)), np.random.default_rng(0)
    run = AllPaths(problem, samples, drawn, False, True, fineness=1 if drawn else doublings)
    sampler = sampler_for(DataSet.draw(run.sampling, rng), rng, None)
    for name, path in (("In n", ALONG_N), ("In τ", ALONG_TAU), ("Aligned", ALIGNED)):
        share = sampler.end(path, 0)["alignment"]
        print(f"{name}: {free_energy(sampler, path)}, with {share:.0%} along one direction")
    print(f"{run.design.size} points")


@app.command()
def few(m: int, n: int, h: int, samples: float, datasets: int = 90, group: int = 3) -> None:
    """Intervals from random groups of data sets, against a run of longer chains on more points."""
    run = base_run(m, n, h, samples)
    careful = replace(run, length=1, fineness=1)
    truth, truth_se = estimate(careful, Task(careful, 0, 0, datasets // 6).run())
    record, rng = Task(run, 0, 0, datasets).run(), np.random.default_rng(0)
    groups = (rng.choice(datasets, group, replace=False) for _ in range(1000))
    found = np.array([estimate(run, {k: v[at] for k, v in record.items()}) for at in groups])
    value, se = found[np.isfinite(found[:, 0])].T
    covered = np.abs(value - truth) <= stats.t.ppf(0.975, group - 1) * se
    print(f"Longer chains: {truth:.2f} ± {truth_se:.2f}")
    print(f"Groups of {group}: {value.mean():.2f}, spread {value.std():.2f}", end=", ")
    print(f"typical error {np.sqrt(np.mean(se**2)):.2f}")
    print(f"{len(value)} of {len(found)} pass their checks; {covered.mean():.1%} of those cover")


if __name__ == "__main__":
    warm_up()
    with threadpool_limits(1):
        app()
