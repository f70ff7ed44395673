"""Hamiltonian Monte Carlo on changes of basis: b ← exp(εP) b exp(εR).

Where b is nearly of low rank its posterior is a thin sheet, which steps in b itself fall off.
These keep the rank and move the logarithms of the singular values, with one step size at any n.
The momenta P (H×H) and R (M×M) are standard normal. With G the gradient of the log posterior:

    log Jacobian of a drift   ε (M tr P + H tr R)
    force on P                G bᵀ + M·I
    force on R                bᵀG + H·I

For aligned units b stands for their offsets, and their common vector has a momentum of its own.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sltsweep import lapack
from sltsweep.compiled import Array, kernel, kernel_in_place, kernel_part
from sltsweep.sample.moves.aligned import (
    ALIGNED_FROM,
    ALIGNED_FULLY,
    alignment,
    keeps_signs,
    reflect,
    signs_of,
)
from sltsweep.sample.moves.move import (
    IDLE,
    TRAJECTORY,
    Move,
    Prices,
    Step,
    held_units,
    lead_over,
    leaps_for,
)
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

_MOST_TERMS = 60  # of an exponential's series; a sound trajectory needs about 15
_COMMON_SHARE = 0.7  # of the common vector's own step, so that the offsets may err as much


class _Moving(NamedTuple):
    """The matrix whose basis changes."""

    first: int  # of its rows in b
    inputs: bool  # if not, R stays zero, and so the span of the units stays as it is
    common_pace: float  # if not 0, the rows are aligned units' offsets, and their mean moves too
    least: float  # the alignment of b must lie between these two
    most: float


@kernel
def _trajectory(
    target: Target, b: Array, value: float, part: _Moving, step: float, leaps: int, rng: Generator
) -> tuple[float, float]:
    """One update of b. Returns the likelihood and the acceptance rate."""
    first, inputs, common_pace, least, most = part
    if first == len(b) or not least < alignment(b) < most:
        return value, IDLE
    if not leaps:
        return value, 0.0
    position, signs = b.copy(), signs_of(b)[: len(b) * (common_pace > 0)]
    moving, (H, M) = position[first:], b[first:].shape
    time = step * (0.6 + 0.8 * rng.random()) / np.sqrt(H + M)
    side = M if inputs else 0
    P, R, terms = np.empty((H, H)), np.empty((side, side)), np.empty((2, H, M))
    common, pace = np.empty((min(1, len(signs)), M)), common_pace * np.sqrt(H + M)
    fill_normal(rng, P)
    fill_normal(rng, R)
    fill_normal(rng, common)
    change = _kinetic(P, R, common) - log_prior(target, b)
    start = value = 0.0
    for leap in range(leaps + 1):
        fit = evaluate(target.data, position, True)
        value, gradient = fit.log_likelihood, fit.gradient[first:]
        start = value if leap == 0 else start
        add_prior_gradient(target, position, fit.gradient)
        push = time if 0 < leap < leaps else time / 2
        copy(fit.gradient, fit.gradient, push)
        reflect(fit.gradient, signs)
        reflect(position, signs)
        for m in range(common.size):
            common[0, m] += pace * fit.gradient[0, m]
            position[0, m] += (leap < leaps) * time * pace * common[0, m]
        lapack.multiply(P, 1.0, gradient, False, moving, True)
        trace = M * shift_diagonal(P, push * M)
        if inputs:
            lapack.multiply(R, 1.0, moving, True, gradient, False)
            trace += H * shift_diagonal(R, push * H)
        if leap < leaps:
            change += time * trace
            exact = exponentiate(moving, P, True, time, terms)
            if not (exact and (not inputs or exponentiate(moving, R, False, time, terms))):
                return start, 0.0
        reflect(position, signs)
    change += value - start + log_prior(target, position)
    change -= _kinetic(P, R, common)
    stays = keeps_signs(position, signs) and least < alignment(position) < most
    if not (accept(rng, change) and stays):
        return start, acceptance_rate(change)
    copy(b, position, 1.0)
    return value, acceptance_rate(change)


@kernel_part
def _kinetic(P: Array, R: Array, common: Array) -> float:
    return 0.5 * (sum_of_squares(P) + sum_of_squares(R) + sum_of_squares(common))


@kernel_in_place
def shift_diagonal(A: Array, by: float) -> float:
    """Returns the new trace."""
    trace = 0.0
    for i in range(len(A)):
        A[i, i] += by
        trace += A[i, i]
    return trace


@kernel_in_place
def exponentiate(b: Array, A: Array, left: bool, time: float, terms: Array) -> bool:
    """Multiply b by exp(time·A), summing the series to rounding. False if it does not get there."""
    copy(terms[0], b, 1.0)
    size = sum_of_squares(b)
    for order in range(1, _MOST_TERMS):
        last, term = terms[(order - 1) % 2], terms[order % 2]
        if left:
            lapack.multiply(term, 0.0, A, False, last, False)
        else:
            lapack.multiply(term, 0.0, last, False, A, False)
        for h in range(b.shape[0]):
            for m in range(b.shape[1]):
                term[h, m] *= time / order
                b[h, m] += term[h, m]
        if sum_of_squares(term) < 1e-32 * size:
            return True
    return False


class BasisChange(NamedTuple):
    amount: int = 0  # the most leapfrog steps
    inputs: bool = False  # whether their basis changes too
    yields_to: int = -1  # the slot of a move that does better where b is on no thin sheet
    spare: bool = False  # whether it leaves out the units that a teacher holds
    beside_offsets: bool = False  # whether that move takes over where the units are aligned

    def seconds(self, price: Prices) -> float:
        H, M = price.H, price.fan_in
        drift = 2e-5 + 60 * H * M * (H + M) * price.blas_flop
        return (self.amount + 1) * (price.gradient + drift) + price.svd


@kernel_part
def _apply(
    own: BasisChange,
    target: Target,
    work: Workspace,
    b: Array,
    value: float,
    step: Step,
    rng: Generator,
) -> tuple[float, float]:
    first = held_units(target.pivot) if own.spare else 0
    part = _Moving(first, own.inputs, 0.0, -1.0, ALIGNED_FULLY if own.beside_offsets else 2.0)
    leaps = leaps_for(step, 2 if lead_over(own.yields_to, step) < 2 else own.amount, rng)
    return _trajectory(target, b, value, part, step.size, leaps, rng)


class OffsetChange(NamedTuple):
    """The same for aligned units' offsets, while their common vector moves too.

    Each pins the other down, so moves of one at a time leave that vector all but still.
    """

    amount: int = 0
    yields_to: int = -1
    paced_by: int = -1  # the slot of a move of the common vector alone, whose step bounds its own

    def seconds(self, price: Prices) -> float:
        return BasisChange(self.amount).seconds(price) / 4  # it is mostly idle


@kernel_part
def _apply_to_offsets(
    own: OffsetChange,
    target: Target,
    work: Workspace,
    b: Array,
    value: float,
    step: Step,
    rng: Generator,
) -> tuple[float, float]:
    leaps = leaps_for(step, 2 if lead_over(own.yields_to, step) < 2 else own.amount, rng)
    lead = lead_over(own.paced_by, step) / _COMMON_SHARE
    part = _Moving(1, True, target.tau / (lead if lead > 1 else 1.0), ALIGNED_FROM, 2.0)
    return _trajectory(target, b, value, part, step.size, leaps, rng)


MOVE = Move(BasisChange, _apply, TRAJECTORY)
OFFSETS_MOVE = Move(OffsetChange, _apply_to_offsets, TRAJECTORY)
