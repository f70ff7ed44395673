"""The unit of work: a block of replicates or a stage of one, named by all that determines it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol, cast, runtime_checkable

import numpy as np
from numpy.random import Generator

from sltsweep.estimate.findings import Remedy
from sltsweep.inference.record import Checkpoint, Record
from sltsweep.inference.stages import SUMMARY, Stage
from sltsweep.model.key import changed_fields, key_of
from sltsweep.model.problem import Problem, Shape
from sltsweep.plan.cost import Cost

__all__ = ["METHOD_VERSION", "Checkpoint", "Cost", "Failure", "Recipe", "Record", "Task"]

# Raise this whenever a task's result changes, so that no store serves stale work. Where only
# some recipes' results change, raise their `revision` instead, which spares all other stored work.
METHOD_VERSION = 3

# From this nominal cost a replicate has checkpoints and runs in stages. No result depends on it.
_STAGED_SECONDS = 10.0


class Recipe(Protocol):
    """A frozen dataclass whose fields, with a random stream, determine a replicate."""

    kind: ClassVar[str]  # its name in keys

    @property
    def problem(self) -> Problem: ...
    @property
    def cost(self) -> Cost: ...  # of one replicate
    @property
    def tail_replicates(self) -> int: ...  # that it takes to see the tails of their distribution

    def replicate(self, rng: Generator, checkpoint: Checkpoint | None) -> Record: ...
    def improved(self, remedy: Remedy) -> "Recipe | None": ...


@runtime_checkable
class StagedRecipe(Protocol):
    """One whose `replicate` finds in the checkpoint what its stages have left there."""

    def next_stages(self, done: Mapping[Stage, Record]) -> list[Stage]: ...
    def share(self, stage: Stage) -> float: ...
    def run_stage(self, stage: Stage, rng: Generator, checkpoint: Checkpoint | None) -> Record: ...


@dataclass(frozen=True)
class Failure:
    reason: str


@dataclass(frozen=True)
class Task:
    recipe: Recipe
    seed: int
    first: int  # the number of its first replicate
    count: int
    stage: Stage | None = None

    @property
    def shape(self) -> Shape:
        return self.recipe.problem.shape

    @cached_property
    def _identity(self) -> str:
        settings = changed_fields(self.recipe)
        parts = self.recipe.kind, settings.pop("problem").key, key_of(settings)
        return f"{' '.join(parts)} seed={self.seed} replicates={self.first}+{self.count}"

    @property
    def whole_key(self) -> str:
        revision = getattr(self.recipe, "revision", 0)
        return f"method={METHOD_VERSION} {self._identity}" + f" {revision=}" * bool(revision)

    @property
    def key(self) -> str:
        """A summary gives the same record as the whole, and so has its key."""
        return self.whole_key + ("" if self.stage in (None, SUMMARY) else f" stage={self.stage}")

    @property
    def cost(self) -> Cost:
        each = self.recipe.cost
        share = self.staged_recipe.share(self.stage) if self.stage else self.count
        return each._replace(seconds=share * each.seconds)

    @property
    def staged(self) -> bool:
        """Whether a sweep runs its stages in its place."""
        costly = self.count == 1 and self.recipe.cost.seconds > _STAGED_SECONDS
        return costly and self.stage is None and isinstance(self.recipe, StagedRecipe)

    @property
    def staged_recipe(self) -> StagedRecipe:
        return cast(StagedRecipe, self.recipe)

    def run(self, checkpoint: Checkpoint | None = None) -> Record:
        """Each array has a leading axis over the replicates, unless it is of an early stage."""
        digest = hashlib.sha256(self._identity.encode()).digest()
        rng = np.random.default_rng(int.from_bytes(digest))
        if self.stage and self.stage != SUMMARY:
            return self.staged_recipe.run_stage(self.stage, rng, checkpoint)
        saved = checkpoint if self.stage or self.staged else None
        records = [self.recipe.replicate(rng, saved) for _ in range(self.count)]
        return {name: np.array([record[name] for record in records]) for name in records[0]}
