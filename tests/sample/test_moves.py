"""Every move leaves its target alone. A lost Jacobian or proposal ratio fails here."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import expm
from studies import assert_mean

from sltsweep.model.network import Network
from sltsweep.model.problem import Model, Problem, Shape
from sltsweep.sample.moves.aligned import Shift, reflect, signs_of
from sltsweep.sample.moves.basis_hmc import BasisChange, OffsetChange, exponentiate
from sltsweep.sample.moves.deep_basis import DeepBasisChange
from sltsweep.sample.moves.gibbs import Gibbs
from sltsweep.sample.moves.layers import Layers
from sltsweep.sample.moves.newton import Newton
from sltsweep.sample.moves.radial_hmc import HeldRadial, Radial
from sltsweep.sample.moves.signs import Signs
from sltsweep.sample.moves.singular import Singular
from sltsweep.sample.moves.stretch import Stretch
from sltsweep.sample.moves.units import KINDS, Units, propose
from sltsweep.sample.paths import _redraw_sides
from sltsweep.sample.posterior import Data, evaluate, scratch_for
from sltsweep.sample.target import Target, make_workspace
from sltsweep.sample.visit import MOVES, first_steps, moves_of, visit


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
    assert moves > 800
    assert_mean(changes, 0)


def value(target, b):
    return evaluate(target.data, b, False).log_likelihood


DEEP, LINEAR = Model(depth=3, bias_sd=0.7, b_sd=0.8), Model("linear")

# Each with its model and (H, M).
CASES = {
    "scale": (Stretch(1), Model(), (2, 2)),
    "axis": (Stretch(1, axis=True), Model(), (2, 2)),
    "radial": (Radial(4), Model(), (2, 2)),
    "newton": (Newton(1), Model(), (2, 2)),
    "units": (Units(2, 3, 0.5), Model(), (3, 2)),
    "basis": (BasisChange(4, inputs=True), Model(), (3, 2)),
    "inner basis": (BasisChange(4), Model(), (2, 3)),
    "basis unless aligned": (BasisChange(4, True, beside_offsets=True), Model(), (3, 2)),
    "offsets": (OffsetChange(4), Model(), (2, 2)),
    "offsets of three units": (OffsetChange(4), Model(), (3, 2)),
    "held radial": (HeldRadial(4), Model(), (3, 2)),
    "held newton": (Newton(1, held=2), Model(), (3, 2)),
    "spare radial": (Radial(4, spare=True), Model(), (4, 2)),
    "spare basis": (BasisChange(4, True, spare=True), Model(), (4, 2)),
    "spare singular": (Singular(3, spare=True), Model(), (4, 3)),
    "shift": (Shift(4), Model(), (2, 2)),
    "singular": (Singular(3), Model(), (4, 3)),
    "signs": (Signs(1), Model("relu"), (5, 1)),
    "gibbs": (Gibbs(2), LINEAR, (3, 2)),
    "gibbs on few points": (Gibbs(2), LINEAR, (2, 8)),
    "deep gibbs": (Gibbs(2), replace(DEEP, activation="linear"), (3, 2)),
    "deep gibbs, no bias": (Gibbs(2), replace(LINEAR, depth=2), (2, 3)),
    "deep radial": (Radial(4), DEEP, (2, 2)),
    "deep newton": (Newton(1), replace(DEEP, depth=2), (2, 1)),
    "deep basis": (DeepBasisChange(4, inputs=True), DEEP, (2, 3)),
    "deep inner basis": (DeepBasisChange(4), Model(depth=2), (3, 2)),
    "deep singular": (Singular(2), DEEP, (3, 2)),
    "layers": (Layers(3), DEEP, (2, 2)),
}


def test_every_move_has_a_case():
    assert {type(settings) for settings, *_ in CASES.values()} == {move.settings for move in MOVES}


@pytest.mark.parametrize("tau", [1.0, 0.6])
@pytest.mark.parametrize("name", CASES)
def test_move_keeps_the_posterior(name, tau):
    """With labels drawn from the model at b, b is an exact draw from their posterior."""
    settings, model, (H, M) = CASES[name]
    problem, rng, changes, moved = Problem(model, Shape(M, 2, H)), np.random.default_rng(0), [], 0
    one_layer, size = model.depth == 1, problem.b_shape
    work, pivot = make_workspace(*size, 2, 6, one_layer, one_layer), 0.5 * rng.standard_normal(size)
    moves, steps, network = moves_of(settings), first_steps(), problem.network
    if name.startswith(("held", "spare")):
        pivot[2:] = 0

    def summary(target, b):
        layers = np.log(np.add.reduceat((b**2).sum(axis=0), np.cumsum((0, *problem.fan_ins[:-1]))))
        return [*statistics(b), *layers, value(target, b), np.sum(b * pivot), np.sign(b).sum() ** 2]

    for b in (1 - tau) * pivot + tau * rng.standard_normal((800, *size)):
        x = rng.uniform(-1, 1, (M, 6))
        y = 2 * rng.standard_normal((2, H)) @ problem.features(b, x) + rng.standard_normal((2, 6))
        data = Data(network, problem.scaled_inputs(x), np.full(6, 2.0), y, scratch_for(H, 6))
        target = Target(data, pivot, tau)
        before, current = summary(target, b), value(target, b)
        for _ in range(4):
            current = visit(target, moves, work, b, current, steps, 0.0, rng)
        assert current == pytest.approx(value(target, b))
        changes.append(np.subtract(summary(target, b), before).round(9))
        moved += np.any(changes[-1])
    assert moved > (250 if "three" in name else 400)  # three units are less often aligned
    assert_mean(changes, 0)


@pytest.mark.parametrize("left", [True, False])
def test_change_of_basis_is_the_matrix_exponential(left):
    b, A = np.random.default_rng(0).standard_normal((2, 5, 5))
    expected = expm(0.3 * A) @ b if left else b @ expm(0.3 * A)
    assert exponentiate(b, A, left, 0.3, np.empty((2, 5, 5)))
    np.testing.assert_allclose(b, expected, atol=1e-13)


def test_reflection_parts_the_common_vector_from_the_offsets():
    b = np.random.default_rng(0).standard_normal((5, 3))
    signs, image = signs_of(b), b.copy()
    normal = signs / np.sqrt(5) + np.eye(5)[0]
    reflect(image, signs)
    np.testing.assert_allclose(image, b - 2 * np.outer(normal, normal @ b) / (normal @ normal))
    np.testing.assert_allclose(image[0], -signs @ b / np.sqrt(5))
    reflect(image, signs)
    np.testing.assert_allclose(image, b)


def test_sides_of_a_mirrored_prior_follow_their_posterior():
    rng, tau, centre, b = np.random.default_rng(0), 0.8, np.array([1.0, -2.0]), np.array([0.7, 0.2])
    pivot, data = (
        np.tile(centre, (4000, 1)),
        Data(Network(0), *np.zeros((1, 1, 1)), np.ones(1), *np.zeros((2, 1, 1))),
    )
    _redraw_sides(Target(data, pivot, tau), np.tile(b, (4000, 1)), rng)
    plus, minus = (np.exp(-np.sum((b - s * (1 - tau) * centre) ** 2) / 2 / tau**2) for s in (1, -1))
    assert_mean(pivot[:, 0] > 0, plus / (plus + minus))
