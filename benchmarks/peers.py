"""The peers, on (a, b) in float64: NUTS by NumPyro and by nutpie, and BlackJAX's adjusted MCLMC.

Each is built once for a shape and a number of points, which compiles it, and then takes data sets
as arguments. Each point stands for `weight` samples. All keep their library's adaptation of the
step and of a diagonal mass matrix. NUTS aims at an acceptance of 0.8, with trees of depth 10.
"""

import ctypes
import math
from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numba
import numpy as np
import nutpie
import pyarrow
from blackjax import adjusted_mclmc_find_L_and_step_size
from blackjax.adaptation.mclmc_adaptation import MCLMCAdaptationState
from blackjax.mcmc import adjusted_mclmc_dynamic as mclmc
from numba.types import CPointer, float64, int64, uint64, voidptr
from numpyro.infer.hmc import hmc
from nutpie.compile_pymc import CompiledPyMCModel
from plain_kl import Draws

from sltsweep.model.activation import ACTIVATIONS, activate
from sltsweep.model.problem import Shape

jax.config.update("jax_enable_x64", True)


def _as_draws(w: np.ndarray, shape: Shape, diverging: np.ndarray, gradients: int) -> Draws:
    M, N, H = shape
    a, b = np.split(np.asarray(w), [H * N], axis=1)
    a, b = a.reshape(1, -1, H, N), b.reshape(1, -1, H, M)
    return Draws(a, b, int(np.sum(diverging)), int(gradients))


class _OnJax:
    """The whole chain is one compiled function, which spares a trace for each data set."""

    settings = ()  # further arguments of `chain`

    def __init__(self, shape: Shape, points: int, warm_up: int, draws: int, weight: float = 1):
        M, N, H = self.shape = shape
        self.warm_up, self.draws, self.weight = warm_up, draws, weight
        examples = 0, np.zeros(H * (M + N)), np.zeros((M, points)), np.zeros((N, points))
        self.compiled = jax.jit(self.chain).lower(*examples, *self.settings).compile()

    @staticmethod
    def potential(shape: Shape, weight: float, x, y) -> Callable:
        M, N, H = shape

        def potential(w):
            a, b = math.sqrt(weight) * w[: H * N].reshape(H, N), w[H * N :].reshape(H, M)
            return (jnp.sum((y - a.T @ jnp.tanh(b @ x)) ** 2) + w @ w) / 2

        return potential

    def gradient(self, X: np.ndarray, Y: np.ndarray, w: np.ndarray) -> Callable[[], object]:
        """One gradient on these data, and nothing else."""
        once = jax.jit(lambda w, *data: jax.value_and_grad(self.potential(self.shape, 1, *data))(w))
        arguments = jax.device_put((w, X.T, Y.T))
        return lambda: jax.block_until_ready(once(*arguments))

    def __call__(self, X: np.ndarray, Y: np.ndarray, rng: np.random.Generator) -> Draws:
        M, N, H = self.shape
        start, seed = rng.standard_normal(H * (M + N)), int(rng.integers(2**31))
        w, diverging, gradients = self.compiled(seed, start, X.T, Y.T, *self.settings)
        return _as_draws(w, self.shape, np.asarray(diverging), gradients)


class NumPyro(_OnJax):
    def chain(self, seed, start, *data):
        given = partial(self.potential, self.shape, self.weight)
        begin, step = hmc(potential_fn_gen=given, algo="NUTS")

        def advance(state, _):
            state = step(state, model_args=data)
            return state, (state.z, state.diverging, state.num_steps)

        state = begin(start, self.warm_up, model_args=data, rng_key=jax.random.PRNGKey(seed))
        w, diverging, steps = jax.lax.scan(advance, state, length=self.warm_up + self.draws)[1]
        return w[self.warm_up :], diverging[self.warm_up :], steps.sum()


class BlackJax(_OnJax):
    """Its trajectories do not end by themselves: `settings` has their mean number of steps."""

    settings = (2.0,)  # the library's default

    def chain(self, seed, start, x, y, leaps):
        potential = self.potential(self.shape, self.weight, x, y)
        kernel = mclmc.build_kernel(mclmc.make_random_trajectory_length_fn(True))
        first, tuning, sampling = jax.random.split(jax.random.PRNGKey(seed), 3)

        def log_density(w):
            return -potential(w)

        # The library's first step ignores n, and tuning would spend long on its trajectories.
        guess = min(0.2, (self.weight * x.shape[1]) ** -0.5) * jnp.sqrt(len(start))
        state, tuned, steps = adjusted_mclmc_find_L_and_step_size(
            kernel,
            log_density,
            self.warm_up,
            mclmc.init(start, log_density, first),
            tuning,
            target=0.9,
            frac_tune1=1 / 3,  # this stage runs twice
            frac_tune2=1 / 3,
            params=MCLMCAdaptationState(guess, guess, jnp.ones(len(start))),
            target_num_integration_steps=leaps,
        )

        def advance(state, key):
            metric = tuned.inverse_mass_matrix
            state, info = kernel(
                key, state, log_density, tuned.step_size, jnp.inf, metric, (leaps,)
            )
            return state, (state.position, info.is_divergent, info.num_integration_steps)

        w, diverging, more = jax.lax.scan(advance, state, jax.random.split(sampling, self.draws))[1]
        return w, diverging, 2 * (steps + more.sum())  # McLachlan's step takes two gradients


class Nutpie:
    """A written-out gradient behind a C pointer, the way nutpie takes PyMC's models.

    No Python runs in a leapfrog step, and the gradient has sltsweep's own vectorised tanh, so
    this is faster than what a user would get from a modelling language.
    """

    def __init__(self, shape: Shape, points: int, warm_up: int, draws: int, weight: float = 1):
        M, N, H = self.shape = shape
        self.warm_up, self.draws = warm_up, draws
        size, tanh, gain = H * (M + N), ACTIVATIONS["tanh"].address, math.sqrt(weight)
        # Plain loops beat BLAS on very thin matrices.
        combine, correlate = (
            (_combine, _correlate) if M * N <= 4 else (_combine_blas, _correlate_blas)
        )
        # Rows: the inputs, the outputs, then work space.
        rows = M + 2 * N + 3 * H
        self.memory = np.zeros((rows, points))
        vector = CPointer(float64)

        @numba.cfunc(int64(uint64, vector, vector, vector, voidptr), fastmath=True)
        def log_density(_, position, gradient, value, memory):
            w, slope_w = numba.carray(position, size), numba.carray(gradient, size)
            table = numba.carray(memory, (rows, points), np.float64)
            x, y, miss = table[:M], table[M : M + N], table[M + N : M + 2 * N]
            z, slope, back = table[-3 * H : -2 * H], table[-2 * H : -H], table[-H:]
            a, b = w[: H * N].reshape(H, N), w[H * N :].reshape(H, M)
            combine(b, x, z)
            activate(tanh, z, slope)
            combine(a.T, z, miss)
            squares = 0.0
            for j in range(N):
                for i in range(points):
                    miss[j, i] = y[j, i] - gain * miss[j, i]
                    squares += miss[j, i] ** 2
                    miss[j, i] *= gain
            combine(a, miss, back)
            for h in range(H):
                for i in range(points):
                    back[h, i] *= slope[h, i]
            correlate(z, miss, slope_w[: H * N].reshape(H, N))
            correlate(back, x, slope_w[H * N :].reshape(H, M))
            for k in range(size):
                slope_w[k] -= w[k]
                squares += w[k] ** 2
            value[0] = -squares / 2
            return 0

        @numba.cfunc(int64(uint64, uint64, vector, vector, voidptr))
        def keep(_, __, position, draw, memory):
            for k in range(size):
                draw[k] = position[k]
            return 0

        self.model = CompiledPyMCModel(
            dims={},
            compiled_logp_func=log_density,
            compiled_expand_func=keep,
            initial_point_func=lambda seed: np.random.default_rng(seed).standard_normal(size),
            shared_data={},
            user_data=self.memory,
            n_expanded=size,
            shape_info=(["w"], [slice(0, size)], [(size,)]),
            logp_func=None,
            expand_func=None,
            _n_dim=size,
            _shapes={"w": (size,)},
            _coords={},
        )

    def gradient(self, X: np.ndarray, Y: np.ndarray, w: np.ndarray) -> Callable[[], object]:
        """One gradient on these data, and nothing else."""
        full, vector = Nutpie(self.shape, len(X), 0, 0), ctypes.POINTER(ctypes.c_double)
        full.memory[: X.shape[1] + Y.shape[1]] = np.hstack([X, Y]).T
        vectors = [each.ctypes.data_as(vector) for each in (w, w.copy(), w.copy())]
        return lambda: full.model.compiled_logp_func.ctypes(0, *vectors, full.memory.ctypes.data)

    def __call__(self, X: np.ndarray, Y: np.ndarray, rng: np.random.Generator) -> Draws:
        self.memory[: X.shape[1] + Y.shape[1]] = np.hstack([X, Y]).T
        trace = nutpie.sample(
            self.model,
            tune=self.warm_up,
            draws=self.draws,
            chains=1,
            cores=1,
            seed=int(rng.integers(1, 2**31)),
            progress_bar=False,
            return_raw_trace=True,  # building ArviZ's object would cost more than a small chain
        )
        draws, statistics = (pyarrow.record_batch(part[0]) for part in trace.get_arrow_trace())
        w = draws["w"].flatten().to_numpy().reshape(self.warm_up + self.draws, -1)
        diverging, steps = (statistics[name].to_pylist() for name in ("diverging", "n_steps"))
        return _as_draws(w[self.warm_up :], self.shape, diverging[self.warm_up :], sum(steps))


@numba.njit(fastmath=True)
def _combine(weights, rows, out):
    """out = weights · rows."""
    for j in range(len(out)):
        for i in range(rows.shape[1]):
            out[j, i] = weights[j, 0] * rows[0, i]
        for k in range(1, len(rows)):
            for i in range(rows.shape[1]):
                out[j, i] += weights[j, k] * rows[k, i]


@numba.njit(fastmath=True)
def _correlate(left, right, out):
    """out = left · rightᵀ."""
    for j in range(len(left)):
        for k in range(len(right)):
            total = 0.0
            for i in range(left.shape[1]):
                total += left[j, i] * right[k, i]
            out[j, k] = total


@numba.njit
def _combine_blas(weights, rows, out):
    np.dot(weights, rows, out)


@numba.njit
def _correlate_blas(left, right, out):
    np.dot(left, right.T, out)


PEERS = {"NumPyro": NumPyro, "nutpie": Nutpie, "BlackJAX": BlackJax}
