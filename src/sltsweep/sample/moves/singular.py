"""Move one singular value of a layer over many scales, which changes the rank that the data see.

In their logarithms, the singular values s of an H×M matrix have the Jacobian
Π s_i^(|H−M|+1) Π_{i<j} |s_i² − s_j²| (James 1954).
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sltsweep import lapack
from sltsweep.compiled import Array, kernel, kernel_in_place, kernel_part
from sltsweep.model.network import columns
from sltsweep.sample.moves.move import Move, Prices, Step, held_units
from sltsweep.sample.posterior import sum_of_squares
from sltsweep.sample.target import (
    Target,
    Workspace,
    accept,
    copy,
    likelihood,
    log_prior,
    log_uniform,
)


@kernel
def move_singular_values(
    target: Target,
    work: Workspace,
    b: Array,
    value: float,
    layer: int,
    top: int,
    tries: int,
    rng: Generator,
) -> float:
    """Of the layer's rows from `top` on. Returns the likelihood after `tries` proposals."""
    start, stop = columns(target.data.network, b, layer)
    H, M, new = len(b) - top, stop - start, work.proposals[0]
    left, s, right = lapack.svd(b[top:, start:stop].copy())
    copy(new, b, 1.0)
    farthest = max(2.0, 0.5 * np.log(sum_of_squares(target.data.amplitude)))  # from 1 to n^−½
    for _ in range(tries):
        total = _total_room(s)
        i, pick = 0, rng.random() * total - _room(s, 0)
        while pick > 0 and i < len(s) - 1:
            i += 1
            pick -= _room(s, i)
        old, before = s[i], _log_jacobian(s, i, abs(H - M)) + np.log(_room(s, i) / total)
        s[i] *= np.exp(log_uniform(rng, 0.3, farthest) * (1 if rng.random() < 0.5 else -1))
        after = _log_jacobian(s, i, abs(H - M)) + np.log(_room(s, i) / _total_room(s))
        for h in range(H):
            for m in range(M):
                shift = (s[i] - old) * left[h, i] * right[i, m]
                new[top + h, start + m] = b[top + h, start + m] + shift
        proposed = likelihood(target.data, work, new)
        change = proposed - value + log_prior(target, new) - log_prior(target, b)
        if accept(rng, change + after - before):
            copy(b, new, 1.0)
            value = proposed
        else:
            s[i] = old
    return value


@kernel_in_place
def _room(s: Array, i: int) -> float:
    """The weight with which s_i is chosen: large at the edge of a cluster, where it can leave."""
    above = below = np.inf
    for j in range(len(s)):
        if s[j] > s[i]:
            above = min(above, s[j] / s[i])
        elif j != i:
            below = min(below, s[i] / s[j])
    gaps = (np.log(above) if above < np.inf else 0.0) + (np.log(below) if below < np.inf else 1.0)
    return min(gaps, 2.0) ** 2


@kernel_in_place
def _total_room(s: Array) -> float:
    total = 0.0
    for i in range(len(s)):
        total += _room(s, i)
    return total


@kernel_in_place
def _log_jacobian(s: Array, i: int, excess: int) -> float:
    total = (excess + 1) * np.log(s[i])
    for j in range(len(s)):
        if j != i:
            total += np.log(abs(s[i] ** 2 - s[j] ** 2))
    return total


class Singular(NamedTuple):
    amount: int = 0  # proposals a layer
    spare: bool = False  # whether it leaves out the units that a teacher holds

    def seconds(self, price: Prices) -> float:
        return price.depth * self.amount * price.likelihood


@kernel_part
def _apply(
    own: Singular,
    target: Target,
    work: Workspace,
    b: Array,
    value: float,
    step: Step,
    rng: Generator,
) -> tuple[float, float]:
    top = held_units(target.pivot) if own.spare else 0
    for layer in range(target.data.network.depth * (top < len(b))):
        value = move_singular_values(target, work, b, value, layer, top, own.amount, rng)
    return value, 0.0


MOVE = Move(Singular, _apply)
