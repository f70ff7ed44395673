"""What fits a chain to its target before it is sampled. None of it is a Markov move."""

import numpy as np
from numpy.random import Generator

from sltsweep.compiled import Array, kernel_in_place
from sltsweep.model.network import layer_log_scale
from sltsweep.sample.moves.aligned import ALIGNED_FULLY, alignment
from sltsweep.sample.moves.move import held_units
from sltsweep.sample.moves.stretch import stretch_aligned, stretch_layer, stretch_rows
from sltsweep.sample.target import Target, Workspace, likelihood

_ROWS, _LAYERS, _COMMON, _OFFSETS = range(4)  # what is scaled


@kernel_in_place
def tuned(step: float, excess: float, longest: float) -> float:
    """Stochastic approximation, from the acceptance rate's excess."""
    return min(longest, step * np.exp(excess))


@kernel_in_place
def settle(
    target: Target, work: Workspace, b: Array, step: float, may_align: bool, rng: Generator
) -> float:
    """On arrival at a new target, scale b to the nearest peak of density. Returns the likelihood.

    Units that a teacher holds and spare ones shrink at different rates, so they go in turn. So do
    aligned units' common vector, which follows the prior, and their offsets, which the data hold.
    In a deep network each layer then trades scale with the smallest, which then moves alone.
    """
    network, value = target.data.network, likelihood(target.data, work, b)
    if may_align and alignment(b) > ALIGNED_FULLY:
        value = _climb(target, work, b, value, step, _COMMON, 0, 0, rng)
        return _climb(target, work, b, value, step, _OFFSETS, 0, 0, rng)
    held = held_units(target.pivot) if network.depth == 1 else 0
    for top, bottom in ((0, held), (held, len(b))):
        if top < bottom:
            value = _climb(target, work, b, value, step, _ROWS, top, bottom, rng)
    smallest = 0
    for layer in range(1, network.depth):
        if layer_log_scale(network, b, layer) < layer_log_scale(network, b, smallest):
            smallest = layer
    for turn in range(network.depth if network.depth > 1 else 0):
        layer = (smallest + 1 + turn) % network.depth
        value = _climb(target, work, b, value, abs(step), _LAYERS, layer, smallest, rng)
    return value


@kernel_in_place
def _climb(
    target: Target,
    work: Workspace,
    b: Array,
    value: float,
    step: float,
    part: int,
    first: int,
    second: int,
    rng: Generator,
) -> float:
    """Of rows it scales the first up to the second, and of layers the first against the second.

    Steps only shorten, so that they cross no barrier between phases.
    """
    while True:
        for _ in range(20):
            if part == _ROWS:
                value, rate = stretch_rows(target, work, b, value, step, first, second, rng)
            elif part == _LAYERS:
                value, rate = stretch_layer(target, work, b, value, step, first, second, True, rng)
            else:
                value, rate = stretch_aligned(target, work, b, value, step, part == _COMMON, rng)
            if rate < 1:
                break
        step /= -2
        if abs(step) * np.sqrt(b.size) < 0.35 and abs(step) < 0.1:  # within the peak's own width
            return value
