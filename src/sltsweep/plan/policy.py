"""The policy: from a problem to the design, rungs, paths, moves and estimator of a run.

No code after it asks which kind of network or truth it has. Sizes that cite nothing were set on
benchmarks/speed.py for small networks and benchmarks/phases.py for wide ones.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from sltsweep.compiled import Array
from sltsweep.estimate.g2.added_points import AddedPoints, ByAddedPoints, added_points
from sltsweep.estimate.g2.estimator import G2Estimator
from sltsweep.estimate.g2.mixture import Mixture
from sltsweep.estimate.g2.paired import Paired
from sltsweep.estimate.g2.quadrature import Quadrature
from sltsweep.inference.sampling import ALIGNED, ALONG_N, Effort, Route, Sampling
from sltsweep.model import design
from sltsweep.model.design import Drawn, Rule, round_points
from sltsweep.model.problem import Problem
from sltsweep.plan.cost import prices, visit_seconds
from sltsweep.plan.moves import MoveChoice
from sltsweep.plan.regimes import (
    LEAST_QUADRATURE_N,
    is_faint,
    is_near_kernel,
    is_rugged,
    is_wide,
    unseen_n,
)
from sltsweep.sample.chain import Schedule
from sltsweep.sample.moves.aligned import Shift
from sltsweep.sample.visit import slot

_SECONDS_A_CALL = 5.0  # far under the minute between checkpoints
FAR_N = 1e16  # from which a whole ladder has over 30 rungs, most of which λ does not read
_TAIL = np.logspace(-7, 0, 3)  # far apart, since the fit of λ magnifies the noise in their slope


@dataclass(frozen=True)
class Policy:
    problem: Problem
    n: float  # of the top rung
    drawn: bool  # data sets of n points, or a rule for q(x)
    whole_ladder: bool  # sample every rung from the prior up, or only this n
    weighed: bool = False  # measure F along each path, and sample each phase that holds mass
    length: int = 0  # as in `Effort`
    slowness: int = 0
    fineness: int = 0
    with_tail: bool = False  # also sample the decades under n from which λ is fitted

    @cached_property
    def estimator(self) -> G2Estimator:
        plan, (M, _, _) = self.sampling, self.problem.shape
        if self.added:
            return ByAddedPoints(plan, self.added)
        if not self.drawn:
            fresh = design.rule(self.problem, 24, min(2 * self._size, 4096), self._reach)
            # A sound fit has about H/(K − H), at most a third. Elsewhere the features keep their
            # rank on the design, so that more than that still leaves the slope right.
            most_overfit = 0.5 if self._may_memorize else 1.5
            return Quadrature(plan, None if fresh.exact else fresh, most_overfit)
        size = round_points(min(max(2 * self.n, 128), 32 * M * M, 4096))
        test_rule = design.rule(self.problem, 24, size if self.problem.zero_truth else 1024)
        paired = self.wide and not self.whole_ladder and is_near_kernel(self.problem, self.n)
        return (Paired if paired else Mixture)(plan, test_rule)

    @cached_property
    def sampling(self) -> Sampling:
        choice, weights = self.moves, None
        if self.added:
            weights = np.ones((len(self.ns), self.design.size))
            weights[:, self.added.before :] = self.added.weights[:, None]
        price = prices(self.problem, self.design.size, self.n, choice.by_basis)
        visit = visit_seconds(price, choice.usual, self.schedule.thin)
        return Sampling(
            problem=self.problem,
            design=self.design,
            drawn=self.drawn,
            ns=self.ns,
            point_weights=weights,
            whole_ladder=self.whole_ladder,
            weighed=self.weighed,
            faint=self.faint,
            routes=self._routes(),
            schedule=self.schedule,
            paired_start=choice.units > 0 and self.problem.shape.H > 1,
            carrying=choice.carrying,
            keeps_basis=choice.keeps_basis,
            by_basis=choice.by_basis,
            visits_a_call=math.ceil(_SECONDS_A_CALL / visit),
            effort=Effort(self.length, self.slowness, self.fineness),
            glassy=self.may_align and is_rugged(self.problem),
        )

    @property
    def wide(self) -> bool:
        return is_wide(self.problem)

    @cached_property
    def faint(self) -> bool:
        return self.whole_ladder and is_faint(self.problem, self.n)

    @cached_property
    def moves(self) -> MoveChoice:
        far = self._rescales and self.n >= FAR_N
        return MoveChoice(self.problem, self.design.size, self.drawn, self.wide, far)

    @property
    def may_align(self) -> bool:
        """Whether a third path seeks the phase in which all units point one way."""
        return self.weighed and self.moves.may_align

    @property
    def revision(self) -> int:
        return revision_of(self.sampling)

    def _routes(self) -> tuple[Route, ...]:
        problem, sigma, choice = self.problem, self.problem.model.sigma, self.moves
        usual, taught, signs = choice.usual, not problem.zero_truth, 2 if sigma.odd else 1
        # The path in n mostly loses by far, until it is made slower.
        light = not (self.slowness or taught) and self.wide
        held = choice.radial > 0
        in_n = Route(self._path_in_n, choice.light if light else usual, usual, keeps_pivot=held)
        in_tau = Route(
            self._path_from_pivot if taught else self._path_in_tau,
            usual,
            usual,
            pivoted=taught,
            signs=0 if sigma.linear else signs,  # a linear network's units turn into each other
            keeps_pivot=held,
        )
        routes = in_n._replace(signs=signs, seeks_fit=held and problem.model.depth == 1), in_tau
        if not self.may_align:
            return routes
        aligned = usual if self.drawn else choice.with_few_units
        return *routes, Route(self._path_from_pivot, aligned, aligned, True, sigma.odd)

    @property
    def _reach(self) -> float:
        """Of the design. A unit with a kink and a bias can be dead on all but the last inputs."""
        model = self.problem.model
        return self.n * (model.biased and model.sigma.degrees is None)

    @property
    def _may_memorize(self) -> bool:
        """Whether features can agree on the design's points and nowhere else."""
        model = self.problem.model
        return self._reach > 0 or (model.depth > 1 and not model.sigma.linear)

    @property
    def _size(self) -> int:
        """Of a Sobol design."""
        M, _, H = self.problem.shape
        more = (2 if self._may_memorize else 1) * (2 if self._reach > 1e5 else 1)
        each = 4 if self.with_tail else 16  # finitely many points shift n·G2 only while it changes
        return round_points(max(more * min(each * (H + M), 512), 4 * H, 4 * M)) * 2**self.fineness

    @cached_property
    def design(self) -> Drawn | Rule:
        problem = self.problem
        if self.added:
            size = self.added.before + self.added.extra
            return Drawn(problem.model.inputs, problem.shape.M, size)
        nodes = 14 + 2 * math.log2(problem.shape.H + 1)  # exact for all degrees that n can show
        if self.drawn:
            return design.drawn(problem, int(self.n), 0.7 * nodes)
        return design.rule(problem, nodes, self._size, self._reach)

    @cached_property
    def added(self) -> AddedPoints | None:
        """A finer run on drawn data measures G2 by these, in place of a mixture of draws."""
        M, _, H = self.problem.shape
        if not (self.drawn and self.fineness):
            return None
        variance = self.problem.prior_power if self.n < 2 * (H + M) else 4 * (H + M) / self.n
        return added_points(int(self.n), variance, self.fineness - 1)

    @cached_property
    def ns(self) -> Array:
        """The n of each rung that is sampled."""
        problem, (M, _, H) = self.problem, self.problem.shape
        if self.added:
            return np.full(len(self.added.weights), self.n)
        if self.drawn and not self.whole_ladder:
            return np.array([self.n])
        if self.with_tail:
            return self.n * _TAIL
        if not self.whole_ladder:
            # The design's error needs the curve's slope. Near the peak a phase may not last a
            # decade; far past it, a decade also serves the fit of λ.
            return self.n / np.array([10 if self.n >= 1e4 * (H + M) else 2, 1])
        if self.faint:  # λ̂ grows like n², so its integral needs close rungs
            return self.n * _rising(min(0.03, unseen_n(problem) / self.n), 5, 8)
        per_decade = 2
        if not self._rescales:  # then rungs must be closer
            held = sum(problem.fan_ins) * min(H, problem.teacher_units + 1)
            per_decade = max(3, math.ceil(math.sqrt(held)))
        bottom = unseen_n(problem)
        if not self.drawn:
            bottom = min(bottom, LEAST_QUADRATURE_N / 3)  # under every n that it serves
        return self.n * _rising(bottom / self.n, per_decade, 5)

    @property
    def _rescales(self) -> bool:
        """Whether all of b shrinks by one factor as n grows."""
        return self.problem.zero_truth and self.problem.model.depth == 1 and not self.added

    @property
    def _path_density(self) -> int:
        return 2 * 3**self.slowness if self.weighed else 1

    @property
    def _path_in_n(self) -> Array:
        bottom = unseen_n(self.problem) * (3 if self.weighed else 30)
        return _rising(bottom / self.n, self._path_density, 4 if self.weighed else 1)

    @property
    def _pull(self) -> float:
        """What a sample adds to the log likelihood's curvature, where the path in τ starts."""
        problem, (_, N, H) = self.problem, self.problem.shape
        return problem.gain**2 * H * math.sqrt(N) + problem.truth_power

    @cached_property
    def _path_in_tau(self) -> Array:
        """All layers share one τ, so the cheapest to shrink stays small as the others widen."""
        problem, model, (M, _, H) = self.problem, self.problem.model, self.problem.shape
        inner, at_zero = problem.inner_sd**2 * H, model.sigma(np.zeros(1))[0]
        through = 3 * M * model.inputs.mean_square * model.b_sd**2 * inner ** (model.depth - 1)
        direct = model.bias_sd**2 + inner * at_zero**2 * (model.depth > 1)
        # The features leave their value at τ = 0 like this power of τ.
        order = model.depth if problem.zero_truth and not direct else 1
        unseen = min(3 / (self.n * self._pull * (through + direct)), 0.01)
        return _rising(unseen, self._path_density, 4 if self.weighed else 1) ** (0.5 / order)

    @property
    def _path_from_pivot(self) -> Array:
        """The same where the prior starts away from zero, in equal steps of log(τ/(1 − τ)).

        Its centre pulls on all weights until 1 − τ is well under one over the root of their number.
        """
        step, first = math.log(10) / 2 / self._path_density, math.log(self._path_in_tau[0])
        last = math.log(math.prod(self.problem.b_shape)) / 2 + 2
        return np.append(expit(np.arange(first, last, step)), 1.0)

    @cached_property
    def schedule(self) -> Schedule:
        if self.wide:
            # So many weights average each other's noise.
            many = self.problem.shape.H * self.problem.fan_ins[0] >= 2000
            anneal, warm_up, draws, thin = (2, 6, 32, 1) if many else (3, 9, 48, 1)
        elif self.problem.model.sigma.linear:
            anneal, warm_up, draws, thin = 4, 8, 32, 1
        elif self.problem.model.depth > 1:
            anneal, warm_up, draws, thin = (3, 6, 16, 1) if self.drawn else (3, 9, 48, 1)
        else:
            anneal, warm_up, draws, thin = (4, 12, 16, 2) if self.drawn else (10, 30, 64, 2)
        scale = 3**self.length
        return Schedule(
            anneal=anneal * scale,
            warm_up=warm_up * scale,
            draws=draws * scale,
            thin=thin,
            kept=draws * min(scale, 9) if self.drawn and not self.added else 4,
            rescale=self._rescales,
        )


def revision_of(plan: Sampling) -> int:
    """Of the method, within its version (`task.py`): of aligned units' moves, else their path."""
    if plan.routes[ALONG_N].chain_moves[slot(Shift)].amount:
        return 2
    return int(len(plan.routes) > ALIGNED)


def _rising(start: float, per_decade: int, least: int) -> Array:
    """At least `least` equal steps in the logarithm, from `start` or below up to 1."""
    steps = max(least, math.ceil(-per_decade * math.log10(start)))
    return 10 ** (np.arange(-steps, 1) / per_decade)
