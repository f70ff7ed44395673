"""The run that saves posterior draws."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from sltsweep.compiled import Array
from sltsweep.estimate.g2.added_points import AddedPoints
from sltsweep.inference.data_set import DataSet
from sltsweep.inference.draws import posterior_draws
from sltsweep.inference.record import Checkpoint, Record
from sltsweep.inference.sampling import Sampling
from sltsweep.inference.stages import Sampler, Stage
from sltsweep.model.best_fit import best_fit
from sltsweep.model.design import Drawn
from sltsweep.model.problem import Problem
from sltsweep.plan.hierarchical import HierarchicalRecipe
from sltsweep.plan.regimes import is_wide
from sltsweep.sample.chain import Schedule

_LARGEST_SAVED = 10**4  # up to this n, draws belong to real samples even where G2 used a rule


@dataclass(frozen=True)
class DrawsRecipe(HierarchicalRecipe):
    """The sampler of a hierarchical run, kept going until each chain has `draws` draws."""

    draws: int = 100

    kind: ClassVar = "draws"

    @classmethod
    def like(cls, other: HierarchicalRecipe, n: float, draws: int) -> "DrawsRecipe":
        settings = {item.name: getattr(other, item.name) for item in fields(HierarchicalRecipe)}
        recipe = replace(cls(**settings), n=n, draws=draws)
        if other.drawn or n > _LARGEST_SAVED:
            return recipe
        # At one n, only a teacher's modes need a ladder.
        ladder = other.whole_ladder and not other.problem.zero_truth
        return replace(recipe, drawn=True, whole_ladder=ladder, fineness=0)

    @cached_property
    def added(self) -> AddedPoints | None:
        return None

    @cached_property
    def schedule(self) -> Schedule:
        base = super().schedule
        thin = base.thin * 3**self.length
        return base._replace(draws=self.draws, kept=self.draws, thin=thin, traced=False)

    def replicate(self, rng: Generator, checkpoint: Checkpoint | None) -> Record:
        data, saved = self._draw(rng)
        found = posterior_draws(data, rng, checkpoint)
        weights = named_weights(self.problem, found["a"], found["b"])
        return weights | saved | {"log_scale": found["log_scale"]}

    def run_stage(self, stage: Stage, rng: Generator, checkpoint: Checkpoint | None) -> Record:
        return Sampler(self._draw(rng)[0], rng, checkpoint).run(stage)

    def _draw(self, rng: Generator) -> tuple[DataSet, Record]:
        """Also as the user sees it: before any compression, and with a row a sample or a point."""
        problem, (M, N, _), noise_sd = self.problem, self.problem.shape, self.problem.model.noise_sd
        if self.drawn:
            x = problem.model.inputs.draw(M, int(self.n), rng)
            y = problem.truth(x) + rng.standard_normal((N, int(self.n)))
            return _data_set(self.sampling, x, y), {"x": x.T, "y": noise_sd * y.T}
        data = DataSet.draw(self.sampling, rng)
        weight = data.weights(data.ladder)[-1]
        y = data.ladder.y[-1] / np.sqrt(weight)
        return data, {"x": data.points.x.T, "y": noise_sd * y.T, "weight": weight}


def _data_set(plan: Sampling, x: Array, y: Array) -> DataSet:
    """Of x (M, n), and y (N, n) in units of the noise."""
    assert isinstance(plan.design, Drawn)
    points, noise = plan.design.carry(x, y - plan.problem.truth(x))
    return DataSet(plan, points, noise, best_fit(plan.problem))


def named_weights(problem: Problem, a: Array, b: Array) -> Record:
    """Standard draws as the weights act, under the names that users see."""
    (first, *later), biases = problem.layers(b)
    weights = {"a": problem.gain * problem.model.noise_sd * a, "b": first}
    weights |= {"inner": np.stack(later, axis=-3)} if later else {}
    return weights | ({"bias": biases} if problem.model.biased else {})


def draws_on(problem: Problem, X: Array, Y: Array, draws: int, rng: Generator) -> Record:
    """Two chains on the data X (n×M, within q(x)'s range) and Y (n×N), with no teacher behind."""
    plan = DrawsRecipe(problem, len(X), True, False, is_wide(problem), draws=draws).sampling
    found = posterior_draws(_data_set(plan, X.T, Y.T / problem.model.noise_sd), rng, None)
    return named_weights(problem, found["a"], found["b"])
