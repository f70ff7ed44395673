"""F2 less n·G2^f (eq. 14), from a whole ladder or from the two paths, with errors and checks."""

from dataclasses import replace

import numpy as np

from sltsweep.compiled import Array
from sltsweep.estimate.checks import Check
from sltsweep.estimate.convergence import may_be_zero, start_gaps
from sltsweep.estimate.estimate import DESIGN_SHARE, FREE_ENERGY_SLACK, Estimate
from sltsweep.estimate.g2.estimator import G2Estimator
from sltsweep.estimate.g2.mixture import with_fitted_controls
from sltsweep.estimate.g2.scaled_error import Measured
from sltsweep.estimate.phases import Weighing
from sltsweep.estimate.replicates import Replicates
from sltsweep.estimate.variables import Status
from sltsweep.sample.trace import LAMBDA


def along_ladder(estimator: G2Estimator, found: Replicates, ns: Array) -> Measured:
    """The integral of λ̂ over log n. It leans on every rung below n."""
    reading, integral, bridged = found.reading(ns), found.integral(ns), found.mixed("bridged")
    lowest = bridged[:, :1]
    if found.plan.faint:  # λ̂ and F grow like one power of n, which is 2 at zero truth
        power = np.log(found.size[1] / found.size[0]) / found.spacing
        lowest = found.values[:, :1] / np.clip(power, 1, 2)
    integrated, bridged = lowest + found.values @ integral.T, bridged @ reading.T
    step_error = np.abs((integral - found.integral(ns, 3)) @ found.values.mean(axis=0))
    control = found.half_control @ reading.T  # cancels the noise that F2 has from the labels
    terms = estimator.design_terms(found, ns, integrated.mean(axis=0))
    design = np.hypot(terms.design, terms.misfit)
    if found.plan.drawn and not found.plan.faint:
        # Few rungs, where the exchanges' own ratios beat a quadrature.
        samples, systematic = with_fitted_controls(found, bridged + control), np.zeros(len(ns))
    else:
        samples = integrated + control + terms.shift
        systematic = np.hypot(np.hypot(step_error, design), terms.finite_n)
    systematic = np.hypot(systematic, np.abs(integral) @ found.unmixed)
    size = np.abs(samples.mean(axis=0) + ns * found.misfit)
    target = FREE_ENERGY_SLACK * found.precision * size
    floor, agreeing = start_gaps(integral @ found.halves, target)
    unseen = np.sqrt(integral**2 @ found.unseen**2)
    tolerance = found.precision * np.maximum(size, 0.1) + 3 * step_error
    reason = "the ladder's ratios disagree with the integral of n·G2"
    ratios = Check(may_be_zero(integrated - bridged, tolerance), Status.UNCONVERGED, reason)
    used = (integral != 0) | (reading != 0)
    chains = [*found.checks_of(used), ratios]
    estimate, never = Estimate(samples, systematic, unseen, size, floor), np.zeros(len(ns), bool)
    coarse = design > DESIGN_SHARE * target
    return Measured(estimate, chains, list(terms.checks), agreeing, coarse, never, used)


def along_paths(
    estimator: G2Estimator, found: Replicates, weighing: Weighing, ns: Array
) -> Measured:
    F, reading = weighing.free_energy(), found.reading(ns)
    F = replace(F, samples=estimator.controlled_free_energy(found, F.samples))
    terms = estimator.design_terms(found, ns, F.mean)
    checks, design = [*terms.checks, weighing.check], np.hypot(terms.design, terms.misfit)
    size = np.abs(F.mean + ns * found.misfit)
    target = FREE_ENERGY_SLACK * found.precision * size
    # A walker that ends where the chains do not stay has measured another phase.
    ended = (weighing.weights * found.record["slopes"]).sum(axis=1)
    gap = (ended - found.means[:, -1, :, LAMBDA].mean(axis=-1))[:, None]
    settled = may_be_zero(gap, 0.1 * found.size[-1] + 0.5)
    checks.append(Check(settled, Status.UNCONVERGED, "the paths end where the chains do not stay"))
    others = np.hypot(terms.finite_n, terms.misfit)
    estimate = Estimate(F.samples, np.hypot(F.systematic, others), F.unseen, size)
    agreeing = Check(np.array([True]), Status.IMPRECISE, "")  # their lag is part of the error
    hurried = ~settled | (F.systematic**2 - terms.design**2 > (2 * DESIGN_SHARE * target) ** 2)
    coarse, used = design > DESIGN_SHARE * target, reading != 0
    return Measured(estimate, found.checks_of(used), checks, agreeing, coarse, hurried, used)
