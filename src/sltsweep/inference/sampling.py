"""How the posterior of one data set is to be sampled. `plan/policy.py` decides all of it."""

from dataclasses import dataclass
from typing import NamedTuple

from sltsweep.compiled import Array
from sltsweep.model.design import Drawn, Rule
from sltsweep.model.problem import Problem
from sltsweep.sample.chain import Schedule
from sltsweep.sample.joint.runs import Joint
from sltsweep.sample.visit import Moves

PATH_VISITS = 4  # of each rung: one to arrive, and three that count
ALONG_N, ALONG_TAU, ALIGNED = range(3)


class Effort(NamedTuple):
    """How often a run has been made more careful."""

    length: int  # chains are 3^length times their base length
    slowness: int  # paths have 3^slowness times their base number of rungs
    fineness: int  # halvings of the design's error


class Route(NamedTuple):
    """One path from a known F to the posterior."""

    rungs: Array  # the data's weight as a share of the last, along n; else the prior's scale τ
    walker_moves: Moves
    chain_moves: Moves
    pivoted: bool = False  # whether the prior starts away from zero
    mirrored: bool = False  # whether each unit's prior is an even mixture about ± its pivot
    signs: int = 0  # under which a unit of the best fit does as well; 0 if it has no copies
    seeks_fit: bool = False  # whether the walker's pivot follows the best fit's units
    keeps_pivot: bool = False  # whether the chain's moves scale b about the walker's pivot
    spacings: Array | None = None  # in the logarithm at each rung, if they are uneven


@dataclass(frozen=True, eq=False)
class Sampling:
    problem: Problem
    design: Drawn | Rule
    drawn: bool  # whether the design is a data set, and not a rule for q(x)
    ns: Array  # of the rungs that are sampled
    point_weights: Array | None  # (rungs, K), unless each rung has its n times the design's
    whole_ladder: bool  # whether the rungs rise from the prior, and are their own path in n
    weighed: bool  # whether F is measured along each route, and each phase sampled
    faint: bool  # whether the data barely move the prior
    routes: tuple[Route, ...]  # in the order of ALONG_N, ALONG_TAU and ALIGNED
    schedule: Schedule
    paired_start: bool  # whether the second chain starts with two units nearly equal
    carrying: tuple[int, ...]  # the slots of moves, of which one must have a step worth taking
    keeps_basis: bool  # of the features, for moves of one unit
    by_basis: bool  # whether that also gives the likelihood
    visits_a_call: int  # of a kernel, between which a checkpoint can be saved
    effort: Effort
    glassy: bool = False  # whether aligned units rest in many states, between which no chain passes
    joint: Joint | None = None  # if a is sampled with b, and not integrated out

    @property
    def n(self) -> float:
        return float(self.ns[-1])

    @property
    def directions(self) -> int:
        """About how many directions of the noise the network can fit at moderate n."""
        _, N, H = self.problem.shape
        return max(2, N * min(H, 2 * self.problem.fan_ins[0]))
