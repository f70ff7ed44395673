"""`compute: [criteria]`, against an oracle on data sets of its own and against exact identities."""

import numpy as np
import one_data_set as oracle
import pytest
from scipy.special import softmax
from scipy.stats import norm
from studies import assert_mean, assert_within, measured

from sltsweep.estimate.criteria.assess import QUANTITIES, Sampled
from sltsweep.estimate.variables import Status
from sltsweep.model.problem import Model, Problem, Shape
from sltsweep.model.truth import WrittenTeacher
from sltsweep.plan import criteria
from sltsweep.plan.task import Task

TAUGHT = Model(teacher=WrittenTeacher(((1.5,),), ((1.0,),)))


def with_criteria(shape, ns, precision, model=None, **options):
    requests = (("criteria", tuple(map(float, ns))),)
    return measured(shape, ns, precision, model, "", requests=requests, **options)


def exact(x, y, f0):
    """Of one data set, less its empirical entropy."""
    entropy, n = -norm.logpdf(y, f0).sum(), len(x)
    found = oracle.estimates(x, y, steps=80)
    values = {name: found[name] - entropy for name in QUANTITIES if name in found}
    log_prior, pointwise = oracle.grid(x, y, steps=80)
    total, betas = pointwise.sum(axis=1), np.array([1, 1.5]) / np.log(n)
    energies = [-softmax(log_prior + beta * total) @ total for beta in betas]
    slope = np.diff(energies)[0] / np.diff(1 / betas)[0]
    return values | {"nu": found["functional_variance"] / 2, "lambda_wbic": slope}


@pytest.mark.parametrize("wide", [False, True])
def test_each_data_sets_values_meet_the_oracle(wide, monkeypatch):
    monkeypatch.setattr(criteria, "is_wide", lambda problem: wide)
    recipe = criteria.CriteriaRecipe(Problem(TAUGHT, Shape(1, 1, 1)), 8.0)
    drawn, draw = [], criteria.DataSet.draw
    monkeypatch.setattr(criteria.DataSet, "draw", lambda *a: drawn.append(draw(*a)) or drawn[-1])
    runs = recipe.by_temperature(Task(recipe, 0, 0, 40).run())
    values = criteria.assess.sampled_values(recipe.plans, runs, 0.04)
    xs = [data.points.x[0] for data in drawn]
    pairs = zip(xs, drawn, strict=True)
    truths = [exact(x, 1.5 * np.tanh(x) + data.noise[0], 1.5 * np.tanh(x)) for x, data in pairs]
    for name in truths[0]:
        error = values[name].sides.mean(axis=1) - [truth[name] for truth in truths]
        se = np.hypot(error.std(ddof=1) / np.sqrt(40), values[name].mean.systematic)
        assert_within(error.mean(), 0, se)
        assert error.std() < (1.5 if wide and name == "free_energy" else 0.3), name


def test_means_meet_g2_and_f2():
    """Leave-one-out at n is n·G2(n − 1), which at so small an n is far from n·G2(n)."""
    found = with_criteria((1, 1, 1), [3], 0.04, TAUGHT).cells
    usual = measured((1, 1, 1), [2, 3], 0.04, TAUGHT, "2").cells
    for name, other, at, times in (
        ("loo", "G2", 0, 3),
        ("generalization_loss", "G2", 1, 3),
        ("free_energy", "F2", 1, 1),
    ):
        se = np.hypot(found[f"{name}_se"], times * usual[f"{other}_se"][at])
        assert found[f"{name}_status"] == Status.OK
        assert_within(found[name], times * usual[other][at], se)
    assert found["loo_bias"] == pytest.approx(found["loo"] - found["generalization_loss"])


def test_a_regular_model_has_its_known_limits():
    """With one linear unit and a strong truth, λ = ν = ½ and n·KL is χ²/2."""
    model = Model("linear", WrittenTeacher(((1.0,),), ((1.0,),)), noise_sd=0.05)
    found = with_criteria((1, 1, 1), [50], 0.1, model).cells
    limits = {"loo": 0.5, "training_loss": -0.5, "nu": 0.5, "lambda_wbic": 0.5}
    limits |= {"loo_sd": 0.5**0.5, "loo_rmse": 2**0.5, "loo_bias": 0, "lambda_wbic_bias": 0}
    for name, limit in limits.items():
        assert_within(found[name], limit, np.hypot(found[f"{name}_se"], 1 / 50))


def test_the_spread_leaves_out_the_noise_of_the_chains():
    rng = np.random.default_rng(0)
    sides = 3 + 0.5 * rng.standard_normal((200, 400, 1)) + rng.standard_normal((200, 400, 2))
    spreads, errors = np.array([Sampled(each).spread for each in sides])[..., 0].T
    assert_mean(spreads**2, 0.25)
    assert 0.89 <= np.mean(np.abs(spreads - 0.5) <= 1.96 * errors) <= 0.995


def test_what_cannot_be_measured_is_skipped_with_its_reason():
    outcome = with_criteria((1, 1, 1), [1, 1e20], 0.2)
    assert outcome.cells["loo_status"].tolist() == [Status.OK, Status.SKIPPED]
    assert "wbic" not in outcome.cells and "two samples" in outcome.reasons["wbic", 1]
    assert "budget" in outcome.reasons["loo", 1e20]
