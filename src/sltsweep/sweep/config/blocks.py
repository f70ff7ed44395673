"""The blocks of a config's grid, and the limits on their size."""

import math
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from functools import partial
from typing import Annotated, Any, NamedTuple, Self

from pydantic import (
    PlainSerializer,
    PlainValidator,
    field_serializer,
    field_validator,
    model_validator,
)

from sltsweep.model.limits import N_LIMIT, largest_n, least_n
from sltsweep.model.problem import Model, Shape
from sltsweep.plan.estimators import ON_REQUEST
from sltsweep.sweep.config.numbers import (
    Wholes,
    as_list,
    check_keys,
    count_values,
    read_axis,
    write_axis,
)
from sltsweep.sweep.config.section import Section

SCHEMES = ("single_layer", "hierarchical")
BY_DEFAULT = ("bounds", *SCHEMES)
COMPUTABLE = (*BY_DEFAULT, *ON_REQUEST)

BLOCK_LIMIT = 10**5
CHOOSING_LIMIT = 100  # blocks, once one has `only`: each is then held against each model
WRITTEN_LIMIT = 10**7
SHAPE_LIMIT = 10**7
MEASURED_LIMIT = 10**6
CUBE_LIMIT = 10**8
N_VALUES_LIMIT = 10**4
MEASURED_M_LIMIT = 21_201  # the dimensions for which SciPy has Sobol points


def _axis(most: float) -> Any:
    return PlainValidator(partial(read_axis, least=1, most=int(Decimal(str(most)))))


Size = Annotated[Wholes, _axis(10**6), PlainSerializer(write_axis)]
Width = Annotated[Wholes, _axis(10**18), PlainSerializer(write_axis)]
SampleSize = Annotated[Wholes, _axis(N_LIMIT), PlainSerializer(write_axis)]


class Block(Section):
    M: Size
    N: Size
    H: Width
    n: SampleSize = ()
    compute: tuple[str, ...] = BY_DEFAULT
    only: tuple[tuple[str, tuple[Any, ...]], ...] | None = None  # keys of the model, with values

    @field_validator("compute", mode="before")
    @classmethod
    def _read_compute(cls, written: Any) -> tuple[str, ...]:
        names = as_list(written)
        if not names:
            raise ValueError(f"is empty: choose from {', '.join(COMPUTABLE)}")
        check_keys(names, COMPUTABLE, "choice")
        return tuple(name for name in COMPUTABLE if name in names)

    @field_validator("only", mode="plain")
    @classmethod
    def _read_only(cls, written: Any) -> Any:
        from sltsweep.sweep.config.model_keys import read_choice  # whose forms check blocks

        return read_choice(written)

    @field_serializer("only", when_used="unless-none")
    def _write_only(self, only: Any) -> Any:
        from sltsweep.sweep.config.model_keys import FORMS

        return {name: list(map(FORMS[name].write, values)) for name, values in only}

    @model_validator(mode="after")
    def _can_be_measured(self) -> Self:
        if self.measured and not self.n:
            raise ValueError("'n' is missing. Give it, or write 'compute: [bounds]'")
        if self.measured and self.M[-1] > MEASURED_M_LIMIT:
            raise ValueError(
                f"M = {self.M[-1]:,} is past the limit of {MEASURED_M_LIMIT:,} for a measurement. "
                "Give it a block with 'compute: [bounds]'"
            )
        return self

    def serves(self, model: Model) -> bool:
        return all(getattr(model, name) in values for name, values in self.only or ())

    @property
    def measured(self) -> tuple[str, ...]:
        return tuple(name for name in self.compute if name != "bounds")

    @property
    def shape_count(self) -> int:
        return len(self.M) * len(self.N) * len(self.H)


class Group(NamedTuple):
    """Models that have the same blocks."""

    models: list[Model]
    blocks: Sequence[Block]


def grouped(models: list[Model], blocks: Sequence[Block]) -> list[Group]:
    """A model that no block serves is in none."""
    if not any(block.only for block in blocks):
        return [Group(models, blocks)]
    if len(blocks) > CHOOSING_LIMIT:
        raise ValueError(f"grid: with 'only', the limit is {CHOOSING_LIMIT} blocks")
    members: dict[tuple[int, ...], list[Model]] = defaultdict(list)
    for model in models:
        members[tuple(i for i, block in enumerate(blocks) if block.serves(model))].append(model)
    return [Group(own, [blocks[i] for i in places]) for places, own in members.items() if places]


def written_blocks(written: Any) -> Sequence[Any]:
    """One block or a list. A few lines can stand for gigabytes, so they are counted first."""
    blocks, values = as_list(written), 0
    if blocks[BLOCK_LIMIT : BLOCK_LIMIT + 1]:
        raise ValueError(f"has more blocks than the limit of {BLOCK_LIMIT:,}")
    for block in blocks:
        for key in "MNHn" if isinstance(block, dict) else ():
            values += count_values(block.get(key, ()))
            if values > WRITTEN_LIMIT:
                raise ValueError(
                    f"with '{key}', the axes of the blocks have more values in all than the limit "
                    f"of {WRITTEN_LIMIT:,}, counting repeats"
                )
    return blocks


def union(blocks: Sequence[Block], key: str) -> Wholes:
    """Of M, N, H or n."""
    return tuple(sorted(set().union(*(getattr(block, key) for block in blocks))))


def check_size(blocks: Sequence[Block], models: int) -> None:
    *sizes, ns = (len(union(blocks, key)) for key in "MNHn")
    shapes = models * math.prod(sizes)
    asked = models * sum(block.shape_count for block in blocks)
    measured = models * sum(block.shape_count * len(block.n) for block in blocks if block.measured)
    of_all = f" of {models:,} models" if models > 1 else ""
    for size, limit, what in (
        (ns, N_VALUES_LIMIT, "values of n"),
        (shapes, SHAPE_LIMIT, f"shapes{of_all} (every M by every N by every H)"),
        (measured, MEASURED_LIMIT, f"cells{of_all} to measure"),
        (shapes * ns, CUBE_LIMIT, f"cells{of_all} in the cube (every shape by every n)"),
        (asked, CUBE_LIMIT, f"shapes{of_all} in the blocks, counting repeats,"),
    ):
        if size > limit:
            raise ValueError(f"grid: {size:,} {what} are past the limit of {limit:,}")


def largest_measured(blocks: Sequence[Block]) -> dict[Shape, int]:
    """For the largest shape of each block that is measured, the largest n."""
    measured = sorted((block for block in blocks if block.measured), key=lambda block: block.n[-1])
    return {Shape(block.M[-1], block.N[-1], block.H[-1]): block.n[-1] for block in measured}


def least_measured(blocks: Sequence[Block]) -> float:
    return min((block.n[0] for block in blocks if block.measured), default=math.inf)


def n_past_rounding(model: Model, least: float, largest: dict[Shape, int]) -> str | None:
    if least < (limit := least_n(model)):
        return (
            f"grid.n: {least:g} is under the limit of {limit:g} with a_sd, b_sd or the inputs "
            "so small against noise_sd"
        )
    for shape, n in largest.items():
        if float(n) > (limit := largest_n(model, *shape)):
            cause = "a teacher at these scales" if model.teacher else "these scales"
            return f"grid.n: {n:g} is past the limit of {limit:.3g} with {cause}"
    return None
