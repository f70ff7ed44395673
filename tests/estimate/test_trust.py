"""A bad chain gives a status and no number; a small budget gives an honest error."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from oracle_values import stored
from scipy.signal import lfilter
from studies import assert_mean, assert_within, measured

from sltsweep.estimate.convergence import split_rhat_and_ess
from sltsweep.estimate.estimate import regressed
from sltsweep.estimate.variables import Status
from sltsweep.inference import stages
from sltsweep.model.problem import Model
from sltsweep.plan.hierarchical import HierarchicalRecipe
from sltsweep.plan.moves import MoveChoice
from sltsweep.plan.policy import Policy
from sltsweep.sample.moves.units import Units
from sltsweep.sample.visit import moves_of, slot


def assert_unconverged(reason):
    outcome = measured((2, 2, 3), [1e12], 0.02, schemes="2", budget=0)
    assert outcome.cells["G2_status"][0] == Status.UNCONVERGED
    assert reason in outcome.reasons["G2", 1e12]
    assert np.isnan([outcome.cells[name][0] for name in ("G2", "G2_se", "F2", "b_scale")]).all()
    assert np.isnan(outcome.shape["lambda_measured"]) and np.isnan(outcome.replicates["G2"]).all()


def change(monkeypatch, name, **changes):
    original = getattr(Policy, name).func
    monkeypatch.setattr(Policy, name, property(lambda run: original(run)._replace(**changes)))


def change_units(monkeypatch, **changes):
    def changed(choice):
        moves = original(choice)
        return moves_of(*moves, moves[slot(Units)]._replace(**changes))

    original = MoveChoice.usual.func
    monkeypatch.setattr(MoveChoice, "usual", property(changed))


def test_frozen_chain(monkeypatch):
    advance = stages.advance

    def frozen(ladder, schedule, moves, chain, *rest):
        done = advance(ladder, schedule, moves, chain, *rest)
        chain.trace[:] = chain.trace[:, :1]
        return done

    monkeypatch.setattr(stages, "advance", frozen)
    assert_unconverged("does not move")


def test_chain_whose_units_cannot_move(monkeypatch):
    change_units(monkeypatch, tries=0)
    assert_unconverged("")


def test_chain_cut_short(monkeypatch):
    change(monkeypatch, "schedule", draws=4)
    assert_unconverged("too short")


def test_chain_that_has_not_settled(monkeypatch):
    change(monkeypatch, "schedule", anneal=1, warm_up=0, draws=16, thin=1)
    change_units(monkeypatch, amount=1, tries=1)
    cells = measured((2, 2, 3), [1e12], 0.02, schemes="2", budget=0).cells
    assert cells["G2_status"][0] in (Status.UNCONVERGED, Status.SLOW_MIXING)


def test_a_short_run_is_lengthened_before_it_is_given_up(monkeypatch):
    original = Policy.schedule.func
    short = property(lambda s: original(s) if s.length else original(s)._replace(draws=4))
    monkeypatch.setattr(HierarchicalRecipe, "schedule", short)
    assert measured((1, 1, 2), [1e6], 0.02, schemes="2").cells["G2_status"][0] == Status.OK


def test_a_ladder_that_fails_gives_way_to_weighed_phases(monkeypatch):
    original = Policy.schedule.func
    short = property(lambda s: original(s) if s.weighed else original(s)._replace(draws=4))
    monkeypatch.setattr(HierarchicalRecipe, "schedule", short)
    cells, exact = measured((1, 1, 2), [1e6], 0.02, schemes="2").cells, stored()["zero_1_1_2_n1e6"]
    for name in ("G2", "F2"):
        assert cells[f"{name}_status"][0] == Status.OK
        assert_within(cells[name], exact[name].value, cells[f"{name}_se"])


def test_out_of_budget_keeps_the_value_and_its_true_error():
    outcome = measured((1, 1, 2), [10], 1e-4, budget=0)
    for name in ("G1", "G2"):
        assert outcome.cells[f"{name}_status"][0] == Status.IMPRECISE
        assert 1e-3 < outcome.cells[f"{name}_se"][0] / outcome.cells[name][0] < 0.2
        assert outcome.cells[f"{name}_dof"][0] == outcome.cells[f"{name}_datasets"][0] - 1


def test_pooled_rhat_and_ess_match_arviz_and_an_autoregression():
    noise = np.random.default_rng(0).standard_normal((400, 2, 700))
    chains = lfilter([1], [1, -0.8], noise)[..., 100:]
    halves = chains.reshape(400, 4, 300)
    rhat, ess = split_rhat_and_ess(halves.mean(-1), halves.var(-1, ddof=1).mean(-1), 300)
    assert_mean(array_stats.rhat(chains, method="split"), rhat)
    # A variance from 1,200 degrees of freedom has a relative error of 4%.
    assert ess == pytest.approx(chains.size * 0.2 / 1.8, rel=4.5 * 0.04)


def test_fitted_controls_leave_no_bias_on_few_skewed_replicates():
    controls = np.random.default_rng(0).standard_normal((3000, 24, 1)) ** 2 - 1
    assert_mean([regressed(c + 0.2 * (c**2 - 2), c).mean() for c in controls], 0)


@pytest.mark.parametrize(("shape", "n"), [((1, 1, 2), 1e3), ((2, 3, 4), 20), ((8, 2, 8), 3e3)])
def test_a_faint_signal_is_ok_and_meets_its_leading_order(shape, n):
    """The data see only the prior's mean kernel k: F2 = N n² E k²/4, and n·G2 is twice that."""
    (M, N, H), model, rng = shape, Model(a_sd=3e-4), np.random.default_rng(0)
    x, b = rng.uniform(-1, 1, (M, 1500)), rng.standard_normal((4000, M))
    features = np.tanh(b @ x)
    mean_kernel = H * model.a_sd**2 * features.T @ features / len(features)
    exact = N * n**2 * np.mean(mean_kernel**2) / 4
    cells = measured(shape, [n], 0.1, model, schemes="2", budget=0.01).cells
    assert cells["G2_status"] == cells["F2_status"] == Status.OK
    for name, value in (("F2", exact), ("G2", 2 * exact / n)):
        assert_within(cells[name], value, np.hypot(cells[f"{name}_se"], 0.06 * value))


def test_relu_finds_the_region_where_all_signs_agree():
    """Two features, or with prior mass 2^(1−H) only one, which wins at large n."""
    cells = measured((1, 1, 6), [1e12], 0.02, Model("relu"), schemes="2").cells
    assert_within(1e12 * cells["G2"], 0.5, 1e12 * cells["G2_se"])


def test_error_does_not_vanish_where_every_draw_agrees():
    # λ̂ is 1 in all draws to 14 digits, while regions too rare to visit still lower n·G2.
    cells = measured((2, 1, 2), [1e20], 0.02, Model("silu"), schemes="2").cells
    assert 1e20 * cells["G2_se"][0] >= 0.5 / cells["G2_ess"][0] * (1 - 1e-9)
