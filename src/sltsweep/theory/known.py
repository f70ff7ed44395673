"""Published exact values of λ and of its multiplicity θ. docs/theory.md names the sources."""

import math

import numpy as np

from sltsweep.theory.ratio import Integers, Ratio


def reduced_rank(M: Integers, N: Integers, H: Integers, r: Integers | int) -> tuple[Ratio, Ratio]:
    """(λ, θ) of the linear network whose truth has rank r ≤ H (Aoyagi and Watanabe 2005)."""
    odd = (M + N + H + r) % 2
    edges = [N + r > M + H, M + r > N + H, H + r > M + N]
    eighths = np.select(
        edges,
        [4 * (H * (M - r) + N * r), 4 * (H * (N - r) + M * r), 4 * M * N],
        2 * (H + r) * (M + N) - (M - N) ** 2 - (H + r) ** 2 + odd,
    )
    theta = np.where(np.any(edges, axis=0), 1, 1 + odd)
    return Ratio.of(eighths, 8).where(r <= H), Ratio.of(theta).where(r <= H)


def one_input(N: Integers, H: Integers) -> tuple[Ratio, Ratio]:
    """(λ, θ) at M = 1 for degrees 1, 3, 5, … (Aoyagi 2009). At N = 1 it is eq. 40."""
    k = np.frompyfunc(math.isqrt, 1, 1)(H // N)
    theta = np.where(N * k * k == H, 2, 1).astype(object)
    return Ratio(N * k * (k + 1) + H, 4 * k + 2), Ratio.of(theta)


def few_units(M: Integers, N: Integers, H: Integers) -> Ratio:
    """λ at H = 2 and 3 for degrees 1, 3, 5, … (Aoyagi 2019, whose M is our N)."""
    thirtieths = np.zeros(H.shape, dtype=object)
    two, three = H == 2, H == 3
    thirtieths[two] = np.minimum(30 * np.minimum(M, N)[two], 10 * (2 * M[two] + N[two] - 1))
    M, N = M[three], N[three]
    candidates = [45 * np.minimum(M, N), 3 * (9 * M + 6 * N - 6)] + [
        5 * (beta * M + (3 - beta) * N + 2 * (alpha * (M + alpha - beta) + (3 - alpha) * N))
        for alpha, beta in [(1, 2), (1, 3), (2, 3)]
    ]
    thirtieths[three] = np.min(candidates, axis=0)
    return Ratio.of(thirtieths, 30).where(two | three)
