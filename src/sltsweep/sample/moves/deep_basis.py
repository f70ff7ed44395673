"""Hamiltonian Monte Carlo on changes of basis between all layers: W ← exp(εP) W exp(−εQ).

P belongs to a layer's outputs, and is the Q of the next one, whose biases it leaves alone. So the
rank of every product of layers stays. With G the gradient of the log posterior in a layer W that
has H rows and M columns:

    log Jacobian of a drift   ε (M tr P − H tr Q)
    force on P                G Wᵀ + M·I
    force on Q                −WᵀG − H·I
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sltsweep import lapack
from sltsweep.compiled import Array, kernel, kernel_part
from sltsweep.model.network import columns
from sltsweep.sample.moves.basis_hmc import exponentiate, shift_diagonal
from sltsweep.sample.moves.move import TRAJECTORY, Move, Prices, Step, leaps_for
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


@kernel
def deep_basis_trajectory(
    target: Target, b: Array, step: float, leaps: int, inputs: bool, rng: Generator
) -> tuple[float, float]:
    """One update of b. Returns the likelihood and the acceptance rate.

    Without `inputs`, the first layer has no Q.
    """
    network, H, M, position = target.data.network, len(b), len(target.data.x), b.copy()
    time = step * (0.6 + 0.8 * rng.random()) / np.sqrt(H + max(H, M))
    side = M if inputs else 0
    first, later = np.empty((side, side)), np.empty((network.depth * H, H))
    fill_normal(rng, first)
    fill_normal(rng, later)
    change = 0.5 * (sum_of_squares(first) + sum_of_squares(later)) - log_prior(target, b)
    before = value = 0.0
    for leap in range(leaps + 1):
        fit = evaluate(target.data, position, True)
        value, gradient = fit.log_likelihood, fit.gradient
        before = value if leap == 0 else before
        add_prior_gradient(target, position, gradient)
        push = time if 0 < leap < leaps else time / 2
        copy(gradient, gradient, push)
        for layer in range(network.depth):
            start, stop = columns(network, b, layer)
            P = later[layer * H : (layer + 1) * H]
            Q = later[(layer - 1) * H : layer * H] if layer else first
            lapack.multiply(P, 1.0, gradient[:, start:stop], False, position[:, start:stop], True)
            shift_diagonal(P, push * (stop - start))
            if len(Q):
                turned = position[:, start : start + len(Q)]
                lapack.multiply(Q, 1.0, -turned, True, gradient[:, start : start + len(Q)], False)
                shift_diagonal(Q, -push * H)
        for layer in range(network.depth * (leap < leaps)):
            start, stop = columns(network, b, layer)
            P = later[layer * H : (layer + 1) * H]
            Q = later[(layer - 1) * H : layer * H] if layer else first
            change += time * ((stop - start) * shift_diagonal(P, 0.0) - H * shift_diagonal(Q, 0.0))
            if not _turn(position, start, stop, P, True, time):
                return before, 0.0
            if len(Q) and not _turn(position, start, start + len(Q), Q, False, -time):
                return before, 0.0
    change += value - before + log_prior(target, position)
    change -= 0.5 * (sum_of_squares(first) + sum_of_squares(later))
    if not accept(rng, change):
        return before, acceptance_rate(change)
    copy(b, position, 1.0)
    return value, acceptance_rate(change)


@kernel
def _turn(b: Array, start: int, stop: int, A: Array, left: bool, time: float) -> bool:
    part = b[:, start:stop].copy()
    exact = exponentiate(part, A, left, time, np.empty((2, len(b), stop - start)))
    for h in range(len(b)):
        for m in range(start, stop):
            b[h, m] = part[h, m - start]
    return exact


class DeepBasisChange(NamedTuple):
    amount: int = 0  # the most leapfrog steps
    inputs: bool = False  # whether their basis changes too

    def seconds(self, price: Prices) -> float:
        drift = 1e-5 * price.depth + 120 * price.H * price.weights * price.blas_flop
        return (self.amount + 1) * (price.gradient + drift)


@kernel_part
def _apply(
    own: DeepBasisChange,
    target: Target,
    work: Workspace,
    b: Array,
    value: float,
    step: Step,
    rng: Generator,
) -> tuple[float, float]:
    leaps = leaps_for(step, own.amount, rng)
    if not leaps:
        return value, 0.0
    return deep_basis_trajectory(target, b, step.size, leaps, own.inputs, rng)


MOVE = Move(DeepBasisChange, _apply, TRAJECTORY)
