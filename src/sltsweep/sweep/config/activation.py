"""The written form of an activation: a name, or a formula of the user's own."""

from collections.abc import Sequence
from typing import Any

from sltsweep.model.activation import ACTIVATIONS
from sltsweep.model.formula import Formula
from sltsweep.sweep.config.blocks import Group
from sltsweep.sweep.config.numbers import check_keys
from sltsweep.sweep.config.section import Form

FORMULAS_LIMIT = 20  # each is compiled by every process


def _read(written: Any) -> str | Formula:
    if not isinstance(written, dict):
        check_keys([written], ACTIVATIONS, "activation")
        return str(written)
    check_keys(written, ("formula",))
    if not isinstance(written.get("formula"), str):
        raise ValueError("needs a name, or a formula in z such as {formula: 'z * sigmoid(z)'}")
    return Formula.read(written["formula"])


def _write(activation: str | Formula) -> Any:
    return activation if isinstance(activation, str) else {"formula": activation.key}


def _check(groups: Sequence[Group]) -> None:
    models = [model for group in groups for model in group.models]
    formulas = {model.activation for model in models if isinstance(model.activation, Formula)}
    if len(formulas) > FORMULAS_LIMIT:
        raise ValueError(f"activation: has more formulas than the limit of {FORMULAS_LIMIT}")
    for formula in formulas:
        try:
            formula.activation  # noqa: B018  (it is tried on some values as it is compiled)
        except ValueError as error:
            raise ValueError(f"activation: {error}") from None


ACTIVATION = Form(_read, _write, _check)
