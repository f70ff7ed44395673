"""G and F of the Gaussian process at H = ∞, from the replicates of its runs."""

import numpy as np

from sltsweep.compiled import Array
from sltsweep.estimate.checks import Check
from sltsweep.estimate.crowding import CROWDED_SHARE, crowding_checks, crowding_error
from sltsweep.estimate.estimate import DESIGN_SHARE, FREE_ENERGY_SLACK, Estimate
from sltsweep.estimate.findings import Assessment, Findings, Remedy
from sltsweep.estimate.variables import Status
from sltsweep.inference.record import Record
from sltsweep.model.problem import Problem

# The eigenvalues are rounded by 10⁻¹⁵ of their sum, and those near 1/n count.
LARGEST_SIGNAL = 1e12
# A larger step, as a share of the value, is no measure of what further steps would add.
_SETTLED = 0.1


def assess_kernel(
    problem: Problem, ns: Array, drawn: bool, record: Record, precision: float
) -> Assessment:
    findings, finite_n = Findings(ns), np.zeros(len(ns))
    exact = ns * problem.prior_power <= LARGEST_SIGNAL
    checks = [Check(exact, Status.SKIPPED, "rounding would show at this n")]
    if not drawn:
        misfit = 0.0 if problem.zero_truth else record["approximation"].mean(axis=0)
        finite_n = crowding_error(problem.shape.N, record["crowding"].mean(axis=0), ns, misfit)
        size = ns * np.abs(record["G"].mean(axis=0))
        checks += crowding_checks(finite_n, size, precision)
        findings.crowded = list(ns[exact & (finite_n > CROWDED_SHARE * precision * size)])
    assessment = Assessment([findings])
    for letter, scale, target in (("G", ns, precision), ("F", 1.0, FREE_ENERGY_SLACK * precision)):
        step = np.abs(record[f"{letter}_step"].mean(axis=0))
        value = Estimate(record[letter], np.hypot(step, finite_n / scale))
        reason = "the design or the kernel's series would have to be finer than the budget allows"
        settled = Check(step <= value.target(_SETTLED), Status.SKIPPED, reason)
        own = [*checks, settled, value.precise(target)]
        kept = findings.add_checked(f"{letter}_kernel", value, own).kept
        assessment.shortfall = max(assessment.shortfall, value.shortfall(target, kept))
        coarse = (
            exact & ~np.isin(ns, findings.crowded) & (step > DESIGN_SHARE * value.target(target))
        )
        assessment.remedies += [Remedy.FINER] * bool(coarse.any())
    findings.replicates.clear()
    return assessment
