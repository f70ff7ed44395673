"""The policy of the joint sampler. Its sizes were set on benchmarks/wide_errors.py."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from sltsweep.compiled import Array
from sltsweep.estimate.g2.added_points import ByAddedPoints
from sltsweep.estimate.g2.estimator import G2Estimator
from sltsweep.estimate.g2.joint import JointQuadrature
from sltsweep.inference.sampling import Route, Sampling
from sltsweep.model import design
from sltsweep.model.design import round_points
from sltsweep.model.problem import Problem
from sltsweep.plan.policy import Policy
from sltsweep.sample.chain import Schedule
from sltsweep.sample.joint.aligned import usual_regression
from sltsweep.sample.joint.guess import Guess
from sltsweep.sample.joint.hmc import STEP
from sltsweep.sample.joint.regression import Regress, regression
from sltsweep.sample.joint.runs import Joint
from sltsweep.sample.visit import moves_of

_FRESH_POINTS = 512
_SEARCH = 8
_VAST = 8e6  # units times points, from which a first run is as short as can be judged
_LEAST_N, _MOST_SPREAD = 1e4, 6  # the data's weight, and the prior's sd of a unit's sum
# The aligned phase gains on few data, and where that sd is large. From these it loses.
_AMPLE_N, _AMPLE_A_UNIT = 1e5, 50
_MOST_OFFSETS = 0.3  # of the prior's scale; past it the guess knows no aligned phase


def suits_joint(problem: Problem, n: float, drawn: bool) -> bool:
    """Whether only the linear features are stiff, and all phases have a path (docs/method.md)."""
    model, (M, N, H) = problem.model, problem.shape
    plain = problem.zero_truth and model.depth == 1 and not (model.biased or model.inputs.finite)
    if not (plain and model.activation in ("tanh", "erf")):
        return False
    spread = model.b_sd * math.sqrt(M * model.inputs.mean_square)
    wide = max(256, 3 * (M + N)) <= H <= math.comb(M + 2, 3) / 8 and M / 2 <= N <= 2 * M
    strong = n * problem.gain**2 >= _LEAST_N and n >= 2 * H
    if not (wide and strong and 1 <= spread <= _MOST_SPREAD):
        return False
    unaligned = not aligned_may_win(problem, n, drawn)
    return unaligned or _guess(problem, n, aligned=True).log_scale(1.0) < math.log(_MOST_OFFSETS)


def aligned_may_win(problem: Problem, n: float, drawn: bool) -> bool:
    """A design of 2H points cannot tell, since aligned units learn it by heart."""
    return drawn or n * problem.gain**2 < _AMPLE_N or n < _AMPLE_A_UNIT * problem.shape.H


def _guess(problem: Problem, n: float, aligned: bool) -> Guess:
    model, activation = problem.model, problem.model.sigma.address
    square = model.b_sd**2 * model.inputs.mean_square
    regress: Regress = partial(regression, activation)
    if aligned:
        regress = usual_regression(activation, problem.shape.M, square)
    return Guess(regress, problem.shape, square, n * problem.gain**2)


@dataclass(frozen=True)
class JointPolicy(Policy):
    """For a weighed run. On drawn inputs it needs a `fineness`, and so added points."""

    @property
    def may_align(self) -> bool:
        return aligned_may_win(self.problem, self.n, self.drawn)

    @cached_property
    def estimator(self) -> G2Estimator:
        if self.added:
            return ByAddedPoints(self.sampling, self.added)
        return JointQuadrature(self.sampling, design.rule(self.problem, 0, _FRESH_POINTS), 1.5)

    @cached_property
    def sampling(self) -> Sampling:
        leaps, path_leaps, path_visits = (1, 1, 3) if self._brief else (3, 2, 4)
        fresh, search = 0 if self.drawn else _FRESH_POINTS, _SEARCH * 3**self.slowness
        settings = Joint(leaps, path_leaps, path_visits, fresh, search)
        plan = super().sampling
        return replace(plan, joint=settings, carrying=(STEP,), keeps_basis=False)

    @property
    def _vast(self) -> bool:
        H = self.problem.shape.H
        return H * (self.n if self.drawn else 2 * H) > _VAST

    @property
    def _brief(self) -> bool:
        return self._vast and not self.length

    @property
    def _size(self) -> int:
        """With fewer than H + N points, features could gain by being dependent on them alone."""
        M, N, H = self.problem.shape
        return round_points(max((1.2 if self._vast else 2) * H, H + 2 * (M + N))) * 2**self.fineness

    @cached_property
    def schedule(self) -> Schedule:
        anneal, warm_up, draws = (1, 10, 16) if self._vast else (2, 4, 32)
        scale = 3**self.length
        return Schedule(anneal * scale, warm_up * scale, draws * scale, 1, 0, True)

    def _routes(self) -> tuple[Route, ...]:
        """Rungs lie close where the units' own features come to be fixed, and far apart else."""
        phases = (False, True) if self.may_align else (False,)
        guesses = [_guess(self.problem, self.n, aligned) for aligned in phases]
        in_n = self._route(self._path_in_n[0], -math.log(0.1 * guesses[0].total), 2.5)
        centres = [guess.log_scale(1.0) + 0.3 for guess in guesses]
        return in_n, *(self._route(self._path_in_tau[0], centre, 0.6) for centre in centres)

    def _route(self, first: float, centre: float, width: float) -> Route:
        """The logarithm of a rung is centre + width·sinh(u), with equal steps in u."""
        low, high = np.arcsinh((np.log([first, 1]) - centre) / width)
        most = (0.9 if self._brief else 0.4) / 3**self.slowness
        u = np.linspace(low, high, 1 + 2 * max(2, math.ceil((high - low) / most / 2)))
        rungs: Array = np.append(np.exp(centre + width * np.sinh(u[:-1])), 1.0)
        return Route(rungs, moves_of(), moves_of(), spacings=(u[1] - u[0]) * width * np.cosh(u))
