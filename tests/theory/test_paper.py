"""The statements of docs/theory.md about the paper's closed forms."""

import math

import pytest
from scipy.optimize import minimize_scalar

from sltsweep.theory import alpha, alpha_tight, bounds, growing_index
from sltsweep.theory.closed_form import (
    alpha_expansion,
    alpha_expansion_printed,
    delta_floor,
    growth,
)


def test_printed_values_are_reproduced():
    assert alpha([1, 2]) == pytest.approx([math.sqrt(2) / 2, 2 ** (1 / 3)])
    assert bounds(100, 100, 10_000).lambda_closed_form == pytest.approx(13_737, abs=0.5)


@pytest.mark.parametrize("M", [1, 2, 5])
def test_tight_alpha_is_the_minimum_of_eq_56_and_the_limit_of_the_bound(M):
    C1 = (2 * M) ** ((M + 1) / M) * math.factorial(M - 1) ** (1 / M) / (M + 1)
    peak = -minimize_scalar(
        lambda s: C1 * s ** ((M + 1) / M) - s, bounds=(0, 1), options={"xatol": 1e-14}
    ).fun
    least = minimize_scalar(lambda t: M * t + peak / (2 * t**M), bounds=(1e-3, 1)).fun
    assert alpha_tight(M) == pytest.approx(least, rel=1e-6)
    limit = float(bounds(M, 3, 10**60).lambda_bound) / growth(M, 3, 10**60)
    assert alpha_tight(M) == pytest.approx(limit, rel=1e-6)
    assert alpha(M) > alpha_tight(M)


def test_closed_form_passes_the_bound_of_the_example_only_at_an_astronomical_width():
    under, over = bounds(100, 100, 10**100), bounds(100, 100, 10**150)
    assert under.lambda_closed_form < under.lambda_bound
    assert over.lambda_closed_form > over.lambda_bound


@pytest.mark.parametrize("M", [1e3, 1e4, 1e5])
def test_only_the_derived_expansion_has_a_second_order_remainder(M):
    order = (math.log(M) / M) ** 2
    assert abs(alpha(M) - alpha_expansion(M)) < 2 * order
    assert abs(alpha(M) - alpha_expansion_printed(M)) > math.log(M) / M


@pytest.mark.parametrize("M", range(1, 7))
def test_eq_46_needs_four_inputs_and_eq_49_does_not(M):
    for q in [1, 2, 10, 100]:
        k = sum(math.comb(2 * p + M - 2, 2 * p - 1) for p in range(1, q + 1))
        powers = 2 ** (M + 1) * sum(p**M for p in range(1, q + 1))
        assert (growing_index(M, k) * math.factorial(M - 1) >= powers) == (M >= 4)
        assert 0 < delta_floor(M, k) <= growing_index(M, k)
    assert delta_floor(M, 10**60) == pytest.approx(growing_index(M, 10**60), rel=1e-6)
