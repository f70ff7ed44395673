"""The one cost model: the operations and the memory of a replicate.

Costs are counts of operations, given in the seconds that they take one nominal core. They never
depend on a clock, so budgets stop at the same place on every machine. The rates and overheads are
fitted to benchmarks/scale.py.
"""

import math
from typing import NamedTuple

from sltsweep.inference.sampling import ALIGNED, ALONG_N, ALONG_TAU, PATH_VISITS, Sampling
from sltsweep.inference.spectrum import BLOCK
from sltsweep.model.best_fit import FINE_POINTS
from sltsweep.model.design import Compressed, Drawn, Rule
from sltsweep.model.problem import Problem
from sltsweep.sample.moves.move import Prices
from sltsweep.sample.moves.newton import Newton
from sltsweep.sample.visit import Moves, slot

_LOOP_FLOP = 1.0e-10
_BLAS_FLOP = 2.8e-11
_ACTIVATION = 4e-9


class Cost(NamedTuple):
    seconds: float
    memory: int  # bytes
    threads: int  # that BLAS can use well


def _cost(seconds: float, numbers: float, side: int) -> Cost:
    """For matrices under 512 a side, replicates in parallel do better than threads."""
    return Cost(seconds, int(8 * numbers), 1 if side < 512 else min(32, side // 256))


def _activation(problem: Problem) -> float:
    return _ACTIVATION * (1 if problem.model.sigma.vectorised else 6)


def _features(problem: Problem, K: int, passes: int) -> float:
    """Through all layers, with so many products by each layer's weights."""
    (H, width), depth = problem.b_shape, problem.model.depth
    slow = 1 + 16 / min(H, K)  # BLAS is far from its peak on thin matrices
    return H * K * (2 * passes * width * _BLAS_FLOP * slow + depth * _activation(problem))


def _evaluation(problem: Problem, K: int) -> float:
    (_, N, H), side = problem.shape, min(problem.shape.H, K)
    flops = H * K * (3 * side + 6 * N) + side**3
    features = _features(problem, K, 2 if problem.model.depth == 1 else 3)
    return 4e-6 + flops * _BLAS_FLOP * (1 + 16 / side) + features


def _drawing(design: Drawn | Rule) -> float:
    return design.n * (1e-8 + 1.5e-9 * design.size) if isinstance(design, Compressed) else 0.0


def prices(problem: Problem, K: int, n: float, by_basis: bool) -> Prices:
    (_, N, H), M, widest = problem.shape, problem.fan_ins[0], max(problem.fan_ins)
    needs_qr = not by_basis and (n > 1e11 or K < H)
    gradient = _evaluation(problem, K) * (2 if needs_qr else 1)
    column = 1.5e-7 + K * _activation(problem) + (K + H + 16) * (4 * H + 2 * M + 2 * N) * _LOOP_FLOP
    return Prices(
        H=H,
        K=K,
        depth=problem.model.depth,
        fan_in=M,
        weights=math.prod(problem.b_shape),
        gradient=gradient,
        likelihood=0.7 * H * column if by_basis else gradient / 2,
        column=column,
        svd=2e-5 + 20 * H * widest * min(H, widest) * _LOOP_FLOP,
        loop_flop=_LOOP_FLOP,
        blas_flop=_BLAS_FLOP,
        matrix_flop=_LOOP_FLOP if by_basis else _BLAS_FLOP,
    )


def visit_seconds(price: Prices, moves: Moves, thin: int) -> float:
    """With its share of exchanges and draws."""
    own = sum(move.seconds(price) for move in moves if move.amount)
    # Unless a teacher keeps its steps short, a deep network's trajectories end early.
    early = price.depth > 1 and not moves[slot(Newton)].amount
    return own / (3 if early else 1) + price.gradient / thin + price.likelihood


def hierarchical_cost(plan: Sampling, test_points: int) -> Cost:
    """`test_points` is 0 for an estimator that makes no predictions."""
    problem, schedule, rungs, K = plan.problem, plan.schedule, len(plan.ns), plan.design.size
    (M, N, H), price = problem.shape, prices(problem, K, plan.n, plan.by_basis)
    usual = plan.routes[ALONG_TAU].chain_moves
    visits = 2 * rungs * (schedule.anneal + 1 + schedule.warm_up + schedule.draws * schedule.thin)
    seconds = 6e-4 + visits * visit_seconds(price, usual, schedule.thin) + _drawing(plan.design)
    # Where the phases lie apart, the winner's path is walked once more.
    walks = (not plan.whole_ladder, 2 if plan.weighed else 1, 1)
    for count, route in zip(walks, plan.routes, strict=False):
        visit = visit_seconds(price, route.walker_moves, schedule.thin)
        seconds += count * PATH_VISITS * len(route.rungs) * visit
    predictions = 2 * schedule.kept * (1 if plan.drawn else rungs) * (test_points > 0)
    seconds += predictions * 0.6 * _evaluation(problem, K + test_points)

    side, chains, weights = min(H, K), 6 if plan.weighed else 2, price.weights
    block = min(K, max(4096, H))
    numbers: float = 3 * H * block if plan.drawn and H <= K else 6 * H * K
    numbers += 2 * (price.depth - 1) * H * (K + test_points) + 4 * side**2 + 3 * H * test_points
    rows = rungs + len(plan.routes[0].rungs)
    labels = 1 if problem.zero_truth else rows
    numbers += K * (2 * M + 3 * rows + N * (labels + chains * rungs + 3 * schedule.kept))
    numbers += chains * weights * (2 + rungs * (1 + schedule.kept)) + plan.drawn * 4 * plan.n
    numbers += H * (K + 2 * H) * plan.keeps_basis
    numbers += 3 * weights * (K + weights) * usual[slot(Newton)].amount
    if problem.teacher_units > H:  # the best fit: its Jacobian, and one polish a replicate
        numbers += 4 * FINE_POINTS * N * weights * (problem.b_shape[1] > 1)
        seconds += 0 if plan.drawn else 10 * weights * (5e-5 + 3 * price.gradient)
    return _cost(seconds, numbers, side)


def joint_gradient_seconds(problem: Problem, K: int) -> float:
    """Five large products in single precision, and a dozen thin ones in double."""
    M, N, H = problem.shape
    large = H * K * ((2 * M + 3 * N) * _BLAS_FLOP + _activation(problem) / 4)
    return 2e-4 + large + H * (M + N) * (16 * M * _BLAS_FLOP + 4e-8) + 30 * M**3 * _LOOP_FLOP


def joint_cost(plan: Sampling) -> Cost:
    assert plan.joint
    (M, N, H), schedule, rungs, K = (
        plan.problem.shape,
        plan.schedule,
        len(plan.ns),
        plan.design.size,
    )
    leaps, path_leaps, path_visits, fresh, search = plan.joint
    # The winner's path is walked twice.
    walked = len(plan.routes[ALONG_N].rungs) + 2 * len(plan.routes[ALONG_TAU].rungs)
    walked += sum(search + len(route.rungs) for route in plan.routes[ALIGNED:])
    visits = schedule.warm_up + (rungs - 1) * schedule.anneal + rungs * schedule.draws
    gradients = walked * (1 + 5 * path_leaps * path_visits) + 2 * (5 * leaps * visits + 5 * rungs)
    numbers = (
        40 * H * (M + N) + 1000 * H + K * (4 * M + N * (8 + 8 * rungs)) + 4 * rungs * N * fresh
    )
    return _cost(gradients * joint_gradient_seconds(plan.problem, K), numbers, 1)


def single_layer_cost(problem: Problem, design: Drawn, test_points: int, population: int) -> Cost:
    (M, N, H), T = problem.shape, test_points
    K = design.size + population * (not problem.zero_truth)
    side = min(H, K)
    flops = H * K * (side * (1 if H <= K else 5) + 4 * N) + side**3 + 4 * H * side * T
    seconds = 1.2e-4 + flops * _BLAS_FLOP * (1 + 40 / side) + 2 * _features(problem, K + T, 1)
    features = 3 * H * min(K, max(4096, H)) + side**2 if H <= K else 7 * H * K
    numbers = problem.model.depth * features + 4 * H * T + 3 * (K + design.n) * (M + N)
    return _cost(seconds + _drawing(design), numbers + 3 * math.prod(problem.b_shape), side)


def spectral_cost(problem: Problem, rule: Rule, ns: int, streamed: bool) -> Cost:
    (M, N, H), K = problem.shape, rule.size
    side, designs = min(H, K), 1 if rule.exact else 2
    if streamed:
        flops: float = K * H * H + 2 * ns * H**3
        numbers = 3 * H * H + 3 * H * BLOCK + 3 * K * M
    else:
        flops = designs * (6 * H * K * side + 24 * side**3) * (1 + 40 / side)
        numbers = 5 * H * K + 3 * K * M
        if not problem.zero_truth:
            flops += designs * ns * K * N * (4 * side + 400)
            numbers += 4 * ns * K * N
    seconds = designs * (8e-5 + _features(problem, K, 1)) + flops * _BLAS_FLOP
    return _cost(seconds, numbers + 3 * math.prod(problem.b_shape), side)


def kernel_cost(problem: Problem, K: int, test_points: int, terms: int, ns: int) -> Cost:
    (M, N, _), every, nodes = problem.shape, K + test_points, 48 * terms
    series = terms * (K * every * 15 * _LOOP_FLOP + 5e-6)
    coefficients = every * nodes * (3 * _activation(problem) + 2 * terms * _BLAS_FLOP)
    algebra = (K * K * (6 * K + 2 * M + 4 * test_points + 4 * ns * N)) * _BLAS_FLOP
    seconds = 3e-4 + 1.5 * (problem.model.depth * (series + coefficients) + algebra)
    return _cost(seconds, every * (7 * K + 6 * nodes + M + 4 * ns * N) + terms * nodes, K)
