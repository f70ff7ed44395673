"""G2 and F2 from the replicates of hierarchical runs."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import make_interp_spline

from sltsweep.compiled import Array
from sltsweep.inference.chain import FEATURES, LAMBDA, LOG_SCALE, STEIN
from sltsweep.inference.hierarchical import HierarchicalRun
from sltsweep.inference.run import Record
from sltsweep.inference.transition import find_transitions
from sltsweep.measure.designs import quadrature_error
from sltsweep.measure.diagnostics import SIDES, diagnose, differs_from_zero
from sltsweep.measure.estimate import DESIGN_SHARE, Estimate, Findings, natural_size, regressed
from sltsweep.measure.limit import Curve
from sltsweep.measure.rounds import Verdict, first_round
from sltsweep.measure.variables import Design, Status

# A run that only F2 needs aims at this many times the target error.
FREE_ENERGY_SLACK = 2


@dataclass
class HierarchicalFindings(Findings):
    curve: Curve | None = None


class Replicates:
    """The replicates of one run, read at its rungs or between them."""

    def __init__(self, recipe: HierarchicalRun, record: Record, precision: float) -> None:
        self.recipe, self.record, self.precision = recipe, record, precision
        self.rungs = recipe.ns[recipe.schedule.lowest :]
        self.log_n = np.log(self.rungs)
        self.halves = _controlled_lambda(record)
        self.diagnosis = diagnose(recipe, record, self.halves, precision)
        self.misfit, self.misfit_se = map(float, record.get("misfit", np.zeros((1, 2)))[0])
        self.values = self.halves.mean(axis=-1)
        self.design_error = self._design_error()

    def _design_error(self) -> Array:
        """What n·G2 on a Sobol design lacks, at each rung."""
        record, mean = self.record, self.values.mean(axis=0)
        if "misfit_error" in record:
            return record["misfit_error"].mean() * mean
        if "overfit" not in record:
            return np.zeros(len(mean))
        # F lacks half the overfit, which grows like λ̂². So G lacks overfit · d log λ̂ / d log n.
        slope = np.gradient(mean, self.log_n) / np.maximum(np.abs(mean), 0.1)
        return record["overfit"].mean(axis=0) * slope

    def _weights(self, ns: Array, degree: int, integral: bool = False) -> Array:
        """The matrix that takes values at the rungs to values, or integrals, at `ns`."""
        if not self.recipe.whole_ladder:
            return np.eye(len(self.rungs))[self._nearest(ns)]
        spline = make_interp_spline(self.log_n, np.eye(len(self.rungs)), k=degree)
        return (spline.antiderivative() if integral else spline)(np.log(ns))

    def _nearest(self, ns: Array) -> np.ndarray:
        return np.abs(np.log(ns)[:, None] - self.log_n).argmin(axis=1)

    @property
    def _half_control(self) -> Array:
        """c/2 at each rung, where c is G2's control variate, or 0 where its mean may not be zero.

        It takes the posterior mean from each chain in turn, so both must visit every mode,
        which the chains of a wide network do not.
        """
        usable = not (self.recipe.uses_hmc or self.misfit)
        return usable * (self.record["fit_energy"] - self.values)

    def _with_fitted_controls(self, samples: Array) -> Array:
        """At small n the best coefficient of c is not ½, and the data's own spread matters."""
        controls = np.column_stack([self._half_control[:, -1], self.record["controls"]])
        return regressed(samples, controls)

    def _tail(self, samples: Array, ns: Array) -> Array:
        """The scatter between data sets is skewed, so a few of them tend to show too little of it.

        This widens that part of the variance by 1 + 48/(directions × data sets), which restores
        the coverage of intervals (benchmarks/intervals.py).
        """
        chains = self.halves.var(axis=-1, ddof=1).mean(axis=0)[self._nearest(ns)] / 4
        between = np.maximum(samples.var(axis=0, ddof=1) - chains, 0)
        return np.sqrt(48 / self.recipe.directions * between) / len(samples)

    def _rest(self, ns: Array) -> tuple[Estimate, Array]:
        """n·(G2 − G2^f), and the part of its error that a finer design would remove."""
        chains = self.diagnosis.error[self._nearest(ns)]
        if self.recipe.drawn:
            samples = self.values[:, -1:] + self.record["excess"][:, None]
            chains = np.hypot(chains, self.record["jackknife"].mean())
            samples = self._with_fitted_controls(samples)
            return Estimate(samples, 0.0, np.hypot(chains, self._tail(samples, ns))), np.zeros(1)
        weights = self._weights(ns, 5)
        design = weights @ self.design_error
        samples = self.values @ weights.T + (design if "overfit" in self.record else 0.0)
        mean = samples.mean(axis=0)
        between_rungs = (weights - self._weights(ns, 3)) @ self.values.mean(axis=0)
        finite_n = quadrature_error(self.recipe.shape, ns) * mean * (1 + 2 * self.misfit)
        systematic = np.linalg.norm([design, between_rungs, finite_n], axis=0)
        return Estimate(samples, systematic, np.hypot(chains, self._tail(samples, ns))), design

    def add_error(self, findings: HierarchicalFindings) -> Verdict[list[Findings]]:
        ns, record, diagnosis = findings.ns, self.record, self.diagnosis
        nearest = self._nearest(ns)
        # A value between rungs leans on those on both sides.
        spacing = np.diff(self.log_n).max(initial=1.0)
        used = np.abs(np.log(ns)[:, None] - self.log_n) < 0.999 * spacing
        faults = [next(filter(None, np.array(diagnosis.faults)[row]), "") for row in used]
        scaled, design = self._rest(ns)
        faults = [
            str(fault) or ("" if np.isfinite(mean) else "the arithmetic overflowed")
            for fault, mean in zip(faults, scaled.mean, strict=True)
        ]
        valid = np.array([not fault for fault in faults])
        rest = scaled.scaled(1 / ns)
        G = Estimate(
            rest.samples + self.misfit, np.hypot(rest.systematic, self.misfit_se), rest.unseen
        )
        findings.add_with_replicates("G2", G, valid)
        typical = self._weights(ns, 3) @ record["means"].mean(axis=(0, 2))
        if self.recipe.model.teacher is not None:
            rest.least = natural_size(self.recipe.shape.N, typical[:, FEATURES], ns)
            findings.add("E2", rest, valid)
            findings.add(
                "G2_f", Estimate(np.full((2, len(ns)), self.misfit), self.misfit_se), valid
            )
            findings.add_transitions("G2", self._transitions(ns[-1]))
        b_scale = self.recipe.model.b_sd * np.exp(typical[:, LOG_SCALE])
        findings.cells |= {
            "b_scale": np.where(valid, b_scale, np.nan),
            "G2_features": np.where(valid, typical[:, FEATURES], np.nan),
            "G2_design": np.full(len(ns), Design.DRAWN if self.recipe.drawn else Design.QUADRATURE),
            "G2_datasets": np.full(len(ns), len(G.samples)),
            "G2_rhat": diagnosis.rhat[nearest],
            "G2_ess": diagnosis.ess[nearest],
        }
        if self.recipe.whole_ladder:
            findings.cells["G2_round_trips"] = np.full(len(ns), record["round_trips"].sum())
        if not (self.recipe.drawn or self.misfit):
            findings.curve = self._curve(ns)
        shortfall = findings.judge_precision("G2", [rest], faults, self.precision)
        coarse = np.abs(design) > DESIGN_SHARE * self.precision * np.abs(scaled.mean)
        return Verdict([findings], shortfall, not valid.all(), bool(coarse[valid].any()))

    def _transitions(self, top: float) -> list[float]:
        """The n of each abrupt transition up to `top`, NaN where the chains disagree on it."""
        values = self.record["means"][..., LAMBDA] + self.misfit * self.rungs[:, None]
        noise = values.std(axis=-1, ddof=1) / 2
        found = find_transitions(self.rungs, values.mean(axis=-1), noise, self.record["gaps"])
        return [np.nan if any(self.diagnosis.faults[t.rungs]) else t.n for t in found if t.n <= top]

    def _curve(self, ns: Array) -> Curve:
        """All sampled rungs up to the largest n asked for, for the fit of λ."""
        at = slice(self._nearest(ns).max() + 1)
        scaled, _ = self._rest(self.rungs[at])
        scale = self.record["means"][:, at, :, LOG_SCALE].mean(axis=-1)
        converged = np.array([not fault for fault in self.diagnosis.faults[at]])
        return Curve(self.rungs[at], scaled, Estimate(scale), converged)

    def add_free_energy(self, findings: Findings) -> tuple[Estimate, bool]:
        """Gives F2, and whether it failed a check anywhere."""
        ns, record, recipe = findings.ns, self.record, self.recipe
        weights, integral = self._weights(ns, 5), self._weights(ns, 5, integral=True)
        integrated = record["bridged"][:, :1] + self.values @ integral.T
        bridged = record["bridged"] @ weights.T
        mean = self.values.mean(axis=0)
        step_error = np.abs((integral - self._weights(ns, 3, integral=True)) @ mean)
        if recipe.drawn:  # few rungs, where the exchanges' own ratios beat a spline
            samples, systematic = bridged.copy(), np.zeros(len(ns))
        else:
            finite_n = quadrature_error(recipe.shape, ns) * (weights @ mean) * (1 + 2 * self.misfit)
            samples, systematic = integrated.copy(), np.hypot(step_error, finite_n)
        if "overfit" in record:
            samples += record["overfit"] @ weights.T / 2
            systematic = np.hypot(systematic, weights @ record["overfit"].mean(axis=0) / 4)
        elif not recipe.drawn:
            systematic = np.hypot(systematic, integral @ self.design_error)
        samples += self._half_control @ weights.T  # cancels the noise that F2 has from the labels
        if recipe.drawn:
            samples = self._with_fitted_controls(samples)
        F = Estimate(samples + ns * self.misfit, np.hypot(systematic, ns * self.misfit_se))
        tolerance = self.precision * np.maximum(np.abs(samples.mean(axis=0)), 0.1)
        sides = (self.halves @ SIDES) @ integral.T
        checks = {
            "the two starts disagree on F2": differs_from_zero(sides, tolerance),
            "the ladder's ratios disagree with the integral of n·G2": differs_from_zero(
                integrated - bridged, tolerance + 3 * step_error
            ),
        }
        # F2 sums over the rungs below. One false alarm among many does not move it.
        faulty, nearest = np.array(self.diagnosis.faults) != "", self._nearest(ns)
        many = np.cumsum(faulty)[nearest] > 1 + nearest / 5
        checks["the chains have not converged up to this n"] = faulty[nearest] | many
        checks["the arithmetic overflowed"] = ~np.isfinite(F.mean)
        faults = [next((f for f, bad in checks.items() if bad[i]), "") for i in range(len(ns))]
        findings.add_with_replicates("F2", F, np.array([not fault for fault in faults]))
        for i, fault in enumerate(faults):
            findings.set_status("F2", i, Status.UNCONVERGED if fault else Status.OK, fault)
        return F, any(faults)


def _controlled_lambda(record: Record) -> Array:
    """λ̂ of each half chain, less its regression on the zero-mean Stein statistic.

    Each data set's coefficient comes from the other data sets, so the mean stays unbiased.
    """
    covariance, variance = record["covariance"], record["within"][..., STEIN]
    others = variance.sum(axis=0) - variance
    slope = (covariance.sum(axis=0) - covariance) / np.where(others > 0, others, np.inf)
    return record["means"][..., LAMBDA] - slope[..., None] * record["means"][..., STEIN]


def judge_hierarchical(
    recipe: HierarchicalRun,
    record: Record,
    ns: list[float],
    precision: float,
    error: bool,
    spare: float,
) -> Verdict[list[Findings]]:
    """G2 if `error`, and F2 given the whole ladder. F2 alone may ask for `spare` seconds."""
    replicates, findings = Replicates(recipe, record, precision), HierarchicalFindings(np.array(ns))
    verdict = replicates.add_error(findings) if error else Verdict[list[Findings]]([findings], 0.0)
    if recipe.whole_ladder:
        F, unconverged = replicates.add_free_energy(findings)
        verdict.unconverged |= (
            unconverged and 3 * first_round(recipe) * recipe.cost.seconds <= spare
        )
        if not error and not unconverged:
            verdict.shortfall = F.shortfall(FREE_ENERGY_SLACK * precision).max()
    return verdict
