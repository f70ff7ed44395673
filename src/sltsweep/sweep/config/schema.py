"""The keys of a sweep, their defaults and their limits. config/README.md explains each."""

import math
import re
import sys
import unicodedata
from itertools import product
from numbers import Real
from typing import Annotated, Any, Self

from pydantic import (
    BeforeValidator,
    Field,
    ValidationError,
    create_model,
    field_validator,
    model_validator,
)

from sltsweep.model.axes import MODEL_AXES, coordinate, label
from sltsweep.model.problem import Model
from sltsweep.sweep.config.blocks import (
    Block,
    check_size,
    grouped,
    largest_measured,
    least_measured,
    n_past_rounding,
    union,
    written_blocks,
)
from sltsweep.sweep.config.model_keys import FORMS, MODEL_FIELDS
from sltsweep.sweep.config.numbers import Wholes, brief, is_list, is_none
from sltsweep.sweep.config.section import MODEL_LIMIT, SEED_LIMIT, Listed, Section, between, whole
from sltsweep.sweep.errors import SweepError

EXECUTION_KEYS = {"scheduler", "job_cores", "job_hours", "job_gb"}  # they change no result


class Config(Section):
    """`parse_config` adds a field for each axis of the model."""

    name: str
    grid: Annotated[tuple[Block, ...], Field(min_length=1), BeforeValidator(written_blocks)]
    precision: Annotated[float, Field(lt=1), between(1e-9, 1)] = 0.02
    seed: Annotated[int, whole(0, SEED_LIMIT)] = 0
    budget: Annotated[float, Field(ge=0), between(0, 1e100)] = 0.5
    free_energy: bool = True
    draws: Annotated[int, whole(0, 10**5)] = 0
    scheduler: str | None = None
    job_cores: Annotated[int, whole(1, 1000)] = 8
    job_hours: Annotated[float, between(1e-9, math.inf)] = 1.0
    job_gb: Annotated[float, Field(ge=2)] | None = None

    @field_validator("name", mode="before")
    @classmethod
    def _name_is_one_folder(cls, written: Any) -> str:
        text = str(written) if isinstance(written, str | Real) else ""
        # macOS hands out file names with their accents as separate characters.
        name = unicodedata.normalize("NFC", text)
        encoding = sys.getfilesystemencoding()
        if name.encode(encoding, "ignore").decode(encoding) != name:
            raise ValueError(
                f"{brief(name)} cannot name a folder where file names are in {encoding}. "
                "Set 'name' to plain letters, or set PYTHONUTF8=1"
            )
        if not re.fullmatch(r"\w[\w .,+=()-]{0,99}(?<![ .])", name):
            raise ValueError(
                f"{brief(name or written)} cannot name a folder in results/. Set 'name' to at most "
                "100 letters, digits, spaces and . , + = ( ) - _, starting with a letter or digit"
            )
        return name

    @field_validator("scheduler", "job_gb", mode="before")
    @classmethod
    def _none_as_a_word(cls, written: Any) -> Any:
        return None if is_none(written) else written

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        listed = self.listed
        if (count := math.prod(map(len, listed.values()))) > MODEL_LIMIT:
            raise ValueError(
                f"{', '.join(listed)}: {count:,} models are past the limit of {MODEL_LIMIT:,}"
            )
        check_size(self.grid, count)
        groups = grouped(self.models(), self.grid)
        self._chooses_its_own_models()
        for form in FORMS.values():
            if form.check:
                form.check(groups)
        for models, blocks in groups:
            least, largest = least_measured(blocks), largest_measured(blocks)
            for model in models:
                if fault := n_past_rounding(model, least, largest):
                    at = label({name: coordinate(getattr(model, name)) for name in listed})
                    raise ValueError(f"{fault}: {at}" if at else fault)
        return self

    def _chooses_its_own_models(self) -> None:
        for place, block in enumerate(self.grid):
            for name, values in block.only or ():
                known = set(self.listed.get(name) or [getattr(self, name)])
                if unknown := [value for value in values if value not in known]:
                    at = label({name: coordinate(unknown[0])})
                    raise ValueError(
                        f"grid[{place}].only: no model has {at}. List it under the config's own "
                        f"'{name}' too"
                    )

    def axis(self, key: str) -> Wholes:
        """The union over the blocks of M, N, H or n."""
        return union(self.grid, key)

    @property
    def listed(self) -> dict[str, Listed]:
        """The keys of the model that are dimensions of the cube, in its order."""
        values = {name: getattr(self, name) for name in MODEL_AXES}
        return {name: value for name, value in values.items() if isinstance(value, Listed)}

    def models(self) -> list[Model]:
        """In the cube's order."""
        listed = self.listed
        values = [listed.get(name) or [getattr(self, name)] for name in MODEL_AXES]
        return [Model(**dict(zip(MODEL_AXES, each, strict=True))) for each in product(*values)]

    def resolved(self, execution: bool = True) -> dict[str, Any]:
        """Plain data with the defaults filled in, which `parse_config` reads back."""
        omitted = None if execution else EXECUTION_KEYS
        data = self.model_dump(mode="json", exclude=omitted, exclude_none=True)
        for block in data["grid"]:
            if not block["n"]:
                del block["n"]
        return data


FullConfig = create_model("FullConfig", __base__=Config, **MODEL_FIELDS)


def parse_config(written: Any, source: str = "the config") -> Config:
    try:
        return FullConfig.model_validate(written)
    except ValidationError as error:
        # A list whose only item is refused is also reported as too short.
        faults = [fault for fault in error.errors() if fault["type"] != "too_short"]
        lines = [_describe(fault, written) for fault in (faults or error.errors())[:10]]
        raise SweepError("\n  ".join([f"{source} is refused:", *lines])) from None


def _describe(fault: Any, written: Any) -> str:
    place = list(fault["loc"])
    if place[:2] == ["grid", 0] and not is_list(written["grid"]):
        del place[1]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in place)[1:]
    if fault["type"] == "value_error":
        problem = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        problem = "is missing"
    elif fault["type"] == "too_short":
        problem = "is empty"
    else:
        problem = f"{brief(fault['input'])}: {fault['msg'].replace('tuple', 'list')}"
    return f"{key}: {problem}" if key else problem
