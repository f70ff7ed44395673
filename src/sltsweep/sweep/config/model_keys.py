"""The config's keys for the model: one for each axis, taking a value or a list of them.

A word or a number is read by the type of its field. Anything else needs a line in `_OWN_FORMS`.
"""

from functools import partial
from typing import Annotated, Any, get_args

from pydantic import ConfigDict, PlainSerializer, PlainValidator, TypeAdapter

from sltsweep.model.axes import MODEL_AXES, Axis, coordinate
from sltsweep.sweep.config.activation import ACTIVATION
from sltsweep.sweep.config.inputs import INPUTS_FORM
from sltsweep.sweep.config.numbers import as_list, brief, check_keys, is_list, whole_number, within
from sltsweep.sweep.config.section import MODEL_LIMIT, SCALE_LIMITS, Form, Listed
from sltsweep.sweep.config.teacher import TEACHER

_OWN_FORMS = {"activation": ACTIVATION, "teacher": TEACHER, "inputs": INPUTS_FORM}


def _plain_form(axis: Axis) -> Form:
    adapter: TypeAdapter[Any] = TypeAdapter(axis.kind, config=ConfigDict(allow_inf_nan=False))
    kind = get_args(axis.kind)[0]

    def read(written: Any) -> Any:
        value = adapter.validate_python(
            whole_number(written, 0, 10**18) if kind is int else written
        )
        # Formulas take high powers of products of the scales, which must stay within a float.
        if kind is float and value:
            within(abs(value), *SCALE_LIMITS)
        return value

    return Form(read)


FORMS = {name: _OWN_FORMS.get(name) or _plain_form(axis) for name, axis in MODEL_AXES.items()}


def _read(form: Form, written: Any) -> Any:
    if not is_list(written):
        return form.read(written)
    values: list[Any] = []
    for item in as_list(written):
        value = form.read(item)
        values += value if isinstance(value, Listed) else [value]
        if len(values) > MODEL_LIMIT:
            raise ValueError(f"has more values than the limit of {MODEL_LIMIT:,}")
    if not values:
        raise ValueError("is empty: give a value or a list")
    values = list(dict.fromkeys(values))
    if len({coordinate(value) for value in values}) < len(values):
        raise ValueError("two different values would have one label in the cube")
    numbers = all(isinstance(value, int | float) for value in values)
    return Listed(sorted(values) if numbers else values)


def read_choice(written: Any) -> tuple[tuple[str, tuple[Any, ...]], ...]:
    """A block's `only`: some keys of the model, each with a value or a list."""
    if not (isinstance(written, dict) and written):
        raise ValueError(f"needs keys of the model with values, not {brief(written)}")
    check_keys(written, FORMS)
    values = {name: _read(form, written[name]) for name, form in FORMS.items() if name in written}
    return tuple((name, v if isinstance(v, Listed) else (v,)) for name, v in values.items())


def _write(form: Form, value: Any) -> Any:
    return [form.write(each) for each in value] if isinstance(value, Listed) else form.write(value)


def _field(form: Form) -> Any:
    return Annotated[
        Any, PlainValidator(partial(_read, form)), PlainSerializer(partial(_write, form))
    ]


MODEL_FIELDS: dict[str, Any] = {
    name: (_field(FORMS[name]), axis.default) for name, axis in MODEL_AXES.items()
}
