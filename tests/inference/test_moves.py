"""Every move leaves its target alone. A lost Jacobian or proposal ratio fails here."""

import numpy as np
import pytest
from studies import assert_mean

from sltsweep.inference.basis import empty_basis
from sltsweep.inference.chain import Workspace, _stretched
from sltsweep.inference.hmc import trajectory
from sltsweep.inference.newton import newton_move
from sltsweep.inference.posterior import Data, evaluate, scratch_for
from sltsweep.inference.unit_moves import KINDS, propose
from sltsweep.model.spec import Model


def statistics(b):
    """Logs of the distances that the moves scale: to 0, to another unit, and to their span."""
    pair = min(np.sum((b[0] - b[1]) ** 2), np.sum((b[0] + b[1]) ** 2))
    return np.log([np.sum(b[0] ** 2), np.sum(b**2), pair, np.linalg.svdvals(b)[-1]])


def accepted(rng, log_ratio):
    return np.log(rng.random()) < log_ratio


@pytest.mark.parametrize("kind", range(KINDS))
@pytest.mark.parametrize("size", [(2, 1), (3, 3)])
def test_unit_move_keeps_the_prior(kind, size):
    rng, changes, moves = np.random.default_rng(kind), [], 0
    new, span = np.empty(size[1]), np.empty(size)
    for b in rng.standard_normal((1000, *size)):
        before = statistics(b)
        for _ in range(6):
            correction = propose(kind, b, 0, new, span, 0.1, rng)
            if accepted(rng, correction + (b[0] @ b[0] - new @ new) / 2):
                b[0], moves = new, moves + 1
        changes.append(statistics(b) - before)
    assert moves > 1000
    assert_mean(changes, 0)


def stretch(one_axis):
    work = Workspace(empty_basis(2, 2, 6), np.empty((3, 2)), np.empty((2, 2, 2)))

    def move(data, b, fit, rng):
        _, ratio = _stretched(data, work, b, fit.log_likelihood, rng.normal(0, 0.5), one_axis, rng)
        if accepted(rng, ratio):
            b[:] = work.proposals[0]

    return move


@pytest.mark.parametrize(
    "move",
    [
        stretch(False),
        stretch(True),
        lambda d, b, fit, rng: trajectory(d, b, fit, 0.4, rng),
        newton_move,
    ],
    ids=["scale", "axis", "hmc", "newton"],
)
def test_collective_move_keeps_the_posterior(move):
    """With labels drawn from the model at b, b is an exact draw from their posterior."""
    rng, changes, moved = np.random.default_rng(0), [], 0
    for b in rng.standard_normal((1000, 2, 2)):
        x, root = rng.uniform(-1, 1, (2, 6)), np.full(6, 2.0)
        y = rng.standard_normal((2, 2)) @ (np.tanh(b @ x) * root) + rng.standard_normal((2, 6))
        data = Data(Model().sigma.address, x, root, y, scratch_for(2, 6))
        before = [*statistics(b), evaluate(data, b, False).log_likelihood]
        for _ in range(4):
            move(data, b, evaluate(data, b, True), rng)
        changes.append(
            np.subtract([*statistics(b), evaluate(data, b, False).log_likelihood], before)
        )
        moved += np.any(changes[-1])
    assert moved > 500
    assert_mean(changes, 0)
