"""n·(G2 − G2^f) from the replicates of a hierarchical run, with its errors and checks."""

from typing import NamedTuple

import numpy as np

from sltsweep.compiled import Array, Mask
from sltsweep.estimate.checks import Check
from sltsweep.estimate.convergence import start_gaps
from sltsweep.estimate.estimate import DESIGN_SHARE, Estimate
from sltsweep.estimate.g2.estimator import G2Estimator
from sltsweep.estimate.replicates import Replicates
from sltsweep.estimate.variables import Status


class Measured(NamedTuple):
    estimate: Estimate
    chains: list[Check]  # which longer chains may pass
    design: list[Check]  # which they would not
    agreeing: Check  # which more data sets may pass
    coarse: Mask  # where a finer design would remove much of the error
    hurried: Mask  # where slower paths would
    used: Mask  # (cells, rungs) on which `chains` lean
    short: bool = False  # whether more draws in the predictive mixture would
    gap: Estimate | None = None  # n·(G1 − G2), if it is paired
    undecided: bool = False  # whether the paths' bias leaves in doubt which phase holds the mass


def scaled_error(estimator: G2Estimator, found: Replicates, ns: Array) -> Measured:
    read, reading, effort = estimator.read(found, ns), found.reading(ns), found.plan.effort
    least = 0.0 if found.plan.problem.zero_truth else np.abs(reading @ found.size)
    target = found.precision * np.maximum(np.abs(read.samples.mean(axis=0)), least)
    doubt, from_paths, checks = 0.0, False, list(read.checks)
    if found.weighing:
        doubt, from_paths = found.weighing.doubt(found.by_phase[:, :, -1].mean(axis=-1))
        checks.append(found.weighing.check)
    halves = reading @ found.halves
    floor, agreeing = start_gaps(halves, target)
    systematic = np.hypot(np.hypot(read.design, read.other), np.hypot(doubt, read.unmixed))

    def with_errors(samples: Array) -> Estimate:
        unseen = np.hypot(np.abs(reading) @ found.unseen, _tail(found, samples, halves))
        return Estimate(samples, systematic, unseen, least, floor)

    estimate, gap = with_errors(read.samples), None if read.gap is None else with_errors(read.gap)
    coarse = np.abs(read.design) > DESIGN_SHARE * target
    for check in checks:
        coarse |= ~check.passed & (check.otherwise == Status.UNCONVERGED)
    # Right at a switch no effort removes the doubt, so it gets each remedy only so often.
    doubtful = doubt > 2 * DESIGN_SHARE * target
    design_limited = bool(found.weighing and found.weighing.design_limited)
    hurried = doubtful & (effort.slowness < 1 + (from_paths and not design_limited))
    coarse |= doubtful & (design_limited and effort.fineness < 2)
    short = bool(coarse[0]) and read.draws_needed < 2 and effort.length < 2
    chains = [*found.checks_of(read.used), *read.chain_checks]
    coarse &= not short
    undecided = bool(np.any(doubtful & (doubt > read.unmixed))) and from_paths
    wishes = coarse, hurried, read.used, short
    return Measured(estimate, chains, checks, agreeing, *wishes, gap, undecided)


def _tail(found: Replicates, samples: Array, halves: Array) -> Array:
    """The scatter between data sets is skewed, so a few of them tend to show too little of it.

    This widens that part of the variance by 1 + 48/(directions × data sets), which restores
    the coverage of intervals (benchmarks/intervals.py). On a rule for q(x) the rare data sets are
    all the scatter that a small network has, and the kurtosis passes 100.
    """
    directions = found.plan.directions
    skewed = 48 * (1 if found.plan.drawn else max(1, 8 / directions))
    chains = halves.var(axis=-1, ddof=1).mean(axis=0) / 4
    between = np.maximum(samples.var(axis=0, ddof=1) - chains, 0)
    return np.sqrt(skewed / directions * between) / len(samples)
