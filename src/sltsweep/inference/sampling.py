"""Two chains on one data set, started on opposite sides of the posterior."""

import json
import math
import time

import numpy as np
from numpy.random import Generator

from sltsweep.compiled import Array
from sltsweep.inference.best_fit import best_fit
from sltsweep.inference.chain import Chain, Ladder, advance, log_scale, make_workspace, start_chain
from sltsweep.inference.posterior import scratch_for
from sltsweep.inference.run import Checkpoint
from sltsweep.inference.tuning import Tuning

_SECONDS_BETWEEN_CHECKPOINTS = 60.0
_CHANGING_FIELDS = Chain._fields[1:]


def make_ladder(
    tuning: Tuning, x: Array, weights: Array, truth: Array, noise: Array, growth: Array
) -> Ladder:
    """`weights` has a row a rung. `truth` and `noise` are in units of the noise's sd."""
    model, H = tuning.model, tuning.shape.H
    root = np.sqrt(weights)
    return Ladder(
        activation=model.sigma.address,
        x=np.ascontiguousarray(model.b_sd * x),
        root=model.gain(H) * root,
        y=root[:, None, :] * truth + noise,
        noise=noise,
        growth=growth,
        scratch=scratch_for(H, x.shape[1]),
    )


def starting_points(tuning: Tuning, rng: Generator) -> tuple[Array, Array]:
    """A draw from the prior, and a b too small to be seen but for the units that fit a teacher."""
    model, (M, _, H) = tuning.model, tuning.shape
    visible = 1 / (model.gain(H) * model.b_sd * math.sqrt(tuning.n * H * M))
    wide, small = rng.standard_normal((2, H, M))
    small *= 0.05 * min(1.0, visible)
    if M == 1 and not model.sigma.odd:
        # relu loses a feature where all signs agree, which chance seldom finds.
        small = np.abs(small)
    if H > 1 and not tuning.uses_hmc:
        # Also inside the funnel where two units pair up, which the other chain has to find.
        small[-1] = small[-2] + min(1.0, visible) * small[-1]
    if model.teacher is not None:
        fitted = best_fit(model, tuning.shape).b / model.b_sd
        small[: len(fitted)] += fitted
    return wide, small


def run_chains(
    tuning: Tuning, ladder: Ladder, rng: Generator, checkpoint: Checkpoint | None = None
) -> tuple[list[Chain], Array]:
    """The finished chains, and the log scale of b at which each began."""
    starts = starting_points(tuning, rng)
    schedule = tuning.schedule
    chains = [start_chain(ladder, schedule, b, i == 0) for i, b in enumerate(starts)]
    saved = checkpoint.load() if checkpoint else None
    if saved is not None:
        rng.bit_generator.state = json.loads(saved["random"].tobytes())
        for i, chain in enumerate(chains):
            for name in _CHANGING_FIELDS:
                getattr(chain, name)[...] = saved[f"{name}{i}"]
    steps, last_saved = math.ceil(5.0 / tuning.step_seconds), time.monotonic()
    work = make_workspace(ladder, schedule, tuning.shape.H)
    for chain in chains:
        while not advance(ladder, schedule, chain, work, steps, rng):
            if checkpoint and time.monotonic() - last_saved >= _SECONDS_BETWEEN_CHECKPOINTS:
                checkpoint.save(_state(chains, rng))
                last_saved = time.monotonic()
    return chains, np.array([log_scale(b) for b in starts])


def _state(chains: list[Chain], rng: Generator) -> dict[str, np.ndarray]:
    state = {
        f"{name}{i}": getattr(chain, name).copy()
        for i, chain in enumerate(chains)
        for name in _CHANGING_FIELDS
    }
    return state | {"random": np.frombuffer(json.dumps(rng.bit_generator.state).encode(), "u1")}
