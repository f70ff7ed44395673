"""Single-layer learning on a drawn data set: eqs. 31–34, with the labels' noise integrated out."""

from typing import Any

import numpy as np
from numpy.random import Generator

from sltsweep.compiled import Array
from sltsweep.inference.record import Record
from sltsweep.model.design import Drawn, Points, Rule
from sltsweep.model.problem import Problem
from sltsweep.sample.posterior import Data, Fit, evaluate, scratch_for


def drawn_replicate(
    problem: Problem, design: Drawn, test_rule: Rule, population: Rule, rng: Generator
) -> Record:
    """`population` serves the noise-free fit of eq. 21."""
    b, N = rng.standard_normal(problem.b_shape), problem.shape.N
    points, test = design.points(rng), test_rule.points(rng)
    D, truth = problem.features(b, test.x), problem.truth(test.x)
    record, V1, V2 = _without_noise(problem, design.n, b, points, D, truth, test.weight)
    if problem.zero_truth:
        record["upper"] = 0.5 * N * V1 @ test.weight  # eq. 33
        record["lower"] = 0.5 * N * (V1 - V1**2 / 2 - V2) @ test.weight  # eq. 34
    else:
        ideal = _noise_free_fit(problem, design.n, b, population.points(rng))
        record["approximation"] = 0.5 * np.sum((ideal.mu.T @ D - truth) ** 2 * test.weight)
    return {name: np.array([value]) for name, value in record.items()}


def scaled_error_and_free_energy(
    problem: Problem, design: Drawn, test: Points, rng: Generator
) -> Array:
    """n·G1 and F1 from one new b and new inputs."""
    b, truth = rng.standard_normal(problem.b_shape), problem.truth(test.x)
    D, points = problem.features(b, test.x), design.points(rng)
    record = _without_noise(problem, design.n, b, points, D, truth, test.weight)[0]
    return np.array([design.n * record["G"], record["F"]])


def _without_noise(
    problem: Problem, n: int, b: Array, points: Points, D: Array, truth: Array, weight: Array
) -> tuple[dict[str, Any], Array, Array]:
    """Also V₁ and V₂, from the features D, the truth and the weights of the test points."""
    (_, N, H), fit = problem.shape, _noise_free_fit(problem, n, b, points)
    part, square = fit.factor.T @ (fit.factor @ D), np.vdot(fit.factor, fit.factor)
    solved, inverse_trace = (part, square) if len(points.weight) >= H else (D - part, H - square)
    V1, V2 = (D * solved).sum(axis=0), (solved**2).sum(axis=0)
    bias = ((fit.mu.T @ D - truth) ** 2).sum(axis=0)
    record: dict[str, Any] = {
        "G": gaussian_divergence(N, V1, V2, bias) @ weight,
        "F": 0.5 * N * (inverse_trace - H) - fit.log_likelihood,  # eq. 31
        "features": H - inverse_trace,
    }
    return record, V1, V2


def gaussian_divergence(N: int, V1: Array, V2: Array, bias: Array) -> Array:
    """Eq. 32 at each test point, with the squared bias that a teacher adds."""
    return 0.5 * (N * np.log1p(V1) + (bias - N * V2) / (1 + V1))


def _noise_free_fit(problem: Problem, n: int, b: Array, points: Points) -> Fit:
    root, x = np.sqrt(float(n) * points.weight), problem.scaled_inputs(points.x)
    y, scratch = root * problem.truth(points.x), scratch_for(len(b), len(root))
    return evaluate(Data(problem.network, x, problem.gain * root, y, scratch), b, False)
