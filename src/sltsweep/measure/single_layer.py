"""G1 and F1 from the replicates of single-layer runs."""

import numpy as np

from sltsweep.compiled import Array
from sltsweep.inference.run import Record
from sltsweep.inference.single_layer import DrawnSingleLayerRun
from sltsweep.inference.spectrum import SpectralRun
from sltsweep.inference.transition import find_transitions
from sltsweep.measure.designs import quadrature_error
from sltsweep.measure.estimate import DESIGN_SHARE, Estimate, Findings, natural_size
from sltsweep.measure.rounds import Verdict
from sltsweep.measure.variables import Design


def judge_drawn(
    recipe: DrawnSingleLayerRun, record: Record, precision: float
) -> Verdict[list[Findings]]:
    estimates = {name: Estimate(samples) for name, samples in record.items()}
    if "approximation" in record:
        estimates["rest"] = Estimate(record["G"] - record["approximation"])
    findings, shortfall = _findings(
        recipe.shape.N, np.array([recipe.n]), estimates, Design.DRAWN, precision
    )
    return Verdict([findings], shortfall)


def judge_spectral(
    recipe: SpectralRun, record: Record, ns: list[float], precision: float
) -> Verdict[list[Findings]]:
    """Eq. 35 at every n of the run, and everything else at `ns`, where quadrature serves."""
    record = dict(record)
    names = [name for name in record if not name.endswith("_step")]
    steps = {name: record.get(f"{name}_step", 0 * record[name]).mean(axis=0) for name in names}
    if "approximation" in record:
        record["rest"] = record["G"] - record["approximation"]
        steps["rest"] = steps["G"] - steps["approximation"]
    # Extrapolating in 1/K overshoots where Sobol points converge faster: count half the step.
    design_error = {name: np.abs(step) / 2 for name, step in steps.items()}
    found = []
    if "upper" in record:
        found.append(Findings(np.array(recipe.ns)))
        found[0].add("G1_spectral", Estimate(record["upper"], design_error["upper"]))
    if not ns:
        return Verdict(found, 0.0)

    at, n = np.isin(recipe.ns, ns), np.array(ns)
    misfit = record["approximation"].mean(axis=0)[at] if "approximation" in record else 0.0
    order_one_over_n = np.abs(record.get("rest", record["G"]).mean(axis=0)[at])
    finite_n = quadrature_error(recipe.shape, n) * order_one_over_n * (1 + 2 * misfit)
    scale: dict[str, Array | float] = {"F": n, "features": 0.0, "approximation": 0.0}
    # A rare b has two units so alike that a feature is lost. The replicates may have missed it.
    lost = np.minimum(recipe.shape.N / (2 * n), order_one_over_n) / len(record["G"])
    estimates = {
        name: Estimate(
            record[name][:, at],
            np.hypot(error[at], finite_n * scale.get(name, 1.0)),
            0.0 if name in scale else lost,
        )
        for name, error in design_error.items()
    }
    if "upper" in record:  # V₁² is of the order that quadrature drops, so eq. 34 is G1 itself
        estimates["lower"] = estimates["G"]
    findings, shortfall = _findings(recipe.shape.N, n, estimates, Design.QUADRATURE, precision)
    if recipe.model.teacher is not None and len(n) > 1:
        # Given b the posterior is one Gaussian, so its draws are one group.
        values, none = n * record["G"], np.zeros_like(record["G"])
        findings.add_transitions("G1", [t.n for t in find_transitions(n, values, none, none)])
    coarse = any(
        np.any(design_error[name][at] > DESIGN_SHARE * precision * np.abs(estimates[name].mean))
        for name in ("G", "rest")
        if name in estimates
    )
    return Verdict([*found, findings], shortfall, coarse=coarse)


def _findings(
    N: int, ns: Array, estimates: dict[str, Estimate], design: Design, precision: float
) -> tuple[Findings, float]:
    G, findings = estimates["G"], Findings(ns)
    valid = np.isfinite(G.mean + estimates["F"].mean)
    findings.add_with_replicates("G1", G, valid)
    findings.add_with_replicates("F1", estimates["F"], valid)
    renamed = {"upper": "G1_upper", "lower": "G1_lower", "approximation": "G1_f", "rest": "E1"}
    for name in renamed.keys() & estimates.keys():
        findings.add(renamed[name], estimates[name], valid)
    findings.cells["G1_features"] = estimates["features"].mean
    findings.cells["G1_design"] = np.full(len(ns), design)
    findings.cells["G1_datasets"] = np.full(len(ns), len(G.samples))
    faults = ["" if ok else "the arithmetic overflowed" for ok in valid]
    if "rest" in estimates:
        estimates["rest"].least = natural_size(N, estimates["features"].mean, ns)
    targets = [estimates[name] for name in ("G", "rest") if name in estimates]
    return findings, findings.judge_precision("G1", targets, faults, precision)
