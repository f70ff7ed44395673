import numpy as np
import pytest
from scipy.special import ndtri
from studies import assert_mean

from sltsweep.model import design
from sltsweep.model.best_fit import best_fit
from sltsweep.model.inputs import INPUTS, Table
from sltsweep.model.problem import Model, Problem, Shape
from sltsweep.model.truth import DrawnTeacher, WrittenTeacher


@pytest.mark.parametrize("activation", ["tanh", "silu", "relu"])
def test_compression_keeps_what_the_likelihood_needs(activation):
    rng, model = np.random.default_rng(0), Model(activation)
    x, y, b = rng.uniform(-1, 1, (1, 900)), rng.standard_normal((2, 900)), rng.normal(size=(4, 1))
    points, labels = design.drawn(Problem(model, Shape(1, 2, 4)), 900, 14).carry(x, y)
    assert len(points.weight) <= 28
    whole = model.sigma(b @ x)
    small = model.sigma(b @ points.x) * np.sqrt(900 * points.weight)
    np.testing.assert_allclose(small @ small.T, whole @ whole.T, atol=1e-8)
    np.testing.assert_allclose(small @ labels.T, whole @ y.T, atol=1e-5)


TABLE = Table.of(np.random.default_rng(0).exponential(size=(50, 3)))


@pytest.mark.parametrize(
    ("model", "M"),
    [
        (Model(), 1),
        (Model(), 3),
        (Model("silu"), 1),
        (Model("silu"), 3),
        (Model(bias_sd=1.0), 1),
        (Model("relu", depth=2), 1),
        (Model(inputs=INPUTS["normal"]), 2),
        (Model(inputs=TABLE), 3),
    ],
)
def test_rule_integrates_products_of_features(model, M):
    rng, problem = np.random.default_rng(1), Problem(model, Shape(M, 1, 2))
    b, rule = np.abs(rng.standard_normal(problem.b_shape)), design.rule(problem, 32, 32)

    def integral(points):
        return problem.features(b, points.x).prod(axis=0) @ points.weight

    drawn = design.Drawn(model.inputs, M, 100)
    assert_mean([integral(rule.points(rng)) - integral(drawn.points(rng)) for _ in range(1000)], 0)


@pytest.mark.parametrize("inputs", [*INPUTS.values(), TABLE], ids=lambda inputs: inputs.label)
def test_inputs_have_their_stated_mean_square(inputs):
    assert_mean(
        (inputs.draw(3, 5000, np.random.default_rng(0)) ** 2).mean(axis=0), inputs.mean_square
    )


def test_a_steep_feature_takes_few_nodes():
    problem = Problem(Model(b_sd=1e6), Shape(1, 1, 1))
    x, weight = design.rule(problem, 32, 256).points(None)
    assert len(weight) < 500
    assert (1 - np.tanh(1e6 * x[0]) ** 2) @ weight == pytest.approx(1e-6, rel=1e-9)


def test_truth_is_in_units_of_the_noise():
    model = Model(teacher=WrittenTeacher(a=((2.0, -1.0),), b=((3.0,),)), noise_sd=0.5)
    x, problem = np.array([[0.1, -0.4]]), Problem(model, Shape(1, 2, 1))
    np.testing.assert_allclose(problem.truth(x), np.array([[4], [-2]]) * np.tanh(3 * x))


def test_a_drawn_teacher_keeps_its_units_when_it_grows():
    narrow, wide = DrawnTeacher(2, 5).weights(3, 2), DrawnTeacher(4, 5).weights(3, 2)
    np.testing.assert_array_equal(narrow.a, wide.a[:2])
    np.testing.assert_array_equal(narrow.layers[0], wide.layers[0][:2])


def test_a_wider_network_can_copy_a_deep_teacher():
    model = Model("sigmoid", DrawnTeacher(2), 0.5, 3.0, 0.7, "inverse_sqrt_width", 3, 0.4)
    problem, x = Problem(model, Shape(3, 2, 5)), np.random.default_rng(0).uniform(-1, 1, (3, 9))
    fit = best_fit(problem)
    b, a = (np.pad(part, ((0, 3), (0, 0))) for part in (fit.b, fit.a))
    np.testing.assert_allclose(a.T @ problem.features(b, x), problem.truth(x))


@pytest.mark.parametrize("label", INPUTS)
def test_a_design_with_a_reach_weighs_a_half_space_of_one_input_in_a_million(label):
    problem = Problem(Model("relu", bias_sd=1.0, inputs=INPUTS[label]), Shape(3, 1, 2))
    rule, rng = design.rule(problem, 32, 512, reach=1e8), np.random.default_rng(0)
    # A corner of the cube, cut off at a distance d along each edge, holds d³/48 of it.
    edge = {"normal": -ndtri(1e-6) * 3**0.5, "uniform": 3 - (48e-6) ** (1 / 3)}[label]
    designs = [rule.points(rng) for _ in range(200)]
    masses = [weight @ (x.sum(axis=0) > edge) for x, weight in designs]
    assert np.mean(np.array(masses) > 0) > 0.5
    assert_mean(masses, 1e-6)
    assert_mean([weight @ x[0] ** 2 for x, weight in designs], INPUTS[label].mean_square)
