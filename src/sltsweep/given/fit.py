"""The posterior of the user's data: draws, criteria and predictions."""

import math
import warnings
from typing import Any

import numpy as np
import xarray as xr
from numpy.random import Generator
from threadpoolctl import threadpool_limits

from sltsweep.compiled import Array
from sltsweep.estimate.checks import Check, failing
from sltsweep.estimate.criteria.pointwise import LEAST_DRAWS, NAMES, pointwise
from sltsweep.estimate.estimate import t_factor
from sltsweep.estimate.variables import Status
from sltsweep.given import arguments, labelled
from sltsweep.given import posterior as sampler
from sltsweep.given.posterior import CHAINS, Posterior, Value
from sltsweep.inference.draws import draws_of_a
from sltsweep.model.problem import Problem
from sltsweep.plan.draws import named_weights
from sltsweep.plan.warm_up import warm_up
from sltsweep.sample.ladder import at_rung
from sltsweep.sweep.cube.draws import draws_tree, numbered

TABLE_LIMIT = 10**8  # pointwise log-likelihoods, which take 0.8 GB
_LONG_NAMES = {
    "free_energy": "−log p(Y | X)",
    "training_loss": "−Σ log p(y_i | x_i, all data)",
    "functional_variance": "Σ Var log p(y_i | x_i, w)",
    "waic": "training loss plus functional variance",
    "loo": "−Σ log p(y_i | x_i, the other data)",
    "wbic": "mean of −log p(Y | X, w) at β = 1/log n",
}


def fit(
    x: Any,
    y: Any,
    H: int,
    draws: int = 1000,
    seed: int = 0,
    *,
    frozen: bool = False,
    x_new: Any = None,
    budget: float = 0.1,
    **model: Any,
) -> xr.DataTree:
    """Sample the posterior of a network of width H on x (n × M) and y (n × N), in four chains.

    The tree has ArviZ's groups, `estimates` in nats summed over the samples, and with `x_new`
    also `predictions`. `frozen` keeps the hidden layers at one draw from their prior. Chains that
    do not mix are lengthened for up to `budget` nominal CPU hours. `model` takes the config's
    keys of the model. Bad input raises ValueError.
    """
    x, y = arguments.samples(x, y)
    problem, new = arguments.problem_on(x, y, H, model), _new_inputs(x_new, x)
    size = math.prod(problem.b_shape) + problem.shape.H * problem.shape.N
    draws = arguments.whole("draws", draws, 1, max(1, arguments.SIZE_LIMIT // (CHAINS * size)))
    seconds = 3600 * arguments.positive("budget", budget or 1e-24)
    rng = np.random.default_rng(arguments.whole("seed", seed, 0, 10**18))
    hidden = rng.standard_normal(problem.b_shape)

    def at(beta: float, count: int) -> Posterior:
        if frozen:
            return sampler.frozen(problem, x, y, beta, count, hidden)
        return sampler.sample(problem, x, y, beta, count, seconds, rng, free_energy=beta == 1)

    warm_up()
    with threadpool_limits(1):
        found = at(1.0, draws)
        tempered = at(1 / math.log(len(x)), min(draws, 256)) if len(x) > 1 else None
        b = found.b[:, :draws]
        a = draws_of_a(found.data, b, rng)
        tree = draws_tree(problem, named_weights(problem, a, b) | {"x": x, "y": y}, TABLE_LIMIT)
        tree["estimates"] = xr.Dataset(_estimates(problem, found, tempered, frozen))
        if new is not None:
            tree["predictions"] = numbered(_predictions(problem, a, b, new, rng))
    if left_out := tree.attrs.get("left_out"):
        warnings.warn(left_out, stacklevel=2)
    tree.attrs |= labelled.described(problem.model, ("teacher", "inputs"))
    return tree


def _new_inputs(x_new: Any, x: Array) -> Array | None:
    new = None if x_new is None else arguments.rows("x_new", x_new)
    if new is not None and new.shape[1] != x.shape[1]:
        raise ValueError(f"x_new has {new.shape[1]} columns, but x has {x.shape[1]}")
    return new


def _constant(problem: Problem) -> float:
    """Of one sample's normal density."""
    return problem.shape.N / 2 * math.log(2 * math.pi * problem.model.noise_sd**2)


def _estimates(
    problem: Problem, found: Posterior, tempered: Posterior | None, frozen: bool
) -> dict[str, Any]:
    n, blocks = found.data.plan.design.size, found.in_blocks(found.b)
    constant = n * _constant(problem)
    whole, without, effective = pointwise(
        at_rung(found.data.ladder, -1), blocks[:2, :1] if frozen else blocks
    )
    count = len(without)  # the jackknife over the blocks gives errors, and takes out bias
    means = whole + (count - 1) * (whole - without.mean(axis=0))
    errors = t_factor(count) * np.sqrt((count - 1) * without.var(axis=0))
    reason = f"leaving out sample {effective.argmin()} changes the posterior too much to reweigh it"
    reweighted = Check(effective.min(keepdims=True) >= LEAST_DRAWS, Status.IMPRECISE, reason)
    values = {
        "free_energy": (Value(found.F.mean + constant, found.F.se), found.checks + found.F_checks)
    }
    for name, mean, se in zip(NAMES, means, errors, strict=True):
        value = Value(mean + constant * (name != "functional_variance"), se)
        values[name] = value, found.checks + [reweighted] * (name == "loo" and not frozen)
    if tempered:
        mean, se = (part * math.log(n) for part in tempered.energy)
        values["wbic"] = Value(mean + constant, se), tempered.checks
    else:
        values["wbic"] = Value(0.0), [failing(Status.SKIPPED, "it needs two samples or more")]
    entries = (labelled.estimate(name, _LONG_NAMES[name], *each) for name, each in values.items())
    return {name: variable for entry in entries for name, variable in entry.items()}


def _outputs(problem: Problem, a: Array, b: Array, x: Array) -> Array:
    """f (…, samples, N) in units of the noise."""
    return problem.features(b, x.T).swapaxes(-1, -2) @ a


def _predictions(problem: Problem, a: Array, b: Array, x: Array, rng: Generator) -> dict[str, Any]:
    """The mean, and the central 95% of the function f and of a new label y."""
    parts, step = [], max(1, 10**7 // (a.size + b.size))
    for start in range(0, len(x), step):
        f = _outputs(problem, a, b, x[start : start + step])
        bounds = [
            np.quantile(values, [0.025, 0.975], axis=(0, 1))
            for values in (f, f + rng.standard_normal(f.shape))
        ]
        parts.append(np.concatenate([f.mean(axis=(0, 1))[None], *bounds]))
    found = problem.model.noise_sd * np.concatenate(parts, axis=1)
    names = ("mean", "f_lower", "f_upper", "y_lower", "y_upper")
    named = {name: (("point", "output"), part) for name, part in zip(names, found, strict=True)}
    return {"x": (("point", "input"), x), "f": named.pop("mean"), **named}
