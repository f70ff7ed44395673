"""Walkers and chains of the joint sampler.

All their state is in arrays, so they can stop after any visit and go on the same.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sltsweep.compiled import Array
from sltsweep.sample.chain import Schedule
from sltsweep.sample.joint.hmc import STEP, State, relax, sample
from sltsweep.sample.joint.target import JointTarget, Point
from sltsweep.sample.ladder import Ladder
from sltsweep.sample.posterior import Data
from sltsweep.sample.trace import FEATURES, empty_trace

_WALKER_STEP = 1.2
_WALKER_ERROR = 3e-4  # in energy, a coordinate; about the relative bias that it leaves
_CHAIN_ERROR = 2.0  # past which warm-up shortens the step
_CHAIN_STEP = 4.2  # over the eighth root of the dimension, for an energy error near ½

Targets = Callable[[int], JointTarget]  # of each rung


class Joint(NamedTuple):
    """The settings that a `Schedule` lacks."""

    leaps: int  # of five gradients, in a chain's visit
    path_leaps: int  # in a walker's
    path_visits: int  # of each rung
    fresh_points: int  # on which a chain also averages its outputs
    search: int  # rungs before the aligned path, on which its common vector finds a place


class JointWalker(NamedTuple):
    done: NDArray[np.int64]  # (1,) visits so far
    position: Array
    momentum: Array
    steps: Array
    trace: Array  # (rungs, visits, columns)
    b: Array  # a view of the position


class JointChain(NamedTuple):
    """`steps`, `trace` and `means` are as in a `Chain`."""

    done: NDArray[np.int64]
    position: Array
    momentum: Array
    steps: Array
    trace: Array
    means: Array
    fresh: Array  # (rungs, N, points) the mean of the outputs on fresh points, times √(n/points)


def start_walker(b: Array, N: int, rungs: int, visits: int, rng: Generator) -> JointWalker:
    position = np.concatenate([rng.standard_normal(len(b) * N), b], axis=None)
    state = position, rng.standard_normal(len(position)), np.full(3, _WALKER_STEP)
    view = position[-b.size :].reshape(b.shape)
    return JointWalker(np.zeros(1, np.int64), *state, empty_trace(rungs, visits), view)


def walk(targets: Targets, walker: JointWalker, leaps: int, rng: Generator) -> Iterator[None]:
    """Yields after each visit. A walker needs no Metropolis test, since its lag is measured."""
    state, (rungs, visits, _) = State(*walker[1:4]), walker.trace.shape
    most, point = max(_CHAIN_ERROR, _WALKER_ERROR * len(state.position)), None
    while walker.done[0] < rungs * visits:
        r, age = divmod(int(walker.done[0]), visits)
        if age == 0 and r > 0:
            _carry(targets(r - 1), targets(r), state.position)
            state.steps[STEP] = min(_WALKER_STEP, 1.1 * state.steps[STEP])
        if age == 0 or point is None:
            target = targets(r)
            point = target.at(state.position.copy())
        point = relax(target, point, state, leaps, most, rng)
        target.record(point, walker.trace[r, age])
        walker.done[0] += 1
        yield


def start_chain(ladder: Ladder, schedule: Schedule, walker: JointWalker, fresh: int) -> JointChain:
    rungs, (N, K), steps = len(ladder.amplitude), ladder.noise.shape, walker.steps.copy()
    steps[STEP] = min(steps[STEP], _CHAIN_STEP * len(walker.position) ** (-1 / 8))
    return JointChain(
        done=np.zeros(1, np.int64),
        position=walker.position.copy(),
        momentum=walker.momentum.copy(),
        steps=np.repeat(steps[None], rungs, axis=0),
        trace=empty_trace(rungs, schedule.draws),
        means=np.zeros((rungs, N + 1, K)),
        fresh=np.zeros((rungs, N, fresh)),
    )


def advance(
    targets: Targets,
    schedule: Schedule,
    chain: JointChain,
    fresh: list[Data],
    leaps: int,
    rng: Generator,
) -> Iterator[None]:
    """From the top rung down, with a warm-up at each. Yields after each visit."""
    top, draws, point = len(chain.trace) - 1, schedule.draws, None
    visits = [
        (r, draw)
        for r in range(top, -1, -1)
        for draw in range(-(schedule.warm_up if r == top else schedule.anneal), draws)
    ]
    for r, draw in visits[chain.done[0] :]:
        state = State(chain.position, chain.momentum, chain.steps[r])
        if r < top and draw == -schedule.anneal:
            _carry(targets(r + 1), targets(r), chain.position)
            chain.steps[r], point = chain.steps[r + 1], None
        if point is None:
            target = targets(r)
            point = target.at(chain.position.copy())
        if draw < 0:
            point = relax(target, point, state, leaps, _CHAIN_ERROR, rng)
        else:
            point = sample(target, point, state, leaps, rng)
            _record(target, point, chain, r, draw, fresh)
        if draw == draws - 1:  # they cost several gradients, and hardly vary
            chain.trace[r, :, FEATURES] = target.effective_features(point, rng)
        chain.done[0] += 1
        yield


def _record(
    target: JointTarget, point: Point, chain: JointChain, r: int, draw: int, fresh: list[Data]
) -> None:
    draws = chain.trace.shape[1]
    target.record(point, chain.trace[r, draw])
    chain.means[r, :-1] += (target.data.y - point.g) / draws
    chain.means[r, -1] += (point.g**2).sum(axis=0) / draws
    if fresh:
        chain.fresh[r] += target.outputs(point, fresh[r]) / draws


def _carry(source: JointTarget, target: JointTarget, position: Array) -> None:
    """Rescale b's offsets by the change that is guessed from one rung to the next. u needs none."""
    b = source.split(position)[1]
    own = source.offsets(b)
    before = source.guess.log_scale(source.tau, np.log(np.mean(own**2)) / 2)
    b[:] = (b - own) + own * np.exp(target.guess.log_scale(target.tau, before) - before)
