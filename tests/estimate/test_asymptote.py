"""Cells of config/validation.yaml and other known limits. The sampler is told none of them."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import stdtrit
from studies import assert_within, measured

from sltsweep.estimate.estimate import Estimate
from sltsweep.estimate.limit import Curve, Limit, measured_limit, with_lower_slopes
from sltsweep.estimate.phases import Contest
from sltsweep.estimate.variables import Status
from sltsweep.model.problem import Model, Shape
from sltsweep.plan import hierarchical
from sltsweep.plan.study import Study, forecast, run_here


@pytest.mark.parametrize(
    ("activation", "shape", "n", "exact", "multiplicity"),
    [
        ("tanh", (1, 1, 4), 1e24, 1, 2),
        ("tanh", (1, 3, 4), 1e24, 5 / 3, 1),
        ("tanh", (2, 2, 2), 1e18, 5 / 3, 1),
        ("tanh", (3, 1, 2), 1e18, 1, 1),
        ("erf", (1, 1, 2), 1e20, 2 / 3, 1),
        ("sin", (1, 1, 3), 1e20, 5 / 6, 1),
        ("silu", (1, 1, 2), 1e20, 3 / 4, 1),
        ("silu", (1, 1, 4), 1e20, 9 / 8, 1),
    ],
)
def test_curve_reaches_the_exact_lambda(activation, shape, n, exact, multiplicity):
    outcome = measured(shape, [n], 0.005, Model(activation), schemes="2")
    assert outcome.cells["G2_status"][0] == Status.OK
    value, se = n * outcome.cells["G2"][0], n * outcome.cells["G2_se"][0]
    assert abs(value - exact) <= 0.01 * exact + (multiplicity - 1) / np.log(n) + 4 * se
    if not np.isnan(outcome.shape["lambda_measured"]):
        assert_within(outcome.shape["lambda_measured"], exact, outcome.shape["lambda_measured_se"])


@pytest.mark.parametrize(("shape", "exact"), [((2, 2, 2), 5 / 3), ((4, 3, 3), 4.5)])
def test_one_far_n_with_no_free_energy_takes_a_short_run_to_the_exact_lambda(shape, exact):
    options = {"model": Model(), "shape": Shape(*shape), "precision": 0.005, "seed": 0}
    whole = Study(single_layer=(), hierarchical=(1e24,), **options)
    short = replace(whole, free_energy=False)
    assert forecast(short).seconds < forecast(whole).seconds / 2
    found = run_here(short).shape
    assert found["lambda_measured_status"] == Status.OK and found["lambda_measured_se"] < exact / 30
    assert_within(found["lambda_measured"], exact, found["lambda_measured_se"])


def test_a_sweep_for_lambda_alone_adds_data_sets_for_lambda(monkeypatch):
    def data_sets():
        return measured((2, 2, 3), [1e24], 0.005, schemes="2", free_energy=False).cells[
            "G2_datasets"
        ]

    for_lambda = data_sets()
    monkeypatch.setattr(Limit, "shortfall", lambda limit, precision: 0.0)
    assert for_lambda > data_sets()


def test_more_data_sets_are_not_asked_for_where_the_tail_models_make_the_error():
    def shortfall(noise, spread):
        return Limit(10.0, np.hypot(noise, spread), noise=noise).shortfall(0.01)

    assert shortfall(0.2, 0.0) == pytest.approx(4)
    assert shortfall(0.2, 1.0) < 1 < shortfall(0.6, 1.0)
    assert Limit().shortfall(0.01) == 0


def limit_of(error, log_scale, top):
    ns, rng = np.logspace(0, top, 2 * top + 1), np.random.default_rng(0)
    noise = 1e-3 * rng.standard_normal((2, 8, len(ns)))
    curve = Curve(ns, Estimate(error(ns) + noise[0]), Estimate(log_scale(ns) + noise[1]), 0 * ns)
    return measured_limit([curve], 1e3)


def one_power(n):
    return -np.log(n) / 6


@pytest.mark.parametrize(
    "tail",
    [lambda n: 0 * n, lambda n: -1 / np.log(9 * n), lambda n: n**-0.33, lambda n: -(n**-0.1)],
)
def test_limit_covers_each_kind_of_tail(tail):
    value, se, *_ = limit_of(lambda n: 2 + tail(n), one_power, 24)
    assert_within(value, 2, se, errors=3)
    assert se < 0.04


@pytest.mark.parametrize(
    ("error", "log_scale", "top"),
    [
        (lambda n: 2 + 0 * n, one_power, 6),
        (lambda n: 2 + 0.01 * np.log(n), one_power, 12),
        (lambda n: 2 - 0.01 * np.log(n / 1e10) ** 2, one_power, 12),
        (lambda n: 2 + 0 * n, lambda n: -np.log1p(n / 1e10) / 6, 12),
    ],
    ids=["under four decades", "rising", "at a peak", "scale changes its power"],
)
def test_no_limit_unless_the_curve_is_level(error, log_scale, top):
    limit = limit_of(error, log_scale, top)
    assert np.isnan(limit[:3]).all() and "n = 1e" in limit.checks[0].reason


def two_runs(error, noise, rng):
    """As a wide network gives them: two rungs and three data sets a run."""
    curves = []
    for ns in np.array([[1e7, 1e8], [1e10, 1e11]]):
        samples = error(ns) + noise * rng.standard_normal((3, 2))
        curves.append(Curve(ns, Estimate(samples), Estimate(one_power(ns) + 0 * samples), 0 * ns))
    return measured_limit(curves, 1e3)


def test_limit_from_few_data_sets_has_honest_degrees_of_freedom():
    rng = np.random.default_rng(0)
    value, se, dof = np.transpose([two_runs(np.ones_like, 1e-3, rng)[:3] for _ in range(300)])
    covered = np.abs(value - 1) <= stdtrit(dof, 0.975) * se
    assert covered.mean() > 0.95 - 4.5 * np.sqrt(0.95 * 0.05 / len(covered))
    assert 2 <= dof.min() < 4
    # Where the tail models make the error, the number of data sets hardly matters.
    assert two_runs(lambda n: 1 + n ** (-1 / 3), 1e-5, rng).dof > 20


def test_two_runs_of_a_wide_network_give_its_limit(monkeypatch):
    """A small network stands in, since its λ is known."""
    monkeypatch.setattr(hierarchical, "has_phases", lambda study: True)
    shape = measured((1, 3, 4), [1e17, 1e20], 0.005, schemes="2", free_energy=False).shape
    assert_within(shape["lambda_measured"], 5 / 3, shape["lambda_measured_se"])


def test_a_rival_that_may_have_a_lower_slope_widens_the_error_or_refuses_the_limit():
    def beside(slope, noise):
        slopes = np.array([6.0, slope]) + noise * np.array([[-1], [0], [1]])
        contest = Contest(1e12, *[None] * 7, slopes, None, np.array([True, False]), [])
        limit = with_lower_slopes(Limit(6.0, 0.005, 30), contest)
        return limit.se, limit.checks[0].passed[0]

    assert beside(6.2, 0.001) == (0.005, True)
    assert beside(89 / 15, 0.001) == (pytest.approx(1 / 15, rel=0.02), True)
    assert not beside(5.8, 0.2)[1]  # which no test of significance would tell from 6
