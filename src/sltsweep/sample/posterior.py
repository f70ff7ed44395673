"""The posterior of b (eq. 6) with a integrated out, and its gradient.

With features Φ (here H×K, a row a unit), J = ΦΦᵀ + I and μ = J⁻¹ΦYᵀ, the likelihood is
−(N/2) log det J − ½‖Y − μᵀΦ‖² − ½‖μ‖². The noise and both priors are standard: `Data` holds
the model's scales. A prior of a that is centred on c adds c to ΦYᵀ, and has ‖μ − c‖² for ‖μ‖².
"""

from typing import NamedTuple

import numpy as np

from sltsweep import lapack
from sltsweep.compiled import Array, kernel, kernel_in_place, kernel_part
from sltsweep.model.network import Network, backward, empty_tape, forward

# Forming J rounds it by 10⁻¹⁶ tr J, which has to stay far below the prior's 1.
_GRAM_LIMIT = 1e11
NO_CENTRE = np.empty((0, 0))


class Data(NamedTuple):
    """One data set, at one rung of a ladder."""

    network: Network
    x: Array  # the inputs of the first layer, times their weights' prior sd, a column a point
    amplitude: Array  # (K,) √weight times the model's gain
    y: Array  # (N, K) √weight·f₀ + ε
    scratch: Array  # from `scratch_for`
    a_centre: Array = NO_CENTRE  # (H, N) the mean of a's prior, if that is localized


class Fit(NamedTuple):
    log_likelihood: float
    mu: Array  # (H, N) posterior mean of a
    residual: Array  # (N, K) Y − μᵀΦ
    leverage: Array  # (K,) posterior variance of an output at each weighted point
    gradient: Array  # of the likelihood in b
    factor: Array  # V with VᵀV = J⁻¹ or, where H > K, Q with QᵀQ = I − J⁻¹


def scratch_for(H: int, K: int) -> Array:
    """Room for three blocks of features. Longer designs stream through it.

    Unit moves take a whole feature at once, so it never holds fewer than K numbers.
    """
    return np.empty((3, max(H * min(K, max(4096, H)), K)))


@kernel_in_place
def sum_of_squares(values: Array) -> float:
    flat = values.flat
    total = 0.0
    for i in range(values.size):
        total += flat[i] * flat[i]
    return total


@kernel_in_place
def fill_features(data: Data, b: Array, start: int, phi: Array, slope: Array, tape: Array) -> None:
    """Φ and σ' for as many points from `start` as `phi` has columns."""
    H, size = phi.shape
    forward(data.network, b, data.x[:, start : start + size], phi, slope, tape)
    amplitude = data.amplitude[start : start + size]
    for h in range(H):
        for k in range(size):
            phi[h, k] *= amplitude[k]


@kernel
def evaluate(data: Data, b: Array, with_gradient: bool) -> Fit:
    """All that is known given b. Without `with_gradient`, leverage and gradient are left 0."""
    H, K = len(b), len(data.amplitude)
    width = min(K, data.scratch.shape[1] // H)
    if H <= K:
        tape = empty_tape(data.network, H, width)
        fit = _by_cholesky(data, b, tape, with_gradient)
        if not np.isnan(fit.log_likelihood):
            return fit
        if width == K:  # all features are still there
            phi, slope = _block(data, 0, H, K), _block(data, 1, H, K)
            return _by_qr(data, b, phi, slope, tape, with_gradient)
    phi, slope, tape = np.empty((H, K)), np.empty((H, K)), empty_tape(data.network, H, K)
    fill_features(data, b, 0, phi, slope, tape)
    return _by_qr(data, b, phi, slope, tape, with_gradient)


@kernel
def _block(data: Data, which: int, H: int, size: int) -> Array:
    return data.scratch[which][: H * size].reshape((H, size))


@kernel_part
def _by_cholesky(data: Data, b: Array, tape: Array, with_gradient: bool) -> Fit:
    """Two passes over the inputs in blocks, all in level-3 BLAS. NaN where it would be inexact."""
    H, (N, K) = len(b), data.y.shape
    width = data.scratch.shape[1] // H
    V, mu, residual = np.eye(H), np.zeros((H, N)), np.empty((N, K))
    leverage, gradient = np.zeros(K), np.zeros_like(b)
    # A strong teacher makes Y large, and the same rounding then costs more.
    limit = _GRAM_LIMIT / max(1.0, sum_of_squares(data.y) / data.y.size)
    trace = 0.0
    for start in range(0, K, width):
        size = min(width, K - start)
        phi = _block(data, 0, H, size)
        fill_features(data, b, start, phi, _block(data, 1, H, size), tape)
        trace += sum_of_squares(phi)
        if not trace < limit:
            return Fit(np.nan, mu, residual, leverage, gradient, V)
        lapack.add_gram(V, phi)
        lapack.multiply(mu, 1.0, phi, False, data.y[:, start : start + size], True)
    _add_centre(data, mu, 1.0)
    lapack.cholesky(V)
    log_det = lapack.invert(V)
    lapack.apply(V, False, mu)
    lapack.apply(V, True, mu)
    inverse = lapack.square(V) if with_gradient else V
    for start in range(0, K, width):
        size = min(width, K - start)
        phi, slope = _block(data, 0, H, size), _block(data, 1, H, size)
        if width < K:
            fill_features(data, b, start, phi, slope, tape)
        part = np.empty((N, size))
        lapack.multiply(part, 0.0, mu, True, phi, False)
        for j in range(N):
            y, whole = data.y[j][start:], residual[j][start:]
            for k in range(size):
                part[j, k] = whole[k] = y[k] - part[j, k]
        if with_gradient:
            solved = _block(data, 2, H, size)
            lapack.multiply(solved, 0.0, inverse, False, phi, False)
            _pull(data, start, phi, slope, solved, mu, part, leverage)
            x = data.x[:, start : start + size]
            backward(data.network, b, x, solved, slope, tape, gradient)
    _add_centre(data, mu, -1.0)
    value = -0.5 * (N * log_det + sum_of_squares(residual) + sum_of_squares(mu))
    _add_centre(data, mu, 1.0)
    return Fit(value, mu, residual, leverage, gradient, V)


@kernel
def _by_qr(data: Data, b: Array, phi: Array, slope: Array, tape: Array, with_gradient: bool) -> Fit:
    """Exact to n = 10²⁴. Where H > K it factors the K×K matrix ΦᵀΦ + I in place of J."""
    H, (N, K) = len(b), data.y.shape
    V, Q = lapack.orthonormalise(phi if H <= K else phi.T.copy())
    log_det = lapack.invert(V)
    mu, residual = np.empty((H, N)), data.y.copy()
    if len(data.a_centre):
        lapack.multiply(residual, 1.0, -data.a_centre, True, phi, False)
    if H <= K:
        lapack.multiply(mu, 0.0, Q, False, residual, True)
        lapack.multiply(residual, 1.0, -mu, True, Q, False)
        lapack.apply(V, True, mu)
    else:
        whitened = residual.T.copy()
        lapack.apply(V, False, whitened)
        lapack.multiply(mu, 0.0, Q, True, whitened, False)
        lapack.multiply(residual, 0.0, whitened, True, V, False)
    value = -0.5 * (N * log_det + sum_of_squares(residual) + sum_of_squares(mu))
    _add_centre(data, mu, 1.0)
    leverage, gradient = np.zeros(K), np.zeros_like(b)
    if with_gradient:
        solved = Q.copy()
        lapack.apply(V, True, solved)
        solved = solved if H <= K else solved.T.copy()
        _pull(data, 0, phi, slope, solved, mu, residual, leverage)
        backward(data.network, b, data.x[:, :K], solved, slope, tape, gradient)
    return Fit(value, mu, residual, leverage, gradient, V if H <= K else Q)


@kernel_in_place
def _add_centre(data: Data, mu: Array, times: float) -> None:
    for h in range(len(data.a_centre)):
        for j in range(mu.shape[1]):
            mu[h, j] += times * data.a_centre[h, j]


@kernel_in_place
def _pull(
    data: Data,
    start: int,
    phi: Array,
    slope: Array,
    solved: Array,
    mu: Array,
    residual: Array,
    leverage: Array,
) -> None:
    """Turn `solved`, which is J⁻¹Φ, into the gradient in the last layer's sums.

    That in Φ is μ·residual − N J⁻¹Φ.
    """
    H, size = phi.shape
    amplitude, variance = data.amplitude[start:], leverage[start:]
    for h in range(H):
        for k in range(size):
            variance[k] += phi[h, k] * solved[h, k]
    lapack.multiply(solved, -float(len(residual)), mu, False, residual, False)
    for h in range(H):
        for k in range(size):
            solved[h, k] *= slope[h, k] * amplitude[k]
