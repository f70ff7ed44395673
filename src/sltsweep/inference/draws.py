"""Posterior draws of (a, b), for analyses of the user's own."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from sltsweep.compiled import Array, kernel_in_place
from sltsweep.inference.basis import Basis, build, empty_basis
from sltsweep.inference.chain import Ladder, Schedule, at_rung
from sltsweep.inference.hierarchical import HierarchicalRun
from sltsweep.inference.posterior import Data, evaluate, fill_features
from sltsweep.inference.run import Checkpoint, Record
from sltsweep.inference.sampling import make_ladder, run_chains
from sltsweep.model import design
from sltsweep.model.spec import Model, Shape


@dataclass(frozen=True)
class DrawsRun(HierarchicalRun):
    """The sampler of a hierarchical run, kept going until each chain has `draws` draws."""

    draws: int = 100

    @property
    def schedule(self) -> Schedule:
        base = super().schedule
        return base._replace(draws=self.draws, kept=self.draws, thin=3**self.length, traced=False)

    def replicate(self, rng: Generator, checkpoint: Checkpoint | None) -> Record:
        return self.sample(self.data_set(rng).ladder, rng, checkpoint)

    def sample(self, ladder: Ladder, rng: Generator, checkpoint: Checkpoint | None) -> Record:
        chains, _ = run_chains(self, ladder, rng, checkpoint)
        b = np.array([chain.kept[-1] for chain in chains])
        data, (M, N, H) = at_rung(ladder, -1), self.shape
        a = rng.standard_normal((2 * self.draws, H, N))
        if self.uses_hmc:
            for prior, draw in zip(a, b.reshape(-1, H, M), strict=True):
                _condition_by_refit(data, draw, prior, rng)
        else:
            _condition_by_basis(data, b.reshape(-1, H, M), a, empty_basis(H, N, len(data.root)))
        a = a.reshape(2, self.draws, H, N)
        a_sd = self.model.gain(self.shape.H) * self.model.noise_sd
        return {"a": a_sd * a, "b": self.model.b_sd * b}


@kernel_in_place
def _condition_by_basis(data: Data, b: Array, a: Array, basis: Basis) -> None:
    """Turn standard normal a into draws given b, by solving Lᵀa = Z + noise."""
    L, Z = basis.L, basis.Z
    for draw in range(len(b)):
        build(basis, data, b[draw], True)
        for h in range(len(L) - 1, -1, -1):
            for j in range(Z.shape[1]):
                total = Z[h, j] + a[draw, h, j]
                for later in range(h + 1, len(L)):
                    total -= L[later, h] * a[draw, later, j]
                a[draw, h, j] = total / L[h, h]


def _condition_by_refit(data: Data, b: Array, a: Array, rng: Generator) -> None:
    """The same at any width: correct the prior draw by the fit to its own misfit (Matheron)."""
    phi, slope = np.empty((2, len(b), len(data.root)))
    fill_features(data, b, 0, phi, slope)
    misfit = data.y - a.T @ phi - rng.standard_normal(data.y.shape)
    a += evaluate(data._replace(y=misfit), b, False).mu


def posterior_draws(
    model: Model, shape: Shape, X: Array, Y: Array, draws: int, rng: Generator
) -> Record:
    """Two chains on the data X (n×M, in [−1, 1]) and Y (n×N), with no teacher behind them."""
    run = DrawsRun(replace(model, teacher=None), shape, len(X), True, False, draws=draws)
    points, noise = design.compress(model, X.T, Y.T / model.noise_sd, run.size)
    weights = run.ns[:, None] * points.weight
    ladder = make_ladder(run, points.x, weights, 0 * noise, noise, np.ones_like(weights))
    return run.sample(ladder, rng, None)
