"""What a replicate gives, and where one that is under way keeps its state."""

from typing import Protocol

from sltsweep.compiled import Array

Record = dict[str, Array]


class Checkpoint(Protocol):
    """The states of a replicate's walkers and chains, by name. All its tasks share them."""

    def load(self, name: str) -> Record | None: ...
    def save(self, name: str, state: Record) -> None: ...
