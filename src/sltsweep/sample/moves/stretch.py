"""Scale b about the pivot: all of it, its part along one input direction, or one layer.

Each keeps every funnel that b is in.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sltsweep.compiled import Array, kernel, kernel_in_place, kernel_part
from sltsweep.model.network import columns
from sltsweep.sample.moves.aligned import add_common, common_vector, signs_of
from sltsweep.sample.moves.move import Move, Prices, Step, Tuner
from sltsweep.sample.posterior import sum_of_squares
from sltsweep.sample.target import (
    Target,
    Workspace,
    accept,
    acceptance_rate,
    copy,
    likelihood,
    log_prior,
    log_uniform,
)


@kernel_in_place
def stretch(
    target: Target,
    work: Workspace,
    b: Array,
    value: float,
    by: float,
    one_axis: bool,
    rng: Generator,
) -> tuple[float, float]:
    """Propose the factor e^by. Returns the likelihood after the move, and the acceptance rate."""
    (H, M), new, axis, pivot = b.shape, work.proposals[0], work.room[0], target.pivot
    growth = np.expm1(by)
    if one_axis:
        for m in range(M):
            axis[m] = rng.standard_normal()
        growth /= sum_of_squares(axis)
    for h in range(H):
        along = 0.0
        if one_axis:
            for m in range(M):
                along += (b[h, m] - pivot[h, m]) * axis[m]
        for m in range(M):
            new[h, m] = b[h, m] + growth * (along * axis[m] if one_axis else b[h, m] - pivot[h, m])
    return _decide(target, work, b, value, H * by if one_axis else H * M * by, False, rng)


@kernel_in_place
def stretch_rows(
    target: Target,
    work: Workspace,
    b: Array,
    value: float,
    by: float,
    top: int,
    bottom: int,
    rng: Generator,
) -> tuple[float, float]:
    """The same for b[top:bottom], greedily: it is taken only where the density rises, at rate 1."""
    new, pivot, growth = work.proposals[0], target.pivot, np.expm1(by)
    copy(new, b, 1.0)
    for h in range(top, bottom):
        for m in range(b.shape[1]):
            new[h, m] += growth * (b[h, m] - pivot[h, m])
    return _decide(target, work, b, value, (bottom - top) * b.shape[1] * by, True, rng)


@kernel
def stretch_aligned(
    target: Target, work: Workspace, b: Array, value: float, by: float, shared: bool, rng: Generator
) -> tuple[float, float]:
    """The same for what aligned units share, about the pivot, or else for their offsets from it."""
    (H, M), new, pivot, signs = b.shape, work.proposals[0], target.pivot[0], signs_of(b)
    common, growth, along = common_vector(b, signs), np.expm1(by), 0.0
    copy(new, b, 1.0 if shared else 1 + growth)
    add_common(new, signs, common, growth if shared else -growth)
    if shared:
        for m in range(M):
            along += pivot[m] * common[m]
        add_common(new, signs, pivot, -growth * np.sign(along))
    return _decide(target, work, b, value, M * (1 if shared else H - 1) * by, True, rng)


@kernel_in_place
def stretch_layer(
    target: Target,
    work: Workspace,
    b: Array,
    value: float,
    by: float,
    layer: int,
    partner: int,
    greedy: bool,
    rng: Generator,
) -> tuple[float, float]:
    """The same for one layer. Another as `partner` gets e^−by, which keeps their product."""
    new, pivot, jacobian = work.proposals[0], target.pivot, 0.0
    for each in range(target.data.network.depth):
        start, stop = columns(target.data.network, b, each)
        own = by if each == layer else -by if each == partner else 0.0
        jacobian += len(b) * (stop - start) * own
        growth = np.expm1(own)
        for h in range(len(b)):
            for m in range(start, stop):
                new[h, m] = b[h, m] + growth * (b[h, m] - pivot[h, m])
    return _decide(target, work, b, value, jacobian, greedy, rng)


@kernel_in_place
def _decide(
    target: Target,
    work: Workspace,
    b: Array,
    value: float,
    jacobian: float,
    greedy: bool,
    rng: Generator,
) -> tuple[float, float]:
    new = work.proposals[0]
    proposed = likelihood(target.data, work, new)
    change = proposed - value + log_prior(target, new) - log_prior(target, b) + jacobian
    if change > 0 if greedy else accept(rng, change):
        copy(b, new, 1.0)
        value = proposed
    return value, acceptance_rate(change)


class Stretch(NamedTuple):
    amount: int = 0  # 1 for a proposal on all of b
    axis: bool = False  # whether one along an input direction comes first

    def seconds(self, price: Prices) -> float:
        return (1 + self.axis) * price.likelihood


@kernel_part
def _apply(
    own: Stretch,
    target: Target,
    work: Workspace,
    b: Array,
    value: float,
    step: Step,
    rng: Generator,
) -> tuple[float, float]:
    if own.axis:
        by = log_uniform(rng, 0.3, 2.0) / np.sqrt(len(b)) * rng.standard_normal()
        value, _ = stretch(target, work, b, value, by, True, rng)
    by = step.size / np.sqrt(b.size) * log_uniform(rng, 0.5, 2.0) * rng.standard_normal()
    return stretch(target, work, b, value, by, False, rng)


# The best rate of a random walk in one dimension is near 0.44 (Gelman and others 2013).
MOVE = Move(Stretch, _apply, Tuner(first=1.0, rate=0.4, gain=2.0, longest=np.inf))
