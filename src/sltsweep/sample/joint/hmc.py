"""HMC in millions of dimensions, where only a method of fourth order takes long steps."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sltsweep.compiled import Array
from sltsweep.sample.joint.target import JointTarget, Point

# The minimum-norm scheme of Omelyan, Mryglod and Folk, with five gradients a step.
_KICKS = (0.08398315262876693, 0.6822365335719091, -0.26621968620067603)
_DRIFTS = (0.2539785108410595, -0.03230286765269967)
KICKS, DRIFTS = (*_KICKS, *_KICKS[::-1]), (*_DRIFTS, 1 - 2 * sum(_DRIFTS), *_DRIFTS[::-1])
_FRICTION = 0.5  # on the momentum. The slowest modes have about a third of the typical frequency
STEP, SPEED_OF_U, SPEED_OF_B = range(3)


class State(NamedTuple):
    """Views into a walker or a chain."""

    position: Array
    momentum: Array
    steps: Array  # the step, and what a unit of momentum moves u and b by in unit time


def set_speeds(target: JointTarget, point: Point, steps: Array) -> None:
    """The mean squared force is the mean curvature, so the typical frequency becomes 1."""
    steps[SPEED_OF_U:] = [np.mean(part**2) ** -0.5 for part in target.split(point.gradient)]


def propose(
    target: JointTarget, point: Point, state: State, leaps: int, rng: Generator
) -> tuple[Point, Array, float]:
    """Renew a part of the state's momentum. Gives a new point, its momentum and energy error."""
    step = state.steps[STEP] * rng.uniform(0.9, 1.1)
    kept = math.exp(-_FRICTION * leaps * state.steps[STEP])
    state.momentum[:] *= kept
    state.momentum[:] += math.sqrt(1 - kept**2) * rng.standard_normal(len(state.momentum))
    momentum, length = state.momentum.copy(), np.empty_like(state.momentum)
    for part, speed in zip(target.split(length), state.steps[SPEED_OF_U:], strict=True):
        part[:] = step * speed
    before = point.potential + momentum @ momentum / 2
    stretched = partial(target.stretched, speed_of_b=state.steps[SPEED_OF_B])
    for _ in range(leaps):
        for kick, drift in zip(KICKS, DRIFTS, strict=False):
            momentum -= kick * length * stretched(point.gradient)
            point = target.at(point.position + stretched(drift * length * momentum))
        momentum -= KICKS[-1] * length * stretched(point.gradient)
    return point, momentum, float(point.potential + momentum @ momentum / 2 - before)


def sample(target: JointTarget, point: Point, state: State, leaps: int, rng: Generator) -> Point:
    """One trajectory with a Metropolis test, which turns the momentum round if it fails."""
    end, momentum, error = propose(target, point, state, leaps, rng)
    if error < rng.standard_exponential():
        state.position[:], state.momentum[:] = end.position, momentum
        return end
    state.momentum[:] *= -1
    return point


def relax(
    target: JointTarget, point: Point, state: State, leaps: int, most: float, rng: Generator
) -> Point:
    """One that is refused only if it diverges. An energy error over `most` shortens the step."""
    set_speeds(target, point, state.steps)
    end, momentum, error = propose(target, point, state, leaps, rng)
    if not abs(error) <= most:
        state.steps[STEP] *= max(0.7, (most / abs(error)) ** (1 / 8))
    if not error < 30 * most:
        return point
    state.position[:], state.momentum[:] = end.position, momentum
    return end
