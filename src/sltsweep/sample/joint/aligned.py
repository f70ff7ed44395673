"""The joint posterior in coordinates for the aligned phase.

σ is odd, so the units' signs can all be taken alike. b is then their mean, the *common* vector,
and small offsets from it. Given that vector, the offsets behave as small units do.
"""

import math
from functools import partial

import numpy as np
from numpy.random import Generator

from sltsweep.compiled import Array
from sltsweep.sample.joint.bend import with_slopes
from sltsweep.sample.joint.features import Features
from sltsweep.sample.joint.regression import Regress, regression_about
from sltsweep.sample.joint.target import JointTarget, Point
from sltsweep.sample.joint.whitening import Whitening
from sltsweep.sample.posterior import Data
from sltsweep.sample.trace import LOG_SCALE, PRIOR_SLOPE

_STIFFNESS = 2.0  # for each output: the share of fixed features, times ⟨σ‴²⟩/⟨σ″²⟩


def usual_length(M: int) -> float:
    """Of the common vector. A unit pays half its square, and gains M/4 times its logarithm."""
    return math.sqrt(M) / 2


def usual_regression(activation: int, M: int, mean_square: float) -> Regress:
    """The common vector turns until about half as many inputs give it a sum near zero."""
    return partial(regression_about, activation, 2 * usual_length(M) * math.sqrt(mean_square))


class AlignedTarget(JointTarget):
    """τ scales the prior of the offsets alone. The common vector may be `held` where it is."""

    def __init__(self, data: Data, H: int, tau: float, held: bool = False) -> None:
        square = float(np.mean(data.x**2))
        super().__init__(
            data, H, tau, usual_regression(data.network.activation, len(data.x), square)
        )
        self.scaled -= len(data.x)
        # Of √H times the common vector, given all else.
        self.curvature = 1 + _STIFFNESS * square * len(data.y)
        self._speed = 0.0 if held else self.curvature**-0.5

    def offsets(self, b: Array) -> Array:
        return b - b.mean(axis=0)

    def stretched(self, vector: Array, speed_of_b: float) -> Array:
        out = vector.copy()
        in_b = self.split(out)[1]
        in_b += (self._speed / speed_of_b - 1) * in_b.mean(axis=0)
        return out

    def at(self, position: Array) -> Point:
        point, common = super().at(position), self.split(position)[1].mean(axis=0)
        self.split(point.gradient)[1][:] += common
        return point._replace(potential=point.potential + self.H * float(common @ common) / 2)

    def _whitening(self, offsets: Array) -> Whitening:
        return Whitening(self.guess.regress, self._root, self._total, offsets, True)

    def _features(self, data: Data, b: Array, whitening: Whitening) -> Features:
        return Features(data, b.mean(axis=0), self.offsets(b), np.zeros(self.H))

    def first_b(self, rng: Generator) -> Array:
        """On an axis, as the aligned path of b alone starts."""
        M = len(self.data.x)
        b = math.exp(self.guess.log_scale(1.0)) * rng.standard_normal((self.H, M))
        b[:, rng.integers(M)] += usual_length(M)
        return b

    def start_of_path(self, b: Array) -> tuple[float, float]:
        """F of the aligned phase at τ = 0, with b's common vector, and the doubt in it.

        All units then give one feature. The vector's own freedom counts by Laplace's method, with
        a curvature between the prior's and that given all else.
        """
        data, common = self.data, b.mean(axis=0)
        feature = with_slopes(data.network.activation, (common @ data.x)[None])[0][0]
        feature *= math.sqrt(self.H) * data.amplitude
        J = 1 + feature @ feature
        fit = len(data.y) * math.log(J) - np.sum((data.y @ feature) ** 2) / J
        freedom = len(common) * math.log(self.curvature) / 4
        # Signs make separate regions only while the offsets are the smaller part.
        signs = (self.H - 1) * math.log(2) * (common @ common > np.sum(b.var(axis=0)))
        return float(fit + self.H * common @ common) / 2 + freedom - signs, freedom

    def rough_F(self, trace: Array) -> Array:
        """At τ = 1, up to a constant: the common vector's prior, and the offsets' volume."""
        M = len(self.data.x)
        own = self.scaled - trace[..., PRIOR_SLOPE]
        common = self.H * M * np.exp(2 * trace[..., LOG_SCALE]) - own
        return (common - self.scaled * np.log(own)) / 2
