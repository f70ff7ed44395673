"""The criteria of one drawn data set, and what they estimate, less its empirical entropy.

Each is recorded as two *sides*, one for each chain. Their mean is the value, and their difference
is the chains' noise, which the spread over data sets must not count.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from sltsweep.compiled import Array
from sltsweep.estimate.criteria.pointwise import LEAST_DRAWS, pointwise
from sltsweep.estimate.g2.estimator import chain_summary, ladder_summary
from sltsweep.estimate.g2.predictive import as_test, mixture_divergence, predict
from sltsweep.inference.data_set import DataSet
from sltsweep.inference.draws import by_draw, phase_of_draws
from sltsweep.inference.pairs import Phases, run_phases
from sltsweep.inference.record import Checkpoint, Record
from sltsweep.inference.sampling import Sampling
from sltsweep.model.design import Rule
from sltsweep.sample.chain import Chain
from sltsweep.sample.ladder import at_rung
from sltsweep.sample.trace import LAMBDA


def at_posterior(
    data: DataSet, test_rule: Rule, rng: Generator, checkpoint: Checkpoint | None
) -> Record:
    plan, top = data.plan, at_rung(data.ladder, -1)
    phases = run_phases(data, rng, checkpoint)
    kept = np.array([[chain.kept[-1] for chain in pair] for pair in phases.pairs])
    b = by_draw(kept, phase_of_draws(plan, phases, rng)[0])
    found, entropy = pointwise(top, b), 0.5 * np.sum(data.noise**2)
    whole, (first, second) = found.whole - entropy, found.without - entropy
    record = _of_chains(data, phases) | _jackknife(
        "generalization_loss", *_KL(data, b, test_rule, rng)
    )
    for name, i in (("training_loss", 0), ("waic", 2), ("loo", 3)):
        record |= _jackknife(name, whole[i], np.array([first[i], second[i]]))
    record |= _jackknife("nu", found.whole[1] / 2, found.without[:, 1] / 2)
    if plan.whole_ladder:
        (pair,) = phases.pairs
        others = np.array([_bridged([chain, chain]) for chain in pair[::-1]])
        record |= _jackknife("free_energy", _bridged(pair), others)
    else:  # the paths give the rest
        record["best_fit"] = data.best_fit_terms(data.ladder)[0][-1]
    return record | {"unweighable": np.array(np.sum(found.effective < LEAST_DRAWS))}


def tempered(data: DataSet, plan: Sampling, rng: Generator) -> Record:
    """`energy` is the mean of −log p(Y | X, w) in each phase, at β = `plan.n`/n.

    That power weighs each point by β, and multiplies its noise by √β.
    """
    beta = plan.n / data.plan.n
    warm = replace(data, plan=plan, noise=math.sqrt(beta) * data.noise)
    phases = run_phases(warm, rng)
    means = np.array([[chain.means[-1] for chain in pair] for pair in phases.pairs])
    square, g = means[..., -1, :].sum(axis=-1), warm.noise - means[..., :-1, :]  # g = f − f₀
    energy = (square / 2 - np.sum(warm.noise * g, axis=(-2, -1))) / beta
    return _of_chains(warm, phases) | {"energy": energy}


def _of_chains(data: DataSet, phases: Phases) -> Record:
    """What `Replicates` needs to weigh the phases and check the chains."""
    each = [chain_summary(pair, data.plan.carrying) for pair in phases.pairs]
    record = {name: np.array([summary[name] for summary in each]) for name in each[0]}
    record["means"][..., LAMBDA] -= data.best_fit_terms(data.ladder)[1][:, None]
    return record | phases.paths | {"misfit": np.array([data.fit.error, data.fit.error_se])}


def _jackknife(name: str, whole: Array | float, without: Array) -> Record:
    """The pseudo-values, and the bias that they take out."""
    return {name: 2 * whole - without, f"{name}_step": np.array(np.mean(whole - without))}


def _bridged(chains: list[Chain]) -> float:
    return float(ladder_summary(chains)["bridged"][-1])


def _KL(data: DataSet, b: Array, test_rule: Rule, rng: Generator) -> tuple[Array, Array]:
    """n times eq. 2, with all draws and without each chain. Each side has its own test points."""
    top, half, found = at_rung(data.ladder, -1), b.shape[1], []
    for other in (slice(half, None), slice(half)):
        points = test_rule.points(rng)
        test = as_test(data.plan.problem, points.x, top)
        _, error, variance = predict(top, np.concatenate(b), test)
        noise = rng.standard_normal(test.y.shape)
        each = (mixture_divergence(error[s], variance[s], noise) for s in (slice(None), other))
        found.append([data.plan.n * divergence @ points.weight for divergence in each])
    whole, without = np.transpose(found)
    return whole, without
