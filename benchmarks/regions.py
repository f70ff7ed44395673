"""Two attempts to break the conjecture that λ is the sharper bound U, for tanh.

    python benchmarks/regions.py count     the exponents of other singular regions, on paper
    python benchmarks/regions.py chains    the slopes of chains that start inside such regions

Each exits non-zero if it finds a region under U. docs/theory.md describes the regions.
"""

import math
import sys
from collections.abc import Iterator
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy import stats

from sltsweep.inference.data_set import DataSet
from sltsweep.inference.stages import Sampler
from sltsweep.model.problem import Model, Problem, Shape
from sltsweep.plan.policy import Policy
from sltsweep.sample.chain import advance, start_chain
from sltsweep.sample.trace import LAMBDA, STEIN
from sltsweep.sample.visit import first_steps
from sltsweep.theory import bounds
from sltsweep.theory.table import theory_table

DEGREES = range(1, 18, 2)  # all that the data can see while t ≥ 1/38
MOST_M, MOST_N, MOST_H = 10, 10, 500


class Region(NamedTuple):
    """Units of size n^(−t) that lie, relatively, within n^(−δ) of a special set.

    Its prior mass is n to the power −(H·each − shared)·(t, δ).
    """

    each: tuple[int, int]
    shared: tuple[int, int]  # saved by the freedom to choose that set
    features: dict[tuple[int, int], int]  # how many are of size n^(−(d·t + k·δ)), by (d, k)
    least_H: int


def monomials(M: int, degree: int) -> int:
    return math.comb(degree + M - 1, degree) if degree >= 0 else 0


def up_to(M: int, degree: int) -> int:
    """Of that degree's parity."""
    return sum(monomials(M, d) for d in range(degree, -1, -2))


def surfaces(M: int) -> Iterator[Region]:
    """p(b_h) ≈ 0 for a polynomial p of degree e, which hides its multiples."""
    for e in range(2, 8):
        features = {
            (d, k): monomials(M, d - k * e) - monomials(M, d - (k + 1) * e)
            for d in DEGREES
            for k in range(d // e + 1)
        }
        free = up_to(M, e) - 1
        yield Region((M, 1), (0, free), features, free)


def clusters(M: int) -> Iterator[Region]:
    """All units near ± one of j points, as in pairs. Points are taken to be independent."""
    for j in range(1, 17):

        def vanishing(d, k, j=j):
            return max(0, up_to(M, d) - j * math.comb(k - 1 + M, M))

        def of_degree(d, k):
            return vanishing(d, k) - vanishing(d - 2, k)

        orders = range(2 * DEGREES[-1])
        features = {(d, k): of_degree(d, k) - of_degree(d, k + 1) for d in DEGREES for k in orders}
        yield Region((M, M), (0, j * M), features, j)


def sheets(M: int, e: int) -> Iterator[Region]:
    """M − r coordinates are odd polynomials of degree e in the other r, within n^(−e·t − δ)."""
    for r in range(1, M):
        thin, features = M - r, {}
        for d in DEGREES:
            for k in range(d + 1):
                features[d + k * (e - 1), k] = monomials(r, d - k) * monomials(thin, k)
        saved = sum(monomials(r, d) * (e - d) for d in range(1, e + 1, 2))
        free = up_to(r, e)
        yield Region((r + thin * e, thin), (thin * saved, thin * free), features, free)


def exponent(region: Region, N: np.ndarray, H: np.ndarray) -> np.ndarray:
    """Piecewise linear in (t, δ), so it is least at a corner. Those at δ = 0 are no news."""
    seen = {powers: count for powers, count in region.features.items() if count}
    powers, counts = np.array(list(seen)), np.array(list(seen.values()))
    lines = powers[powers[:, 0] <= DEGREES[-1] + 2]
    pairs = np.array([*combinations([*lines, (DEGREES[-1] + 2, 0)], 2)], float)
    pairs = pairs[np.abs(np.linalg.det(pairs)) > 0.5]
    corners = np.unique(np.linalg.solve(pairs, np.array([0.5, 0.5])).round(13), axis=0)
    corners = corners[(corners[:, 0] > 0.5 / (DEGREES[-1] + 2) - 1e-9) & (corners[:, 1] > 1e-9)]
    visible = np.maximum(0.5 - corners @ powers.T, 0) @ counts
    terms = np.column_stack([corners @ region.each, -corners @ region.shared, visible])
    values = terms @ np.array([H, np.ones_like(H), N])
    return np.where(region.least_H <= H, values.min(axis=0, initial=np.inf), np.inf)


def lost_rank(M: int, N: np.ndarray, H: np.ndarray) -> np.ndarray:
    """The H × P matrix of the monomials up to degree d loses rank k, as any matrix would."""
    least = np.full(len(H), np.inf)
    for d, k in product(DEGREES[1:], range(1, MOST_N)):
        t, lower = 0.5 / (d + 2), range(1, d, 2)
        top = np.minimum(H - up_to(M, d - 2), monomials(M, d))
        value = H * M * t + N * sum(monomials(M, e) * (0.5 - e * t) for e in lower)
        value += (0.5 - d * t) * (N * (top - k) + k * (np.abs(H - up_to(M, d)) + k))
        least = np.where(top >= k, np.minimum(least, value), least)
    return least


def count() -> bool:
    families = {
        "Flat sheets, as a control": lambda M: sheets(M, 1),
        "Curved sheets": lambda M: [*sheets(M, 3), *sheets(M, 5)],
        "Surfaces": surfaces,
        "Clusters": clusters,
    }
    N, H = np.array([*product(range(1, MOST_N + 1), range(1, MOST_H + 1))]).T
    shapes, found = [], {name: [] for name in [*families, "Lost rank"]}
    for M in range(2, MOST_M + 1):
        shapes.append(np.column_stack([np.full_like(N, M), N, H]))
        for name, regions in families.items():
            found[name].append(np.min([exponent(each, N, H) for each in regions(M)], axis=0))
        found["Lost rank"].append(lost_rank(M, N, H))
    shapes = np.concatenate(shapes)
    theory = theory_table(Model(), shapes)
    bound, under = theory["lambda_upper"], 0
    sharper = bound < theory["lambda_bound_capped"]
    print(f"{len(shapes):,} shapes; at {sharper.sum():,} U is under capped Λ.\n")
    print("| Region | Under U | Equal to U | Of those, under capped Λ |\n|---|---|---|---|")
    for name, values in found.items():
        excess = np.concatenate(values) - bound
        lower, equal = excess < -1e-7, np.abs(excess) <= 1e-7
        under += lower.sum()
        print(f"| {name} | {lower.sum():,} | {equal.sum():,} | {(equal & sharper).sum():,} |")
        for shape, gap in list(zip(shapes[lower].tolist(), excess[lower], strict=True))[:5]:
            print(f"{shape}: {gap:.4g}", file=sys.stderr)
    return not under


N_FAR, DATASETS, THICKNESS = 1e20, 6, 1e-7
SHAPES = [
    (2, 1, 7),
    (2, 2, 5),
    (2, 2, 14),
    (3, 1, 13),
    (3, 3, 4),
    (3, 3, 13),
    (4, 2, 9),
    (5, 5, 12),
]


def on_surface(degree: int, M: int, H: int, rng: np.random.Generator) -> np.ndarray:
    """A random form of this degree equals 1, or a linear form."""
    v = rng.standard_normal((50 * H, M))
    top = (v @ rng.standard_normal((M, 4 * M))) ** degree @ rng.standard_normal(4 * M)
    square = (v[:, 0] if degree == 3 else np.sign(np.median(top))) / top
    points = v[square > 0] * np.sqrt(square[square > 0])[:, None]
    size = np.log(np.linalg.norm(points, axis=1))
    points = points[np.abs(size - np.median(size)) < 0.7][:H]
    return points if len(points) == H else on_surface(degree, M, H, rng)  # it has few real points


def starts(M: int, H: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Each of any scale, which a chain settles first."""
    b = rng.standard_normal((H, M))
    curved = b.copy()
    curved[:, -1] = b[:, :-1] ** 3 @ rng.standard_normal(M - 1) / 4
    return {
        "Pairs": b[np.arange(H) // 2],
        "One point": b[:1] * rng.choice([-1, 1], (H, 1)),
        "A line": b[:, :1] * b[0],
        "Two lines": b[:, :1] * b[np.arange(H) % 2],
        "A curved sheet": curved,
        "A quadric": on_surface(2, M, H, rng),
        "A cubic": on_surface(3, M, H, rng),
    }


def slopes(shape: Shape, rng: np.random.Generator) -> dict[str, float]:
    """On one data set, by the moves of a sweep."""
    plan = Policy(Problem(Model(), shape), N_FAR, False, False, with_tail=True).sampling
    data = DataSet.draw(plan, rng)
    ladder, work, found = data.at(np.array([N_FAR])), Sampler(data, rng, None).work, {}
    schedule = plan.schedule._replace(warm_up=6 * plan.schedule.warm_up)
    for name, b in starts(shape.M, shape.H, rng).items():
        b = b / np.sqrt(np.mean(b**2)) + THICKNESS * rng.standard_normal(b.shape)
        b *= N_FAR ** (-1 / 8)
        chain = start_chain(ladder, schedule, b, np.zeros_like(b), first_steps(), False)
        advance(ladder, schedule, plan.routes[1].chain_moves, chain, work, 10**9, rng)
        slope, control = chain.trace[0, :, LAMBDA], chain.trace[0, :, STEIN]
        found[name] = stats.linregress(control, slope).intercept  # the control's mean is 0
    return found


def chains() -> bool:
    rng, sound = np.random.default_rng(0), True
    for shape in map(Shape._make, SHAPES):
        found, bound = [slopes(shape, rng) for _ in range(DATASETS)], bounds(*shape).lambda_upper
        if shape == SHAPES[0]:
            print(
                "| (M, N, H) | U |", " | ".join(found[0]), "|\n|---|---|" + "---|" * len(found[0])
            )
        values = np.array([list(each.values()) for each in found])
        mean, se = values.mean(axis=0), stats.sem(values)
        # A multiplicity θ leaves the slope (θ − 1)/log n short. This allows θ = 3.
        allowed = 2 / math.log(N_FAR) + stats.t.isf(0.05 / (7 * len(SHAPES)), DATASETS - 1) * se
        sound &= bool(np.all(mean >= float(bound) - allowed))
        cells = (f"{value:.2f} ± {error:.2f}" for value, error in zip(mean, se, strict=True))
        print(f"| {tuple(shape)} | {float(bound):.2f} |", " | ".join(cells), "|", flush=True)
    return sound


if __name__ == "__main__":
    commands = {"count": count, "chains": chains}
    if len(sys.argv) != 2 or sys.argv[1] not in commands:
        sys.exit(__doc__)
    sys.exit(not commands[sys.argv[1]]())
