"""All that one hierarchical run has found."""

from dataclasses import dataclass, replace

import numpy as np

from sltsweep.compiled import Array, Mask
from sltsweep.estimate.checks import Check, judge
from sltsweep.estimate.crowding import CROWDED_SHARE
from sltsweep.estimate.estimate import FREE_ENERGY_SLACK, Estimate
from sltsweep.estimate.findings import Assessment, Findings
from sltsweep.estimate.free_energy import along_ladder, along_paths
from sltsweep.estimate.g2.estimator import G2Estimator
from sltsweep.estimate.g2.scaled_error import Measured, scaled_error
from sltsweep.estimate.limit import Curve
from sltsweep.estimate.phases import Contest
from sltsweep.estimate.remedies import ask_for_more
from sltsweep.estimate.replicates import Replicates
from sltsweep.estimate.transition import find_transitions
from sltsweep.estimate.variables import Design, Status
from sltsweep.inference.record import Record
from sltsweep.sample.trace import FEATURES, LAMBDA, LOG_SCALE


@dataclass
class HierarchicalFindings(Findings):
    curve: Curve | None = None
    contest: Contest | None = None
    unrealizable: bool = False


def assess_hierarchical(
    estimator: G2Estimator,
    record: Record,
    ns: list[float],
    precision: float,
    error: bool,
    free_energy: bool,
) -> Assessment:
    """Work goes on for G2 if `error`, and for F2 if `free_energy`.

    An F2 that is not asked for is still given where it is ok as it stands.
    """
    found, findings = estimator.replicates(record, precision), HierarchicalFindings(np.array(ns))
    assessment = Assessment([findings])
    if error:
        G, kept = _add_error(estimator, found, findings)
        ask_for_more(assessment, found, G, precision, kept)
    if found.plan.whole_ladder or found.weighing:
        n, target = findings.ns, FREE_ENERGY_SLACK * precision
        if found.weighing:
            F = along_paths(estimator, found, found.weighing, n)
        else:
            F = along_ladder(estimator, found, n)
        whole = _with_misfit(F.estimate, n * found.misfit, n * found.misfit_se)
        checks = [*F.chains, *F.design, F.agreeing, whole.precise(target)]
        if free_energy:
            ask_for_more(
                assessment, found, F, target, findings.add_checked("F2", whole, checks).kept
            )
        else:
            ok = judge(checks, len(n)).status == Status.OK
            findings.add_checked("F2", whole, [Check(ok, Status.NOT_REQUESTED, "")])
    return assessment


def _with_misfit(rest: Estimate, misfit: Array | float, error: Array | float) -> Estimate:
    return replace(rest, samples=rest.samples + misfit, systematic=np.hypot(rest.systematic, error))


def _add_error(
    estimator: G2Estimator, found: Replicates, findings: HierarchicalFindings
) -> tuple[Measured, Mask]:
    plan, ns, precision = found.plan, findings.ns, found.precision
    G = scaled_error(estimator, found, ns)
    rest = G.estimate.scaled(1 / ns)
    whole = _with_misfit(rest, found.misfit, found.misfit_se)
    checks = [*G.chains, *G.design, G.agreeing]
    kept = findings.add_checked("G2", whole, [*checks, whole.precise(precision)]).kept
    if G.gap:
        findings.add("G2_paired_gap", G.gap.scaled(1 / ns), kept)
    if not plan.problem.zero_truth:
        findings.set_status("E2", [*checks, rest.precise(precision)])
        findings.add("E2", rest, kept)
        findings.add("G2_f", Estimate(np.full((2, len(ns)), found.misfit), found.misfit_se), kept)
    reading = found.reading(ns, 3)
    typical = reading @ found.means.mean(axis=(0, 2))
    findings.cells |= {
        "b_scale": np.where(kept, plan.problem.model.b_sd * np.exp(typical[:, LOG_SCALE]), np.nan),
        "G2_features": np.where(kept, typical[:, FEATURES], np.nan),
        "G2_design": np.full(len(ns), Design.DRAWN if plan.drawn else Design.QUADRATURE),
        "G2_datasets": np.full(len(ns), len(rest.samples)),
        "G2_rhat": np.where(G.used, found.rhat, 0).max(axis=1),
        "G2_ess": np.where(G.used, found.ess, np.inf).min(axis=1),
    }
    findings.unrealizable = found.misfit > 0
    if not plan.drawn:
        crowded = estimator.finite_n(found, ns) / ns > CROWDED_SHARE * whole.target(precision)
        findings.crowded = list(ns[crowded])
        findings.curve = _curve(estimator, found, ns[-1])
    if plan.whole_ladder:
        findings.cells["G2_round_trips"] = np.full(len(ns), found.mixed("round_trips").sum())
        _add_transitions(found, findings)
    if found.weighing:
        # A phase that lost by far has only its walker's last visits.
        slopes = found.by_phase[:, :, -1].mean(axis=-1)
        slopes = np.where(found.sampled, slopes, found.record["slopes"])
        findings.contest = found.weighing.contest(plan.n, slopes, found.record["peak_n"], G.chains)
    return G, kept


def _curve(estimator: G2Estimator, found: Replicates, top: float) -> Curve:
    """All rungs up to the largest n asked for, for the fit of λ."""
    at = found.plan.ns <= top * np.exp(found.spacing / 2)
    G = scaled_error(estimator, found, found.plan.ns[at])
    scale = Estimate(found.means[..., LOG_SCALE][:, at].mean(axis=-1))
    return Curve(found.plan.ns[at], G.estimate, scale, judge(G.chains + G.design, at.sum()).status)


def _add_transitions(found: Replicates, findings: Findings) -> None:
    rungs, top = found.plan.ns, findings.ns[-1]
    values = found.means[..., LAMBDA] + found.misfit * rungs[:, None]
    noise = values.std(axis=-1, ddof=1) / 2
    ns = find_transitions(rungs, values.mean(axis=-1), noise, found.mixed("gaps"))
    checks = found.checks_of(rungs[None] <= top * np.exp(found.spacing))
    findings.add_transitions("G2", [n for n in ns if n <= top], checks)
