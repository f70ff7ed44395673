"""What the parts of a config are built from."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator

from sltsweep.sweep.config.numbers import brief, check_keys, whole_number, within

if TYPE_CHECKING:
    from sltsweep.sweep.config.blocks import Group

MODEL_LIMIT = 10**4
SEED_LIMIT = 10**18
SCALE_LIMITS = (1e-12, 1e12)


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, written: Any) -> Any:
        if written is None:
            raise ValueError("is empty")
        if not isinstance(written, dict):
            raise ValueError(f"needs keys with values, not {brief(written)}")
        check_keys(written, cls.model_fields)
        return written


class Listed(tuple[Any, ...]):
    """The values of a key of the model that is a dimension of the cube, even if there is one."""


class Form(NamedTuple):
    """How one value of a key of the model is written."""

    read: Callable[[Any], Any]  # gives `Listed` where what is written stands for a list
    write: Callable[[Any], Any] = lambda value: value  # as plain data that `read` takes
    check: Callable[[Sequence["Group"]], None] | None = None  # against the grid


def whole(least: int, most: int) -> Any:
    return BeforeValidator(partial(whole_number, least=least, most=most))


def between(least: float, most: float) -> Any:
    return AfterValidator(partial(within, least=least, most=most))
