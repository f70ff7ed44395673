"""A Metropolis move along the Gauss–Newton metric, for networks that learn a teacher.

Near a teacher the posterior is a needle whose axes differ by orders of magnitude and mix the
units. This move proposes from the local Gaussian, so it is nearly independent where the model
is regular, and it climbs to a mode in a few steps.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sltsweep import lapack
from sltsweep.compiled import Array, kernel, kernel_in_place, kernel_part
from sltsweep.model.network import columns, empty_tape, step_back
from sltsweep.sample.moves.move import Move, Prices, Step, held_units
from sltsweep.sample.posterior import Data, Fit, evaluate, fill_features, sum_of_squares
from sltsweep.sample.target import (
    Target,
    Workspace,
    accept,
    add_prior_gradient,
    copy,
    fill_normal,
    log_prior,
    log_uniform,
)


@kernel
def newton_move(target: Target, b: Array, rows: int, rng: Generator) -> float:
    """One update of the first rows of b, or all in a deep network. Returns the likelihood."""
    fit = evaluate(target.data, b, True)
    fresh = min(1.0, log_uniform(rng, 0.1, 2.0))
    pull = 1 - np.sqrt(1 - fresh**2)
    L, log_det, slope = _local_gaussian(target, b, rows, fit)
    noise = np.empty((len(L), 1))
    fill_normal(rng, noise)
    V = L.copy()
    lapack.invert(V)
    step = pull * slope + fresh * noise
    lapack.apply(V, True, step)
    new, width = b.copy(), b.shape[1]
    for i in range(len(step)):
        new[i // width, i % width] += step[i, 0]
    proposed = evaluate(target.data, new, True)
    new_L, new_log_det, new_slope = _local_gaussian(target, new, rows, proposed)
    lapack.apply(new_L, True, step)
    back = (step + pull * new_slope) / fresh  # minus the noise that would lead back
    change = proposed.log_likelihood - fit.log_likelihood + 0.5 * (new_log_det - log_det)
    change += log_prior(target, new) - log_prior(target, b)
    change += 0.5 * (sum_of_squares(noise) - sum_of_squares(back))
    if not accept(rng, change):
        return fit.log_likelihood
    copy(b, new, 1.0)
    return proposed.log_likelihood


@kernel
def _local_gaussian(target: Target, b: Array, rows: int, fit: Fit) -> tuple[Array, float, Array]:
    """L with L Lᵀ the metric, its log determinant, and L⁻¹ times the posterior's gradient."""
    data = target.data
    H, (N, K) = len(b), data.y.shape
    phi, slope, tape = np.empty((H, K)), np.empty((H, K)), empty_tape(data.network, H, K)
    fill_features(data, b, 0, phi, slope, tape)
    V, Q = lapack.orthonormalise(phi)
    lapack.invert(V)
    moment = lapack.square(V)  # becomes ⟨a aᵀ⟩
    lapack.multiply(moment, float(N), fit.mu, False, fit.mu, True)
    size = rows * b.shape[1]
    metric, tangent = np.zeros((size, size)), np.empty((size, K))
    for h in range(H):
        for k in range(K):
            slope[h, k] *= data.amplitude[k]
    if len(tape):
        # A weight moves all features. Each column of a root of ⟨a aᵀ⟩ is one output to follow.
        left, s, _ = lapack.svd(moment)
        pull = np.empty((H, K))
        for c in range(H):
            for h in range(H):
                for k in range(K):
                    pull[h, k] = np.sqrt(s[c]) * left[h, c] * slope[h, k]
            _fill_tangent(data, b, pull, phi, tape, tangent)
            _add_undone(tangent, Q, V, metric)
    else:
        # A weight moves its own unit's feature alone, so one pass serves all outputs.
        _fill_tangent(data, b, slope, phi, tape, tangent)
        _add_undone(tangent, Q, V, metric)
        for i in range(size):
            for j in range(i + 1):
                metric[i, j] *= moment[i // b.shape[1], j // b.shape[1]]
    for i in range(size):
        metric[i, i] += 1 / target.tau**2
    definite = lapack.cholesky(metric)
    add_prior_gradient(target, b, fit.gradient)
    inverse, gradient = metric.copy(), fit.gradient.reshape((b.size, 1))[:size]
    log_det = lapack.invert(inverse)
    lapack.apply(inverse, False, gradient)
    return metric, log_det if definite else np.nan, gradient


@kernel_in_place
def _fill_tangent(
    data: Data, b: Array, pull: Array, spare: Array, tape: Array, tangent: Array
) -> None:
    """How each weight moves an output at each point, from how the last layer's sums do."""
    K, width = pull.shape[1], b.shape[1]
    for layer in range(len(tape), -1, -1):
        start, stop = columns(data.network, b, layer)
        inputs = tape[layer - 1, 0] if layer else data.x
        for h in range(len(tangent) // width):
            for m in range(start, stop):
                for k in range(K):
                    tangent[h * width + m, k] = pull[h, k] * inputs[m - start, k]
        if layer:
            step_back(data.network, b, layer, pull, spare, tape)


@kernel
def _add_undone(tangent: Array, Q: Array, V: Array, metric: Array) -> None:
    """Add the Gram matrix of the tangents, less what a change of a can undo."""
    inside, undone = np.empty((len(tangent), len(Q))), np.empty((len(tangent), len(Q)))
    lapack.multiply(inside, 0.0, tangent, False, Q, True)
    lapack.multiply(tangent, 1.0, -inside, False, Q, False)
    lapack.multiply(undone, 0.0, inside, False, V, False)
    lapack.add_gram(metric, tangent)
    lapack.add_gram(metric, undone)


class Newton(NamedTuple):
    amount: int = 0  # proposals
    held: int = 0  # if not 0, it moves only the units that a teacher holds, about so many

    def seconds(self, price: Prices) -> float:
        weights = self.held * price.fan_in or price.weights
        passes = price.H if price.depth > 1 else 1
        metric = 2 * weights**2 * (passes * price.K + weights) * price.matrix_flop
        return self.amount * (3 * price.gradient + metric)


@kernel_part
def _apply(
    own: Newton, target: Target, work: Workspace, b: Array, value: float, step: Step, rng: Generator
) -> tuple[float, float]:
    rows = held_units(target.pivot) if own.held else len(b)
    for _ in range(own.amount * (rows > 0)):
        value = newton_move(target, b, rows, rng)
    return value, 0.0


MOVE = Move(Newton, _apply)
