"""One Markov chain on a ladder of sample sizes: annealing, warm-up, then replica exchange.

A chain advances in steps, each the visit of one rung, and all its state is in `Chain`. So it
can stop after any step and go on with the same result.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sltsweep.compiled import Array, kernel_in_place, kernel_part
from sltsweep.model.network import log_scale
from sltsweep.sample.adaptation import settle
from sltsweep.sample.ladder import Ladder, rung
from sltsweep.sample.posterior import sum_of_squares
from sltsweep.sample.target import Target, Workspace, accept, copy, likelihood
from sltsweep.sample.trace import empty_trace, record
from sltsweep.sample.visit import Moves, may_align, visit


class Schedule(NamedTuple):
    anneal: int  # visits of a rung on arrival
    warm_up: int  # sweeps of the ladder that tune the steps
    draws: int
    thin: int  # sweeps a draw
    kept: int  # draws of b that are stored; divides `draws`
    rescale: bool  # b in an exchange
    traced: bool = True  # False stores draws of b and nothing else


class Chain(NamedTuple):
    upward: bool  # annealed up from the lowest rung, or down from the top one
    done: NDArray[np.int64]  # (2,) steps taken, and round trips
    b: Array  # one a rung
    pivot: Array
    log_likelihood: Array  # (rungs,)
    steps: Array  # (rungs, moves)
    log_scale: Array  # (rungs,) running mean, which exchanges use to rescale b
    journey: NDArray[np.int64]  # (rungs,) 1 once a state has been at the bottom, 2 then the top
    trace: Array  # (rungs, draws, columns)
    kept: Array  # (rungs, kept) draws of b
    means: Array  # (rungs, N + 1, K) the `sums` of `record`
    bridge: Array  # (rungs, 2) log Σ √ratio of the exchanges up and down


def start_chain(
    ladder: Ladder, schedule: Schedule, b: Array, pivot: Array, steps: Array, upward: bool
) -> Chain:
    rungs, (N, K) = len(ladder.amplitude), ladder.noise.shape
    return Chain(
        upward=upward,
        done=np.zeros(2, np.int64),
        b=np.repeat(b[None], rungs, axis=0),
        pivot=pivot,
        log_likelihood=np.zeros(rungs),
        steps=np.repeat(steps[None], rungs, axis=0),
        log_scale=np.zeros(rungs),
        journey=np.zeros(rungs, np.int64),
        trace=empty_trace(rungs, schedule.draws),
        kept=np.zeros((rungs, schedule.kept, *b.shape)),
        means=np.zeros((rungs, N + 1, K)),
        bridge=np.full((rungs, 2), -np.inf),
    )


@kernel_in_place
def advance(
    ladder: Ladder,
    schedule: Schedule,
    moves: Moves,
    chain: Chain,
    work: Workspace,
    most: int,
    rng: Generator,
) -> bool:
    """Take up to `most` steps. True once the chain is complete."""
    rungs = len(chain.b)
    annealing = rungs * schedule.anneal
    total = annealing + rungs * (schedule.warm_up + schedule.draws * schedule.thin)
    for step in range(chain.done[0], min(total, chain.done[0] + most)):
        if step < annealing:
            passed, age = divmod(step, schedule.anneal)
            r, sweep, sampled = passed if chain.upward else rungs - 1 - passed, -1, -1
            if age == 0:
                _arrive(ladder, moves, chain, work, r, passed == 0, rng)
        else:
            sweep, r = divmod(step - annealing, rungs)
            age, sampled = schedule.anneal + sweep, sweep - schedule.warm_up
        target, b = Target(rung(ladder, r), chain.pivot, 1.0), chain.b[r]
        if sampled >= 0 and sampled % schedule.thin == 0:
            _record(target, ladder, schedule, chain, r, sampled // schedule.thin)
        tuning = 1 / np.sqrt(1 + age) if sampled < 0 else 0.0
        value = chain.log_likelihood[r]
        chain.log_likelihood[r] = visit(target, moves, work, b, value, chain.steps[r], tuning, rng)
        scale = log_scale(ladder.network, b)
        chain.log_scale[r] += min(1.0, 2 * tuning**2) * (scale - chain.log_scale[r])
        # Even and odd pairs in turn, so that a state keeps its direction along the ladder.
        if sweep >= 0 and r > 0 and (r + sweep) % 2 == 0:
            _exchange(ladder, schedule, chain, work, r, sampled >= 0, rng)
        chain.done[0] += 1
    return chain.done[0] == total


@kernel_part
def _arrive(
    ladder: Ladder, moves: Moves, chain: Chain, work: Workspace, r: int, first: bool, rng: Generator
) -> None:
    b = chain.b[r]
    if not first:
        source = r - 1 if chain.upward else r + 1
        copy(b, chain.b[source], 1.0)
        copy(chain.steps[r : r + 1], chain.steps[source : source + 1], 1.0)
    target, step = Target(rung(ladder, r), chain.pivot, 1.0), -0.2 if chain.upward else 0.2
    chain.log_likelihood[r] = settle(target, work, b, step, may_align(moves), rng)
    chain.log_scale[r] = log_scale(ladder.network, b)


@kernel_part
def _record(
    target: Target, ladder: Ladder, schedule: Schedule, chain: Chain, r: int, draw: int
) -> None:
    b, growth = chain.b[r], ladder.growth[min(r, len(ladder.growth) - 1)]
    if draw % (schedule.draws // schedule.kept) == 0:
        copy(chain.kept[r, draw * schedule.kept // schedule.draws], b, 1.0)
    if schedule.traced:
        share = 1 / schedule.draws
        record(target, b, ladder.noise, growth, chain.trace[r, draw], chain.means[r], share)


@kernel_part
def _exchange(
    ladder: Ladder,
    schedule: Schedule,
    chain: Chain,
    work: Workspace,
    r: int,
    sampling: bool,
    rng: Generator,
) -> None:
    """Offer to swap rungs r − 1 and r.

    At zero truth b shrinks like a power of n. Rescaling the two states on the way makes
    neighbouring rungs overlap however many weights there are.
    """
    shift = chain.log_scale[r] - chain.log_scale[r - 1] if schedule.rescale else 0.0
    lower, upper = chain.b[r - 1], chain.b[r]
    raised, lowered = work.proposals[0], work.proposals[1]
    copy(raised, lower, np.exp(shift))
    copy(lowered, upper, np.exp(-shift))
    raised_value = likelihood(rung(ladder, r), work, raised)
    lowered_value = likelihood(rung(ladder, r - 1), work, lowered)
    up = raised_value - chain.log_likelihood[r - 1] + lower.size * shift
    up += 0.5 * (sum_of_squares(lower) - sum_of_squares(raised))
    down = lowered_value - chain.log_likelihood[r] - lower.size * shift
    down += 0.5 * (sum_of_squares(upper) - sum_of_squares(lowered))
    if sampling:
        bridge = chain.bridge[r]
        bridge[0], bridge[1] = np.logaddexp(bridge[0], up / 2), np.logaddexp(bridge[1], down / 2)
    journey = chain.journey
    if accept(rng, up + down):
        copy(lower, lowered, 1.0)
        copy(upper, raised, 1.0)
        chain.log_likelihood[r - 1], chain.log_likelihood[r] = lowered_value, raised_value
        journey[r - 1], journey[r] = journey[r], journey[r - 1]
    if r == 1:
        chain.done[1] += journey[r - 1] == 2
        journey[r - 1] = 1
    if r == len(journey) - 1 and journey[r] == 1:
        journey[r] = 2
