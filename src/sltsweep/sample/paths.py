"""A walker follows one phase of the posterior along a path, and records the slope of F.

The path is a sequence of rungs, each with its own weight n of the data or scale τ of the prior.
All of a walker's state is in `Walker`, so it can stop after any visit and go on the same.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sltsweep.compiled import Array, kernel_in_place
from sltsweep.sample.adaptation import settle
from sltsweep.sample.ladder import Ladder, rung
from sltsweep.sample.target import Target, Workspace, copy
from sltsweep.sample.trace import empty_trace, record
from sltsweep.sample.visit import Moves, first_steps, may_align, visit

_TUNING = 0.5  # the target keeps changing, so the steps keep adapting


class Path(NamedTuple):
    ladder: Ladder
    taus: Array  # (rungs,)
    visits: int  # of each rung
    shrinks: bool  # whether b is expected to shrink along it
    units: Array  # (H₀, M) of a teacher, for a walker that has to find them; else empty
    mirrored: bool = False  # whether each unit's prior is an even mixture about ± its pivot


class Walker(NamedTuple):
    done: NDArray[np.int64]  # (1,) visits so far
    b: Array
    pivot: Array
    log_likelihood: Array  # (1,)
    steps: Array
    trace: Array  # (rungs, visits, columns) after each visit; empty if F is not wanted


def start_walker(path: Path, b: Array, pivot: Array, traced: bool) -> Walker:
    trace = empty_trace(len(path.taus) if traced else 0, path.visits)
    return Walker(np.zeros(1, np.int64), b, pivot.copy(), np.zeros(1), first_steps(), trace)


@kernel_in_place
def walk(
    path: Path, moves: Moves, walker: Walker, work: Workspace, most: int, rng: Generator
) -> bool:
    """Make up to `most` visits. True once the walker is at the end of the path."""
    ladder, b, value = path.ladder, walker.b, walker.log_likelihood
    total = path.visits * len(path.taus)
    for step in range(walker.done[0], min(total, walker.done[0] + most)):
        r, age = divmod(step, path.visits)
        target = Target(rung(ladder, r), walker.pivot, path.taus[r])
        if age == 0:
            follow_units(path.units, b, walker.pivot)
            value[0] = settle(target, work, b, -0.2 if path.shrinks else 0.2, may_align(moves), rng)
        value[0] = visit(target, moves, work, b, value[0], walker.steps, _TUNING, rng)
        if path.mirrored:
            _redraw_sides(target, b, rng)
        if len(walker.trace):
            growth = ladder.growth[min(r, len(ladder.growth) - 1)]
            record(target, b, ladder.noise, growth, walker.trace[r, age], b[:0], 0.0)
        walker.done[0] += 1
    return walker.done[0] == total


@kernel_in_place
def _redraw_sides(target: Target, b: Array, rng: Generator) -> None:
    """A Gibbs draw of the mixture's component for each unit, which is the sign of its pivot."""
    pivot, tau = target.pivot, target.tau
    for h in range(len(b)):
        along = 0.0
        for m in range(b.shape[1]):
            along += b[h, m] * pivot[h, m]
        if rng.random() * (1 + np.exp(2 * (1 - tau) * along / tau**2)) < 1:
            copy(pivot[h : h + 1], pivot[h : h + 1], -1.0)


@kernel_in_place
def follow_units(units: Array, b: Array, pivot: Array) -> None:
    """Make each of these units the pivot of the nearest one of b, if that is near at all.

    Those come first in b, as `held_units` expects.
    """
    if not len(units):
        return
    (H, M), held = b.shape, 0
    for h in range(H):
        for m in range(M):
            pivot[h, m] = 0.0
    for unit in units:
        nearest, least = -1, 0.0
        for m in range(M):
            least += unit[m] ** 2 / 4
        for h in range(held, H):
            distance = 0.0
            for m in range(M):
                distance += (b[h, m] - unit[m]) ** 2
            if distance < least:
                nearest, least = h, distance
        if nearest >= 0:
            for m in range(M):
                b[held, m], b[nearest, m] = b[nearest, m], b[held, m]
                pivot[held, m] = unit[m]
            held += 1
