"""A guess at the scale of b and the slopes of F, as if all units were alike and independent.

It places rungs, carries b from one to the next, and is a control whose integral is known. A poor
guess shows as lag and coarseness, which count as error.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sltsweep.compiled import Array
from sltsweep.model.problem import Shape
from sltsweep.sample.joint.regression import Regress

_LOG_SCALES = np.arange(-50, 1, 0.02)
# A fixed feature adds N·p²/2 to λ̂. Units that turn towards the noise pay less for a given p.
_POWER = 4
_FINE = 1001  # points on which the guess is integrated along a path


@dataclass(frozen=True)
class Guess:
    regress: Regress
    shape: Shape
    mean_square: float  # of a scaled input
    total: float  # the data's weight

    def slopes(self, log_scale: Array, total: Array | float) -> tuple[Array, Array]:
        """Of −log likelihood: in log n, which is λ̂, and in the log scale of b."""
        M, N, H = self.shape
        spread = np.exp(log_scale) * np.sqrt(M * self.mean_square)
        fit = self.regress(spread)
        free = 1 / (1 + total * fit.rest)  # 1 − p of what a unit adds to its line
        linear = M * (1 - 1 / (1 + total * (fit.line * spread) ** 2 * H / M)) ** 2
        own = (H - M) * (1 - free) ** (_POWER - 1)
        pull = own * total * free * fit.rest_slope / 2 + linear * (1 + fit.line_slope / fit.line)
        return N / 2 * (own * (1 - free) + linear), N * pull

    @cached_property
    def pull(self) -> Array:
        """The second slope over HM, at each of `_LOG_SCALES`."""
        return self.slopes(_LOG_SCALES, self.total)[1] / (self.shape.H * self.shape.M)

    def log_scale(self, tau: float, start: float = _LOG_SCALES[0]) -> float:
        """The peak of density that lies uphill from `start`."""
        force = 1 - self.pull - np.exp(2 * _LOG_SCALES) / tau**2
        peaks = np.flatnonzero((force[:-1] > 0) & (force[1:] <= 0))
        if np.interp(start, _LOG_SCALES, force) > 0:
            i = peaks[_LOG_SCALES[peaks + 1] >= start][0]
        else:
            i = peaks[_LOG_SCALES[peaks] <= start][-1]
        return float(np.interp(0, force[[i + 1, i]], _LOG_SCALES[[i + 1, i]]))


def guess_along_n(guess: Guess, rungs: Array) -> tuple[float, Array]:
    """The rise of F over these log shares of the weight, and its slope at each, for large units."""
    fine = np.linspace(rungs[0], rungs[-1], _FINE)
    slopes = guess.slopes(np.zeros(1), guess.total * np.exp(fine))[0]
    return float(np.trapezoid(slopes, fine)), np.interp(rungs, fine, slopes)


def guess_along_tau(guess: Guess, rungs: Array) -> tuple[float, Array, Array]:
    """The same over these log τ, and the slope of the log scale."""
    fine = np.linspace(rungs[0], rungs[-1], _FINE)
    scales = np.array([guess.log_scale(tau) for tau in np.exp(fine)])
    pull = np.interp(scales, _LOG_SCALES, guess.pull)
    slopes, follows = guess.shape.H * guess.shape.M * pull, np.gradient(scales, fine).clip(0, 1)
    at_rungs = np.interp(rungs, fine, slopes), np.interp(rungs, fine, follows)
    return float(np.trapezoid(slopes, fine)), *at_rungs
