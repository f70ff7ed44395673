"""`fit`, `llc` and the criteria of a sweep: their accuracy, and their cost.

python benchmarks/given.py coverage     200 seeds on each of three data sets
python benchmarks/given.py identities   a sweep's criteria against G2 and λ
python benchmarks/given.py memory       `fit` at n = 10⁴ and 10⁵
python benchmarks/given.py cost         (10, 10, 20) at n = 1,000, with and without a teacher
"""

import sys
import time
import tracemalloc
from itertools import product
from pathlib import Path

import numpy as np
import typer
from arviz_stats.base import array_stats

import sltsweep
from sltsweep.plan.warm_up import warm_up

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import one_data_set as oracle

app = typer.Typer(help=__doc__, add_completion=False)


@app.command()
def coverage(seeds: int = 200, draws: int = 200) -> None:
    """Of the value ± 1.96 standard errors. It should be from 89% to 99.5%."""
    passed = True
    for case, (x, y, (a, b)) in oracle.cases().items():
        exact = oracle.estimates(x, y) | {"llc": oracle.local_coefficient(x, y, (a, b), 0.4, 10)}
        errors = []
        for seed in range(seeds):
            local = sltsweep.llc(x, y, {"a": [[a]], "b": [[b]]}, 0.4, 10, draws, seed)
            found = sltsweep.fit(x, y, 1, draws, seed).estimates.to_dataset().merge(local)
            errors.append([(found[k] - exact[k]).item() / found[f"{k}_se"].item() for k in exact])
        covered = np.mean(np.abs(errors) <= 1.96, axis=0)
        passed &= bool(np.all((covered >= 0.89) & (covered <= 0.995)))
        print(
            case, *(f"{k} {share:.1%}" for k, share in zip(exact, covered, strict=True)), sep="  "
        )
    sys.exit(not passed)


@app.command()
def identities(precision: float = 0.03) -> None:
    """LOO is n·G2(n − 1) at any n, and n·G2 plus the training loss tends to 2(λ − ν)."""
    ns, passed = [3, 30, 300], True
    print("model, n, LOO, n·G2(n − 1), n·G2 + training loss, 2(λ − ν), status", sep=" | ")
    for shape, activation, noise_sd in (((1, 1, 2), "tanh", 0.01), ((2, 2, 2), "linear", 1.0)):
        keys = {"activation": activation, "noise_sd": noise_sd, "free_energy": False}
        found = sltsweep.learning_curve(
            *shape, ns, precision, compute=["bounds", "criteria"], **keys
        )
        both = [*ns, *(n - 1 for n in ns)]
        G2 = sltsweep.learning_curve(*shape, both, compute="hierarchical", **keys)
        for n in ns:
            cell, at, before = found.sel(n_train=n), G2.sel(n_train=n), G2.sel(n_train=n - 1)
            values = np.array(
                [
                    (cell.loo, cell.loo_se),
                    (n * before.G2, n * before.G2_se),
                    (at.nG2 + cell.training_loss, np.hypot(at.nG2_se, cell.training_loss_se)),
                    (2 * (cell.lambda_exact - cell.nu), 2 * cell.nu_se),
                ]
            )
            scores = (values[::2, 0] - values[1::2, 0]) / np.hypot(values[::2, 1], values[1::2, 1])
            at_limit = n == ns[-1] and bool(at.nG2 > 0.9 * cell.lambda_exact)
            passed &= bool(np.all(np.abs(scores[: 1 + at_limit]) < 3))
            shown = (f"{mean:.3f} ± {se:.3f}" for mean, se in values)
            print(activation, shape, n, *shown, cell.loo_status.item(), sep=" | ", flush=True)
    sys.exit(not passed)


@app.command()
def memory() -> None:
    """The peak of what Python and NumPy allocate, and the table's part of it."""
    warm_up()
    for n, draws in product((10**4, 10**5), (64, 256)):
        data = sltsweep.draw_data(1, 1, n)
        tracemalloc.start()
        tree = sltsweep.fit(data.x, data.y, 1, draws, budget=0)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        table = tree.log_likelihood.y.nbytes if "log_likelihood" in tree else 0
        print(f"n = {n:,}, {draws} draws: {peak / 1e6:.0f} MB, the table {table / 1e6:.0f} MB")


@app.command()
def cost(m: int = 10, n: int = 10, h: int = 20, samples: int = 1000, seed: int = 0) -> None:
    warm_up()
    for teacher in (None, {"units": 2}):
        data, started = (
            sltsweep.draw_data(m, n, samples, seed, teacher=teacher),
            time.process_time(),
        )
        tree = sltsweep.fit(data.x, data.y, h, seed=seed)
        seconds = time.process_time() - started
        ess = array_stats.ess(tree.log_likelihood.y.sum("sample").values)
        print(f"teacher {teacher}: {seconds:.0f} CPU s, ESS of the log-likelihood {ess:.0f}")
        print(tree.estimates.to_dataset().to_pandas().to_string())


if __name__ == "__main__":
    app()
