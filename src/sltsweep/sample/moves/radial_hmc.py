"""Hamiltonian Monte Carlo for wide networks, in each unit's log radius and direction.

In b itself one step size cannot serve units whose lengths differ by orders of magnitude, and
large units lag behind while the chain looks settled. In these coordinates a unit shrinks, grows
and turns at the same pace at any length. Radii are taken from the pivot, so a unit that the data
hold close to a teacher's takes short steps too.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sltsweep.compiled import Array, kernel, kernel_in_place, kernel_part
from sltsweep.model.network import columns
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

# A feature of degree d changes d times faster with the radius than with the direction.
_RADIAL_PACE = 0.5


@kernel
def radial_trajectory(
    target: Target, b: Array, top: int, bottom: int, step: float, leaps: int, rng: Generator
) -> tuple[float, float]:
    """One update of b[top:bottom]. Returns the likelihood and the acceptance rate.

    `step` is about the angle by which a unit turns in one leap.
    """
    network, time = target.data.network, step * (0.6 + 0.8 * rng.random())
    # A unit's momentum: its part along the offset drives the log radius, the rest turns it.
    momentum, offset, position = np.empty_like(b), b.copy(), b.copy()
    fill_normal(rng, momentum)
    _add(offset, b, target.pivot, -1.0)
    change = -_log_density(target, b, offset, momentum)
    start = value = 0.0
    for leap in range(leaps + 1):
        fit = evaluate(target.data, position, True)
        value = fit.log_likelihood
        start = value if leap == 0 else start
        add_prior_gradient(target, position, fit.gradient)
        for layer in range(network.depth):
            first, stop = columns(network, b, layer)
            whole = time / np.sqrt(stop - first)
            push = whole if 0 < leap < leaps else whole / 2
            for h in range(top, bottom):
                unit, pace = offset[h][first:stop], momentum[h][first:stop]
                _push(unit, pace, fit.gradient[h][first:stop], push)
                if leap < leaps:
                    _drift(unit, pace, whole)
        if leap < leaps:
            _add(position, offset, target.pivot, 1.0)
    change += value - start + _log_density(target, position, offset, momentum)
    if not accept(rng, change):
        return start, acceptance_rate(change)
    copy(b, position, 1.0)
    return value, acceptance_rate(change)


@kernel_in_place
def _add(out: Array, A: Array, B: Array, times: float) -> None:
    for h in range(A.shape[0]):
        for m in range(A.shape[1]):
            out[h, m] = A[h, m] + times * B[h, m]


@kernel_in_place
def _log_density(target: Target, b: Array, offset: Array, momentum: Array) -> float:
    """All but the likelihood."""
    value = log_prior(target, b) - 0.5 * sum_of_squares(momentum)
    for layer in range(target.data.network.depth):
        first, stop = columns(target.data.network, b, layer)
        for h in range(len(b)):  # the Jacobian, radius^M
            value += 0.5 * (stop - first) * np.log(sum_of_squares(offset[h][first:stop]))
    return value


@kernel_in_place
def _push(unit: Array, momentum: Array, gradient: Array, time: float) -> None:
    M, radius, along = len(unit), np.sqrt(sum_of_squares(unit)), 0.0
    for m in range(M):
        along += unit[m] * gradient[m]
    radial = _RADIAL_PACE * (along + M) - along
    for m in range(M):
        momentum[m] += time * (radius * gradient[m] + radial * unit[m] / radius)


@kernel_in_place
def _drift(unit: Array, momentum: Array, time: float) -> None:
    """Free flight, exactly: a great circle for the direction and a line for the log radius."""
    M, radius, radial = len(unit), np.sqrt(sum_of_squares(unit)), 0.0
    for m in range(M):
        unit[m] /= radius
        radial += unit[m] * momentum[m]
    for m in range(M):
        momentum[m] -= radial * unit[m]
    speed = np.sqrt(sum_of_squares(momentum))
    cos, sin = np.cos(speed * time), np.sin(speed * time)
    reach = sin / speed if speed > 0 else time
    radius *= np.exp(_RADIAL_PACE * radial * time)
    for m in range(M):
        direction = cos * unit[m] + reach * momentum[m]
        momentum[m] = cos * momentum[m] - speed * sin * unit[m] + radial * direction
        unit[m] = radius * direction


class Radial(NamedTuple):
    amount: int = 0  # the most leapfrog steps
    yields_to: int = -1  # the slot of a move that follows thin sheets, if there is one
    takes_over: bool = False  # that move's share of the work, where b is on no such sheet
    spare: bool = False  # whether it leaves out the units that a teacher holds

    def seconds(self, price: Prices) -> float:
        """Beside such a move, about half of the trajectories are cut short."""
        return price.gradient * (self.amount * (0.6 if self.yields_to >= 0 else 1) + 1)


@kernel_part
def _apply(
    own: Radial, target: Target, work: Workspace, b: Array, value: float, step: Step, rng: Generator
) -> tuple[float, float]:
    # On a thin sheet these steps lead nowhere, and a short trajectory keeps them tuned.
    lead, top = lead_over(own.yields_to, step), held_units(target.pivot) if own.spare else 0
    most = 2 if lead < 1 / 8 else own.amount * (2 if own.takes_over and lead > 1 / 2 else 1)
    if top == len(b):
        return value, IDLE
    leaps = leaps_for(step, most, rng)
    return (
        radial_trajectory(target, b, top, len(b), step.size, leaps, rng) if leaps else (value, 0.0)
    )


class HeldRadial(NamedTuple):
    """For the units that a teacher holds, whose step is then not bound by the spare ones'."""

    amount: int = 0

    def seconds(self, price: Prices) -> float:
        return price.gradient * (self.amount + 1)


@kernel_part
def _apply_to_held(
    own: HeldRadial,
    target: Target,
    work: Workspace,
    b: Array,
    value: float,
    step: Step,
    rng: Generator,
) -> tuple[float, float]:
    held = held_units(target.pivot)
    if not held:
        return value, IDLE
    leaps = leaps_for(step, own.amount, rng)
    return radial_trajectory(target, b, 0, held, step.size, leaps, rng) if leaps else (value, 0.0)


MOVE, HELD_MOVE = Move(Radial, _apply, TRAJECTORY), Move(HeldRadial, _apply_to_held, TRAJECTORY)
