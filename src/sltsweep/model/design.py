"""Designs: K inputs with weights, which stand for a data set or for q(x) itself."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.special import logsumexp, ndtr, ndtri, roots_legendre, softmax
from scipy.stats import qmc

from sltsweep.compiled import Array
from sltsweep.model.compress import compress
from sltsweep.model.inputs import UNIFORM, Independent, Inputs, Table
from sltsweep.model.problem import Problem

_STEEPEST = 100  # for one Gauss rule on each half; its nodes grow with the steepness
_PANEL_RATIO = 4  # so that a panel holds about as much of a feature's rise as [0, 1] does at b = 3


class Points(NamedTuple):
    x: Array  # (M, K)
    weight: Array  # (K,), summing to 1


def equally_weighted(x: Array) -> Points:
    return Points(x, np.full(x.shape[1], 1 / x.shape[1]))


@dataclass(frozen=True)
class Drawn:
    """The inputs of one data set."""

    inputs: Inputs
    M: int
    n: int

    @property
    def size(self) -> int:
        return self.n

    def points(self, rng: Generator) -> Points:
        return self.carry(self.inputs.draw(self.M, self.n, rng), np.empty((0, self.n)))[0]

    def carry(self, x: Array, y: Array) -> tuple[Points, Array]:
        """Given data x (M, n) and y (N, n), as points and their labels."""
        return equally_weighted(x), np.ascontiguousarray(y)


@dataclass(frozen=True)
class Compressed(Drawn):
    nodes: int
    halved: bool

    @property
    def size(self) -> int:
        return self.nodes * (1 if self.halved else 2)

    def carry(self, x: Array, y: Array) -> tuple[Points, Array]:
        nodes, weight, labels = compress(x[0], y, self.nodes, self.halved)
        return Points(nodes[None], weight), labels


@dataclass(frozen=True)
class Gauss:
    """For one uniform input: a rule on each half, so that a kink at 0 does no harm."""

    nodes: int
    halved: bool  # only x > 0
    panels: int = 1  # on each half, each much shorter than the one outside it

    exact = True

    @property
    def size(self) -> int:
        return self.nodes * self.panels * (1 if self.halved else 2)

    def points(self, rng: Generator) -> Points:
        return _gauss(self)


@dataclass(frozen=True)
class Sobol:
    """Scrambled Sobol points under a fresh digital shift, which gives each the law q(x)."""

    inputs: Independent
    M: int
    size: int
    halved: bool  # only x₁ > 0

    exact = False

    def points(self, rng: Generator) -> Points:
        return equally_weighted(self.inputs.quantile(self._in_unit_cube(rng)))

    def _in_unit_cube(self, rng: Generator) -> Array:
        shift = rng.integers(2**30, size=(self.M, 1))
        unit = ((_sobol_digits(self.M, self.size) ^ shift) + 0.5) / 2**30
        if self.halved:
            unit[0] = (1 + unit[0]) / 2
        return unit


@dataclass(frozen=True)
class Tailed(Sobol):
    """Half of the points lie further out, with less weight: as far as the last of n inputs do.

    Their normal scores are stretched. A weight is the ratio of q(x) to the density of all points.
    """

    n: float

    def points(self, rng: Generator) -> Points:
        # A half-space of mass 1/n begins at the score √(2 log n).
        stretches = (1 + 1.5 * math.log(1 + self.n) / self.M) ** (np.arange(-3, 5).clip(0) / 8)
        z = ndtri(self._in_unit_cube(rng)) * stretches[8 * np.arange(self.size) // self.size]
        excess = np.outer(1 - stretches**-2, (z**2).sum(axis=0) / 2)
        weight = softmax(-logsumexp(excess - self.M * np.log(stretches)[:, None], axis=0))
        if self.inputs.symmetric:  # the upper tail would round to 1
            return Points(-np.sign(z) * self.inputs.quantile(ndtr(-np.abs(z))), weight)
        return Points(self.inputs.quantile(np.minimum(ndtr(z), 1 - 2.0**-53)), weight)


@dataclass(frozen=True)
class AllRows:
    table: Table

    exact = True

    @property
    def size(self) -> int:
        return len(self.table.rows)

    def points(self, rng: Generator) -> Points:
        return equally_weighted(np.ascontiguousarray(self.table.rows.T))


Rule = Gauss | Sobol | AllRows  # for q(x). If `exact`, more points would change nothing.


def rule(problem: Problem, nodes: float, points: int, reach: float = 0.0) -> Rule:
    """`nodes` Gauss nodes a half, at the paper's scales, where they serve; else `points`.

    With a `reach`, those go as far out as that many inputs do.
    """
    model, M = problem.model, problem.shape.M
    if isinstance(model.inputs, Table):
        return AllRows(model.inputs)
    # A bias, or a second layer, can put a steep rise or a kink anywhere.
    if model.inputs == UNIFORM and problem.fan_ins == (1,):
        teacher = np.abs(problem.teacher.layers[0]).max() / 3 if problem.teacher else 0.0
        steepness = max(1.0, model.b_sd, teacher)
        if isinstance(model.activation, str) and steepness <= _STEEPEST:
            return Gauss(math.ceil(nodes * steepness), problem.odd)
        if model.sigma.straightens:
            panels = 1 + math.ceil(math.log(steepness, _PANEL_RATIO))
            return Gauss(math.ceil(nodes), problem.odd, panels)
    if reach:
        return Tailed(model.inputs, M, points, problem.odd, reach)
    return Sobol(model.inputs, M, points, problem.odd)


def drawn(problem: Problem, n: int, nodes: float) -> Drawn:
    """A long data set is compressed where a Gauss rule of so many nodes would serve for q(x)."""
    inputs, M, gauss = problem.model.inputs, problem.shape.M, rule(problem, nodes, 0)
    if isinstance(gauss, Gauss) and gauss.panels == 1 and n > 8 * gauss.size:
        return Compressed(inputs, M, n, gauss.nodes, gauss.halved)
    return Drawn(inputs, M, n)


def round_points(K: float) -> int:
    """The next size at which Sobol points are well balanced: 4 to 8 times a power of two."""
    unit = 2 ** max(0, math.floor(math.log2(K)) - 2)
    return unit * math.ceil(K / unit)


@lru_cache
def _gauss(design: Gauss) -> Points:
    x, weight = roots_legendre(design.nodes)
    edges = np.append(0.0, float(_PANEL_RATIO) ** np.arange(1 - design.panels, 1))
    lengths, signs = np.diff(edges)[:, None], (1,) if design.halved else (1, -1)
    half = (edges[:-1, None] + lengths * (x + 1) / 2).ravel()
    weights = np.tile((lengths * weight).ravel() / (2 * len(signs)), len(signs))
    return Points(np.concatenate([sign * half for sign in signs])[None], weights)


@lru_cache(maxsize=8)
def _sobol_digits(M: int, K: int) -> np.ndarray:
    net = qmc.Sobol(M, bits=30, rng=0).random_base2(math.ceil(math.log2(K)))[:K]
    return np.ascontiguousarray(net.T * 2**30, dtype=np.int64)
