"""A visit: one round of the moves that a run uses, with their steps tuned on the way."""

from collections.abc import Callable
from functools import reduce

import numpy as np
from numpy.random import Generator

from sltsweep.compiled import Array, kernel_in_place, kernel_part
from sltsweep.sample.adaptation import tuned
from sltsweep.sample.moves import (
    aligned,
    basis_hmc,
    deep_basis,
    gibbs,
    layers,
    newton,
    radial_hmc,
    signs,
    singular,
    stretch,
    units,
)
from sltsweep.sample.moves.move import IDLE, Settings, Step
from sltsweep.sample.target import Target, Workspace

MOVES = (
    gibbs.MOVE,
    newton.MOVE,
    radial_hmc.HELD_MOVE,
    radial_hmc.MOVE,
    basis_hmc.MOVE,
    basis_hmc.OFFSETS_MOVE,
    deep_basis.MOVE,
    aligned.MOVE,
    singular.MOVE,
    units.MOVE,
    layers.MOVE,
    signs.MOVE,
    stretch.MOVE,
)

Moves = tuple[Settings, ...]  # of every move, in that order
_Round = Callable[..., float]


def slot(settings: type) -> int:
    return [move.settings for move in MOVES].index(settings)


def moves_of(*chosen: Settings) -> Moves:
    """Others are left out. Of two settings for one move, the later counts."""
    given = {slot(type(settings)): settings for settings in chosen}
    return tuple(given.get(i, move.settings()) for i, move in enumerate(MOVES))


_SHIFT = slot(aligned.Shift)


@kernel_in_place
def may_align(moves: Moves) -> bool:
    """Whether these are the moves of a network that has an aligned phase."""
    return moves[_SHIFT].amount > 0


def first_steps() -> Array:
    return np.array([move.tuner.first for move in MOVES])


@kernel_part
def _no_move(
    target: Target,
    moves: Moves,
    work: Workspace,
    b: Array,
    value: float,
    steps: Array,
    tuning: float,
    rng: Generator,
) -> float:
    return value


def _followed_by(earlier: _Round, i: int) -> _Round:
    """Compiled code cannot loop over functions, so the round is nested into one."""
    apply, (_, goal, gain, longest) = MOVES[i].apply, MOVES[i].tuner

    @kernel_part
    def longer(
        target: Target,
        moves: Moves,
        work: Workspace,
        b: Array,
        value: float,
        steps: Array,
        tuning: float,
        rng: Generator,
    ) -> float:
        value = earlier(target, moves, work, b, value, steps, tuning, rng)
        if moves[i].amount:
            size = abs(steps[i])
            value, rate = apply(
                moves[i], target, work, b, value, Step(size, steps, tuning == 0), rng
            )
            steps[i] = (
                -size if rate == IDLE else tuned(size, gain * tuning * (rate - goal), longest)
            )
        return value

    return longer


_round = reduce(_followed_by, range(len(MOVES)), _no_move)


@kernel_in_place
def visit(
    target: Target,
    moves: Moves,
    work: Workspace,
    b: Array,
    value: float,
    steps: Array,
    tuning: float,
    rng: Generator,
) -> float:
    """Move b, whose likelihood is `value`, and return the new one. Steps adapt at rate `tuning`."""
    return _round(target, moves, work, b, value, steps, tuning, rng)
