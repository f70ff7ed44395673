"""The stages of one data set by the joint sampler, and F along its unevenly spaced paths."""

from collections.abc import Iterator
from functools import cached_property
from typing import cast

import numpy as np
from numpy.random import Generator

from sltsweep.compiled import Array
from sltsweep.inference.data_set import DataSet
from sltsweep.inference.path_integral import PathIntegral, integrate_slopes
from sltsweep.inference.record import Checkpoint, Record
from sltsweep.inference.resume import complete
from sltsweep.inference.sampling import ALIGNED, ALONG_N, ALONG_TAU
from sltsweep.inference.stages import CHAIN, Sampler, Stage
from sltsweep.model import design
from sltsweep.sample.chain import Chain
from sltsweep.sample.joint import runs
from sltsweep.sample.joint.aligned import AlignedTarget
from sltsweep.sample.joint.guess import Guess, guess_along_n, guess_along_tau
from sltsweep.sample.joint.runs import JointChain, JointWalker
from sltsweep.sample.joint.target import JointTarget
from sltsweep.sample.ladder import at_rung
from sltsweep.sample.paths import Walker
from sltsweep.sample.posterior import Data
from sltsweep.sample.trace import LAMBDA, LOG_LIKELIHOOD, PRIOR_SLOPE, STEIN


def sampler_for(data: DataSet, rng: Generator, checkpoint: Checkpoint | None) -> Sampler:
    return (JointSampler if data.plan.joint else Sampler)(data, rng, checkpoint)


class JointSampler(Sampler):
    """Its walkers and chains have those fields of the others that later code reads."""

    def __init__(self, data: DataSet, rng: Generator, checkpoint: Checkpoint | None) -> None:
        super().__init__(data, rng, checkpoint)
        assert data.plan.joint
        self._settings, self._H = data.plan.joint, data.plan.problem.shape.H

    @cached_property
    def _aligned(self) -> AlignedTarget:
        return AlignedTarget(at_rung(self.path(ALIGNED).ladder, 0), self._H, 1.0)

    def _walk(self, stage: Stage, b: Array, pivot: Array) -> Walker:
        path, settings = self.path(stage.which), self._settings
        aligned = stage.which == ALIGNED
        search = settings.search * aligned

        def target(r: int) -> JointTarget:
            if not aligned:
                return JointTarget(at_rung(path.ladder, r), self._H, path.taus[r])
            if r < search:
                return self._aligned
            return AlignedTarget(self._aligned.data, self._H, path.taus[r - search], held=True)

        N, rungs = self.plan.problem.shape.N, search + len(path.taus)
        b = self._aligned.first_b(self.rng) if aligned else b
        walker = runs.start_walker(b, N, rungs, settings.path_visits, self.rng)
        self._complete(stage, walker, runs.walk(target, walker, settings.path_leaps, self.rng))
        return cast(Walker, walker)

    def chain(self, which: int, repeat: int) -> Chain:
        stage, walker = Stage(CHAIN, which, repeat), cast(JointWalker, self.walker(which, repeat))
        ladder, schedule, settings = self.data.ladder, self.plan.schedule, self._settings

        def target(r: int) -> JointTarget:
            kind = AlignedTarget if which == ALIGNED else JointTarget
            return kind(at_rung(ladder, r), self._H, 1.0)

        self.begin(stage)
        chain = runs.start_chain(ladder, schedule, walker, settings.fresh_points)
        visits = runs.advance(target, schedule, chain, self._fresh(), settings.leaps, self.rng)
        self._complete(stage, chain, visits)
        return cast(Chain, chain)

    def _complete(self, stage: Stage, state: JointWalker | JointChain, visits: Iterator) -> None:
        complete(str(stage), state, lambda: next(visits, True) is True, self.rng, self.checkpoint)

    def _fresh(self) -> list[Data]:
        """Points that all chains share, with the weight of each rung."""
        problem, size = self.plan.problem, self._settings.fresh_points
        if not size:
            return []
        x, weight = design.rule(problem, 0, size).points(np.random.default_rng(self._entropy))
        like = at_rung(self.data.ladder, -1)._replace(x=problem.scaled_inputs(x))
        return [like._replace(amplitude=problem.gain * np.sqrt(n * weight)) for n in self.plan.ns]

    def end(self, which: int, repeat: int) -> Record:
        """Its rungs lie too far apart to lend each other the coefficient of a control."""
        found = super().end(which, repeat)
        return found | {"slope": np.array(found["last_visits"][:, LAMBDA].mean())}

    def integral(self, which: int, walker: Walker) -> PathIntegral:
        if which != ALIGNED:
            target = JointTarget(at_rung(self.path(ALONG_TAU).ladder, 0), self._H, 1.0)
            return self._along(which, walker.trace, target.guess)
        search, trace = np.split(walker.trace.copy(), [self._settings.search])
        trace[0, :, LOG_LIKELIHOOD] = 0  # F at the first rung has a closed form
        found = self._along(which, trace, self._aligned.guess)
        start, doubt = self._aligned.start_of_path(walker.b)
        # What the search still gained in its second half, it may gain again.
        rough = self._aligned.rough_F(search).mean(axis=1)
        lag = abs(found.lag) + abs(rough[len(rough) // 2] - rough[-1])
        return found._replace(F=found.F + start, lag=lag, doubt=np.hypot(found.doubt, doubt))

    def _along(self, which: int, trace: Array, guess: Guess) -> PathIntegral:
        """The guess is integrated finely, and only what the walker adds to it from rung to rung."""
        route = self.plan.routes[which]
        if which == ALONG_N:
            F, slopes = guess_along_n(guess, np.log(route.rungs))
            rest = trace[..., LAMBDA] - slopes[:, None]
        else:
            F, slopes, follows = guess_along_tau(guess, np.log(route.rungs))
            # As far as b follows τ, the control takes out the noise and the lag of its scale.
            rest = trace[..., PRIOR_SLOPE] - follows[:, None] * trace[..., STEIN] - slopes[:, None]
        assert route.spacings is not None
        found = integrate_slopes(trace, rest[:, 1:] * route.spacings[:, None], 1.0)
        return found._replace(F=found.F + F)
