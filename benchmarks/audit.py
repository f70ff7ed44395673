"""Look for wrong numbers that are marked ok, on cells drawn at random from what a config allows.

    python benchmarks/audit.py [--seed 0] [--cells 100] [--cores 2] [--store FOLDER] [--plain]

Each cell runs on two seeds. One in five lies where the two designs meet, and runs on both. At zero
truth, half the width runs too, and so do single-layer networks with narrower priors, whose F1
bounds F2. Work is kept in the store, so an audit resumes, and can be judged again at no cost. Half
of the cells are plain: one layer, no biases and uniform inputs. The others draw those keys too,
and --plain leaves them out.
"""

import argparse
import math
import sys
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import stats
from stored_runs import measure_all

from sltsweep.estimate.variables import Status
from sltsweep.model.activation import ACTIVATIONS
from sltsweep.model.inputs import INPUTS, Table
from sltsweep.model.limits import largest_n
from sltsweep.model.problem import Model, Shape
from sltsweep.model.truth import DrawnTeacher
from sltsweep.plan.regimes import is_drawn
from sltsweep.plan.study import Outcome, Study
from sltsweep.theory.table import theory_table

PRECISION, BUDGET = 0.1, 0.01
FALSE_ALARM = 0.01  # of the whole audit
NAMES = ("G1", "G2", "F1", "F2")


class Value(NamedTuple):
    mean: float
    se: float = 0.0
    dof: float = math.inf


class Difference(NamedTuple):
    what: str
    left: Value
    right: Value

    def beyond(self, chance: float) -> float:
        """Left less right, in units of what noise allows with this one-sided chance (Welch)."""
        se = math.hypot(self.left.se, self.right.se)
        doubt = sum((side.se / se) ** 4 / side.dof for side in self[1:]) if se else 0.0
        return (self.left.mean - self.right.mean) / (se * stats.t.isf(chance, 1 / max(doubt, 1e-6)))

    def __str__(self) -> str:
        sides = (f"{side.mean:.5g} ± {side.se:.2g}" for side in self[1:])
        return f"{self.what}: {' against '.join(sides)}"


def draw_cell(rng: np.random.Generator, plain: bool) -> Study:
    def log_uniform(low: float, high: float) -> float:
        return math.exp(rng.uniform(math.log(low), math.log(high)))

    while True:
        shape = Shape(*(int(log_uniform(1, 61)) for _ in "MNH"))
        scales = [
            float(f"{log_uniform(0.01, 100):.2g}") if rng.random() < 0.4 else 1.0 for _ in "abc"
        ]
        teacher = DrawnTeacher(int(log_uniform(1, 5)), int(rng.integers(1000)))
        scaling = "inverse_sqrt_width" if rng.random() < 0.2 else "constant"
        activation = str(rng.choice(list(ACTIVATIONS)))
        model = Model(activation, teacher if rng.random() < 0.25 else None, *scales, scaling)
        if not plain:
            rows = rng.exponential(size=(int(log_uniform(20, 500)), shape.M)) - 0.5
            inputs = [*INPUTS.values(), Table.of(rows)][rng.integers(3)]
            bias_sd = float(f"{log_uniform(0.1, 10):.2g}") * (rng.random() < 0.4)
            model = replace(model, depth=int(log_uniform(1, 6)), bias_sd=bias_sd, inputs=inputs)
        limit, kind = largest_n(model, *shape), rng.random()
        if kind < 0.2:
            last = next(n for n in range(10**5, 0, -1) if is_drawn(shape, n, PRECISION))
            ns = (float(last), float(last + 1))
        else:
            # A steep model's limit can lie under 10⁶, and such a cell is drawn anew.
            span = (1, 1e6) if kind < 0.6 else (1e6, max(limit, 1e6))
            ns = (float(round(float(f"{log_uniform(*span):.2g}"))),)
        if ns[-1] <= limit:
            return Study(model, shape, ns, ns, PRECISION, 0, BUDGET)


def studies_of(cell: Study, seed: int) -> dict[str, Study]:
    runs = {f"seed {i}": replace(cell, seed=2 * seed + i) for i in range(2)}
    model, (M, _, H), last = cell.model, cell.shape, cell.ns[-1:]
    if model.teacher is None:
        if H > 1 and model.a_scaling == "constant" and model.depth == 1:
            half = cell.shape._replace(H=H // 2)
            runs["half"] = replace(runs["seed 0"], shape=half, single_layer=(), hierarchical=last)
        for power in (1 / 6, 1 / 4, 1 / 2):  # the scales at which a degree of σ stops being seen
            b_sd = (last[0] * cell.problem.gain**2) ** -power / math.sqrt(M)
            if b_sd < model.b_sd and model.depth == 1:
                narrow = replace(model, b_sd=b_sd)
                runs[f"prior {power:.2f}"] = replace(
                    cell, model=narrow, single_layer=last, hierarchical=()
                )
    return runs


def value(outcome: Outcome, name: str, i: int) -> Value | None:
    if outcome.cells[f"{name}_status"][i] != Status.OK:
        return None
    return Value(*(outcome.cells[name + part][i] for part in ("", "_se", "_dof")))


def label(cell: Study) -> str:
    changed = (f"{k}={v}" for k, v in vars(cell.model).items() if v != getattr(Model(), k))
    return " ".join([str(tuple(cell.shape)), f"n={cell.ns[-1]:g}", *changed])


def inequalities(
    cell: Study, runs: dict[str, Study], found: dict[str, Outcome]
) -> list[Difference]:
    """In each, the left side may not exceed the right."""
    (M, _, H), pairs = cell.shape, []
    theory = {name: Value(v[0]) for name, v in theory_table(cell.model, [cell.shape]).items()}
    for name, outcome in found.items():
        if name.startswith("seed"):
            F2 = value(outcome, "F2", -1)
            pairs += [
                ("F2 ≤ F1", value(outcome, "F2", i), value(outcome, "F1", i))
                for i in range(len(cell.ns))
            ]
            if "half" in found:
                pairs.append(("F2 at H/2 ≤ F2", value(found["half"], "F2", -1), F2))
            for prior in (key for key in found if key.startswith("prior")):
                tau, F1 = runs[prior].model.b_sd / cell.model.b_sd, value(found[prior], "F1", -1)
                distance = H * M * (tau**2 / 2 - 1 / 2 - math.log(tau))
                pairs.append(("F2 ≤ F1(τ) + KL", F2, F1 and F1._replace(mean=F1.mean + distance)))
            if outcome.shape["lambda_measured_status"] == Status.OK:
                limit = Value(*(outcome.shape[f"lambda_measured{p}"] for p in ("", "_se", "_dof")))
                pairs += [(f"λ ≤ {k}", limit, theory[k]) for k in ("lambda_exact", "lambda_upper")]
                pairs += [(f"{k} ≤ λ", theory[k], limit) for k in ("lambda_exact", "lambda_lower")]
    return [
        Difference(f"{what} at {label(cell)}", left, right)
        for what, left, right in pairs
        if left and right and math.isfinite(left.mean + right.mean)
    ]


def repeats(cell: Study, found: dict[str, Outcome], name: str) -> list[Difference]:
    """Pairs that measure the same, or do so but for one sample (eqs. 18–19)."""
    seeds = found["seed 0"], found["seed 1"]
    pairs = [
        ("seeds", *(value(outcome, name, i) for outcome in seeds)) for i in range(len(cell.ns))
    ]
    for outcome in seeds if len(cell.ns) == 2 else ():
        drawn, step = value(outcome, name, 0), outcome.cells.get(f"G{name[1]}", [np.nan])[0]
        if drawn and name[0] == "F":
            drawn = drawn._replace(mean=drawn.mean + np.nan_to_num(step))
        if len(set(outcome.cells[f"G{name[1]}_design"])) == 2:
            pairs.append(("designs", drawn, value(outcome, name, 1)))
    return [Difference(f"{name}, {what}, {label(cell)}", a, b) for what, a, b in pairs if a and b]


def main(seed: int, count: int, cores: int, store: Path, plain: bool) -> bool:
    rng = np.random.default_rng(seed)
    cells = [draw_cell(rng, i % 2 == 0) for i in range(count * (1 + plain))][:: 1 + plain]
    runs = [studies_of(cell, seed) for cell in cells]
    results = measure_all([study for each in runs for study in each.values()], store, cores)
    statuses = {name: Counter() for name in (*NAMES, "cells", "one layer", "deep", "λ")}
    bounds, differences, cpu = [], {"G": [], "F": []}, 0.0
    for cell, studies in zip(cells, runs, strict=True):
        outcomes, seconds = zip(*islice(results, len(studies)), strict=True)
        found, cpu = dict(zip(studies, outcomes, strict=True)), cpu + sum(seconds)
        print(f"{label(cell)}: {sum(seconds):.0f} s", flush=True)
        for outcome in outcomes[:2]:
            table = np.array([outcome.cells[f"{name}_status"] for name in NAMES])
            for name, row in zip(NAMES, table, strict=True):
                statuses[name].update(Status(status).name.lower() for status in row)
            whole = np.where((table == Status.OK).all(axis=0), "ok", "not ok").tolist()
            for name in ("cells", "one layer" if cell.model.depth == 1 else "deep"):
                statuses[name].update(whole)
            statuses["λ"][Status(outcome.shape["lambda_measured_status"]).name.lower()] += 1
            for (name, n), reason in outcome.reasons.items():
                if name in NAMES:
                    print(f"    {name} at n={n:g}: {reason}")
        bounds += inequalities(cell, studies, found)
        for name in NAMES:
            differences[name[0]] += repeats(cell, found, name)
    print(f"\n{count} cells from seed {seed}, {cpu / 60:.0f} CPU minutes")
    for name, counts in statuses.items():
        print(f"{name}: {counts['ok'] / max(1, counts.total()):.1%} ok; {dict(counts)}")
    broken = [bound for bound in bounds if bound.beyond(FALSE_ALARM / len(bounds)) > 1]
    print(f"{len(broken)} of {len(bounds)} inequalities are broken", *broken, sep="\n    ")
    passed = not broken and statuses["cells"]["ok"] >= 0.8 * statuses["cells"].total()
    for name, pairs in differences.items():
        outside = [pair for pair in pairs if abs(pair.beyond(0.025)) > 1]
        share = len(outside) / len(pairs)
        lines = (f"{abs(pair.beyond(0.025)):.1f}× {pair}" for pair in outside)
        print(
            f"{name}: {share:.1%} of {len(pairs)} are outside 95% intervals", *lines, sep="\n    "
        )
        passed &= share <= 0.08
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cells", type=int, default=100)
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--store", type=Path, default=Path("results/audit/store"))
    parser.add_argument("--plain", action="store_true")
    sys.exit(not main(*vars(parser.parse_args()).values()))
