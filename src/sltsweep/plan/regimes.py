"""The kinds of cell that the policy tells apart."""

import math

from sltsweep.model.problem import Problem, Shape

LEAST_QUADRATURE_N = 100  # smaller data sets are always drawn, which costs no more
_COSTLY_N = 5000  # ten times the points of a wide network's design


def is_drawn(shape: Shape, n: float, precision: float) -> bool:
    """Whether to draw inputs at once: until a guess at `crowding_error` is a fifth of the target.

    Drawn inputs raise n·G of a linear model with d features of even size by about d/2n. A network
    has at most H features, and its units' directions add M. Where drawing is costly, the
    guess may be twice that share. The error is measured either way.
    """
    share = 0.2 if n < _COSTLY_N else 0.4
    return bool(n < LEAST_QUADRATURE_N or (shape.H + shape.M) / (2 * n) > share * precision)


def is_wide(problem: Problem) -> bool:
    """Whether the weights are too many to move one unit at a time (benchmarks/speed.py)."""
    H, width = problem.b_shape
    # A teacher's ladder needs many rungs, so its limit is lower.
    many = H > 32 or (64 if problem.zero_truth else 25) <= H * width
    # With one weight, a unit's sign may matter, and HMC in the log radius cannot change it.
    return many and (width > 1 or problem.model.sigma.odd)


def is_rugged(problem: Problem) -> bool:
    """Whether the noise that aligned units fit varies by over ten nats with their direction.

    Their d features fit it by a chi-square with N·d degrees of freedom, and d is about min(H, M).
    """
    M, N, H = problem.shape
    return N * min(H, M) >= 400


def unseen_n(problem: Problem) -> float:
    """The n at which the data begin to move the prior."""
    return 0.3 / (math.sqrt(problem.shape.N) * problem.prior_power + problem.truth_power)


def is_faint(problem: Problem, n: float) -> bool:
    """Whether n·ν is well under 1 for the features' eigenvalues ν, which leaves one phase."""
    rank = problem.model.inputs.rank(problem.shape.M)
    weak = n <= min(0.3 * rank / problem.prior_power, 30 * unseen_n(problem))
    return weak and problem.teacher_units <= problem.shape.H


def is_near_kernel(problem: Problem, n: float) -> bool:
    """Whether the data may move b so little that G2 follows G1 from one data set to the next."""
    _, N, H = problem.shape
    lazy = problem.model.a_scaling == "inverse_sqrt_width" or N * n <= H
    return lazy and max(8 * N, problem.teacher_units) <= H and not is_faint(problem, n)


def outgrows_mixture(problem: Problem, n: float) -> bool:
    """Whether draws of b predict too far apart for a mixture of them (benchmarks/phases.py).

    The variance of their predictions, summed over the outputs, is about the weights over n. On
    few data the prior bounds it, and it takes tens of outputs to get there.
    """
    _, N, H = problem.shape
    many = N >= 16 and H * min(problem.fan_ins[0], N) >= n / 2 and n >= H
    return many and is_wide(problem) and problem.prior_power >= 1
