"""One Markov chain on a ladder of sample sizes: annealing, warm-up, then replica exchange.

A chain advances in steps, each the visit of one rung, and all its state is in `Chain`. So it
can stop after any step and go on with the same result.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from sltsweep.compiled import Array, kernel, kernel_in_place, kernel_part
from sltsweep.inference import basis as factor
from sltsweep.inference.basis import Basis
from sltsweep.inference.hmc import trajectory
from sltsweep.inference.newton import newton_move
from sltsweep.inference.posterior import Data, Fit, evaluate, sum_of_squares
from sltsweep.inference.unit_moves import accept, log_uniform, update_units

# The columns of `Chain.trace`.
LAMBDA, LOG_SCALE, FEATURES, STEIN, LOG_LIKELIHOOD = range(5)


class Ladder(NamedTuple):
    """One data set, with its noise held fixed, at growing weights."""

    activation: int
    x: Array  # (M, K)
    root: Array  # (rungs, K)
    y: Array  # (rungs, N, K)
    noise: Array  # (N, K)
    growth: Array  # (rungs, K) d log weight / d log n
    scratch: Array


class Schedule(NamedTuple):
    lowest: int  # the rungs below this are only passed through, on the way up from the prior
    anneal: int  # visits of a rung on arrival
    warm_up: int  # sweeps of the ladder that tune the steps
    draws: int
    thin: int  # sweeps a draw
    kept: int  # draws of b that are stored; divides `draws`
    visits: int  # units moved in a visit; 0 selects HMC
    tries: int  # proposals for each of them
    teacher: bool
    traced: bool = True  # False stores draws of b and nothing else


class Chain(NamedTuple):
    upward: bool  # annealed up from the prior, or down from the top rung
    done: NDArray[np.int64]  # (2,) steps taken, and round trips
    b: Array  # (rungs, H, M)
    log_likelihood: Array  # (rungs,)
    steps: Array  # (rungs, 2) of the scaling move and of HMC
    log_scale: Array  # (rungs,) running mean, which exchanges use to rescale b
    journey: NDArray[np.int64]  # (rungs,) 1 once a state has been at the bottom, 2 then the top
    trace: Array  # (sampled rungs, draws, 5)
    kept: Array  # (sampled rungs, kept, H, M)
    residual: Array  # (sampled rungs, N, K) mean over the draws
    bridge: Array  # (sampled rungs, 2) log Σ √ratio of the exchanges up and down


def start_chain(ladder: Ladder, schedule: Schedule, b: Array, upward: bool) -> Chain:
    rungs = len(ladder.root)
    sampled = rungs - schedule.lowest
    return Chain(
        upward=upward,
        done=np.zeros(2, np.int64),
        b=np.repeat(b[None], rungs, axis=0),
        log_likelihood=np.zeros(rungs),
        steps=np.full((rungs, 2), (1 / np.sqrt(b.size), 0.3)),
        log_scale=np.zeros(rungs),
        journey=np.zeros(rungs, np.int64),
        trace=np.zeros((sampled, schedule.draws, 5)),
        kept=np.zeros((sampled, schedule.kept, *b.shape)),
        residual=np.zeros((sampled, *ladder.noise.shape)),
        bridge=np.full((sampled, 2), -np.inf),
    )


class Workspace(NamedTuple):
    basis: Basis  # empty for HMC
    room: Array  # (H + 1, M), for the moves of one unit
    proposals: Array  # (2, H, M)


def make_workspace(ladder: Ladder, schedule: Schedule, H: int) -> Workspace:
    (N, K), M = ladder.noise.shape, len(ladder.x)
    basis = factor.empty_basis(H if schedule.visits else 0, N, K)
    return Workspace(basis, np.empty((H + 1, M)), np.empty((2, H, M)))


@kernel_part
def _rung(ladder: Ladder, r: int) -> Data:
    return Data(ladder.activation, ladder.x, ladder.root[r], ladder.y[r], ladder.scratch)


at_rung = _rung.py_func


@kernel_in_place
def log_scale(b: Array) -> float:
    return 0.5 * np.log(sum_of_squares(b) / b.size)


@kernel_in_place
def advance(
    ladder: Ladder, schedule: Schedule, chain: Chain, work: Workspace, most: int, rng: Generator
) -> bool:
    """Take up to `most` steps. True once the chain is complete."""
    rungs = len(ladder.y)
    sampled = rungs - schedule.lowest
    annealing = schedule.anneal * (rungs if chain.upward else sampled)
    total = annealing + sampled * (schedule.warm_up + schedule.draws * schedule.thin)
    for step in range(chain.done[0], min(total, chain.done[0] + most)):
        if step < annealing:
            passed, age = divmod(step, schedule.anneal)
            r = passed if chain.upward else rungs - 1 - passed
            if age == 0:
                _arrive(ladder, schedule, chain, work, r, passed == 0, rng)
            _visit(ladder, schedule, chain, work, r, 1 / np.sqrt(1 + age), -1, rng)
        else:
            sweep, r = divmod(step - annealing, sampled)
            r += schedule.lowest
            age = sweep - schedule.warm_up
            tuning = 1 / np.sqrt(schedule.anneal + sweep + 1) if age < 0 else 0.0
            draw = age // schedule.thin if age >= 0 and age % schedule.thin == 0 else -1
            _visit(ladder, schedule, chain, work, r, tuning, draw, rng)
            # Even and odd pairs in turn, so that a state keeps its direction along the ladder.
            if r > schedule.lowest and (r + sweep) % 2 == 0:
                _exchange(ladder, schedule, chain, work, r, age >= 0, rng)
        chain.done[0] += 1
    return chain.done[0] == total


@kernel_part
def _likelihood(data: Data, basis: Basis, b: Array) -> float:
    return factor.build(basis, data, b, False) if len(basis.Q) else _wide_likelihood(data, b)


@kernel
def _wide_likelihood(data: Data, b: Array) -> float:
    return evaluate(data, b, False).log_likelihood


@kernel_in_place
def _copy(target: Array, source: Array, times: float) -> None:
    for i in range(source.shape[0]):
        for j in range(source.shape[1]):
            target[i, j] = times * source[i, j]


@kernel_part
def _arrive(
    ladder: Ladder,
    schedule: Schedule,
    chain: Chain,
    work: Workspace,
    r: int,
    first: bool,
    rng: Generator,
) -> None:
    """Take over the last rung's state, and let its scale settle by ever shorter steps."""
    data, b = _rung(ladder, r), chain.b[r]
    step = 0.4
    if not first:
        source = r - 1 if chain.upward else r + 1
        _copy(b, chain.b[source], 1.0)
        chain.steps[r, 0], chain.steps[r, 1] = chain.steps[source, 0], chain.steps[source, 1]
    elif not chain.upward:
        step = max(1.0, -log_scale(b) / 2)
    value = _likelihood(data, work.basis, b)
    if chain.upward and not schedule.visits:
        # With many inputs a unit at the prior's scale saturates, and shrinking it a little gains
        # nothing. The small-b region lies behind that barrier.
        for jump in (-2.0, -3.0):
            proposed, change = _stretched(data, work, b, value, jump, False, rng)
            if change > 0:
                _copy(b, work.proposals[0], 1.0)
                value = proposed
                break
    sign = -1.0 if chain.upward else 1.0
    while step * np.sqrt(b.size) > 0.5:
        # Greedy, so not a Markov move: go on while the density rises, then turn at half the step.
        for _ in range(50):
            proposed, change = _stretched(data, work, b, value, sign * step, False, rng)
            if not change > 0:
                break
            _copy(b, work.proposals[0], 1.0)
            value = proposed
        step, sign = step / 2, -sign
    chain.log_likelihood[r], chain.log_scale[r] = value, log_scale(b)


@kernel_part
def _visit(
    ladder: Ladder,
    schedule: Schedule,
    chain: Chain,
    work: Workspace,
    r: int,
    tuning: float,
    draw: int,
    rng: Generator,
) -> None:
    """Record the state if `draw` ≥ 0, then move it. Steps adapt at the rate `tuning`."""
    data, b = _rung(ladder, r), chain.b[r]
    value = chain.log_likelihood[r]
    if draw >= 0 and draw % (schedule.draws // schedule.kept) == 0:
        _copy(chain.kept[r - schedule.lowest, draw * schedule.kept // schedule.draws], b, 1.0)
    if not schedule.traced:
        draw = -1
    if draw >= 0 or schedule.teacher or not schedule.visits:
        value = _use_gradient(ladder, schedule, chain, r, tuning, draw, rng)
    if schedule.visits:
        value = update_units(work.basis, data, b, schedule.visits, schedule.tries, work.room, rng)
        if b.shape[1] > 1:
            step = log_uniform(rng, 0.3, 2.0) / np.sqrt(len(b))
            value, _rate = _stretch(data, work, b, value, step, True, rng)
    step = chain.steps[r, 0] * log_uniform(rng, 0.5, 2.0)
    chain.log_likelihood[r], rate = _stretch(data, work, b, value, step, False, rng)
    chain.steps[r, 0] *= np.exp(2 * tuning * (rate - 0.4))  # 0.44 is best in one dimension
    chain.log_scale[r] += min(1.0, 2 * tuning**2) * (log_scale(b) - chain.log_scale[r])


@kernel
def _use_gradient(
    ladder: Ladder,
    schedule: Schedule,
    chain: Chain,
    r: int,
    tuning: float,
    draw: int,
    rng: Generator,
) -> float:
    """A draw and the collective move share one gradient. Returns the likelihood after them."""
    data, b = _rung(ladder, r), chain.b[r]
    fit = evaluate(data, b, True)
    if draw >= 0:
        _record(ladder, schedule, chain, fit, r, draw)
    if schedule.visits:
        return newton_move(data, b, fit, rng) if schedule.teacher else fit.log_likelihood
    value, rate = trajectory(data, b, fit, chain.steps[r, 1], rng)
    chain.steps[r, 1] = min(1.0, chain.steps[r, 1] * np.exp(1.5 * tuning * (rate - 0.7)))
    return value


@kernel_part
def _stretch(
    data: Data, work: Workspace, b: Array, value: float, step: float, one_axis: bool, rng: Generator
) -> tuple[float, float]:
    """A Metropolis move by `_stretched`. Returns the likelihood and the acceptance rate."""
    proposed, change = _stretched(data, work, b, value, step * rng.standard_normal(), one_axis, rng)
    rate = 0.0 if np.isnan(change) else np.exp(min(0.0, change))
    if not accept(rng, change):
        return value, rate
    _copy(b, work.proposals[0], 1.0)
    return proposed, rate


@kernel_in_place
def _stretched(
    data: Data, work: Workspace, b: Array, value: float, by: float, one_axis: bool, rng: Generator
) -> tuple[float, float]:
    """Propose b times e^by, or only its part along a random input direction.

    Both keep every funnel that b is in. Returns the likelihood and the log Metropolis ratio.
    """
    (H, M), new, axis = b.shape, work.proposals[0], work.room[0]
    _copy(new, b, 1.0 if one_axis else np.exp(by))
    if one_axis:
        for m in range(M):
            axis[m] = rng.standard_normal()
        growth = np.expm1(by) / sum_of_squares(axis)
        for h in range(H):
            along = 0.0
            for m in range(M):
                along += b[h, m] * axis[m]
            for m in range(M):
                new[h, m] += growth * along * axis[m]
    jacobian = H * by if one_axis else H * M * by
    proposed = _likelihood(data, work.basis, new)
    return proposed, proposed - value + 0.5 * (sum_of_squares(b) - sum_of_squares(new)) + jacobian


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
    shift = 0.0 if schedule.teacher else chain.log_scale[r] - chain.log_scale[r - 1]
    lower, upper = chain.b[r - 1], chain.b[r]
    raised, lowered = work.proposals[0], work.proposals[1]
    _copy(raised, lower, np.exp(shift))
    _copy(lowered, upper, np.exp(-shift))
    raised_value = _likelihood(_rung(ladder, r), work.basis, raised)
    lowered_value = _likelihood(_rung(ladder, r - 1), work.basis, lowered)
    up = raised_value - chain.log_likelihood[r - 1] + lower.size * shift
    up += 0.5 * (sum_of_squares(lower) - sum_of_squares(raised))
    down = lowered_value - chain.log_likelihood[r] - lower.size * shift
    down += 0.5 * (sum_of_squares(upper) - sum_of_squares(lowered))
    if sampling:
        bridge = chain.bridge[r - schedule.lowest]
        bridge[0], bridge[1] = np.logaddexp(bridge[0], up / 2), np.logaddexp(bridge[1], down / 2)
    journey = chain.journey
    if accept(rng, up + down):
        _copy(lower, lowered, 1.0)
        _copy(upper, raised, 1.0)
        chain.log_likelihood[r - 1], chain.log_likelihood[r] = lowered_value, raised_value
        journey[r - 1], journey[r] = journey[r], journey[r - 1]
    if r - 1 == schedule.lowest:
        chain.done[1] += journey[r - 1] == 2
        journey[r - 1] = 1
    if r == len(journey) - 1 and journey[r] == 1:
        journey[r] = 2


@kernel_in_place
def _record(ladder: Ladder, schedule: Schedule, chain: Chain, fit: Fit, r: int, draw: int) -> None:
    b, row = chain.b[r], r - schedule.lowest
    (N, K), noise, growth = ladder.noise.shape, ladder.noise, ladder.growth
    residual, mean_residual, leverage = fit.residual, chain.residual[row], fit.leverage
    # λ̂ = −d log likelihood / d log n = ½⟨‖g‖² − ε·g⟩, for g = f − f₀ on the weighted design.
    twice_lambda = features = 0.0
    for k in range(K):
        features += leverage[k]
        twice_lambda += growth[r, k] * N * leverage[k]
    for j in range(N):
        for k in range(K):
            twice_lambda -= growth[r, k] * (noise[j, k] - residual[j, k]) * residual[j, k]
            mean_residual[j, k] += residual[j, k] / schedule.draws
    # b·∇ log p + HM has mean zero by Stein's lemma, and follows most of λ̂'s noise.
    stein = b.size - sum_of_squares(b)
    for h in range(b.shape[0]):
        for m in range(b.shape[1]):
            stein += b[h, m] * fit.gradient[h, m]
    out = chain.trace[row, draw]
    out[LAMBDA], out[LOG_SCALE], out[FEATURES] = twice_lambda / 2, log_scale(b), features
    out[STEIN], out[LOG_LIKELIHOOD] = stein, fit.log_likelihood + 0.5 * sum_of_squares(noise)
