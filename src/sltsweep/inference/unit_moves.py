"""Metropolis moves of one hidden unit, for small networks.

The posterior is funnel-shaped at many scales: a unit shrinks like a power of n, pairs up with
another, or falls into the span of a few others. Each funnel has a move that scales the distance
to it. A proposal fills `new` and gives the log of its Jacobian or proposal ratio.
"""

import numpy as np
from numpy.random import Generator

from sltsweep.compiled import Array, kernel_in_place
from sltsweep.inference import basis as factor
from sltsweep.inference.basis import Basis
from sltsweep.inference.posterior import Data, sum_of_squares

KINDS = 6


@kernel_in_place
def log_uniform(rng: Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


@kernel_in_place
def accept(rng: Generator, log_ratio: float) -> bool:
    return log_ratio > -rng.standard_exponential()  # False for NaN


@kernel_in_place
def update_units(
    basis: Basis, data: Data, b: Array, visits: int, tries: int, room: Array, rng: Generator
) -> float:
    """Give `visits` random units `tries` proposals each, and return the new likelihood.

    `room` is (H + 1)×M and is overwritten.
    """
    factor.build(basis, data, b, True)
    Q, L, Z, left, unit = basis
    activation, x, root, _, scratch = data
    H, M = b.shape
    last = H - 1
    finest = min(0.5, 1 / np.sqrt(sum_of_squares(root)))  # no funnel is much narrower than n^−½
    new, span = room[0], room[1:]
    for visit in range(visits):
        # Visited units move to the end, so the front holds those not yet visited.
        factor.move_last(basis, int(rng.random() * (H - visit)))
        h = unit[last]
        current = factor.gain(Q, left, last) - 0.5 * sum_of_squares(b[h])
        moved = True
        for _ in range(tries):
            correction = propose(int(rng.random() * KINDS), b, h, new, span, finest, rng)
            factor.place(Q, L, last, h, new, activation, x, root, scratch)
            proposed = factor.gain(Q, left, last) - 0.5 * sum_of_squares(new)
            moved = accept(rng, proposed - current + correction)
            if moved:
                current = proposed
                for m in range(M):
                    b[h, m] = new[m]
        if not moved:
            factor.place(Q, L, last, h, b[h], activation, x, root, scratch)
        factor.append(Q, L, Z, left, last, True)
    return factor.log_likelihood(L, left)


@kernel_in_place
def propose(
    kind: int, b: Array, h: int, new: Array, span: Array, finest: float, rng: Generator
) -> float:
    H, M = b.shape
    k = (h + 1 + int(rng.random() * (H - 1))) % H  # another unit, if there is one
    if kind == 0:
        step = log_uniform(rng, finest, 2.0) / np.sqrt(M)
        for m in range(M):
            new[m] = b[h, m] + step * rng.standard_normal()
        return 0.0
    if kind == 1:
        borrowed = H > 1 and rng.random() < 0.7
        return _turn(b, h, new, np.sqrt(sum_of_squares(b[k]) / M) if borrowed else 1.0, rng)
    stretch = rng.standard_normal() * log_uniform(rng, 0.5, 5.0) / np.sqrt(M)
    if kind == 2 or H == 1:
        ratio = np.exp(stretch) if rng.random() < 0.8 else -np.exp(stretch)
        for m in range(M):
            new[m] = ratio * b[h, m]
        return M * stretch
    if kind == 3:
        return _about_unit(b, h, k, new, stretch)
    if kind == 4 or M == 1:
        shear = rng.standard_normal() * log_uniform(rng, 0.1, 1.5)
        for m in range(M):
            new[m] = b[h, m] + shear * b[k, m]
        return 0.0
    return _about_span(b, h, k, new, span, stretch, rng)


@kernel_in_place
def _turn(b: Array, h: int, new: Array, sd: float, rng: Generator) -> float:
    """An autoregressive step that leaves N(0, sd²) invariant, up to a fresh draw from it."""
    M = len(new)
    fresh = min(1.0, log_uniform(rng, 1.0, 4.0) / np.sqrt(M))
    for m in range(M):
        new[m] = np.sqrt(1 - fresh**2) * b[h, m] + fresh * sd * rng.standard_normal()
    return 0.5 * (sum_of_squares(new) - sum_of_squares(b[h])) / sd**2


@kernel_in_place
def _about_unit(b: Array, h: int, k: int, new: Array, stretch: float) -> float:
    """Scale the distance to the nearer of ±b_k."""
    before = after = 0.0
    for m in range(len(new)):
        before += b[h, m] * b[k, m]
    for m in range(len(new)):
        centre = b[k, m] if before > 0 else -b[k, m]
        new[m] = centre + np.exp(stretch) * (b[h, m] - centre)
        after += new[m] * b[k, m]
    # Past the midpoint the way back would aim at the other sign.
    return len(new) * stretch if (before > 0) == (after > 0) else -np.inf


@kernel_in_place
def _about_span(
    b: Array, h: int, k: int, new: Array, span: Array, stretch: float, rng: Generator
) -> float:
    """Scale the distance to the span of some other units, taken in turn from b_k."""
    H, M = b.shape
    rank = 1 + int(rng.random() * (min(H, M) - 1))
    for i in range(rank + 1):
        for m in range(M):
            span[i, m] = b[k if i < rank else h, m]
        for j in range(2 * i):  # twice over, since the units may be all but dependent
            overlap = 0.0
            for m in range(M):
                overlap += span[i, m] * span[j % i, m]
            for m in range(M):
                span[i, m] -= overlap * span[j % i, m]
        if i < rank:
            length = np.sqrt(sum_of_squares(span[i]))
            for m in range(M):
                span[i, m] /= length
        k = (k + 1) % H if (k + 1) % H != h else (k + 2) % H
    for m in range(M):
        new[m] = b[h, m] + np.expm1(stretch) * span[rank, m]
    return (M - rank) * stretch
