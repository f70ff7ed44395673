"""Which better run, or how many more data sets, would mend what a hierarchical run lacks."""

import math

import numpy as np

from sltsweep.compiled import Mask
from sltsweep.estimate.checks import judge
from sltsweep.estimate.convergence import RHAT_LIMIT
from sltsweep.estimate.findings import Assessment, Remedy
from sltsweep.estimate.g2.scaled_error import Measured
from sltsweep.estimate.replicates import Replicates
from sltsweep.estimate.variables import Status

_UNMIXED_SLACK = 5  # times the target, which takes a twenty-fifth of the data sets
_RHAT_NOISE = 1.5  # the factor by which a few data sets may overstate R-hat² − 1
_MORE = 1.5  # times the data sets, where the starts differ by what may be noise


def ask_for_more(
    assessment: Assessment, found: Replicates, value: Measured, precision: float, kept: Mask
) -> None:
    # More data sets cannot make a cell ok whose chains do not mix, so it gets a looser target.
    chains = judge(value.chains, len(kept))
    mixed = kept & (chains.status == Status.OK)
    assessment.shortfall = max(
        assessment.shortfall,
        value.estimate.shortfall(precision, mixed),
        value.estimate.shortfall(_UNMIXED_SLACK * precision, kept),
        _MORE * (mixed & ~value.agreeing.passed).any(),
    )
    finer = [Remedy.FINER] * bool(value.coarse.any())
    slower = [Remedy.SLOWER] * bool(value.hurried.any())
    # Until the phases are decided, longer chains may be spent on one that loses.
    wishes = finer + slower if value.undecided else []
    unmixed = value.short or not all(check.passed.all() for check in value.chains)
    if not (unmixed and not value.short and kept.all() and found.weighing):
        wishes += finer * found.plan.drawn  # another estimator comes first
        futile = found.in_glass and not value.short and bool(chains.kept.all())
        wishes += [Remedy.LONGER] * (unmixed and not futile) + finer + slower
    elif found.in_glass and not value.estimate.floored(_UNMIXED_SLACK * precision).any():
        wishes += finer + slower  # no length makes this ok, but the phase may yet be found to lose
    else:
        # Longer chains lower R-hat² − 1 in proportion, at best. Nothing graver is amiss, so no
        # other remedy, and no length that would not do, is worth its cost.
        excess = (np.max(found.rhat) ** 2 - 1) / (RHAT_LIMIT**2 - 1) / _RHAT_NOISE
        assessment.triplings = math.ceil(math.log(max(excess, 3), 3))
        wishes.append(Remedy.LONGER)
    assessment.remedies = list(dict.fromkeys(assessment.remedies + wishes))
