"""The criteria over data sets: their means and spreads, and their errors as estimators."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sltsweep.compiled import Array
from sltsweep.estimate.checks import Check, failing, has_value, judge, worse
from sltsweep.estimate.convergence import may_be_zero, start_gaps
from sltsweep.estimate.estimate import DESIGN_SHARE, FREE_ENERGY_SLACK, Estimate
from sltsweep.estimate.findings import Assessment, Findings, Remedy
from sltsweep.estimate.g2.mixture import OVERLAP
from sltsweep.estimate.phases import Weighing
from sltsweep.estimate.replicates import Replicates
from sltsweep.estimate.variables import Status, Variable
from sltsweep.inference.record import Record
from sltsweep.inference.sampling import Sampling
from sltsweep.sample.trace import LAMBDA

_LESS = "less the empirical entropy"
QUANTITIES = {
    "generalization_loss": "n times the KL distance to the predictive (eq. 2)",
    "free_energy": f"−log p(Y | X) {_LESS}",
    "training_loss": f"the training loss {_LESS}",
    "waic": f"WAIC {_LESS}",
    "loo": f"the leave-one-out loss {_LESS}",
    "wbic": f"WBIC {_LESS}",
    "nu": "the singular fluctuation ν, as half the functional variance",
    "lambda_wbic": "λ from WBIC at two temperatures",
}
ESTIMATES = {
    **dict.fromkeys(["training_loss", "waic", "loo"], "generalization_loss"),
    "wbic": "free_energy",
    "nu": "half the mean of generalization_loss − training_loss",
    "lambda_wbic": "lambda_exact",
}


def _variables() -> dict[str, Variable]:
    found: dict[str, Variable] = {}
    for name, meaning in QUANTITIES.items():
        values = {name: f"mean over data sets of {meaning}", f"{name}_sd": f"spread of {name}"}
        statuses = [name]
        if truth := ESTIMATES.get(name):
            values[f"{name}_bias"] = f"bias of {name} for {truth}"
            values[f"{name}_rmse"] = f"root mean square error of {name} for {truth}"
            statuses.append(f"{name}_bias")
        for key, text in values.items():
            found |= {key: Variable(text), f"{key}_se": Variable(f"standard error of {key}")}
        for key in statuses:
            found[f"{key}_status"] = Variable(f"status of {key}", Status, Status.NOT_REQUESTED)
        found[f"{name}_dof"] = Variable(f"degrees of freedom of the t intervals of {name}")
    return found


VARIABLES = _variables()


class Sampled(NamedTuple):
    sides: Array  # (data sets, 2), as `data_set.py` has them
    chains: Sequence[Check] = ()  # that longer chains may mend
    short: float = 0.0  # the error that longer chains would lower
    hurried: float = 0.0  # the error that slower paths would
    floor: float = 0.0  # as in `Estimate`
    noise: float = 0.0  # a variance that is the same in both sides, and yet no spread

    def combined(self, own: float, other: "Sampled", times: float) -> "Sampled":
        """`own` times this, and `times` times the other."""
        errors = (
            math.hypot(own * getattr(self, name), times * getattr(other, name))
            for name in ("short", "hurried", "floor")
        )
        sides, noise = own * self.sides + times * other.sides, own**2 * self.noise
        chains = [*self.chains, *other.chains]
        return Sampled(sides, chains, *errors, noise=noise + times**2 * other.noise)  # type: ignore[misc]

    @property
    def size(self) -> float:
        """To which errors are held: the mean, unless that is within the spread."""
        return max(abs(self.sides.mean()), self.spread.mean[0])

    @property
    def mean(self) -> Estimate:
        samples, systematic = self.sides.mean(axis=1)[:, None], math.hypot(self.short, self.hurried)
        return Estimate(samples, systematic, least=self.size, floor=self.floor)

    @property
    def spread(self) -> "Root":
        count = len(self.sides)
        centred = (self.sides - self.sides.mean()) * math.sqrt(count / (count - 1))
        return _root_mean_square(self._replace(sides=centred))


class Root(NamedTuple):
    mean: Array
    se: Array


def _root_mean_square(value: Sampled) -> Root:
    """The product of the sides has no part of their noise."""
    square = Estimate(value.sides.prod(axis=1)[:, None], value.noise)
    root = np.sqrt(np.maximum(square.mean, 0))
    # By the steps up and down, since a slope says nothing near zero.
    up, down = (np.sqrt(np.maximum(root**2 + sign * square.se, 0)) for sign in (1, -1))
    error = np.maximum(up - root, root - down)
    return Root(root, np.hypot(error, math.hypot(value.short, value.hurried)))


class _Run:
    """The chains of all data sets at one temperature."""

    def __init__(self, plan: Sampling, record: Record, precision: float) -> None:
        self.record, self.doubt = record, 0.0
        none = np.zeros(record["means"].shape[:2])
        weighing = Weighing(record, none, none) if plan.weighed else None
        self.found = found = Replicates(plan, record, precision, weighing)
        rungs = np.arange(len(plan.ns))[None]
        self.checks = found.checks_of(rungs == rungs.max())
        self.floor = float(start_gaps(found.halves[:, -1:], found.size[-1:])[0][0])
        if weighing:
            self.doubt = weighing.doubt(found.by_phase[:, :, -1].mean(axis=-1)).error

    def sampled(self, sides: Array, scale: float = 1.0) -> Sampled:
        """Of a quantity that a fault of the chains moves `scale` times as much as it does λ̂."""
        errors = self.found.unmixed[-1], self.doubt, self.floor
        return Sampled(sides, self.checks, *(scale * error for error in errors))  # type: ignore[arg-type]

    def jackknifed(self, name: str) -> Sampled:
        """The bias that the jackknife took out also counts as an error."""
        value, step = self.sampled(self.record[name]), abs(self.record[f"{name}_step"].mean())
        enough = np.array([step <= OVERLAP * self.found.plan.n])
        checks = [*value.chains, Check(enough, Status.UNCONVERGED, "the draws are too few")]
        return value._replace(chains=checks, short=math.hypot(value.short, step))

    def loo(self) -> Sampled:
        """A sample with too few draws behind it may be off by more than the jackknife sees."""
        value = self.jackknifed("loo")
        return value._replace(short=math.hypot(value.short, self.record["unweighable"].mean()))

    def energy(self, n: float) -> Sampled:
        """The mean of −log p(Y | X, w). It holds λ̂/β, and so takes λ̂'s control variate."""
        found, inverse = self.found, n / self.found.plan.n
        control = (found.halves - found.means[..., LAMBDA])[:, -1].reshape(-1, 2, 2).mean(axis=-1)
        return self.sampled(found.mixed("energy") + inverse * control, inverse)

    def free_energy(self) -> Sampled:
        found, record = self.found, self.record
        if not found.weighing:
            value, every = self.jackknifed("free_energy"), np.ones((1, len(found.plan.ns)), bool)
            unmixed = float(found.spacing * found.unmixed.sum())
            checks = [*value.chains, *found.checks_of(every)]
            return value._replace(chains=checks, short=math.hypot(value.short, unmixed))
        F = found.weighing.free_energy()
        ended = (found.weights * record["slopes"]).sum(axis=1)
        gap = (ended - found.means[:, -1, :, LAMBDA].mean(axis=-1))[:, None]
        settled = may_be_zero(gap, 0.1 * found.size[-1] + 0.5)
        check = Check(settled, Status.UNCONVERGED, "the paths end where the chains do not stay")
        noise = np.sum((found.weights * record["integrals"][..., 1]) ** 2, axis=1).mean()
        sides = np.repeat(F.samples + record["best_fit"][:, None], 2, axis=1)
        hurried = float(np.hypot(F.systematic, F.unseen))
        return Sampled(sides, [*self.checks, check], hurried=hurried, noise=noise)


def assess_criteria(
    plans: Sequence[Sampling], records: Sequence[Record], precision: float, exact_lambda: float
) -> Assessment:
    """From the runs at β = 1 and, unless n is 1, at the two temperatures of WBIC."""
    target, findings = FREE_ENERGY_SLACK * precision, Findings(np.array([plans[0].n]))
    values = sampled_values(plans, records, target)
    assessment = Assessment([findings])
    for name in QUANTITIES:
        if name in values:
            _add_mean(assessment, name, values[name], target)
        else:
            findings.set_status(name, [failing(Status.SKIPPED, "it needs two samples or more")])
    _add_errors(findings, values, exact_lambda)
    findings.replicates.clear()
    return assessment


def sampled_values(
    plans: Sequence[Sampling], records: Sequence[Record], target: float
) -> dict[str, Sampled]:
    n = plans[0].n
    posterior, *tempered = (_Run(*each, target) for each in zip(plans, records, strict=True))
    names = ("generalization_loss", "training_loss", "waic", "nu")
    values = {name: posterior.jackknifed(name) for name in names}
    values |= {"loo": posterior.loo(), "free_energy": posterior.free_energy()}
    if tempered:
        first, second = (run.energy(n) for run in tempered)
        slope = 1 / (n / tempered[0].found.plan.n - n / tempered[1].found.plan.n)  # in 1/β
        values |= {"wbic": first, "lambda_wbic": first.combined(slope, second, -slope)}
    return values


def _add_mean(assessment: Assessment, name: str, value: Sampled, target: float) -> None:
    (findings,), mean = assessment.findings, value.mean
    kept = findings.add_checked(name, mean, [*value.chains, mean.precise(target)]).kept
    _add(findings, f"{name}_sd", value.spread, kept[0])
    mixed, allowed = judge(value.chains, 1).status == Status.OK, target * value.size
    assessment.shortfall = max(assessment.shortfall, mean.shortfall(target, kept & mixed))
    wishes = {
        Remedy.LONGER: not mixed[0] or value.short > 2 * DESIGN_SHARE * allowed,
        Remedy.SLOWER: value.hurried > 2 * DESIGN_SHARE * allowed,
    }
    assessment.remedies += [remedy for remedy, wanted in wishes.items() if wanted]


def _add_errors(findings: Findings, values: dict[str, Sampled], exact_lambda: float) -> None:
    def status(*names: str) -> Array:
        first, *rest = (findings.cells[f"{name}_status"] for name in names)
        return worse(first, status(*names[1:])) if rest else first

    gap = values["generalization_loss"].combined(0.5, values["training_loss"], -0.5)
    for name, truth in ESTIMATES.items():
        if name not in values or (name == "lambda_wbic" and math.isnan(exact_lambda)):
            findings.cells[f"{name}_bias_status"] = np.array([Status.SKIPPED])
            continue
        if name == "lambda_wbic":
            error, own = (
                values[name]._replace(sides=values[name].sides - exact_lambda),
                status(name),
            )
            root = _root_mean_square(error)
        elif name == "nu":  # what it estimates is a mean, and no number of each data set
            error = values[name].combined(1, gap, -1)
            own = status(name, "generalization_loss", "training_loss")
            root = _root_mean_square(
                values[name]._replace(sides=values[name].sides - gap.mean.mean)
            )
            root = root._replace(se=np.hypot(root.se, gap.mean.se))
        else:
            error, own = values[name].combined(1, values[truth], -1), status(name, truth)
            root = _root_mean_square(error)
        findings.cells[f"{name}_bias_status"] = own
        _add(findings, f"{name}_bias", error.mean, has_value(own)[0])
        _add(findings, f"{name}_rmse", root, has_value(own)[0])


def _add(findings: Findings, name: str, value: Estimate | Root, kept: bool) -> None:
    if kept:
        findings.cells |= {name: value.mean, f"{name}_se": value.se}
