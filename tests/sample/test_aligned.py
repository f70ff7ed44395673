"""Aligned units keep up with a prior that is far narrower than their common vector is long."""

import numpy as np
import pytest

from sltsweep.model.problem import Model, Problem, Shape
from sltsweep.sample.adaptation import settle
from sltsweep.sample.moves.aligned import Shift
from sltsweep.sample.moves.basis_hmc import OffsetChange
from sltsweep.sample.moves.stretch import stretch_aligned
from sltsweep.sample.posterior import Data, evaluate, scratch_for
from sltsweep.sample.target import Target, make_workspace
from sltsweep.sample.visit import first_steps, moves_of, visit

M, N, H, K = 6, 6, 20, 128
SIGNS = np.where(np.arange(H) % 3, -1.0, 1.0)[:, None]
PIVOT = SIGNS * 3 * np.eye(M)[0]
WORK = make_workspace(H, M, N, K, True, False)


def target_at(tau, n, rng):
    problem, amplitude = Problem(Model(), Shape(M, N, H)), np.full(K, np.sqrt(n / K))
    x, y = problem.scaled_inputs(rng.uniform(-1, 1, (M, K))), rng.standard_normal((N, K))
    return Target(Data(problem.network, x, amplitude, y, scratch_for(H, K)), PIVOT, tau)


def parts(b):
    common = (SIGNS * b).mean(axis=0)
    return common, b - SIGNS * common


@pytest.mark.parametrize("move", [Shift(6), OffsetChange(6)])
def test_first_steps_move_the_common_vector_under_a_narrow_prior(move):
    rng, tau = np.random.default_rng(0), 1e-7
    target, b = target_at(tau, 100, rng), (1 - tau) * PIVOT + tau * rng.standard_normal((H, M))
    value, seen = evaluate(target.data, b, False).log_likelihood, []
    for _ in range(200):
        value = visit(target, moves_of(move), WORK, b, value, first_steps(), 0.0, rng)
        seen.append(parts(b)[0])
    assert np.std(seen, axis=0).mean() == pytest.approx(tau / np.sqrt(H), rel=0.2)


def test_common_vector_follows_the_prior_while_the_data_hold_the_offsets():
    rng, tau = np.random.default_rng(0), 0.02
    target, b = target_at(tau, 1e14, rng), (1 - tau) * PIVOT + 1e-3 * rng.standard_normal((H, M))
    settle(target, WORK, b, -0.2, True, rng)
    size = np.linalg.norm(parts(b)[1])
    settle(target._replace(tau=2 * tau), WORK, b, 0.2, True, rng)
    common, offsets = parts(b)
    # It began 1.5 × 4.5 of the new prior's standard deviations away.
    assert abs(common[0] - 3 * (1 - 2 * tau)) < 2 * (2 * tau / np.sqrt(H))
    assert np.linalg.norm(offsets) == pytest.approx(size, rel=0.1)


@pytest.mark.parametrize("shared", [True, False])
def test_each_part_is_scaled_alone(shared):
    rng, tau = np.random.default_rng(0), 0.1
    b = (1 - tau / 4) * PIVOT + tau / 4 * rng.standard_normal((H, M))
    target, (common, offsets), growth = target_at(tau, 0.0, rng), parts(b), np.exp(0.3)
    stretch_aligned(
        target, WORK, b, evaluate(target.data, b, False).log_likelihood, 0.3, shared, rng
    )
    if shared:
        common = PIVOT[0] + growth * (common - PIVOT[0])
    np.testing.assert_allclose(b, SIGNS * common + offsets * (1 if shared else growth))
