"""The posterior of a and b together (eq. 6) at zero truth, in the coordinates of `whitening.py`.

A position is one vector: u (H, N), and then b (H, M).
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.linalg import cholesky

from sltsweep.compiled import Array
from sltsweep.model.problem import Shape
from sltsweep.sample.joint.features import Features
from sltsweep.sample.joint.guess import Guess
from sltsweep.sample.joint.regression import Regress, regression
from sltsweep.sample.joint.whitening import Whitening
from sltsweep.sample.posterior import Data
from sltsweep.sample.trace import (
    FEATURES,
    LAMBDA,
    LOG_LIKELIHOOD,
    LOG_SCALE,
    PRIOR_SLOPE,
    STEIN,
)

_PROBES = 16
_TRACE_TOLERANCE = 1e-4  # of H


class Point(NamedTuple):
    position: Array
    potential: float  # −log density
    gradient: Array
    a: Array
    g: Array  # (N, K) the outputs on the weighted design
    whitening: Whitening


class JointTarget:
    """Under the prior N(0, τ²) of b."""

    def __init__(self, data: Data, H: int, tau: float, regress: Regress | None = None) -> None:
        self.data, self.H, self.tau = data, H, tau
        self.scaled = H * len(data.x)  # the dimensions of `offsets`
        regress = regress or partial(regression, data.network.activation)
        weighted = data.x * data.amplitude
        self._root = cholesky(weighted @ weighted.T, lower=True)
        self._total = float(data.amplitude @ data.amplitude)
        shape = Shape(len(data.x), len(data.y), H)
        self.guess = Guess(regress, shape, float(np.mean(data.x**2)), self._total)

    def split(self, vector: Array) -> tuple[Array, Array]:
        """Views of its parts for u and for b."""
        cut = self.H * len(self.data.y)
        return vector[:cut].reshape(self.H, -1), vector[cut:].reshape(self.H, -1)

    def offsets(self, b: Array) -> Array:
        """The part of b that τ scales."""
        return b

    def stretched(self, vector: Array, speed_of_b: float) -> Array:
        """A force or a move, times any factor of the mass that is not diagonal."""
        return vector

    def at(self, position: Array) -> Point:
        (u, b), data, gradient = self.split(position), self.data, np.empty_like(position)
        own = self.offsets(b)
        whitening = self._whitening(own)
        a = whitening.a(u)
        g, in_a, in_b = self._features(data, b, whitening).fit(a, data.y)
        in_a += a
        in_u, through_a = whitening.pull_back(u, a, in_a)
        in_b += self.offsets(through_a)
        in_b += own / self.tau**2
        np.concatenate([in_u, in_b], axis=None, out=gradient)
        squares = np.vdot(g, g - 2 * data.y) + np.vdot(a, a) + np.vdot(own, own) / self.tau**2
        potential = float(squares / 2 - len(g) * whitening.log_det)
        return Point(position, potential, gradient, a, g, whitening)

    def _whitening(self, offsets: Array) -> Whitening:
        return Whitening(self.guess.regress, self._root, self._total, offsets, False)

    def _features(self, data: Data, b: Array, whitening: Whitening) -> Features:
        return Features(data, np.zeros(b.shape[1]), b, whitening.line)

    def outputs(self, point: Point, elsewhere: Data) -> Array:
        b = self.split(point.position)[1]
        return self._features(elsewhere, b, point.whitening).outputs(point.a)

    def record(self, point: Point, out: Array) -> None:
        """Fill a row of the trace. Its features are only those of the whitening."""
        b, in_b = self.split(point.position)[1], self.split(point.gradient)[1]
        a, g, fixed = point.a, point.g, point.whitening.fixed_share
        square, fit, size = np.vdot(g, g), np.vdot(g, self.data.y), np.vdot(b, b)
        # By Stein's lemma in a, ‖g‖² − ε·g and HN − ‖a‖² have one mean given b. In this blend
        # most of a's noise cancels.
        out[LAMBDA] = ((1 - fixed) * (square - fit) + fixed * (a.size - np.vdot(a, a))) / 2
        out[LOG_SCALE], out[FEATURES] = np.log(size / b.size) / 2, fixed * self.H
        own = self.offsets(b)
        out[STEIN] = self.scaled - np.vdot(own, in_b)
        out[PRIOR_SLOPE] = self.scaled - np.vdot(own, own) / self.tau**2
        out[LOG_LIKELIHOOD] = fit - square / 2

    def effective_features(self, point: Point, rng: Generator) -> float:
        """H − tr J⁻¹, by the mean of ξᵀJ⁻¹ξ over random signs ξ, and conjugate gradients."""
        whitening = point.whitening
        features = self._features(self.data, self.split(point.position)[1], whitening)
        direction = residual = whitening.transposed(rng.choice([-1.0, 1.0], (self.H, _PROBES)))
        square, trace = np.vdot(residual, residual), 0.0
        for _ in range(self.H):
            a = whitening.a(direction)
            image = whitening.transposed(a + features.gram_times(a))
            step = square / np.vdot(direction, image)
            trace += (gain := step * square / _PROBES)
            if not gain > _TRACE_TOLERANCE * self.H:
                break
            residual, before = residual - step * image, square
            square = np.vdot(residual, residual)
            direction = residual + square / before * direction
        return float(self.H - trace)
