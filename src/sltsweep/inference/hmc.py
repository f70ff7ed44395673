"""Hamiltonian Monte Carlo for wide networks, in each unit's log radius and direction.

In b itself one step size cannot serve units whose lengths differ by orders of magnitude, and
large units lag behind while the chain looks settled. In these coordinates a unit shrinks, grows
and turns at the same pace at any length.
"""

import numpy as np
from numpy.random import Generator

from sltsweep.compiled import Array, kernel, kernel_in_place
from sltsweep.inference.posterior import Data, Fit, evaluate, sum_of_squares
from sltsweep.inference.unit_moves import accept

# A feature of degree d changes d times faster with the radius than with the direction.
_RADIAL_PACE = 0.5
MOST_LEAPS = 8


@kernel
def trajectory(data: Data, b: Array, fit: Fit, step: float, rng: Generator) -> tuple[float, float]:
    """One update of b, whose `fit` is given. Returns the likelihood and the acceptance rate.

    `step` is about the angle by which a unit turns in one leap.
    """
    H, M = b.shape
    leaps = max(2, min(MOST_LEAPS, int(np.ceil(1.5 / step))))
    time = step * (0.6 + 0.8 * rng.random()) / np.sqrt(M)
    # A unit's momentum: its part along b_h drives the log radius, the rest turns it.
    momentum = np.empty((H, M))
    for h in range(H):
        for m in range(M):
            momentum[h, m] = rng.standard_normal()
    start, position = fit.log_likelihood, b.copy()
    change = -_log_density(start, b, momentum)
    for _ in range(leaps):
        _push(position, momentum, fit.gradient, time / 2)
        _drift(position, momentum, time)
        fit = evaluate(data, position, True)
        _push(position, momentum, fit.gradient, time / 2)
    change += _log_density(fit.log_likelihood, position, momentum)
    rate = 0.0 if np.isnan(change) else np.exp(min(0.0, change))
    if not accept(rng, change):
        return start, rate
    for h in range(H):
        for m in range(M):
            b[h, m] = position[h, m]
    return fit.log_likelihood, rate


@kernel_in_place
def _log_density(log_likelihood: float, b: Array, momentum: Array) -> float:
    value = log_likelihood - 0.5 * (sum_of_squares(b) + sum_of_squares(momentum))
    for h in range(len(b)):
        value += 0.5 * b.shape[1] * np.log(sum_of_squares(b[h]))  # the Jacobian, radius^M
    return value


@kernel_in_place
def _push(b: Array, momentum: Array, gradient: Array, time: float) -> None:
    H, M = b.shape
    for h in range(H):
        radius = np.sqrt(sum_of_squares(b[h]))
        along = 0.0
        for m in range(M):
            along += b[h, m] * gradient[h, m]
        radial = _RADIAL_PACE * (along - radius**2 + M) - along
        for m in range(M):
            momentum[h, m] += time * (radius * gradient[h, m] + radial * b[h, m] / radius)


@kernel_in_place
def _drift(b: Array, momentum: Array, time: float) -> None:
    """Free flight, exactly: a great circle for the direction and a line for the log radius."""
    H, M = b.shape
    for h in range(H):
        radius = np.sqrt(sum_of_squares(b[h]))
        radial = 0.0
        for m in range(M):
            b[h, m] /= radius
            radial += b[h, m] * momentum[h, m]
        for m in range(M):
            momentum[h, m] -= radial * b[h, m]
        speed = np.sqrt(sum_of_squares(momentum[h]))
        cos, sin = np.cos(speed * time), np.sin(speed * time)
        reach = sin / speed if speed > 0 else time
        radius *= np.exp(_RADIAL_PACE * radial * time)
        for m in range(M):
            direction = cos * b[h, m] + reach * momentum[h, m]
            momentum[h, m] = cos * momentum[h, m] - speed * sin * b[h, m] + radial * direction
            b[h, m] = radius * direction
