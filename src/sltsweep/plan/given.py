"""The policy for data that the user gives, which come with no teacher to go by."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sltsweep.compiled import Array
from sltsweep.inference.sampling import Route
from sltsweep.model.design import Drawn
from sltsweep.model.problem import Problem
from sltsweep.plan.draws import DrawsRecipe
from sltsweep.plan.regimes import is_wide, unseen_n
from sltsweep.sample.chain import Schedule
from sltsweep.sample.moves.basis_hmc import BasisChange
from sltsweep.sample.moves.newton import Newton
from sltsweep.sample.moves.radial_hmc import Radial
from sltsweep.sample.moves.singular import Singular
from sltsweep.sample.visit import Moves, moves_of, slot

_LADDER_SECONDS = 10.0  # a pair of chains; past it, paths give F and only the top is sampled
_FEW_WEIGHTS = 100
_SIGNAL = 6.0  # standard deviations of the fit that noise alone would give


@dataclass(frozen=True)
class GivenProblem(Problem):
    power: float  # the mean of ‖y‖², in units of the noise
    signal: bool  # whether the posterior is held away from zero, as by a teacher

    @property
    def zero_truth(self) -> bool:
        return not self.signal

    @cached_property
    def truth_power(self) -> float:
        return self.power


@dataclass(frozen=True)
class GivenRecipe(DrawsRecipe):
    """Its n is β times the number of samples."""

    samples: int = 1
    localized: bool = False

    @cached_property
    def faint(self) -> bool:
        return False

    @property
    def _rescales(self) -> bool:
        return False

    @property
    def _pull(self) -> float:
        """The path does not start at a fit, so all labels may pull one way."""
        return super()._pull * (1 + self.n * self.problem.truth_power)

    @cached_property
    def design(self) -> Drawn:
        return Drawn(self.problem.model.inputs, self.problem.shape.M, self.samples)

    @cached_property
    def ns(self) -> Array:
        steps = max(6, math.ceil(4 * math.log10(self.n / unseen_n(self.problem))))
        return self.n * 10 ** (np.arange(-steps * self.whole_ladder, 1) / 4)

    @cached_property
    def schedule(self) -> Schedule:
        thin, warm_up = 3**self.length, max(8, min(self.draws // 8, 64))
        return Schedule(4 * thin, warm_up * thin, self.draws, thin, self.draws, rescale=False)

    def _routes(self) -> tuple[Route, ...]:
        """There is no fit whose units a path would seek or count."""
        plain = (route._replace(signs=0, seeks_fit=False) for route in super()._routes())
        return tuple(self._with_own_moves(route) for route in plain)

    def _with_own_moves(self, route: Route) -> Route:
        walker, chain = map(self._cheaper, (route.walker_moves, route.chain_moves))
        return route._replace(walker_moves=walker, chain_moves=chain, keeps_pivot=self.localized)

    def _cheaper(self, moves: Moves) -> Moves:
        """A metric over many weights doubles the cost, so changes of basis are tried first."""
        H, M = self.problem.b_shape
        suits = self.problem.model.depth == 1 and M > 1 and self.samples >= max(M, H)
        costly = moves[slot(Newton)].amount and H * M > _FEW_WEIGHTS
        if suits and costly and not (self.length or self.localized):
            basis = BasisChange(moves[slot(Radial)].amount, inputs=True)
            return moves_of(*moves, Newton(0), basis, Singular(2))
        return moves


def recipe_for(
    problem: Problem, x: Array, labels: Array, beta: float, draws: int, localized: bool
) -> GivenRecipe:
    """`draws` is rounded up, so that each chain has four equal blocks of at least 16."""
    power = float(np.sum(labels**2)) / len(x)
    signal = localized or _shows_signal(problem, x, labels)
    given = GivenProblem(problem.model, problem.shape, power, signal)
    sizes = {"draws": 8 * math.ceil(max(draws, 64) / 8), "samples": len(x), "localized": localized}
    ladder = GivenRecipe(given, beta * len(x), True, True, **sizes)  # type: ignore[arg-type]
    if not is_wide(given) and ladder.cost.seconds <= _LADDER_SECONDS:
        return ladder
    return replace(ladder, whole_ladder=False, weighed=True, slowness=1)


def _shows_signal(problem: Problem, x: Array, labels: Array) -> bool:
    """Whether features from the prior fit more than noise would. It only chooses the moves."""
    b = np.random.default_rng(0).standard_normal(problem.b_shape)
    basis = np.linalg.qr(problem.features(b, x.T).T)[0]
    directions = basis.shape[1] * len(labels)
    return bool(np.sum((labels @ basis) ** 2) > directions + _SIGNAL * math.sqrt(2 * directions))
