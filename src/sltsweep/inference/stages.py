"""The walkers and chains of one data set. Each is a stage, with a random stream of its own.

So a stage gives the same in any order and in any process. It takes what it starts from out of the
checkpoint, or else computes that too.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import logit

from sltsweep.compiled import Array
from sltsweep.inference.data_set import DataSet
from sltsweep.inference.path_integral import (
    PathIntegral,
    controlled,
    integrate,
    with_copies,
    without_wild_controls,
)
from sltsweep.inference.record import Checkpoint, Record
from sltsweep.inference.resume import complete
from sltsweep.inference.sampling import ALIGNED, ALONG_N, ALONG_TAU, PATH_VISITS, Sampling
from sltsweep.sample.chain import Chain, advance, start_chain
from sltsweep.sample.paths import Path, Walker, start_walker, walk
from sltsweep.sample.target import make_workspace
from sltsweep.sample.trace import LAMBDA, PRIOR_SLOPE, STEIN
from sltsweep.sample.visit import first_steps

_ALIGNED_SIZE = 0.8  # of the weights where the aligned path starts; they end at 0.5 to 0.8
_KINDS = WALKER, CHAIN, _SUMMARY = "walker", "chain", "summary"


class Stage(NamedTuple):
    kind: str
    which: int = 0  # path; a chain starts where the walker of the same numbers has ended
    repeat: int = 0  # how many walkers have taken that path before

    def __str__(self) -> str:
        return f"{self.kind}-{self.which}-{self.repeat}"

    def share(self, plan: Sampling) -> float:
        """Roughly, of a replicate's work. It orders tasks and sizes jobs, and decides no result."""
        schedule, walks = plan.schedule, [PATH_VISITS * len(route.rungs) for route in plan.routes]
        walks[ALONG_N] *= not plan.whole_ladder
        sweeps = schedule.anneal + schedule.warm_up + schedule.draws * schedule.thin
        chain, walker = len(plan.ns) * sweeps, walks[self.which]
        own = {WALKER: walker, CHAIN: chain + walker * (self.repeat > 0 or not plan.weighed)}
        whole = 2 * chain + sum(walks) + walks[ALONG_TAU] * plan.weighed
        return own.get(self.kind, 0.02 * whole) / whole


SUMMARY = Stage(_SUMMARY)  # all that follows the chains


class Sampler:
    """It sets `rng` to the stream of each stage in turn."""

    def __init__(self, data: DataSet, rng: Generator, checkpoint: Checkpoint | None) -> None:
        self.data, self.plan, self.rng, self.checkpoint = data, data.plan, rng, checkpoint
        plan, problem = data.plan, data.plan.problem
        sizes = (*problem.b_shape, problem.shape.N, plan.design.size)
        self.work = make_workspace(*sizes, plan.keeps_basis, plan.by_basis)
        self._entropy = rng.bit_generator.random_raw(2).tolist()
        self._walkers: dict[Stage, Walker] = {}

    def begin(self, stage: Stage) -> None:
        # Not a new Generator, which would cost a small replicate dearly to pass to a kernel.
        seed = [*self._entropy, _KINDS.index(stage.kind), stage.which, stage.repeat]
        self.rng.bit_generator.state = type(self.rng.bit_generator)(seed).state

    def run(self, stage: Stage) -> Record:
        """What decides the later stages."""
        if stage.kind == WALKER:
            return self.end(stage.which, stage.repeat)
        self.chain(stage.which, stage.repeat)
        return {}

    def walker(self, which: int, repeat: int) -> Walker:
        stage = Stage(WALKER, which, repeat)
        if stage not in self._walkers:
            self.begin(stage)
            self._walkers[stage] = self._walk(stage, *self._first_point(which))
        return self._walkers[stage]

    def chain(self, which: int, repeat: int) -> Chain:
        stage, plan, centre = Stage(CHAIN, which, repeat), self.plan, self.data.centre[1]
        if which == ALONG_N and plan.whole_ladder and not plan.weighed:  # it is its own path in n
            self.begin(stage)
            b = centre + self.rng.standard_normal(centre.shape)
            return self._advance(stage, b, centre, first_steps(), True)
        walker, route = self.walker(which, repeat), plan.routes[which]
        b, pivot = walker.b.copy(), walker.pivot if route.keeps_pivot else centre
        paired = which == ALONG_TAU and plan.paired_start and not plan.weighed
        if paired and not walker.pivot[-1].any():
            # Also inside the funnel where two units pair up, which the other chain has to find.
            b[-1] = b[-2] + route.rungs[0] * b[-1]
        self.begin(stage)
        return self._advance(stage, b, pivot, walker.steps, False)

    # These two alone call the kernels.

    def _walk(self, stage: Stage, b: Array, pivot: Array) -> Walker:
        path, moves = self.path(stage.which), self.plan.routes[stage.which].walker_moves
        walker = start_walker(path, b, pivot, self.plan.weighed)
        arguments = path, moves, walker, self.work, self.plan.visits_a_call, self.rng
        complete(str(stage), walker, lambda: walk(*arguments), self.rng, self.checkpoint)
        return walker

    def _advance(self, stage: Stage, b: Array, pivot: Array, steps: Array, upward: bool) -> Chain:
        ladder, schedule = self.data.ladder, self.plan.schedule
        chain = start_chain(ladder, schedule, b, pivot, steps, upward)
        moves = self.plan.routes[stage.which].chain_moves
        arguments = ladder, schedule, moves, chain, self.work, self.plan.visits_a_call, self.rng
        complete(str(stage), chain, lambda: advance(*arguments), self.rng, self.checkpoint)
        return chain

    def path(self, which: int) -> Path:
        data, route, units = self.data, self.plan.routes[which], self.data.fit.b
        sought = np.concatenate([units, -units][: route.signs]) if route.seeks_fit else units[:0]
        if which == ALONG_N:
            ladder, taus = data.at(data.total * route.rungs), np.ones(len(route.rungs))
        else:
            ladder, taus = data.at(np.array([data.total])), route.rungs
        return Path(ladder, taus, PATH_VISITS, which == ALONG_N, sought, route.mirrored)

    def _first_point(self, which: int) -> tuple[Array, Array]:
        """A walker's b and pivot."""
        centre, units = self.data.centre[1], self.data.fit.b
        pivot, normal = centre.copy(), self.rng.standard_normal(centre.shape)
        tau = 1.0 if which == ALONG_N else self.plan.routes[which].rungs[0]
        if which == ALIGNED:
            # Features are weakest where few inputs give a sum near zero. In a cube that is along
            # an axis, which no walker finds among many. A table has no such rule.
            way = normal[0] if self.plan.problem.model.inputs.finite else np.eye(len(normal[0]))[0]
            pivot[:] = _ALIGNED_SIZE * way / np.sqrt(np.mean(way**2))
        elif which == ALONG_TAU:
            pivot[: len(units)] = units
        return (1 - tau) * pivot + tau * (centre + normal), pivot

    def end(self, which: int, repeat: int) -> Record:
        """What a walker of a weighed run has found. It is stored for good, so it holds no b."""
        walker = self.walker(which, repeat)
        if self.plan.routes[which].mirrored:
            walker = without_wild_controls(walker)
        return {
            "integral": np.array(self.integral(which, walker)),
            "last_visits": walker.trace[-1, 1:],
            "alignment": np.array(alignment(walker.b)),
            "slope": np.array(_last_slope(walker)),
            "climb": walker.trace[..., LAMBDA].mean(axis=1),
        }

    def integral(self, which: int, walker: Walker) -> PathIntegral:
        """F less that of the best fit."""
        route, trace = self.plan.routes[which], walker.trace
        F, slope = self.data.best_fit_terms(self.path(which).ladder)
        if which == ALONG_N:
            slopes, position = trace[..., LAMBDA] - slope[:, None], np.log(route.rungs)
        elif route.pivoted:
            slopes = trace[..., PRIOR_SLOPE] * (1 - route.rungs[:, None])
            position = logit(route.rungs)
        else:
            slopes, position = trace[..., PRIOR_SLOPE], np.log(route.rungs)
        # The last step is endless in these positions. The slope is level along it, unless it is
        # that of a mirrored prior, which falls to zero.
        last = -1 if route.pivoted and not route.mirrored else len(slopes)
        found = integrate(trace[:last], slopes[:last], position[1] - position[0])
        if last == -1:
            rest = -np.log(route.rungs[-2]) * trace[-2:, 1:, PRIOR_SLOPE].mean()
            found = found._replace(F=found.F + rest)
        if which == ALONG_TAU and route.signs:
            found = with_copies(found, walker, self.plan.problem.fan_ins, route.signs)
        return found._replace(F=found.F - F[0])


def _last_slope(walker: Walker) -> float:
    visits = walker.trace[:, 1:]
    return float(controlled(visits[..., LAMBDA], visits[..., STEIN])[-1].mean())


def alignment(b: Array) -> float:
    """The share of ‖b‖² along one input direction."""
    return float((np.linalg.norm(b, 2) / np.linalg.norm(b)) ** 2)
