"""Run a walker or a chain to its end, with checkpoints between visits."""

import json
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sltsweep.inference.record import Checkpoint

_SECONDS_BETWEEN_CHECKPOINTS = 60.0


def complete(
    name: str,
    state: NamedTuple,
    go_on: Callable[[], bool],
    rng: Generator,
    checkpoint: Checkpoint | None,
) -> None:
    """Restore the state's arrays if they were saved, and call `go_on` until that returns True.

    The complete state is saved too, which is how it reaches the later stages of its replicate.
    """
    if checkpoint is None:
        while not go_on():
            pass
        return
    arrays = {key: each for key, each in state._asdict().items() if isinstance(each, np.ndarray)}
    if saved := checkpoint.load(name):
        for key, array in arrays.items():
            array[...] = saved.pop(key)
        if "random" not in saved:
            return
        rng.bit_generator.state = json.loads(saved["random"].tobytes())
    last_saved = time.monotonic()
    while not go_on():
        if time.monotonic() - last_saved >= _SECONDS_BETWEEN_CHECKPOINTS:
            random = np.frombuffer(json.dumps(rng.bit_generator.state).encode(), "u1")
            checkpoint.save(name, arrays | {"random": random})
            last_saved = time.monotonic()
    checkpoint.save(name, arrays)
