"""The estimators. Each is a module with `VARIABLES`, and with `parts`, which gives its runs.

One that has a `WORD` runs only where the config's `compute` has that word, at the n of
`Study.asked(WORD)`. The outputs of other sweeps do not have its variables.
"""

from collections.abc import Iterable

from sltsweep.estimate.variables import Variable
from sltsweep.plan import criteria, hierarchical, kernel, single_layer
from sltsweep.plan.part import Part, Study

ESTIMATORS = (single_layer, hierarchical, kernel, criteria)

ON_REQUEST = {each.WORD: each for each in ESTIMATORS if hasattr(each, "WORD")}


def _checked(variables: dict[str, Variable]) -> list[str]:
    return [name for name in variables if f"{name}_dof" in variables]


def requested_variables(words: Iterable[str]) -> dict[str, Variable]:
    return {name: each for word in words for name, each in ON_REQUEST[word].VARIABLES.items()}


def requested_statuses(word: str) -> list[str]:
    return _checked(ON_REQUEST[word].VARIABLES)


CELL_VARIABLES: dict[str, Variable] = {
    name: variable for estimator in ESTIMATORS for name, variable in estimator.VARIABLES.items()
}
_REQUESTED = requested_variables(ON_REQUEST)
USUAL_VARIABLES = {name: each for name, each in CELL_VARIABLES.items() if name not in _REQUESTED}
# Each of these has a status that a run gives it, which the variables named after it share.
MEASURED = (*_checked(CELL_VARIABLES), "draws")
# Other statuses mostly repeat one of these, and are counted only with a reason of their own.
COUNTED = ("G1", "F1", "G2", "F2", "draws", "lambda_measured", *_checked(_REQUESTED))


def parts_of(study: Study) -> list[Part]:
    """The runs that a study starts with."""
    return [part for estimator in ESTIMATORS for part in estimator.parts(study)]
