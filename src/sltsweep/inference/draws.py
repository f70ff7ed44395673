"""Posterior draws of (a, b), for analyses of the user's own."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator

from sltsweep.compiled import Array
from sltsweep.inference.chain import Ladder, Schedule, at_rung
from sltsweep.inference.hierarchical import HierarchicalRun
from sltsweep.inference.posterior import evaluate, fill_features
from sltsweep.inference.run import Checkpoint, Record
from sltsweep.inference.sampling import make_ladder, run_chains
from sltsweep.model.spec import Model, Shape


@dataclass(frozen=True)
class DrawsRun(HierarchicalRun):
    """The sampler of a hierarchical run, kept going until each chain has `draws` draws."""

    draws: int = 100

    @cached_property
    def schedule(self) -> Schedule:
        base = HierarchicalRun.schedule.func(self)
        thin = base.thin * 3**self.length
        return base._replace(draws=self.draws, kept=self.draws, thin=thin)

    def replicate(self, rng: Generator, checkpoint: Checkpoint | None) -> Record:
        return self.sample(self.data_set(rng).ladder, rng, checkpoint)

    def sample(self, ladder: Ladder, rng: Generator, checkpoint: Checkpoint | None) -> Record:
        chains, _ = run_chains(self, ladder, rng, checkpoint)
        b = np.array([chain.kept[-1] for chain in chains])
        a = np.array([[_output_weights(ladder, draw, rng) for draw in chain] for chain in b])
        a_sd = self.model.gain(self.shape.H) * self.model.noise_sd
        return {"a": a_sd * a, "b": self.model.b_sd * b}


def _output_weights(ladder: Ladder, b: Array, rng: Generator) -> Array:
    """A draw of a given b: a prior draw, corrected by the fit to its own misfit (Matheron)."""
    data = at_rung(ladder, -1)
    phi, slope = np.empty((2, len(b), len(data.root)))
    fill_features(data, b, 0, phi, slope)
    prior = rng.standard_normal((len(b), len(data.y)))
    misfit = data.y - prior.T @ phi - rng.standard_normal(data.y.shape)
    return prior + evaluate(data._replace(y=misfit), b, False).mu


def posterior_draws(
    model: Model, shape: Shape, X: Array, Y: Array, draws: int, rng: Generator
) -> Record:
    """Two chains on the data X (n×M) and Y (n×N), taken as noise about the zero function."""
    run = DrawsRun(replace(model, teacher=None), shape, len(X), True, False, draws=draws)
    weights = np.repeat(run.ns[:, None] / len(X), len(X), axis=1)
    noise = np.ascontiguousarray(Y.T / model.noise_sd)
    ladder = make_ladder(run, X.T, weights, np.zeros_like(noise), noise, np.ones_like(weights))
    return run.sample(ladder, rng, None)
