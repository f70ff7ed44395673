"""What every move is. Its module names one as `MOVE`, and `visit.py` lists those."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, Self

import numpy as np
from numpy.random import Generator

from sltsweep.compiled import Array, kernel_in_place
from sltsweep.sample.posterior import sum_of_squares

_TURN = 1.5  # radians a trajectory: about a quarter turn forgets the start
_LONGEST = 12  # times the usual leaps, so that the shortest chain still has several trajectories
IDLE = -1.0  # in place of an acceptance rate, from a move that does not apply to the present b


class Prices(NamedTuple):
    """The sizes of a target, and the nominal seconds of the operations that moves are made of."""

    H: int
    K: int
    depth: int
    fan_in: int  # of the first layer
    weights: int
    gradient: float
    likelihood: float
    column: float  # one unit's feature, against the basis of the others
    svd: float  # of one layer
    loop_flop: float
    blas_flop: float
    matrix_flop: float  # the one of those two that a matrix over all weights runs at


class Settings(Protocol):
    """A named tuple, whose defaults leave the move out."""

    @property
    def amount(self) -> int: ...
    def seconds(self, price: Prices) -> float: ...
    def _replace(self, *, amount: int) -> Self: ...


class Tuner(NamedTuple):
    """How a move's step adapts. By default it has none."""

    first: float = 1.0
    rate: float = 0.0  # of acceptance, that it aims at
    gain: float = 0.0
    longest: float = 1.0


# In radians a leap. Beskos and others (2013) find a best rate of 0.65, and a higher one is safer.
TRAJECTORY = Tuner(first=0.3, rate=0.7, gain=1.5)


class Step(NamedTuple):
    size: float
    of_all: Array  # the sizes of all moves' steps, negated while a move is idle
    tuned: bool  # whether it is now fixed


class Move(NamedTuple):
    settings: Callable[[], Settings]
    # From settings, target, workspace, b, its likelihood, a `Step` and a random stream: changes
    # b in place, and returns its likelihood and the acceptance rate.
    apply: Callable[..., tuple[float, float]]
    tuner: Tuner = Tuner()


@kernel_in_place
def leaps_for(step: Step, usual: int, rng: Generator) -> int:
    """A quarter turn, if that takes no more than the usual leaps. 0 means no trajectory.

    Short trajectories only diffuse. So a tuned step that is small gets longer ones, at the same
    mean cost, since they are rarer in proportion.
    """
    needed = np.ceil(_TURN / step.size)
    if needed <= usual or usual <= 2 or not step.tuned:
        return max(2, int(min(usual, needed)))
    times = 1 + rng.random() * (min(needed / usual, _LONGEST) - 1)
    return int(times * usual) if rng.random() * times < 1 else 0


@kernel_in_place
def lead_over(rival: int, step: Step) -> float:
    """This step over that of the move in another slot, or NaN if there is none."""
    return step.size / abs(step.of_all[rival]) if rival >= 0 else np.nan


@kernel_in_place
def held_units(pivot: Array) -> int:
    """How many rows of b, from the first, stay near a teacher's units. The others are spare."""
    for h in range(len(pivot)):
        if sum_of_squares(pivot[h]) == 0:
            return h
    return len(pivot)
