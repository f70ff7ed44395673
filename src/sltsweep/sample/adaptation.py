"""What fits a chain to its target before it is sampled. None of it is a Markov move."""

import numpy as np
from numpy.random import Generator

from sltsweep.compiled import Array, kernel_in_place
from sltsweep.model.network import layer_log_scale
from sltsweep.sample.moves.move import held_units
from sltsweep.sample.moves.stretch import stretch_layer, stretch_rows
from sltsweep.sample.target import Target, Workspace, likelihood


@kernel_in_place
def tuned(step: float, excess: float, longest: float) -> float:
    """Stochastic approximation, from the acceptance rate's excess."""
    return min(longest, step * np.exp(excess))


@kernel_in_place
def settle(target: Target, work: Workspace, b: Array, step: float, rng: Generator) -> float:
    """On arrival at a new target, scale b to the nearest peak of density. Returns the likelihood.

    Units that a teacher holds and spare ones shrink at different rates, so they go in turn. In a
    deep network each layer then trades scale with the smallest, which then moves alone.
    """
    network, value = target.data.network, likelihood(target.data, work, b)
    held = held_units(target.pivot) if network.depth == 1 else 0
    for top, bottom in ((0, held), (held, len(b))):
        if top < bottom:
            value = _climb(target, work, b, value, step, True, top, bottom, rng)
    smallest = 0
    for layer in range(1, network.depth):
        if layer_log_scale(network, b, layer) < layer_log_scale(network, b, smallest):
            smallest = layer
    for turn in range(network.depth if network.depth > 1 else 0):
        layer = (smallest + 1 + turn) % network.depth
        value = _climb(target, work, b, value, abs(step), False, layer, smallest, rng)
    return value


@kernel_in_place
def _climb(
    target: Target,
    work: Workspace,
    b: Array,
    value: float,
    step: float,
    by_rows: bool,
    first: int,
    second: int,
    rng: Generator,
) -> float:
    """Scale the rows from the first up to the second, or else the first layer against the second.

    Steps only shorten, so that they cross no barrier between phases.
    """
    while True:
        for _ in range(20):
            if by_rows:
                value, rate = stretch_rows(target, work, b, value, step, first, second, rng)
            else:
                value, rate = stretch_layer(target, work, b, value, step, first, second, True, rng)
            if rate < 1:
                break
        step /= -2
        if abs(step) * np.sqrt(b.size) < 0.35 and abs(step) < 0.1:  # within the peak's own width
            return value
