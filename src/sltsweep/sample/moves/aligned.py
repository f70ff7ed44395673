"""Coordinates and a move for the phase in which all units point one way, up to their signs.

b is then the vector that the units share, and each one's small offset from it. `shift_trajectory`
moves that vector alone. `OffsetChange` moves it together with a change of basis of the offsets.

Any chain may drift into this phase or out of it. So these moves apply wherever b is aligned, and
stay reversible by refusing to end where it is not.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sltsweep.compiled import Array, kernel, kernel_in_place, kernel_part
from sltsweep.sample.moves.move import IDLE, TRAJECTORY, Move, Prices, Step, leaps_for
from sltsweep.sample.posterior import evaluate, sum_of_squares
from sltsweep.sample.target import (
    Target,
    Workspace,
    accept,
    acceptance_rate,
    add_prior_gradient,
    copy,
    fill_normal,
    log_prior,
)

# Of `alignment`. Random units stay under the first, and a change of basis of b itself is of no use
# past the second.
ALIGNED_FROM, ALIGNED_FULLY = 0.6, 0.85


@kernel
def signs_of(b: Array) -> Array:
    """Of each unit along the first. A move that uses them must be refused if it changes them."""
    signs = np.ones(len(b))
    for h in range(len(b)):
        along = 0.0
        for m in range(b.shape[1]):
            along += b[h, m] * b[0, m]
        signs[h] = 1.0 if along >= 0 else -1.0
    return signs


@kernel
def common_vector(b: Array, signs: Array) -> Array:
    common = np.zeros(b.shape[1])
    for h in range(len(b)):
        for m in range(b.shape[1]):
            common[m] += signs[h] * b[h, m] / len(b)
    return common


@kernel
def alignment(b: Array) -> float:
    """The share of ‖b‖² that the units have in common, up to their signs."""
    return len(b) * sum_of_squares(common_vector(b, signs_of(b))) / sum_of_squares(b)


@kernel_in_place
def reflect(b: Array, signs: Array) -> None:
    """To −√H times the common vector in the first row, and the offsets in the others, or back.

    It is a Householder reflection, so volumes, and gradients, change in the same way or not at all.
    With no signs it does nothing.
    """
    root = np.sqrt(len(signs))
    for m in range(b.shape[1] if len(signs) else 0):
        total = root * b[0, m]
        for h in range(len(signs)):
            total += signs[h] * b[h, m]
        total /= root * (root + 1)
        b[0, m] -= root * total
        for h in range(len(signs)):
            b[h, m] -= signs[h] * total


@kernel
def keeps_signs(b: Array, signs: Array) -> bool:
    now = signs_of(b)
    for h in range(len(signs)):  # noqa: SIM110  (numba has no generators)
        if now[h] != signs[h]:
            return False
    return True


@kernel_in_place
def add_common(b: Array, signs: Array, common: Array, times: float) -> None:
    for h in range(len(signs)):
        for m in range(len(common)):
            b[h, m] += times * signs[h] * common[m]


@kernel
def shift_trajectory(
    target: Target, b: Array, step: float, leaps: int, rng: Generator
) -> tuple[float, float]:
    """Hamiltonian Monte Carlo in what the units share. Returns the likelihood and the rate."""
    (H, M), signs, position, momentum = b.shape, signs_of(b), b.copy(), np.empty((1, b.shape[1]))
    sd = target.tau / np.sqrt(H)  # of a mean of H units, under the prior
    time = step * (0.6 + 0.8 * rng.random()) * sd
    fill_normal(rng, momentum)
    change = 0.5 * sum_of_squares(momentum) - log_prior(target, b)
    start = value = 0.0
    for leap in range(leaps + 1):
        fit = evaluate(target.data, position, True)
        value = fit.log_likelihood
        start = value if leap == 0 else start
        add_prior_gradient(target, position, fit.gradient)
        push = time if 0 < leap < leaps else time / 2
        for h in range(H):
            for m in range(M):
                momentum[0, m] += push * signs[h] * fit.gradient[h, m]
        if leap < leaps:
            add_common(position, signs, momentum[0], time)
    change += value - start + log_prior(target, position) - 0.5 * sum_of_squares(momentum)
    stays = keeps_signs(position, signs) and alignment(position) > ALIGNED_FROM
    if not (accept(rng, change) and stays):
        return start, acceptance_rate(change)
    copy(b, position, 1.0)
    return value, acceptance_rate(change)


class Shift(NamedTuple):
    amount: int = 0  # the most leapfrog steps

    def seconds(self, price: Prices) -> float:
        return (self.amount + 1) * price.gradient / 4  # it is mostly idle


@kernel_part
def _apply(
    own: Shift, target: Target, work: Workspace, b: Array, value: float, step: Step, rng: Generator
) -> tuple[float, float]:
    if not alignment(b) > ALIGNED_FROM:
        return value, IDLE
    leaps = leaps_for(step, own.amount, rng)
    return shift_trajectory(target, b, step.size, leaps, rng) if leaps else (value, 0.0)


MOVE = Move(Shift, _apply, TRAJECTORY)
