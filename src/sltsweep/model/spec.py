"""What is learned, and by which network. The defaults are the paper's (eqs. 23–26)."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from sltsweep.compiled import Array
from sltsweep.model.activation import ACTIVATIONS, Activation

Rows = tuple[tuple[float, ...], ...]


class Shape(NamedTuple):
    M: int
    N: int
    H: int


@dataclass(frozen=True)
class DrawnTeacher:
    """A truth whose weights are standard normal."""

    units: int
    seed: int = 0

    def weights(self, M: int, N: int) -> tuple[Array, Array]:
        rng = np.random.default_rng([self.seed, M, N])
        rows = rng.standard_normal((self.units, N + M))
        return rows[:, :N], rows[:, N:]


@dataclass(frozen=True)
class WrittenTeacher:
    """A truth with given weights: a row a unit, N numbers in a and M in b."""

    a: Rows
    b: Rows

    @property
    def units(self) -> int:
        return len(self.a)

    def weights(self, M: int, N: int) -> tuple[Array, Array]:
        return np.reshape(self.a, (self.units, N)), np.reshape(self.b, (self.units, M))


@dataclass(frozen=True)
class Model:
    activation: str = "tanh"
    teacher: DrawnTeacher | WrittenTeacher | None = None  # None is the zero function
    noise_sd: float = 1.0
    a_sd: float = 1.0
    b_sd: float = 1.0
    a_scaling: Literal["constant", "inverse_sqrt_width"] = "constant"

    @property
    def sigma(self) -> Activation:
        return ACTIVATIONS[self.activation]

    def gain(self, H: int) -> float:
        """The factor on the features that makes both the noise and the prior of a standard."""
        width_factor = math.sqrt(H) if self.a_scaling == "inverse_sqrt_width" else 1.0
        return self.a_sd / width_factor / self.noise_sd

    def truth(self, x: Array, N: int) -> Array:
        """f₀ in units of the noise: inputs (…, M, K) give (…, N, K)."""
        if self.teacher is None:
            return np.zeros((*x.shape[:-2], N, x.shape[-1]))
        a, b = self.teacher.weights(x.shape[-2], N)
        return a.T @ self.sigma(b @ x) / self.noise_sd
