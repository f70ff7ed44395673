"""Results under the names and dimensions that users see."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from sltsweep.estimate.checks import Check, judge
from sltsweep.estimate.variables import Status
from sltsweep.given.posterior import Value
from sltsweep.model.axes import MODEL_AXES, coordinate
from sltsweep.model.problem import Model

_FLAGS = {
    "flag_values": [int(status) for status in Status],
    "flag_meanings": " ".join(status.name.lower() for status in Status),
}


def estimate(name: str, long_name: str, value: Value, checks: Iterable[Check]) -> dict[str, Any]:
    """The value, its error, and its status with the reason."""
    finite = Check(np.isfinite([sum(value)]), Status.UNCONVERGED, "the arithmetic overflowed")
    judgement = judge([finite, *checks], 1)
    mean, se = value if judgement.kept[0] else (np.nan, np.nan)
    status = np.int8(judgement.status[0]), _FLAGS | {"reason": judgement.reasons[0]}
    return {
        name: ((), mean, {"long_name": long_name}),
        f"{name}_se": ((), se, {"long_name": f"Monte Carlo standard error of {name}"}),
        f"{name}_status": ((), *status),
    }


def described(model: Model, leave_out: Iterable[str] = ()) -> dict[str, Any]:
    return {name: coordinate(getattr(model, name)) for name in MODEL_AXES if name not in leave_out}
