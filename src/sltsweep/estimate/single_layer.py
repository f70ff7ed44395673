"""G1 and F1 from the replicates of single-layer runs."""

import numpy as np

from sltsweep.compiled import Array
from sltsweep.estimate.checks import Check, failing
from sltsweep.estimate.crowding import CROWDED_SHARE, crowding_checks, crowding_error
from sltsweep.estimate.estimate import DESIGN_SHARE, FREE_ENERGY_SLACK, Estimate, natural_size
from sltsweep.estimate.findings import Assessment, Findings, Remedy
from sltsweep.estimate.transition import find_transitions
from sltsweep.estimate.variables import Design, Status
from sltsweep.inference.record import Record
from sltsweep.model.problem import Problem

_RENAMED = {"upper": "G1_upper", "lower": "G1_lower", "approximation": "G1_f", "rest": "E1"}


def assess_drawn(problem: Problem, n: float, record: Record, precision: float) -> Assessment:
    estimates = {name: Estimate(samples) for name, samples in record.items()}
    ns = np.array([n])
    if not problem.zero_truth:
        least = natural_size(problem.shape.N, estimates["features"].mean, ns)
        estimates["rest"] = Estimate(record["G"] - record["approximation"], least=least)
    return _assessment(ns, estimates, Design.DRAWN, precision, None)


def assess_spectral(
    problem: Problem, run_ns: Array, record: Record, ns: list[float], precision: float
) -> Assessment:
    """Eq. 35 at every n of the run, and everything else at `ns`, where quadrature serves."""
    record, N = dict(record), problem.shape.N
    crowding = record.pop("crowding").mean(axis=0)
    names = [name for name in record if not name.endswith("_step")]
    steps = {name: record[f"{name}_step"].mean(axis=0) for name in names}
    if not problem.zero_truth:
        record["rest"] = record["G"] - record["approximation"]
        steps["rest"] = steps["G"] - steps["approximation"]
    # Extrapolating in 1/K overshoots where Sobol points converge faster: count half the step.
    design_error = {name: np.abs(step) / 2 for name, step in steps.items()}
    spectral = []
    if problem.zero_truth:
        spectral.append(Findings(run_ns))
        spectral[0].add("G1_spectral", Estimate(record["upper"], design_error["upper"]))
    if not ns:
        return Assessment(spectral)

    at, n = np.isin(run_ns, ns), np.array(ns)
    misfit = 0.0 if problem.zero_truth else record["approximation"].mean(axis=0)[at]
    order_one_over_n = np.abs(record["G" if problem.zero_truth else "rest"].mean(axis=0)[at])
    finite_n = crowding_error(N, crowding[at], n, misfit) / n
    scale: dict[str, Array | float] = {"F": n, "features": 0.0, "approximation": 0.0}
    # A rare b has two units so alike that a feature is lost. The replicates may have missed it.
    lost = np.minimum(N / (2 * n), order_one_over_n) / len(record["G"])
    estimates = {
        name: Estimate(
            record[name][:, at],
            np.hypot(error[at], finite_n * scale.get(name, 1.0)),
            0.0 if name in scale else lost,
        )
        for name, error in design_error.items()
    }
    if problem.zero_truth:  # V₁² is of the order that quadrature drops, so eq. 34 is G1 itself
        estimates["lower"] = estimates["G"]
    else:
        estimates["rest"].least = natural_size(N, estimates["features"].mean, n)
    assessment = _assessment(n, estimates, Design.QUADRATURE, precision, finite_n)
    findings = assessment.findings[0]
    if len(n) > 1:
        # Given b the posterior is one Gaussian, so its draws are one group.
        values, none = n * record["G"][:, at], np.zeros_like(record["G"][:, at])
        found = find_transitions(n, values, none, none)
        sources = [
            failing(Status(status), "G1 is not ok at some n")
            for status in set(findings.cells["G1_status"]) - {Status.OK, Status.SKIPPED}
        ]
        findings.add_transitions("G1", found, sources)
    targets = {"G": precision, "rest": precision, "F": FREE_ENERGY_SLACK * precision}
    coarse = any(
        np.any(design_error[name][at] > DESIGN_SHARE * estimates[name].target(target))
        for name, target in targets.items()
        if name in estimates
    )
    assessment.remedies += [Remedy.FINER] * coarse
    assessment.findings += spectral
    return assessment


def _assessment(
    ns: Array,
    estimates: dict[str, Estimate],
    design: Design,
    precision: float,
    finite_n: Array | None,
) -> Assessment:
    G, F, findings = estimates["G"], estimates["F"], Findings(ns)
    crowding: list[Check] = []
    if finite_n is not None:
        crowding = crowding_checks(finite_n, G.target(1.0), precision)
        findings.crowded = list(ns[finite_n > CROWDED_SHARE * G.target(precision)])
    kept = findings.add_checked("G1", G, [*crowding, G.precise(precision)]).kept
    findings.add_checked("F1", F, [*crowding, F.precise(FREE_ENERGY_SLACK * precision)])
    shortfalls = [G.shortfall(precision, kept), F.shortfall(FREE_ENERGY_SLACK * precision, kept)]
    if "rest" in estimates:
        findings.set_status(
            "E1",
            [Check(kept, Status.SKIPPED, "G1 has no value"), estimates["rest"].precise(precision)],
        )
        shortfalls.append(estimates["rest"].shortfall_if_in_reach(precision, kept))
    for name in _RENAMED.keys() & estimates.keys():
        findings.add(_RENAMED[name], estimates[name], kept)
    findings.cells["G1_features"] = np.where(kept, estimates["features"].mean, np.nan)
    findings.cells["G1_design"] = np.full(len(ns), design)
    findings.cells["G1_datasets"] = np.full(len(ns), len(G.samples))
    return Assessment([findings], max(shortfalls))
