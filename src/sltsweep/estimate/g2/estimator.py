"""What the estimators of G2 share: the record of one data set's chains, and how it is read.

All values are times n, and are net of the best fit's error where the teacher is too wide.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sltsweep.compiled import Array, Mask
from sltsweep.estimate.checks import Check
from sltsweep.estimate.phases import Weighing
from sltsweep.estimate.replicates import Replicates
from sltsweep.estimate.transition import two_group_gap
from sltsweep.inference.data_set import DataSet
from sltsweep.inference.pairs import run_phases
from sltsweep.inference.record import Checkpoint, Record
from sltsweep.inference.sampling import Sampling
from sltsweep.model.best_fit import best_fit
from sltsweep.sample.chain import Chain
from sltsweep.sample.trace import LAMBDA, LOG_LIKELIHOOD, STEIN


class Reading(NamedTuple):
    """n·G2 at some n, with what is particular to its estimator."""

    samples: Array  # (data sets, ns)
    design: Array  # the error that a finer design would lower
    used: Mask  # (ns, rungs) that each value leans on
    unmixed: Array  # the error that longer chains would lower
    checks: Sequence[Check] = ()  # of the design
    chain_checks: Sequence[Check] = ()
    other: Array | float = 0.0  # the error that neither would
    draws_needed: float = np.inf  # times as many, which would do as well as a finer design
    gap: Array | None = None  # n·(G1 − G2) on each data set, if both are measured on it


class DesignTerms(NamedTuple):
    """What a design does to F2."""

    shift: Array | float = 0.0  # to be added
    design: Array | float = 0.0  # that shift's error, which the weighing of phases counts too
    misfit: Array | float = 0.0  # the error of the best fit on the design's points
    finite_n: Array | float = 0.0
    checks: Sequence[Check] = ()


@dataclass(frozen=True)
class G2Estimator(ABC):
    plan: Sampling

    @abstractmethod
    def of_data(self, data: DataSet) -> Record: ...

    @abstractmethod
    def of_chains(
        self, data: DataSet, chains: list[Chain], energy: Array, rng: Generator
    ) -> Record:
        """Of one phase. `energy` is ½‖f̄ − f₀‖² at each rung and weighted point."""

    @abstractmethod
    def read(self, found: Replicates, ns: Array) -> Reading: ...

    def design_terms(self, found: Replicates, ns: Array, F: Array) -> DesignTerms:
        return DesignTerms()

    def controlled_free_energy(self, found: Replicates, F: Array) -> Array:
        """F (data sets, 1) at the paths' end, less noise that it has from the labels."""
        return F + found.half_control @ found.reading(found.plan.ns[-1:]).T

    def finite_n(self, found: Replicates, ns: Array) -> Array:
        """What n·G2, and F2, may lack of drawn inputs."""
        return np.zeros(len(ns))

    def path_shift(self, record: Record) -> tuple[Array, Array]:
        """What takes each path's F from its end to drawn data of the cell's n, and its error."""
        return np.zeros(record["phase"].shape), np.zeros(record["phase"].shape)

    def replicates(self, record: Record, precision: float) -> Replicates:
        weighing = Weighing(record, *self.path_shift(record)) if self.plan.weighed else None
        return Replicates(self.plan, record, precision, weighing)

    def replicate(self, rng: Generator, checkpoint: Checkpoint | None) -> Record:
        """What the chains found has a leading axis over the paths, or of 1 unless weighed."""
        data = DataSet.draw(self.plan, rng)
        pairs, record = run_phases(data, rng, checkpoint)
        distinct = {id(pair): pair for pair in pairs}
        summaries = {key: self._summary(data, pair, rng) for key, pair in distinct.items()}
        found = [summaries[id(pair)] for pair in pairs]
        record |= {name: np.array([each[name] for each in found]) for name in found[0]}
        whole = best_fit(self.plan.problem)
        return record | self.of_data(data) | {"misfit": np.array([whole.error, whole.error_se])}

    def _summary(self, data: DataSet, chains: list[Chain], rng: Generator) -> Record:
        F, slope = data.best_fit_terms(data.ladder)
        record = chain_summary(chains, self.plan.carrying)
        record["means"][..., LAMBDA] -= slope[:, None]
        # Each chain's mean of g = f − f₀. Their product has no bias from the chains' noise.
        first, second = (data.noise - chain.means[:, :-1] for chain in chains)
        energy = 0.5 * (first * second).sum(axis=1)
        record["fit_energy"] = energy.sum(axis=1)
        if self.plan.faint:
            record["energy_gap"] = 0.5 * (first**2 - second**2).sum(axis=(1, 2))
        if self.plan.whole_ladder:
            record |= ladder_summary(chains)
            record["bridged"] -= F
        return record | self.of_chains(data, chains, energy, rng)


def chain_summary(chains: list[Chain], carrying: tuple[int, ...]) -> Record:
    trace = np.array([chain.trace for chain in chains])
    _, rungs, draws, columns = trace.shape
    halves = trace.reshape(2, rungs, 2, draws // 2, columns).swapaxes(0, 1)
    halves = halves.reshape(rungs, 4, draws // 2, columns)[..., :LOG_LIKELIHOOD]
    means = halves.mean(axis=2)
    centred = halves - means[:, :, None]
    stein = centred[..., STEIN]
    steps = np.array([chain.steps[:, list(carrying)] for chain in chains])
    return {
        "means": means,  # (rungs, 4, columns): the halves of the first chain, then the second's
        "within": (centred**2).sum(axis=(1, 2)) / (2 * draws - 4),
        "covariance": (stein * centred[..., LAMBDA]).sum(axis=(1, 2)) / (2 * draws - 4),
        "step": steps.max(axis=2).min(axis=0) if carrying else np.full(rungs, np.pi),
    }


def ladder_summary(chains: list[Chain]) -> Record:
    # F at the lowest rung is log⟨1/likelihood⟩, and exchanges bridge each rung to the next.
    first = -np.concatenate([chain.trace[0, :, LOG_LIKELIHOOD] for chain in chains])
    lowest = np.logaddexp.reduce(first) - np.log(len(first))
    bridge = np.logaddexp(chains[0].bridge[1:], chains[1].bridge[1:])
    return {
        "bridged": np.cumsum(np.append(lowest, bridge[:, 1] - bridge[:, 0])),
        "round_trips": np.array(float(chains[0].done[1] + chains[1].done[1])),
        "gaps": two_group_gap(np.hstack([chain.trace[..., LAMBDA] for chain in chains])),
    }
