"""sltsweep against NumPyro's NUTS, nutpie and BlackJAX's adjusted MCLMC, on one core.

    python benchmarks/speed.py [--cells 0 1] [--effort 3]
    python benchmarks/speed.py --peers NumPyro nutpie BlackJAX spread

(i)  CPU seconds to a 1% standard error on G2. Ours is a real run. A peer's is its time a data
     set, times the data sets that the spread of the plain KL distance calls for.
(ii) Effective draws of ‖a‖² a CPU second, on the same data sets, warm-up included.

Compilation is excluded on all sides. The first form measures sltsweep, and reads the rest from
peers.json. The second measures that rest again, in a quarter of an hour: do so on another CPU.
"""

import argparse
import json
import os
import platform
import time
import timeit
from collections.abc import Callable
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import NamedTuple

# Thread pools size themselves on import, and their idle threads would count as CPU time.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
os.environ.update(XLA_FLAGS="--xla_cpu_multi_thread_eigen=false", JAX_PLATFORMS="cpu")
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import numpy as np
from arviz_stats.base import array_stats
from plain_kl import Draws, plain_kl
from scipy import stats

from sltsweep.estimate.variables import Status
from sltsweep.model.problem import Model, Problem, Shape
from sltsweep.plan.draws import draws_on
from sltsweep.plan.study import Study, run_here
from sltsweep.plan.warm_up import warm_up

PRECISION = 0.01
PEERS = ["NumPyro", "nutpie", "BlackJAX"]
STORED = Path(__file__).with_name("peers.json")
# BlackJAX's trajectories double until it has the effective draws that 1% needs, or this length.
LEAST_ESS, MOST_LEAPS = 100, 256

Sampler = Callable[[np.ndarray, np.ndarray, np.random.Generator], Draws]


class Cell(NamedTuple):
    shape: Shape
    n: int
    datasets: int  # that every sampler is timed on
    spread_seconds: float  # spent on further data sets, to measure the spread
    # A chain biases the plain KL distance up by about one part in its effective sample size, so
    # a 1% answer cannot do with many fewer draws. Warm-up is half as long again.
    draws: int = 1000
    # Where a peer would take an hour a data set, it runs on so many points of greater weight. Its
    # cost is then the gradients that it took there, at the time of a bare one on all n points.
    stand_in: int = 0

    def __str__(self) -> str:
        return str((*self.shape, self.n))


CELLS = [
    Cell(Shape(1, 1, 2), 100, 40, 10),
    Cell(Shape(1, 1, 4), 1000, 6, 15),
    Cell(Shape(2, 2, 8), 1000, 2, 20),
    Cell(Shape(10, 10, 20), 1000, 1, 30, draws=500),  # to fit the time; it flatters the peers
    Cell(Shape(20, 20, 60), 10_000, 1, 0, draws=500, stand_in=256),
]


class Fit(NamedTuple):
    """One sampler on one data set, or the mean over several."""

    sampling_seconds: float
    seconds: float  # with the KL distance
    kl: float
    ess: float
    diverged: float
    gradients: float


class Ours(NamedTuple):
    fit: Fit | None  # none beside a stand-in
    seconds: float  # of a run
    G2: np.ndarray  # a seed each
    failures: int


def data(cell: Cell, points: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    return rng.uniform(-1, 1, (points, cell.shape.M)), rng.standard_normal((points, cell.shape.N))


def fit(sampler: Sampler, cell: Cell, dataset: int) -> Fit:
    rng = np.random.default_rng([*cell.shape, cell.n, dataset])
    X, Y = data(cell, cell.stand_in or cell.n, rng)
    start = time.process_time()
    draws = sampler(X, Y, rng)
    sampled = time.process_time()
    kl = plain_kl(draws, rng)
    end = time.process_time()
    ess = float(array_stats.ess(np.sum(draws.a**2, axis=(2, 3))))
    return Fit(sampled - start, end - start, kl, ess, draws.divergences > 0, draws.gradients)


def mean_fit(sampler: Sampler, cell: Cell, effort: float) -> Fit:
    datasets = range(max(1, round(effort * cell.datasets)))
    return Fit(*np.mean([fit(sampler, cell, dataset) for dataset in datasets], axis=0).tolist())


def repeat(work: Callable[[int], object], seconds: float, least: int) -> tuple[list, float]:
    """work(0), work(1), … for about this much CPU time; and the time that each took."""
    start, results = time.process_time(), []
    while len(results) < least or time.process_time() - start < seconds:
        results.append(work(len(results)))
    return results, (time.process_time() - start) / len(results)


def our_sampler(cell: Cell) -> Sampler:
    def sampler(X, Y, rng):
        found = draws_on(Problem(Model(), cell.shape), X, Y, cell.draws, rng)
        return Draws(found["a"], found["b"])

    return sampler


def measure_peer(name: str, cell: Cell, effort: float) -> dict:
    import peers  # JAX takes long to load, and our side runs without it

    rng, points = np.random.default_rng(0), cell.stand_in or cell.n
    peer = peers.PEERS[name](cell.shape, points, cell.draws // 2, cell.draws, cell.n / points)
    if name == "nutpie":  # it sets itself up on its first call
        tiny = Cell(Shape(1, 1, 2), 20, 1, 0)
        peers.Nutpie(tiny.shape, tiny.n, 20, 20)(*data(tiny, tiny.n, rng), rng)
    if name == "BlackJAX" and cell.stand_in:  # fewer are too few on the smaller cell before it
        peer.settings = (MOST_LEAPS / 2,)
    found = mean_fit(peer, cell, effort)
    while name == "BlackJAX" and not found.ess >= LEAST_ESS and peer.settings[0] < MOST_LEAPS:
        peer.settings = (2 * peer.settings[0],)
        found = mean_fit(peer, cell, effort)
    if cell.stand_in:
        M, N, H = cell.shape
        gradient = peer.gradient(*data(cell, cell.n, rng), 0.1 * rng.standard_normal(H * (M + N)))
        seconds = found.gradients * min(timeit.repeat(gradient, number=1, repeat=200))
        found = found._replace(sampling_seconds=seconds, seconds=seconds)
    libraries = [name.lower(), "numba" if name == "nutpie" else "jax"]
    return {"fit": found._asdict(), "on": hardware(*libraries)}


def measure_spread(cell: Cell, effort: float) -> dict:
    """It belongs to the posterior, whoever samples it, so the quickest sampler measures it."""
    if cell.stand_in:
        return {}
    sampler = our_sampler(cell)
    kls = np.array(repeat(lambda i: fit(sampler, cell, i).kl, effort * cell.spread_seconds, 4)[0])
    resampled = np.random.default_rng(0).choice(kls, (1000, len(kls)))
    return {
        "datasets": len(kls),
        "kl": [kls.mean(), stats.sem(kls)],
        "needed": [datasets_needed(kls), datasets_needed(resampled).std()],
    }


def measure_ours(cell: Cell, effort: float) -> Ours:
    def run(seed):
        options = {"precision": PRECISION, "seed": seed, "free_energy": False}
        study = Study(Model(), cell.shape, single_layer=(), hierarchical=(cell.n,), **options)
        cells = run_here(study).cells
        return cells["G2"][0], cells["G2_status"][0] != Status.OK

    found = None if cell.stand_in else mean_fit(our_sampler(cell), cell, effort)
    runs, seconds = repeat(run, effort * 5, 1 if cell.stand_in else 2)
    G2, failed = np.transpose(runs)
    return Ours(found, seconds, G2, int(failed.sum()))


def compile_everything() -> None:
    """Leave nothing that happens once for a timed call."""
    warm_up()
    tiny = Cell(Shape(1, 1, 2), 20, 1, 0, draws=20)
    fit(our_sampler(tiny), tiny, 0)


def datasets_needed(kls: np.ndarray, axis: int = -1) -> np.ndarray:
    return (stats.variation(kls, axis=axis, ddof=1) / PRECISION) ** 2


def number(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"


def table(title: str, header: list[str], rows: list[list]) -> None:
    print(f"\n{title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(number(x) if isinstance(x, float) else str(x) for x in row), "|")


def comparison(title: str, rows: list[list]) -> None:
    if rows:
        mean = ["Geometric mean", *[""] * (len(PEERS) + 1), stats.gmean([row[-1] for row in rows])]
        header = ["(M, N, H, n)", *PEERS, "sltsweep", "Gain on the fastest peer"]
        table(title, header, [*rows, mean])


def report(results: dict[Cell, Ours], stored: dict) -> None:
    costs, rates, basis, agreement = [], [], [], []
    for cell, ours in results.items():
        fits = [Fit(**stored[str(cell)][name]["fit"]) for name in PEERS]
        spread, scaled = stored[str(cell)]["spread"], cell.n * ours.G2.mean()
        # A regular model's 2n·KL is chi-squared, with 2n·G2 degrees of freedom.
        regular = 1 / (scaled * PRECISION**2)
        theirs = [each.seconds * (spread["needed"][0] if spread else regular) for each in fits]
        # A run that missed the precision or did not converge has no gain to report.
        gain = np.nan if ours.failures else min(theirs) / ours.seconds
        costs.append([cell, *theirs, ours.seconds, gain])
        if ours.fit:
            *theirs, rate = (each.ess / each.sampling_seconds for each in [*fits, ours.fit])
            rates.append([cell, *theirs, rate, rate / max(theirs)])
        basis.append(
            [
                cell,
                *(
                    f"{number(f.seconds)} s, {number(f.gradients)}, {f.ess:.0f}, {f.diverged:.0%}"
                    for f in fits
                ),
                " ± ".join(map(number, spread.get("needed", []))),
                spread.get("datasets", ""),
                regular,
            ]
        )
        agreement.append(
            [
                cell,
                *(cell.n * each.kl if ours.fit else "" for each in [*fits, ours.fit]),
                " ± ".join(number(cell.n * value) for value in spread.get("kl", [])),
                f"{number(scaled)}, {len(ours.G2)} seeds, {ours.failures} not ok",
            ]
        )
    comparison("(i) CPU seconds to a 1% standard error on G2", costs)
    comparison("(ii) Effective draws of ‖a‖² a CPU second", rates)
    table(
        "Behind (i). A data set's CPU, gradients and effective draws; the share with divergences",
        ["(M, N, H, n)", *PEERS, "Data sets for 1%", "Data sets behind that", "If regular"],
        basis,
    )
    table(
        "Agreement: mean n·KL on the timed data sets, then two estimates of n·G2",
        ["(M, N, H, n)", *PEERS, "sltsweep", "Plain average", "sltsweep's runs"],
        agreement,
    )
    machines = {stored[str(cell)][name]["on"] for cell in results for name in PEERS}
    print("", *sorted(machines), hardware("sltsweep", "numba"), sep="\n")


def hardware(*packages: str) -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    libraries = ", ".join(f"{package} {version(package)}" for package in packages)
    processor = names[0] if names else platform.processor()
    return f"One core of {processor}, Python {platform.python_version()}, {libraries}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    every = range(len(CELLS))
    parser.add_argument("--cells", type=int, nargs="+", choices=every, default=every)
    parser.add_argument("--effort", type=float, default=1, help="scales data sets and seeds")
    parser.add_argument("--peers", nargs="+", choices=[*PEERS, "spread"], default=[])
    arguments = parser.parse_args()
    cells, effort = [CELLS[i] for i in arguments.cells], arguments.effort
    stored = json.loads(STORED.read_text(encoding="utf-8"))
    compile_everything()
    for cell, name in product(cells, arguments.peers):
        found = measure_peer(name, cell, effort) if name in PEERS else measure_spread(cell, effort)
        stored.setdefault(str(cell), {})[name] = found
        STORED.write_text(json.dumps(stored, indent=1) + "\n", encoding="utf-8")
        print(cell, name, found, flush=True)
    if not arguments.peers:
        report({cell: measure_ours(cell, effort) for cell in cells}, stored)
    print(f"{time.process_time():.0f} CPU seconds in all.")
