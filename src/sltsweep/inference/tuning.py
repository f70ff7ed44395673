"""The ladder, design, moves and chain length of a hierarchical run, from its shape alone."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from sltsweep.compiled import Array
from sltsweep.inference.best_fit import FINE_POINTS
from sltsweep.inference.chain import Schedule
from sltsweep.inference.hmc import MOST_LEAPS
from sltsweep.inference.run import (
    ACTIVATION,
    BLAS_FLOP,
    LOOP_FLOP,
    Cost,
    round_points,
    useful_threads,
)
from sltsweep.model import design
from sltsweep.model.spec import Model, Shape


@dataclass(frozen=True)
class Tuning:
    model: Model
    shape: Shape
    n: float  # of the top rung
    drawn: bool  # data sets of n points, or a quadrature design
    whole_ladder: bool  # sample every rung, which F2 and a teacher's separate modes need
    length: int = 0  # chains are 3^length times their base length
    fineness: int = 0  # a Sobol design has 2^fineness times its base size

    @property
    def narrow(self) -> bool:
        return self.model.teacher is not None and self.model.teacher.units > self.shape.H

    @property
    def uses_hmc(self) -> bool:
        M, _, H = self.shape
        if M == 1 and not self.model.sigma.odd:
            return False  # a unit's sign matters, and HMC in the log radius cannot change it
        # With a teacher, a linear activation, or H ≤ M at large n, the posterior of b has thin
        # sheets that only unit moves find. Past 32 units those moves are too slow either way.
        smooth = self.model.teacher is None and self.model.activation != "linear"
        return H > 32 or (smooth and H * M >= 64 and (self.drawn or H >= 1.5 * M))

    @property
    def size(self) -> int:
        """Gauss nodes a half at M = 1, else Sobol points."""
        M, _, H = self.shape
        if M == 1:
            base = 14 + 2 * math.log2(H + 1)
            return design.gauss_nodes(self.model, self.shape, 0.7 * base if self.drawn else base)
        return round_points(max(min(16 * (H + M), 512), 4 * H, 4 * M)) * 2**self.fineness

    @cached_property
    def points(self) -> int:
        if self.drawn:
            return design.drawn_size(self.model, self.shape.M, int(self.n), self.size)
        return design.quadrature_size(self.model, self.shape.M, self.size)

    @cached_property
    def test_size(self) -> int:
        M = self.shape.M
        if M == 1:
            return design.gauss_nodes(self.model, self.shape, 24)
        if not self.drawn:
            return min(2 * self.size, 4096)
        return (
            1024
            if self.model.teacher
            else round_points(min(max(2 * self.n, 128), 32 * M * M, 4096))
        )

    @cached_property
    def ns(self) -> Array:
        """The rungs, from where the data barely move the prior up to n."""
        M, N, H = self.shape
        per_decade = 2 if self.whole_ladder else 1
        if self.model.teacher is not None:  # exchanges cannot rescale, so rungs must be closer
            per_decade = max(3, math.ceil(math.sqrt(M * min(H, self.model.teacher.units + 1))))
        typical = self.model.b_sd * math.sqrt(M / 3) * ndtri(np.linspace(0.02, 0.98, 25))
        prior_power = H * np.mean((self.model.gain(H) * self.model.sigma(typical)) ** 2)
        probe = design.quadrature(self.model, M, 64, np.random.default_rng(0))
        truth_power = np.sum(self.model.truth(probe.x, N) ** 2 * probe.weight)
        bottom = 0.3 / (math.sqrt(N) * prior_power + truth_power)
        if not self.whole_ladder:
            bottom *= 30
        elif not self.drawn:
            bottom = min(bottom, design.LEAST_QUADRATURE_N / 3)  # under every n that it serves
        steps = math.ceil(per_decade * math.log10(self.n / bottom))
        steps = max(steps, 5 if self.whole_ladder else 1)
        return self.n * 10 ** (np.arange(-steps, 1) / per_decade)

    @property
    def schedule(self) -> Schedule:
        M, _, H = self.shape
        # A quadrature design's error is judged by the curve's slope, which takes two rungs.
        sampled = len(self.ns) if self.whole_ladder else 1 if self.drawn else 2
        scale = 3**self.length
        if self.uses_hmc:
            anneal, warm_up, draws, thin, visits, tries = 3, 14, 32, 1, 0, 0
            if H * M >= 2000:  # so many weights average each other's noise
                anneal, warm_up, draws = 2, 8, 16
        else:
            anneal, warm_up, draws, thin = 4, 12, 16, 2
            visits, tries = H, 2 + min(M, 10)
            if not self.drawn:
                anneal, warm_up, draws, visits = 10, 30, 64, min(H, 8)
        return Schedule(
            lowest=len(self.ns) - sampled,
            anneal=anneal * scale,
            warm_up=warm_up * scale,
            draws=draws * scale,
            thin=thin,
            kept=16 * scale if self.drawn else 4,
            visits=visits,
            tries=tries,
            teacher=self.model.teacher is not None,
        )

    def _evaluation_seconds(self, K: int) -> float:
        M, N, H = self.shape
        side = min(H, K)
        flops = H * K * (3 * side + 4 * M + 6 * N) + side**3
        slow = 1 + 40 / side  # BLAS is far from its peak on thin matrices
        return 4e-6 + flops * BLAS_FLOP * slow + H * K * ACTIVATION

    @property
    def gradient_seconds(self) -> float:
        needs_qr = self.uses_hmc and (self.n > 1e11 or self.points < self.shape.H)
        return self._evaluation_seconds(self.points) * (2.5 if needs_qr else 1)

    @cached_property
    def step_seconds(self) -> float:
        """The cost of one visit of a rung, with its share of exchanges and draws."""
        (M, N, H), K, schedule = self.shape, self.points, self.schedule
        gradient = self.gradient_seconds
        if self.uses_hmc:
            return (MOST_LEAPS + 1) * gradient
        column = 1.5e-7 + K * ACTIVATION + (K + H + 16) * (4 * H + 2 * M + 2 * N) * LOOP_FLOP
        columns = schedule.visits * (schedule.tries + 3) + H * (3 if M > 1 else 2.5)
        newton = 3 * gradient + 2 * (H * M) ** 2 * (K + H * M) * LOOP_FLOP
        return columns * column + (newton if schedule.teacher else gradient / schedule.thin)

    @cached_property
    def cost(self) -> Cost:
        (M, N, H), K, schedule = self.shape, self.points, self.schedule
        sampled = len(self.ns) - schedule.lowest
        sweeps = schedule.warm_up + schedule.draws * schedule.thin
        steps = (schedule.anneal + 1) * (len(self.ns) + sampled) + 2 * sampled * sweeps
        predictions = 2 * schedule.kept * (1 if self.drawn else sampled * (M > 1))
        seconds = 4e-4 + steps * self.step_seconds
        seconds += predictions * 0.6 * self._evaluation_seconds(K + self.test_size)
        seconds += self.n * (1e-8 + 1.5e-9 * K) if self.drawn and M == 1 else 0.0
        side = min(H, K)
        features = 3 * H * min(K, max(4096, H)) if self.drawn and H <= K else 6 * H * K
        outputs = K * (2 * M + 3 * len(self.ns) + N * (3 * len(self.ns) + 3 * schedule.kept))
        numbers: float = features + 4 * side**2 + outputs + 3 * H * self.test_size
        numbers += 2 * H * M * (len(self.ns) + sampled * schedule.kept) + self.drawn * 4 * self.n
        if self.narrow:  # the best fit: its Jacobian, and one polish a replicate
            numbers += 4 * FINE_POINTS * N * H * M * (M > 1)
            seconds += 0 if self.drawn else 10 * H * M * (5e-5 + 3 * self.gradient_seconds)
        return Cost(seconds, int(8 * numbers), useful_threads(side))
