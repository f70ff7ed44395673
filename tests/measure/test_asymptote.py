"""Cells of config/validation.yaml and other known limits. The sampler is told none of them."""

import numpy as np
import pytest
from studies import assert_within, measured

from sltsweep.measure.estimate import Estimate
from sltsweep.measure.limit import Curve, measured_limit
from sltsweep.measure.variables import Status
from sltsweep.model.spec import Model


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


def limit_of(error, log_scale, top):
    ns, rng = np.logspace(0, top, 2 * top + 1), np.random.default_rng(0)
    noise = 1e-3 * rng.standard_normal((2, 8, len(ns)))
    curve = Curve(ns, Estimate(error(ns) + noise[0]), Estimate(log_scale(ns) + noise[1]), ns > 0)
    return measured_limit([curve], 1e3)


def one_power(n):
    return -np.log(n) / 6


@pytest.mark.parametrize(
    "tail",
    [lambda n: 0 * n, lambda n: -1 / np.log(9 * n), lambda n: n**-0.33, lambda n: -(n**-0.1)],
)
def test_limit_covers_each_kind_of_tail(tail):
    value, se = limit_of(lambda n: 2 + tail(n), one_power, 24)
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
    assert np.isnan(limit_of(error, log_scale, top)).all()


def test_chain_from_the_prior_leaves_saturated_units_behind():
    """At M = 60, b at the prior's scale is metastable with n·G2 = HN/2 = 3,600. Λ is 2,400."""
    cells = measured((60, 60, 120), [1e9], 0.02, schemes="2", free_energy=False, budget=0).cells
    assert abs(1e9 * cells["G2"][0] - 2400) < 24 + 4.5e9 * cells["G2_se"][0]
