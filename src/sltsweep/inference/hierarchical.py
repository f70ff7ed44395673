"""One replicate of hierarchical learning: a data set, two chains, and what they estimate.

All values are times n, and are net of the best fit's error where the teacher is too wide.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from sltsweep.compiled import Array
from sltsweep.inference.best_fit import BestFit, best_fit, polish
from sltsweep.inference.chain import LAMBDA, LOG_LIKELIHOOD, STEIN, Chain, Ladder, at_rung
from sltsweep.inference.posterior import Data
from sltsweep.inference.predictive import mixture_divergence, predict
from sltsweep.inference.run import Checkpoint, Record
from sltsweep.inference.sampling import make_ladder, run_chains
from sltsweep.inference.transition import two_group_gap
from sltsweep.inference.tuning import Tuning
from sltsweep.model import design
from sltsweep.model.design import Points


class DataSet(NamedTuple):
    points: Points
    weights: Array  # (rungs, K)
    ladder: Ladder


@dataclass(frozen=True)
class HierarchicalRun(Tuning):
    def longer(self) -> Self | None:
        return replace(self, length=self.length + 1) if self.length < 3 else None

    def finer(self) -> Self | None:
        refinable = not self.drawn and self.shape.M > 1 and self.fineness < 4
        return replace(self, fineness=self.fineness + 1) if refinable else None

    @property
    def directions(self) -> int:
        """About how many directions of the noise the network can fit at moderate n."""
        M, N, H = self.shape
        return max(2, N * min(H, 2 * M))

    @property
    def tail_replicates(self) -> int:
        """With few directions, a rare data set decides the variance: the kurtosis reaches 50."""
        base = 128 if not self.drawn else 512 if self.whole_ladder else 2048
        return base // self.directions**2

    @property
    def unrealizable(self) -> bool:
        return self.narrow and best_fit(self.model, self.shape).error > 0

    def data_set(self, rng: Generator) -> DataSet:
        model, (M, N, _) = self.model, self.shape
        if self.drawn:
            points = design.drawn(model, M, int(self.n), self.size, rng)
        else:
            points = design.quadrature(model, M, self.size, rng)
        weights = self.ns[:, None] * points.weight
        growth = np.ones_like(weights)
        if self.unrealizable and not self.drawn:
            weights, growth = _counted_weights(weights, rng.standard_normal(self.points))
        noise = rng.standard_normal((N, self.points))
        truth = model.truth(points.x, N)
        return DataSet(points, weights, make_ladder(self, points.x, weights, truth, noise, growth))

    def replicate(self, rng: Generator, checkpoint: Checkpoint | None) -> Record:
        data = self.data_set(rng)
        chains, starts = run_chains(self, data.ladder, rng, checkpoint)
        record = _chain_summary(chains, data.ladder.noise) | {"starts": starts}
        if self.model.teacher is not None:
            record["gaps"] = two_group_gap(np.hstack([c.trace[..., LAMBDA] for c in chains]))
        fit = best_fit(self.model, self.shape) if self.unrealizable else None
        if fit is not None:
            record["misfit"] = np.array([fit.error, fit.error_se])
        if self.drawn:
            record["excess"], record["jackknife"] = self._divergence_excess(data, chains, fit, rng)
            record["controls"] = _data_controls(data.points, data.ladder.noise)
        elif fit is not None:
            whole_error = fit.error
            fit = polish(self.model, fit.b, self.shape.N, data.points)
            record["misfit_error"] = np.array(fit.error / whole_error - 1)
        elif self.shape.M > 1:
            record["overfit"] = self._overfit(data, chains, rng)
        if fit is not None:
            _subtract_best_fit(record, data, fit.residual(self.model, data.points.x))
        return record

    def _test_data(self, ladder: Ladder, rng: Generator) -> tuple[Points, Data]:
        model, (M, N, H) = self.model, self.shape
        test = design.quadrature(model, M, self.test_size, rng)
        gain = np.full(len(test.weight), model.gain(H))
        truth = model.truth(test.x, N)
        return test, Data(ladder.activation, model.b_sd * test.x, gain, truth, ladder.scratch)

    def _divergence_excess(
        self, data: DataSet, chains: list[Chain], fit: BestFit | None, rng: Generator
    ) -> Array:
        """What λ̂ lacks of n·KL − c/2, which estimates n·G2 (eq. 12); and the jackknife's part.

        c = Σ ε·(f̄ − f₀) − tr Var f over the data has mean zero by Stein's lemma, and
        −c/2 = λ̂ − ½‖f̄ − f₀‖². So λ̂ can use every draw, and only a small rest needs KL.
        """
        test, test_data = self._test_data(data.ladder, rng)
        draws = np.concatenate([chain.kept[-1] for chain in chains])
        residual, error, variance = predict(at_rung(data.ladder, -1), draws, test_data)
        noise = rng.standard_normal(test_data.y.shape)

        def excess(part: slice) -> float:
            divergence = mixture_divergence(error[part], variance[part], noise) @ test.weight
            fitted = data.ladder.noise - residual[part].mean(axis=0)
            return self.n * divergence - 0.5 * np.vdot(fitted, fitted)

        # The jackknife over the two chains takes out the bias of a finite mixture.
        half = len(draws) // 2
        both = excess(slice(None))
        step = both - (excess(slice(half)) + excess(slice(half, None))) / 2
        value = both + step
        if fit is not None:
            value -= 0.5 * self.n * np.sum(fit.residual(self.model, test.x) ** 2 * test.weight)
            value += 0.5 * np.sum(fit.residual(self.model, data.points.x) ** 2 * data.weights[-1])
        return np.array([value, step])

    def _overfit(self, data: DataSet, chains: list[Chain], rng: Generator) -> Array:
        """½n‖f̄ − f₀‖² on fresh points, less the same on the design, at each rung.

        This is the slope of F2 as the design is blended into q(x). At q(x) the slope is zero.
        """
        test, test_data = self._test_data(data.ladder, rng)
        lowest = self.schedule.lowest
        out = np.zeros(len(self.ns) - lowest)
        for chain in chains:
            for row, draws in enumerate(chain.kept):
                residual, error, _ = predict(at_rung(data.ladder, lowest + row), draws, test_data)
                fresh = self.ns[lowest + row] * np.sum(error.mean(axis=0) ** 2 * test.weight)
                own = np.sum((data.ladder.noise - residual.mean(axis=0)) ** 2)
                out[row] += 0.5 * (fresh - own) / len(chains)
        return out


def _counted_weights(mean: Array, normal: Array) -> tuple[Array, Array]:
    """Weights with the mean and variance of counts of data, and their slopes in log n.

    What the network cannot represent acts as noise through the chance of where inputs fall.
    Fixed weights would miss that term.
    """
    variance = np.log1p(1 / mean)
    sd = np.sqrt(variance)
    return mean * np.exp(sd * normal - variance / 2), 1 + (1 - normal / sd) / (2 * (1 + mean))


def _data_controls(points: Points, noise: Array) -> Array:
    """Functions of a data set with mean zero: of its inputs' spread, and of its noise's slopes."""
    weighted = np.sqrt(points.weight) * points.x
    spread = (weighted**2).sum(axis=1)
    square = (noise @ weighted.T) ** 2 / spread  # each is χ² with one degree of freedom
    return np.array([3 * spread.mean(), square.mean(), np.sqrt(2) * np.exp(-square / 2).mean()]) - 1


def _chain_summary(chains: list[Chain], noise: Array) -> Record:
    trace = np.array([chain.trace for chain in chains])
    _, rungs, draws, columns = trace.shape
    halves = trace.reshape(2, rungs, 2, draws // 2, columns).swapaxes(0, 1)
    halves = halves.reshape(rungs, 4, draws // 2, columns)[..., :LOG_LIKELIHOOD]
    means = halves.mean(axis=2)
    centred = halves - means[:, :, None]
    stein = centred[..., STEIN]
    fitted = [noise - chain.residual for chain in chains]
    # F at the lowest rung is log⟨1/likelihood⟩, and exchanges bridge each rung to the next.
    lowest = np.logaddexp.reduce(-trace[:, 0, :, LOG_LIKELIHOOD].ravel()) - np.log(2 * draws)
    bridge = np.logaddexp(chains[0].bridge[1:], chains[1].bridge[1:])
    return {
        "means": means,  # (rungs, 4, columns): the halves of the first chain, then the second's
        "within": (centred**2).sum(axis=(1, 2)) / (2 * draws - 4),
        "covariance": (stein * centred[..., LAMBDA]).sum(axis=(1, 2)) / (2 * draws - 4),
        "bridged": np.cumsum(np.append(lowest, bridge[:, 1] - bridge[:, 0])),
        "fit_energy": 0.5 * (fitted[0] * fitted[1]).sum(axis=(1, 2)),
        "round_trips": np.array(float(chains[0].done[1] + chains[1].done[1])),
        "stride": np.minimum(chains[0].steps, chains[1].steps)[-rungs:, 1],
    }


def _subtract_best_fit(record: Record, data: DataSet, residual: Array) -> None:
    """Pair λ̂ and F with the best fit on the same data, whose noise of order √n then cancels."""
    ladder, rungs = data.ladder, len(record["means"])
    weights, growth = data.weights[-rungs:], ladder.growth[-rungs:]
    square = weights * (residual**2).sum(axis=0)
    cross = np.sqrt(weights) * (residual * ladder.noise).sum(axis=0)
    record["means"][..., LAMBDA] -= 0.5 * (growth * (square - cross)).sum(axis=1)[:, None]
    record["bridged"] -= (square / 2 - cross).sum(axis=1)
