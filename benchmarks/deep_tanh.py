"""Deep tanh networks at zero truth: measured λ between its bounds, and on twice the points.

    python benchmarks/deep_tanh.py grid     M = N ∈ {2, 5}, H ∈ {M, 4M, 20M}, depth 1 to 4
    python benchmarks/deep_tanh.py wide     (30, 30, 300) at depth 3

λ must lie within 1% + θ/log n + 3 standard errors of its bounds, with θ that of the linear network.
It may be NaN at H = M.
"""

import math
import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import typer
from stored_runs import measure_all

from sltsweep.estimate.variables import Status
from sltsweep.model.limits import largest_n
from sltsweep.model.problem import Model, Shape
from sltsweep.plan.hierarchical import weighed
from sltsweep.plan.rounds import in_rounds
from sltsweep.plan.study import Study, measure
from sltsweep.theory.table import theory_table

app = typer.Typer(help=__doc__, add_completion=False)
STORE = Path("results/deep/store")


def study_of(M: int, H: int, depth: int, budget: float) -> Study:
    model = Model(depth=depth)
    n = 10.0 ** math.floor(math.log10(min(1e18, largest_n(model, M, M, H))))
    return Study(model, Shape(M, M, H), (), (n / 1e3, n), 0.02, 0, budget, free_energy=False)


def both(study: Study):
    """The study, and the first round of its last n on twice the points."""
    outcome = yield from measure(study)
    part = weighed(replace(study, budget=0), study.ns[-1], False, "G2")
    settled = yield from in_rounds(part._replace(recipe=replace(part.recipe, fineness=1)).run(0))
    return outcome, settled.findings[0]


def scaled_error(found, n: float) -> tuple[float, float, str]:
    status = Status(found.cells["G2_status"][-1]).name.lower()
    return n * found.cells["G2"][-1], n * found.cells["G2_se"][-1], status


@app.command()
def grid(budget: float = 0.02, cores: int = 2, store: Path = STORE) -> None:
    cells = [(M, k * M, depth) for k, M, depth in product((1, 4, 20), (2, 5), (1, 2, 3, 4))]
    studies, passed = [study_of(*cell, budget) for cell in cells], True
    print("| M, H, depth | n | λ | Bounds | n·G2 | On twice the points | CPU s | |")
    results = zip(cells, studies, measure_all(studies, store, cores, both), strict=True)
    for cell, study, ((outcome, finer), seconds) in results:
        theory, n = theory_table(study.model, [study.shape]), study.ns[-1]
        linear = theory_table(replace(study.model, activation="linear"), [study.shape])
        low, high = theory["lambda_lower"][0], theory["lambda_upper"][0]
        value, se = outcome.shape["lambda_measured"], outcome.shape["lambda_measured_se"]
        slack = linear["multiplicity"][0] / math.log(n) + 3 * se
        met = 0.99 * low - slack <= value <= 1.01 * high + slack
        first, second = scaled_error(outcome, n), scaled_error(finer, n)
        moved = abs(first[0] - second[0]) > 3 * math.hypot(first[1], second[1])
        met = (met or (math.isnan(value) and cell[0] == cell[1])) and not moved
        passed &= met
        status = Status(outcome.shape["lambda_measured_status"]).name.lower()
        print(
            f"| {cell} | {n:g} | {value:.3f} ± {se:.2g} {status} | {low:.4g} to {high:.4g} |",
            *("{:.3f} ± {:.2g} {} |".format(*each) for each in (first, second)),
            f"{seconds:.0f} | {'pass' if met else 'FAIL'} |",
            flush=True,
        )
    sys.exit(not passed)


@app.command()
def wide(store: Path = STORE) -> None:
    study = Study(Model(depth=3), Shape(30, 30, 300), (), (1e10,), 0.02, 0, cells_only=True)
    ((outcome, seconds),) = measure_all([replace(study, free_energy=False)], store, 1)
    value, se, status = scaled_error(outcome, 1e10)
    print(f"n·G2 = {value:.1f} ± {se:.2g}, {status}, in {seconds / 60:.0f} CPU minutes")
    print(*outcome.reasons.values(), sep="\n")
    sys.exit(status != "ok")


if __name__ == "__main__":
    app()
