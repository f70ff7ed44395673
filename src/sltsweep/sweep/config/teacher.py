"""The written form of a teacher."""

from collections.abc import Sequence
from itertools import product
from typing import Annotated, Any, Self

from pydantic import Field, PlainValidator, model_validator

from sltsweep.model.problem import Model
from sltsweep.model.truth import DrawnTeacher, WrittenTeacher
from sltsweep.sweep.config.blocks import Block, Group, largest_measured, union
from sltsweep.sweep.config.numbers import (
    as_list,
    brief,
    count_values,
    is_list,
    is_none,
    read_axis,
    whole_number,
    write_axis,
)
from sltsweep.sweep.config.section import (
    MODEL_LIMIT,
    SCALE_LIMITS,
    SEED_LIMIT,
    Form,
    Listed,
    Section,
    between,
)

UNITS_LIMIT = 10**5
WEIGHTS_LIMIT = 10**8  # checking n draws each teacher once


def _one_or_listed(least: int, most: int) -> Any:
    def read(written: Any) -> int | Listed:
        if not (is_list(written) or isinstance(written, dict)):
            return whole_number(written, least, most)
        if count_values(written) > MODEL_LIMIT:
            raise ValueError(f"has more values than the limit of {MODEL_LIMIT:,}")
        return Listed(read_axis(written, least, most))

    return PlainValidator(read)


Weight = Annotated[float, between(-SCALE_LIMITS[1], SCALE_LIMITS[1])]
Weights = Annotated[tuple[tuple[Weight, ...], ...], Field(min_length=1)]


class TeacherKeys(Section):
    units: Annotated[Any, _one_or_listed(1, UNITS_LIMIT)] | None = None
    seed: Annotated[Any, _one_or_listed(0, SEED_LIMIT)] | None = None
    a: Weights | None = None
    b: Weights | None = None
    inner: tuple[Weights, ...] | None = None
    bias: Weights | None = None

    @model_validator(mode="after")
    def _drawn_or_written(self) -> Self:
        given = {key for key, value in self if value is not None}
        if given not in ({"units"}, {"units", "seed"}) and given - {"inner", "bias"} != {"a", "b"}:
            raise ValueError("give either 'units' (and 'seed'), or 'a' and 'b'")
        if self.a and self.b and len(self.a) != len(self.b):
            raise ValueError(f"'a' has {len(self.a)} rows and 'b' {len(self.b)}: one a unit")
        units, inner = len(self.a or ()), self.inner or ()
        if any({len(matrix), *map(len, matrix)} != {units} for matrix in inner):
            raise ValueError(f"each matrix of 'inner' needs {units} rows of {units}: one a unit")
        if self.bias and list(map(len, self.bias)) != [units] * (1 + len(inner)):
            raise ValueError(f"'bias' needs {1 + len(inner)} rows of {units}: one a hidden layer")
        return self


def _read(written: Any) -> DrawnTeacher | WrittenTeacher | Listed | None:
    if is_none(written):
        return None
    keys = TeacherKeys.model_validate(written)
    if not keys.units:
        return WrittenTeacher(keys.a or (), keys.b or (), keys.inner or (), keys.bias or ())
    if not (is_list(keys.units) or is_list(keys.seed)):
        return DrawnTeacher(keys.units, keys.seed or 0)
    units, seeds = as_list(keys.units), as_list(keys.seed or 0)
    if (count := len(units) * len(seeds)) > MODEL_LIMIT:
        raise ValueError(f"{count:,} teachers are past the limit of {MODEL_LIMIT:,}")
    return Listed(DrawnTeacher(*pair) for pair in product(units, seeds))


def _write(teacher: DrawnTeacher | WrittenTeacher | None) -> Any:
    if teacher is None:
        return "none"
    if isinstance(teacher, DrawnTeacher):
        return {"units": teacher.units, "seed": teacher.seed}
    return {key: rows for key, rows in vars(teacher).items() if rows}


def _check(groups: Sequence[Group]) -> None:
    weights = 0
    for models, blocks in groups:
        per_unit = sum(M + N for M, N, _ in largest_measured(blocks))
        weights += sum(
            model.teacher.units * (per_unit + (model.depth - 1) * model.teacher.units)
            for model in models
            if model.teacher
        )
    if weights > WEIGHTS_LIMIT:
        raise ValueError(
            f"teacher: {weights:,} weights, over all models and blocks, are past the limit of "
            f"{WEIGHTS_LIMIT:,}"
        )
    for group in groups:
        _check_written(*group)


def _check_written(models: Sequence[Model], blocks: Sequence[Block]) -> None:
    teachers = [model.teacher for model in models if model.teacher]
    for model in models:
        if isinstance(model.teacher, WrittenTeacher):
            if (depth := 1 + len(model.teacher.inner)) != model.depth:
                raise ValueError(
                    f"teacher: it has depth {depth}, but the learner has {model.depth}. 'inner' "
                    "needs a matrix for each hidden layer after the first"
                )
            if model.teacher.bias and not model.biased:
                raise ValueError("teacher: it has biases, so bias_sd must be over 0")
    written = [
        teacher for teacher in dict.fromkeys(teachers) if isinstance(teacher, WrittenTeacher)
    ]
    for key, size in (("a", "N"), ("b", "M")):
        sizes = union(blocks, size)
        for row in (row for teacher in written for row in getattr(teacher, key)):
            if sizes != (len(row),):
                raise ValueError(
                    f"teacher.{key}: the row {brief(list(row))} fits only {size} = {len(row)}, "
                    f"but the grid has {size} = {brief(write_axis(sizes))}"
                )


TEACHER = Form(_read, _write, _check)
