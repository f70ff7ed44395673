"""Sample the posterior of given data, with the likelihood raised to a power β.

That power scales both the features and the labels by √β. So the labels play the part of a truth
with no noise, and λ̂ is β times the mean of ½‖Y − f‖².
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import logsumexp

from sltsweep.compiled import Array
from sltsweep.estimate.checks import Check
from sltsweep.estimate.draws import draws_mix
from sltsweep.estimate.estimate import t_factor
from sltsweep.estimate.interpolate import integral_weights
from sltsweep.estimate.phases import Weighing
from sltsweep.estimate.variables import Status
from sltsweep.inference.data_set import DataSet
from sltsweep.inference.draws import by_draw, phase_of_draws
from sltsweep.inference.joined import run_joined
from sltsweep.inference.pairs import Phases, run_phases
from sltsweep.inference.sampling import ALONG_N
from sltsweep.inference.stages import Sampler, alignment
from sltsweep.model.best_fit import best_fit
from sltsweep.model.design import equally_weighted
from sltsweep.model.problem import Problem
from sltsweep.plan.given import GivenRecipe, recipe_for
from sltsweep.sample.chain import Chain
from sltsweep.sample.ladder import at_rung
from sltsweep.sample.posterior import evaluate
from sltsweep.sample.trace import FEATURES, LAMBDA, LOG_LIKELIHOOD, LOG_SCALE, STEIN

PAIRS = 2  # of chains, each from paths of its own
CHAINS = 2 * PAIRS
_BLOCKS = 4 * CHAINS
_INVARIANTS = [LAMBDA, LOG_SCALE]


class Value(NamedTuple):
    mean: float
    se: float = 0.0


@dataclass
class GivenData(DataSet):
    labels: Array | None = None  # (N, K), in units of the noise
    localized_at: tuple[Array, Array] | None = None
    level: float = 0.0  # about the last λ̂. Less its part that is linear in β, λ̂ is smooth

    def _truth_and_misfit(self) -> tuple[Array, Array]:
        assert self.labels is not None
        square = 2 * self.level / self.plan.n / len(self.labels)
        return self.labels, np.full(self.labels.shape, math.sqrt(square))

    @cached_property
    def centre(self) -> tuple[Array, Array]:
        return self.localized_at or super().centre


@dataclass(frozen=True)
class Posterior:
    data: GivenData
    b: Array  # (chain, draw, …)
    slopes: Array  # (chain, draw) λ̂
    F: Value  # less the normal density's constant
    checks: list[Check]
    F_checks: list[Check]  # that it needs besides
    mixed: bool
    blocks: int = _BLOCKS  # stretches of the chains that count as independent

    @cached_property
    def energy(self) -> Value:
        """The mean of λ̂."""
        return _mean(self.in_blocks(self.slopes).mean(axis=1))

    def in_blocks(self, draws: Array) -> Array:
        return _in_blocks(draws, self.blocks)


def sample(
    problem: Problem,
    x: Array,
    y: Array,
    beta: float,
    draws: int,
    seconds: float,
    rng: Generator,
    centre: tuple[Array, Array] | None = None,
    free_energy: bool = True,
) -> Posterior:
    """Chains are lengthened while they do not mix, and while that takes at most `seconds` more."""
    labels = np.ascontiguousarray(y.T / problem.model.noise_sd)
    recipe = recipe_for(problem, x, labels, beta, draws, centre is not None)
    while True:
        found = _attempt(recipe, _data(recipe, x, labels, centre), free_energy, rng)
        recipe = replace(recipe, length=recipe.length + 1)
        seconds -= PAIRS * recipe.cost.seconds
        needed = found.F_checks if free_energy or recipe.whole_ladder else []
        settled = found.mixed and all(check.passed[0] for check in needed)
        if settled or recipe.length > 3 or seconds < 0:
            return found


def frozen(problem: Problem, x: Array, y: Array, beta: float, draws: int, b: Array) -> Posterior:
    """Single-layer learning, where all is in closed form."""
    labels = np.ascontiguousarray(y.T / problem.model.noise_sd)
    recipe = replace(recipe_for(problem, x, labels, beta, draws, False), whole_ladder=False)
    data = _data(recipe, x, labels, None)
    fit, size = evaluate(at_rung(data.ladder, -1), b, True), (CHAINS, recipe.draws)
    energy = 0.5 * (np.sum(fit.residual**2) + len(labels) * fit.leverage.sum())
    same = np.broadcast_to(b, (*size, *b.shape))
    return Posterior(data, same, np.full(size, energy), Value(-fit.log_likelihood), [], [], True)


def _data(
    recipe: GivenRecipe, x: Array, labels: Array, centre: tuple[Array, Array] | None
) -> GivenData:
    points, no_noise = equally_weighted(np.ascontiguousarray(x.T)), np.zeros_like(labels)
    return GivenData(
        recipe.sampling, points, no_noise, best_fit(recipe.problem), None, labels, centre
    )


def _attempt(recipe: GivenRecipe, data: GivenData, free_energy: bool, rng: Generator) -> Posterior:
    """Phases get chains of their own, and weights, only once chains have shown that they differ."""
    if recipe.weighed:
        hasty = replace(data, plan=replace(recipe, slowness=0).sampling)
        level = float(Sampler(hasty, rng, None).end(ALONG_N, 0)["slope"])
        data, hasty = replace(data, level=level), replace(hasty, level=level)
        runs, apart = run_joined(data if free_energy else hasty, PAIRS, rng)
        if not apart or _one_phase([chain for run in runs for chain in run.pairs[0]]):
            # What R-hat lets pass of a difference is in the scatter of whole chains.
            return _summary(data, runs, CHAINS if apart else _BLOCKS, rng)
    return _summary(data, [run_phases(data, rng) for _ in range(PAIRS)], _BLOCKS, rng)


def _one_phase(chains: list[Chain]) -> bool:
    """Whether they agree in each order parameter that tells phases apart."""
    trace = np.array([chain.trace[-1] for chain in chains]).transpose(2, 0, 1)
    aligned = np.array([[alignment(b) for b in chain.kept[-1]] for chain in chains])
    varied = [each for each in (trace[FEATURES], aligned) if np.ptp(each) > 1e-6]
    return bool(draws_mix(*trace[_INVARIANTS], *varied).passed[0])


def _summary(data: GivenData, runs: list[Phases], blocks: int, rng: Generator) -> Posterior:
    plan, b, trace, heaviest = data.plan, [], [], []
    for phases in runs:
        chosen, first = phase_of_draws(plan, phases, rng)
        kept = np.array([[chain.kept[-1] for chain in pair] for pair in phases.pairs])
        traces = np.array([[chain.trace[-1] for chain in pair] for pair in phases.pairs])
        b.append(by_draw(kept, chosen))
        trace.append(by_draw(traces, chosen))
        heaviest.append(traces[first])
    mixing = draws_mix(*np.moveaxis(np.concatenate(heaviest), -1, 0)[_INVARIANTS])
    mixed, slopes, checks = bool(mixing.passed[0]), _controlled(np.concatenate(trace)), [mixing]
    blocks = blocks if mixed else CHAINS
    if plan.weighed:
        F, doubt, ended = _along_paths(runs, data.level)
        sure = doubt <= _mean(_in_blocks(slopes, blocks).mean(axis=1)).se
        checks.append(Check(np.array([sure]), Status.IMPRECISE, "two phases have nearly one F"))
        near = abs(ended - slopes.mean()) <= 3 * np.concatenate(trace)[..., LAMBDA].std()
        own = [Check(np.array([near]), Status.UNCONVERGED, "the paths end apart from the chains")]
    else:
        ladders = np.array([chain.trace for phases in runs for chain in phases.pairs[0]])
        rungs = (draws_mix(*rung[_INVARIANTS]) for rung in ladders.transpose(1, 3, 0, 2))
        own = [check for check in rungs if not check.passed[0]][:1]
        F = _along_ladder(ladders.swapaxes(1, 2), plan.ns, CHAINS if own else _BLOCKS)
    return Posterior(data, np.concatenate(b), slopes, F, checks, own, mixed, blocks)


def _controlled(trace: Array) -> Array:
    """λ̂ of each (chain, draw, …), less its regression on the zero-mean Stein statistic."""
    stein = trace[..., STEIN] - trace[..., STEIN].mean(axis=(0, 1))
    slope = (stein * trace[..., LAMBDA]).sum(axis=(0, 1)) / (stein**2).sum(axis=(0, 1))
    return trace[..., LAMBDA] - slope * trace[..., STEIN]


def _along_ladder(trace: Array, ns: Array, blocks: int) -> Value:
    """Thermodynamic integration, from traces (chain, draw, rung, column)."""
    slopes, shares = _in_blocks(_controlled(trace), blocks).mean(axis=1), ns / ns[-1]
    first, level = -_in_blocks(trace[:, :, 0, LOG_LIKELIHOOD], blocks), slopes[:, -1].mean()
    start = logsumexp(first, axis=1, b=1 / first.shape[1]) + level * (1 - shares[0])
    fine, coarse = (
        math.log(ns[1] / ns[0]) * integral_weights(len(ns), np.array([len(ns) - 1.0]), degree)[0]
        for degree in (5, 3)
    )
    rest = slopes - level * shares
    F = _mean(start + rest @ fine)
    return F._replace(se=math.hypot(F.se, rest.mean(axis=0) @ (fine - coarse)))


def _along_paths(runs: list[Phases], level: float) -> tuple[Value, float, float]:
    """Also the error that the phases' weights leave in λ̂, and the walkers' last λ̂."""
    record = {name: np.array([run.paths[name] for run in runs]) for name in runs[0].paths}
    none = np.zeros(record["phase"].shape)
    weighing = Weighing(record, none, none)
    F, noise = (
        weighing.free_energy(),
        np.linalg.norm(weighing.weights * record["integrals"][..., 1]),
    )
    slopes = [[pair[0].trace[-1, :, LAMBDA].mean() for pair in run.pairs] for run in runs]
    se = replace(F, floor=noise / PAIRS).se[0]
    ended = level + np.sum(weighing.weights * record["slopes"]) / PAIRS
    return Value(level + F.mean[0], se), weighing.doubt(np.array(slopes)).error, ended


def _in_blocks(draws: Array, blocks: int) -> Array:
    """(chain, draw, …) as (block, draw, …)."""
    return draws.reshape(blocks, -1, *draws.shape[2:])


def _mean(blocks: Array) -> Value:
    se = t_factor(len(blocks)) * float(blocks.std(ddof=1)) / math.sqrt(len(blocks))
    return Value(float(blocks.mean()), se)
