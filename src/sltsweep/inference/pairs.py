"""Reach the posterior of one data set by several paths, and run two chains in each phase.

The path in n keeps the prior, and so stays with large units. The path in τ keeps the data and
widens the prior from a point, and so stays with small ones. The aligned path does the same from
a point where all units are large and equal. Paths that end in one place each start one chain.
A phase that only one path reaches, and that may hold mass, is reached once more.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sltsweep.compiled import Array, Mask
from sltsweep.inference.data_set import DataSet
from sltsweep.inference.joint import sampler_for
from sltsweep.inference.record import Checkpoint, Record
from sltsweep.inference.sampling import ALONG_N, ALONG_TAU, Sampling
from sltsweep.inference.stages import CHAIN, SUMMARY, WALKER, Sampler, Stage
from sltsweep.sample.chain import Chain
from sltsweep.sample.trace import FEATURES, LAMBDA, LOG_SCALE

# A phase is left out if its F is higher by this many nats, errors and hundredths of F together.
# Its weight is then under 10⁻⁸ even if a path is off by as much as benchmarks/phases.py finds.
_LOSES_BY = (20, 3, 1)
_LEAST_GAPS = {LOG_SCALE: 0.2, LAMBDA: 2.0, FEATURES: 1.0}  # between phases, beyond noise: `_apart`
_MORE_ALIGNED = 0.3  # likewise; saturated units have 0.1 to 0.2, and aligned ones 0.7 to 1

Start = tuple[int, int]  # of a chain: the `which` and `repeat` of its walker
_UNWEIGHED = [(ALONG_N, 0), (ALONG_TAU, 0)]


class Phases(NamedTuple):
    pairs: list[list[Chain]]  # one pair, or one a path; a phase left out repeats the winner's
    paths: Record  # what the walkers found, if the run is weighed


class _Choice(NamedTuple):
    phase: np.ndarray  # of each path, named by the first path that ends in it
    sampled: Mask
    winner: int
    starts: dict[int, list[Start]]  # two for each phase that is sampled


def run_phases(data: DataSet, rng: Generator, checkpoint: Checkpoint | None = None) -> Phases:
    """All stages in turn, but for those that the checkpoint holds complete."""
    sampler = sampler_for(data, rng, checkpoint)
    if data.plan.weighed:
        phases = _weighed(sampler)
    else:
        phases = Phases([[sampler.chain(*start) for start in _UNWEIGHED]], {})
    sampler.begin(SUMMARY)
    return phases


def next_stages(plan: Sampling, done: Mapping[Stage, Record]) -> list[Stage]:
    """Those of `run_phases` that can now run side by side, given what `Sampler.run` gave so far."""
    starts = _UNWEIGHED
    if plan.weighed:
        walkers = [Stage(WALKER, which) for which in range(len(plan.routes))]
        if missing := [stage for stage in walkers if stage not in done]:
            return missing
        pairs = choose([done[stage] for stage in walkers]).starts.values()
        starts = [start for pair in pairs for start in pair]
    return [stage for start in starts if (stage := Stage(CHAIN, *start)) not in done]


def choose(ends: list[Record]) -> _Choice:
    """Group the walkers' ends, one a path, into phases, and say where chains start."""
    integrals, visits, alignment = (
        np.array([end[name] for end in ends]) for name in ("integral", "last_visits", "alignment")
    )
    phase = np.arange(len(ends))
    for which in range(len(ends)):
        alike = [other for other in set(phase[:which]) if not _apart(visits[[other, which]])]
        # Aligned units may look saturated in all else.
        alike = [other for other in alike if np.ptp(alignment[[other, which]]) < _MORE_ALIGNED]
        phase[which] = min(alike, default=which)
    F, errors = integrals[:, 0], np.linalg.norm(integrals[:, 1:], axis=1)
    nats, times, percent = _LOSES_BY
    margin = nats + times * np.hypot(errors, errors[F.argmin()]) + percent * abs(F.min()) / 100
    sampled, starts = np.isin(phase, phase[~(F - F.min() > margin)]), {}
    for name in sorted(set(phase[sampled].tolist())):
        members = np.flatnonzero(phase == name)
        # A third path that is clearly the lowest sets F, so a chain has to check it.
        first, last = members[:2], members[-1]
        if np.all(F[first] - F[last] > times * np.hypot(errors[first], errors[last])):
            members = members[::-1]
        starts[name] = [*((int(which), 0) for which in members), (name, 1)][:2]
    return _Choice(phase, sampled, int(phase[F.argmin()]), starts)


def _weighed(sampler: Sampler) -> Phases:
    ends = [sampler.end(which, 0) for which in range(len(sampler.plan.routes))]
    phase, sampled, winner, starts = choose(ends)
    found = {name: [sampler.chain(*start) for start in pair] for name, pair in starts.items()}
    paths = found_on_paths(sampler, ends, phase, sampled)
    integrals = paths["integrals"]
    for _, (which, repeat) in starts.values():
        if repeat:
            integrals[which] = (integrals[which] + sampler.end(which, repeat)["integral"]) / 2
    return Phases([found.get(name, found[winner]) for name in phase], paths)


def found_on_paths(
    sampler: Sampler, ends: list[Record], phase: np.ndarray, sampled: np.ndarray
) -> Record:
    data, routes = sampler.data, sampler.plan.routes
    best_slope = data.best_fit_terms(sampler.path(ALONG_TAU).ladder)[1]
    return {
        "phase": phase,
        "sampled": sampled,
        "integrals": np.array([end["integral"] for end in ends]),  # a `PathIntegral` a path
        "slopes": np.array([end["slope"] for end in ends]) - best_slope,
        "peak_n": data.total * routes[ALONG_N].rungs[ends[ALONG_N]["climb"].argmax()],
    }


def _apart(ends: Array) -> bool:
    """Whether two walkers' last visits (2, visits, columns) differ in an order parameter.

    A mistake is safe. One phase taken for two gives two equal values of G2, and an F lower by at
    most log 2. Two taken for one fail the checks of their chains.
    """
    gap, sd = np.abs(np.diff(ends.mean(axis=1), axis=0)[0]), ends.std(axis=1, ddof=1).max(axis=0)
    return any(gap[column] > least + 4 * sd[column] for column, least in _LEAST_GAPS.items())
