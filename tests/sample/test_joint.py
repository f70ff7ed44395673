"""The joint sampler of a and b, against plain NumPy and against the sampler of b alone."""

from dataclasses import replace

import numpy as np
import pytest

from sltsweep.estimate.hierarchical import assess_hierarchical
from sltsweep.inference import resume
from sltsweep.inference.data_set import DataSet
from sltsweep.inference.joint import sampler_for
from sltsweep.inference.sampling import ALIGNED, ALONG_TAU
from sltsweep.model.problem import Model, Problem, Shape
from sltsweep.plan.hierarchical import HierarchicalRecipe, JointRecipe, weighed
from sltsweep.plan.part import Study
from sltsweep.plan.task import Task
from sltsweep.sample.joint import features, hmc
from sltsweep.sample.joint.aligned import AlignedTarget
from sltsweep.sample.joint.regression import regression_about
from sltsweep.sample.joint.target import JointTarget
from sltsweep.sample.ladder import at_rung
from sltsweep.sample.trace import FEATURES, LAMBDA, LOG_SCALE

SHAPE = Shape(10, 8, 36)


def recipe(n, drawn=False, **model):
    problem = Problem(Model(**model), SHAPE)
    return JointRecipe(problem, n, drawn, False, weighed=True, fineness=int(drawn))


def target_and_position(n, scale, aligned=False, **model):
    rng = np.random.default_rng(0)
    data = at_rung(DataSet.draw(recipe(n, **model).sampling, rng).ladder, -1)
    target = (AlignedTarget if aligned else JointTarget)(data, SHAPE.H, 0.7)
    position = rng.standard_normal(SHAPE.H * 18)
    b = target.split(position)[1]
    b[:] = scale * b + aligned * b[0]
    return target, position


@pytest.mark.parametrize(
    ("n", "scale", "activation", "aligned"),
    [
        (1e10, 0.01, "tanh", False),
        (1e10, 1, "tanh", False),
        (1e3, 0.2, "erf", False),
        (1e8, 0.01, "tanh", True),
        (1e3, 0.2, "erf", True),
    ],
)
def test_potential_and_gradient_are_those_of_plain_numpy(
    n, scale, activation, aligned, monkeypatch
):
    monkeypatch.setattr(features, "_POINTS", 50)  # so that the last block and tile are short
    monkeypatch.setattr(features, "_UNITS", 16)
    target, position = target_and_position(
        n, scale, aligned, activation=activation, a_sd=2.0, b_sd=0.8
    )
    data, sigma = target.data, Model(activation=activation).sigma

    def plain(position):
        u, b = target.split(position)
        change = target.at(position).whitening.a(np.eye(SHAPE.H))
        a = change @ u
        g = a.T @ sigma(b @ data.x) * data.amplitude
        common = aligned * b.mean(axis=0)
        prior = np.sum(a**2) + np.sum((b - common) ** 2) / 0.7**2 + SHAPE.H * common @ common
        squares = np.sum((g - data.y) ** 2 - data.y**2) + prior
        return squares / 2 - SHAPE.N * np.linalg.slogdet(change)[1]

    point = target.at(position)
    assert point.potential == pytest.approx(plain(position), abs=1e-3)
    for direction in 1e-5 * position * np.random.default_rng(1).standard_normal((3, len(position))):
        slope = (plain(position + direction) - plain(position - direction)) / 2
        assert point.gradient @ direction == pytest.approx(slope, rel=1e-3)


def test_regression_about_a_common_vector_is_that_of_draws():
    rng, spread = np.random.default_rng(0), 0.3
    common, z = 3 * rng.standard_normal((4000, 1)), np.polynomial.hermite_e.hermegauss(20)
    sigma, weights = Model(activation="erf").sigma, z[1] / z[1].sum()
    value = sigma(common + spread * z[0])
    line = value @ (weights * z[0])
    rest = value**2 @ weights - (value @ weights) ** 2 - line**2
    found = regression_about(sigma.address, 3.0, np.array([spread]))
    for draws, mean in ((line**2, (found.line * spread) ** 2), (rest, found.rest)):
        assert abs(draws.mean() - mean) < 4 * draws.std() / np.sqrt(len(draws))


@pytest.mark.parametrize("aligned", [False, True])
def test_effective_features_are_those_of_J(aligned):
    target, position = target_and_position(1e6, 0.08, aligned)
    point, rng = target.at(position), np.random.default_rng(0)
    phi = np.tanh(target.split(position)[1] @ target.data.x) * target.data.amplitude
    exact = SHAPE.H - np.trace(np.linalg.inv(phi @ phi.T + np.eye(SHAPE.H)))
    found = [target.effective_features(point, rng) for _ in range(40)]
    assert abs(np.mean(found) - exact) < 4 * np.std(found) / np.sqrt(40)


def test_integrator_is_of_fourth_order():
    target, position = target_and_position(1e6, 0.08)
    point, errors = target.at(position), []
    for leaps in (1, 2):
        state = hmc.State(position, np.zeros_like(position), np.full(3, 0.8 / leaps))
        hmc.set_speeds(target, point, state.steps)
        errors.append(hmc.propose(target, point, state, leaps, np.random.default_rng(0))[2])
    assert abs(errors[0]) > 12 * abs(errors[1])  # second order would give 4


@pytest.mark.parametrize("held", [False, True])
def test_common_vector_moves_faster_than_an_offset_or_not_at_all(held):
    target, position = target_and_position(1e6, 0.03, True)
    target, rng = AlignedTarget(target.data, SHAPE.H, 1.0, held), np.random.default_rng(0)
    state = hmc.State(position, rng.standard_normal(len(position)), np.full(3, 0.3))
    hmc.set_speeds(target, target.at(position), state.steps)
    end, _, error = hmc.propose(target, target.at(position), state, 2, rng)
    moved = target.split(end.position - position)[1]
    assert abs(error) < 0.05
    assert np.std(moved.mean(axis=0)) < 1e-12 if held else np.std(moved) > 2 * moved.std(0).mean()


def test_agrees_with_the_sampler_of_b_alone():
    """On one data set: the chains' means, in errors from batches, and F along the path in τ."""
    joint, found = recipe(1e5), []
    collapsed = HierarchicalRecipe(joint.problem, joint.n, False, False, weighed=True)
    for plan in (joint.sampling, replace(collapsed.sampling, design=joint.design)):
        plan = replace(plan, ns=plan.ns[-1:], schedule=plan.schedule._replace(draws=240))
        rng = np.random.default_rng(0)
        sampler = sampler_for(DataSet.draw(plan, rng), rng, None)
        chain = sampler.chain(ALONG_TAU, 0)
        batches = chain.trace[0].reshape(12, 20, -1).mean(axis=1)
        F, *errors = sampler.end(ALONG_TAU, 0)["integral"]
        means = np.append(batches.mean(axis=0)[[LAMBDA, LOG_SCALE]], F)
        se = batches.std(axis=0, ddof=1)[[LAMBDA, LOG_SCALE]] / np.sqrt(12)
        found.append((means, np.append(se, np.linalg.norm(errors)), chain.trace[0, :, FEATURES]))
    (first, first_se, once), (second, second_se, every) = found
    assert np.all(np.abs(first - second) < 4 * np.hypot(first_se, second_se))
    assert np.all(np.hypot(first_se, second_se) < 0.03 * np.abs(second))
    assert abs(once[0] - every.mean()) < 4 * np.hypot(every.std(), np.sqrt(2 * SHAPE.H / 16) / 4)


def test_aligned_path_agrees_with_that_of_b_alone():
    """One path holds the common vector, and the other shrinks the prior's centre."""
    problem, ends = Problem(Model(), Shape(12, 24, 40)), []
    joint = JointRecipe(problem, 3e4, False, False, weighed=True, fineness=3, slowness=1)
    collapsed = HierarchicalRecipe(problem, joint.n, False, False, weighed=True)
    for plan in (joint.sampling, replace(collapsed.sampling, design=joint.design)):
        rng = np.random.default_rng(0)
        ends.append(sampler_for(DataSet.draw(plan, rng), rng, None).end(ALIGNED, 0))
    (first, *errors), (second, *more) = (end["integral"] for end in ends)
    assert min(end["alignment"] for end in ends) > 0.9
    assert abs(first - second) < 4 * np.linalg.norm(errors + more) < 0.25 * second


class Stopped(Exception):
    pass


class Stopping(dict):
    """A checkpoint that ends the run after every 37th save."""

    saves = 0

    def load(self, name):
        return dict(self[name]) if name in self else None

    def save(self, name, state):
        self[name] = {key: array.copy() for key, array in state.items()}
        self.saves += 1
        if self.saves % 37 == 0:
            raise Stopped


@pytest.fixture
def brief(monkeypatch):
    monkeypatch.setattr("sltsweep.plan.joint._VAST", 0)


@pytest.mark.parametrize("n", [1e8, 3e4])  # the second has an aligned path
def test_resumes_bit_for_bit(brief, monkeypatch, n):
    monkeypatch.setattr(resume, "_SECONDS_BETWEEN_CHECKPOINTS", 0.0)
    run, checkpoint, resumed = recipe(n), Stopping(), None
    while resumed is None:
        try:
            resumed = run.replicate(np.random.default_rng(0), checkpoint)
        except Stopped:
            continue
    assert checkpoint.saves > 3 * 37
    np.testing.assert_equal(resumed, run.replicate(np.random.default_rng(0), None))


@pytest.mark.parametrize(("n", "drawn"), [(1e20, False), (3000.0, True)])
def test_a_run_gives_a_value_near_the_bound(brief, n, drawn):
    run = recipe(n, drawn)
    record = Task(run, 0, 0, 3).run()
    cells = assess_hierarchical(run.estimator, record, [n], 0.02, True, True).findings[0].cells
    bound = SHAPE.H * SHAPE.M / 6 + SHAPE.M * SHAPE.N / 3  # Λ, which a finite n may exceed
    assert abs(n * cells["G2"][0] - bound) < 4 * n * cells["G2_se"][0] + 0.2 * drawn * bound


@pytest.mark.parametrize(
    ("shape", "n", "drawn", "model", "paths"),
    [
        ((100, 100, 10000), 1e9, False, {}, 2),
        ((30, 30, 300), 1e6, False, {"activation": "erf"}, 2),
        ((100, 100, 600), 1e4, True, {}, 3),  # the aligned phase comes close
        ((100, 100, 600), 1e4, True, {"noise_sd": 1e-4}, 3),  # few inputs count, however precise
        ((100, 100, 600), 1e4, False, {"noise_sd": 1e-4}, 3),
        ((100, 50, 450), 1e4, True, {}, None),  # the guess knows no aligned phase
        ((30, 30, 300), 3e3, True, {}, None),
        ((100, 100, 1000), 1e9, False, {"activation": "silu"}, None),  # aligned may win at any n
        ((100, 100, 1000), 1e9, False, {"b_sd": 5.0}, None),
        ((5, 5, 300), 1e9, False, {}, None),  # the cubic features are stiff too
        ((100, 100, 1000), 1e9, False, {"bias_sd": 1.0}, None),
    ],
)
def test_policy_keeps_it_to_where_it_holds(shape, n, drawn, model, paths):
    run = weighed(Study(Model(**model), Shape(*shape), (), (n,), 0.02, 0), n, drawn, "G2").recipe
    assert (len(run.sampling.routes) if isinstance(run, JointRecipe) else None) == paths


def test_error_of_not_drawing_inputs_is_not_hidden_by_a_coarse_design(brief):
    """At (30, 30, 120) ℓ passes 300 on 4,096 points. On 256 it is 124, and cannot be over 256."""
    run = JointRecipe(Problem(Model(), Shape(30, 30, 120)), 1e5, False, False, weighed=True)
    found = run.estimator.replicates(Task(run, 0, 0, 2).run(), 0.02)
    assert run.estimator.finite_n(found, np.array([run.n])) > 30 * 180**2 / (4 * run.n)
