"""No value is ok whose chains, rungs, design or sources are not. Real records get the faults."""

import copy
import csv
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from studies import assert_within, measured

import sltsweep
from sltsweep.estimate.checks import Check, judge
from sltsweep.estimate.findings import Remedy
from sltsweep.estimate.hierarchical import assess_hierarchical
from sltsweep.estimate.variables import Design, Status
from sltsweep.model.problem import Model, Problem, Shape
from sltsweep.model.truth import DrawnTeacher, WrittenTeacher
from sltsweep.plan.draws import DrawsRecipe
from sltsweep.plan.hierarchical import HierarchicalRecipe, weighed
from sltsweep.plan.part import Study
from sltsweep.plan.rounds import grown
from sltsweep.plan.task import Task
from sltsweep.sample.trace import LAMBDA, LOG_SCALE, STEIN
from sltsweep.sweep.config.grid import Grid
from sltsweep.sweep.config.schema import parse_config
from sltsweep.sweep.cube.summary import SummaryWriter

WIDE = HierarchicalRecipe(
    Problem(Model(), Shape(4, 4, 16)), 1e8, False, False, weighed=True, length=1
)
LADDER = HierarchicalRecipe(Problem(Model(), Shape(2, 2, 3)), 1e8, False, True, length=1)


@cache
def _record(run, count):
    return Task(run, 0, 0, count).run()


def sound(run, count):
    return copy.deepcopy(_record(run, count))


def judged(run, record, *ns, precision=0.02):
    return assess_hierarchical(run.estimator, record, list(ns), precision, True, True).findings[0]


def break_rung(record, rung):
    record["means"][:, :, rung, :2, LOG_SCALE] += 3


def test_status_is_the_gravest_failure_and_every_reason_is_kept():
    checks = [
        Check(np.array([True, False, False]), Status.IMPRECISE, "noisy"),
        Check(np.array([0.0, 0.0, np.nan]) < 1, Status.UNCONVERGED, "no evidence"),
    ]
    found = judge(checks, 3)
    assert found.status.tolist() == [Status.OK, Status.IMPRECISE, Status.UNCONVERGED]
    assert found.reasons == ["", "noisy", "no evidence; noisy"]
    assert found.kept.tolist() == [True, True, False]


def test_sound_records_are_ok():
    for run, count in ((WIDE, 3), (LADDER, 12)):
        cells = judged(run, sound(run, count), 1e8).cells
        assert cells["G2_status"] == cells["F2_status"] == Status.OK


def test_high_rhat_is_slow_mixing_however_little_the_chains_scatter():
    record = sound(WIDE, 3)
    before = judged(WIDE, record, 1e8).cells
    record["within"][..., LOG_SCALE] /= 100
    found = judged(WIDE, record, 1e8)
    assert found.cells["G2_status"] == found.cells["F2_status"] == Status.SLOW_MIXING
    assert found.cells["G2"] == before["G2"] and found.cells["G2_rhat"] > 1.1
    assert "R-hat" in found.reasons["G2", 1e8]


def test_stored_rhat_is_that_of_the_rung_which_failed():
    record = sound(WIDE, 3)
    record["within"][:, :, 0, LOG_SCALE] /= 100  # the design's correction leans on it
    cells = judged(WIDE, record, 1e8).cells
    assert cells["G2_status"] == Status.SLOW_MIXING and cells["G2_rhat"] > 1.1


@pytest.mark.parametrize(
    "gaps", [(0.027, 0.03, 0.033), (0.0, 0.03, 0.06), (0.06, -0.06, 0.0)], ids=str
)
def test_starts_that_differ_are_not_ok_even_if_rhat_is_low(gaps):
    record = sound(WIDE, 3)
    means = record["means"]
    gap = np.reshape(gaps, (3, 1, 1, 1)) * means[..., LAMBDA].mean()
    means[..., LAMBDA] += gap * [0.5, 0.5, -0.5, -0.5]
    record["within"][..., LAMBDA] *= 100
    cells = judged(WIDE, record, 1e8).cells
    assert cells["G2_rhat"] < 1.1 and cells["G2_status"] != Status.OK
    assert not cells["G2_se"] < 0.007 * cells["G2"]


def test_free_energies_have_a_precision_target():
    outcome = measured((1, 1, 2), [1e6], 1e-4, budget=0)
    for name in ("F1", "F2"):
        assert outcome.cells[f"{name}_status"] == Status.IMPRECISE
        assert "relative error" in outcome.reasons[name, 1e6] and outcome.cells[name] > 0


def test_one_failed_rung_fails_the_free_energy_above_it():
    record = sound(LADDER, 12)
    break_rung(record, -9)  # n = 10⁴
    cells = judged(LADDER, record, 1e2, 1e8, precision=0.1).cells
    assert cells["F2_status"].tolist() == [Status.OK, Status.UNCONVERGED]
    assert cells["G2_status"].tolist() == [Status.OK, Status.OK]
    assert cells["F2"][0] > 0 and np.isnan(cells["F2"][1])


def test_error_of_the_free_energy_holds_that_of_the_chains():
    record = sound(LADDER, 12)
    level = record["means"][..., LAMBDA].mean(axis=(0, 3), keepdims=True)
    record["means"][..., LAMBDA] += level * [0.05, 0.05, -0.05, -0.05]  # no mean changes
    cells = judged(LADDER, record, 1e8, precision=0.5).cells
    assert cells["F2_se"] > 0.1 * cells["F2"] / 4


def test_value_fails_with_a_rung_that_it_leans_on():
    record = sound(LADDER, 12)
    break_rung(record, -5)  # n = 10⁶
    # Interpolated from it, corrected for the design by a slope through it, and neither.
    statuses = judged(LADDER, record, 2e5, 10**6.5, 1e7).cells["G2_status"]
    assert statuses.tolist() == [Status.UNCONVERGED, Status.UNCONVERGED, Status.OK]


def test_fit_that_holds_on_the_design_alone_is_refused():
    record = sound(WIDE, 3)
    record["memorized"] += 3 * record["means"][..., LAMBDA].mean()
    assessment = assess_hierarchical(WIDE.estimator, record, [1e8], 0.02, True, True)
    assert assessment.findings[0].cells["G2_status"] == Status.UNCONVERGED
    assert assessment.remedies[0] == Remedy.FINER


def tamper(monkeypatch, change, kind=HierarchicalRecipe):
    replicate = kind.replicate

    def changed(run, rng, checkpoint):
        record = replicate(run, rng, checkpoint)
        change(run, record)
        return record

    monkeypatch.setattr(kind, "replicate", changed)


def mix_slowly(run, record):
    record["within"][..., LOG_SCALE] /= 100


def test_limit_transitions_gap_and_draws_keep_the_status_of_their_chains(monkeypatch):
    tamper(monkeypatch, mix_slowly)
    outcome = measured((1, 3, 1), [1e6, 1e18], 0.02, budget=0, draws=8)
    for name in ("G2", "G2_r", "G_gap", "draws"):
        assert np.all(outcome.cells[f"{name}_status"] == Status.SLOW_MIXING)
    for name in ("lambda_measured", "G2_transitions"):
        assert outcome.shape[f"{name}_status"] == Status.SLOW_MIXING
        assert np.isfinite(outcome.shape[name]) and "R-hat" in outcome.reasons[name, 1e18]


def test_parts_keep_the_status_of_the_narrower_network(monkeypatch):
    def break_narrow(run, record):
        if run.problem.shape.H == 1:
            record["means"][..., STEIN] += 100

    tamper(monkeypatch, break_narrow)
    model = Model(teacher=WrittenTeacher(((2.0,),), ((1.5,),)))
    outcome = measured((1, 1, 2), [1e6], 0.1, model, schemes="2", budget=0.002)
    cells = outcome.cells
    assert cells["G2_status"] == cells["G2_f_status"] == Status.OK
    assert cells["G2_n_status"] == cells["G2_r_status"] == Status.UNCONVERGED
    assert np.isnan(cells["G2_r"]) and "at H = 1" in outcome.reasons["G2_n", 1e6]


def test_draws_whose_own_chains_differ_are_not_ok(monkeypatch):
    assert measured((1, 1, 2), [1e6], 0.05, schemes="2", draws=400).cells["draws_status"] == 0
    tamper(monkeypatch, lambda run, record: record["log_scale"][0].__iadd__(3), DrawsRecipe)
    outcome = measured((1, 1, 2), [1e6], 0.05, schemes="2", draws=400)
    assert outcome.cells["draws_status"] == Status.SLOW_MIXING and 1e6 in outcome.draws


def test_missing_limit_says_which_n_would_do():
    outcome = measured((1, 3, 1), [1e4], 0.05, schemes="2")
    assert outcome.shape["lambda_measured_status"] == Status.NOT_LEVELLED
    assert "n = 1e7" in outcome.reasons["lambda_measured", 1e4]
    assert measured((1, 3, 1), [1e7], 0.05, schemes="2").shape["lambda_measured_status"] == 0


@pytest.mark.parametrize(
    ("model", "shape", "n"),
    [(Model("relu"), (1, 1, 20), 1e8), (Model(b_sd=0.001, a_sd=1000.0), (1, 1, 2), 1e9)],
    ids=["a later phase", "features that the prior hides"],
)
def test_level_curve_is_no_limit_if_another_slope_takes_over(model, shape, n):
    outcome = measured(shape, [n], 0.02, model, schemes="2")
    assert outcome.cells["G2_status"] == Status.OK and np.isnan(outcome.shape["lambda_measured"])
    assert "takes over" in outcome.reasons["lambda_measured", n]


def test_steep_features_are_measured_on_drawn_inputs():
    """A quadrature design gives 0.98 here, and drawn inputs 1.11 ± 0.01."""
    curve = sltsweep.learning_curve(1, 1, 2, [400], compute="single_layer", b_sd=300, noise_sd=0.01)
    assert curve.G1_design == Design.DRAWN and curve.G1_status == Status.OK
    assert_within(400 * curve.G1.item(), 1.11, np.hypot(400 * curve.G1_se.item(), 0.01))


def test_hierarchical_design_measures_its_own_error_too():
    found = []
    for b_sd in (1.0, 100.0):
        run = HierarchicalRecipe(
            Problem(Model(b_sd=b_sd, noise_sd=0.01), Shape(1, 1, 2)), 600.0, False, True
        )
        found.append(judged(run, Task(run, 0, 0, 8).run(), 600.0).crowded)
    assert found == [[], [600.0]]


def test_a_known_error_of_the_design_leaves_a_value_where_inputs_cannot_be_drawn():
    model = Model(b_sd=300.0, noise_sd=0.01)
    on_rule, redrawn = (measured((1, 1, 2), [2000], 0.005, model, "1", budget=b) for b in (0, 1e-3))
    rule, drawn = on_rule.cells, redrawn.cells
    assert rule["G1_design"] == Design.QUADRATURE and rule["G1_status"] == Status.IMPRECISE
    assert rule["F1_status"] == Status.IMPRECISE and "steep" in on_rule.reasons["F1", 2000]
    assert drawn["G1_design"] == Design.DRAWN
    assert_within(rule["G1"], drawn["G1"], np.hypot(rule["G1_se"], drawn["G1_se"]))


def test_a_run_that_drawn_inputs_will_replace_asks_for_no_more_work():
    def after_first_round(budget):
        model = Model(b_sd=100.0, noise_sd=0.01)
        study = Study(model, Shape(1, 1, 2), (), (600.0,), 0.005, 0, budget)
        part = weighed(study, 600.0, False, "G2")
        found = part.assess(part.recipe, sound(part.recipe, 8))
        assert found.findings[0].crowded == [600.0]
        return bool(found.shortfall > 1 or found.remedies)

    assert after_first_round(budget=0) and not after_first_round(budget=0.5)


def test_free_energy_beyond_the_budget_is_skipped_and_the_table_says_so(tmp_path):
    outcome = measured((1, 1, 2), [10], 0.1, schemes="2", budget=0)
    assert outcome.cells["F2_status"] == Status.SKIPPED and "budget" in outcome.reasons["F2", 10]
    assert "F2_status" not in measured((1, 1, 2), [10], 0.1, free_energy=False).cells
    grid = Grid(parse_config({"name": "x", "grid": {"M": 1, "N": 1, "H": 2, "n": 10}}))
    with (tmp_path / "summary.csv").open("w+", newline="") as file:
        SummaryWriter(file, grid, {}).add(grid.studies[1, 1, 2], outcome, [])
        file.seek(0)
        (row,) = csv.DictReader(file)
    assert (row["F2_status"], row["lambda_measured_status"]) == ("skipped", "not_levelled")
    assert all(float(row[name]) > 0 for name in ("G2_rhat", "G2_ess", "G2_dof"))


@pytest.mark.parametrize("teacher", [None, DrawnTeacher(4, 3)], ids=["zero", "too wide"])
def test_a_network_that_has_learned_its_design_has_no_value(teacher, monkeypatch):
    monkeypatch.setattr(HierarchicalRecipe, "_size", 4)
    problem = Problem(Model(teacher=teacher, depth=2), Shape(2, 1, 3))
    run = HierarchicalRecipe(problem, 1e8, False, False, weighed=True)
    found = judged(run, Task(run, 0, 0, 3).run(), 1e8)
    assert np.isnan(found.cells["G2"][0])
    assert "the design's points alone" in found.reasons["G2", 1e8]


def test_chains_are_not_checked_on_a_data_set_where_their_phase_has_no_weight():
    record = sound(WIDE, 3)
    record["phase"][0], record["sampled"][0] = range(3), True
    record["integrals"][0, 1:, 0] += 500
    record["step"][0, 1:] = 1e-9
    assert judged(WIDE, record, 1e8).cells["G2_status"] != Status.UNCONVERGED
    record["step"][0, 0] = 1e-9
    assert "does not move" in judged(WIDE, record, 1e8).reasons["G2", 1e8]


def test_the_higher_rhat_the_longer_the_chains_that_are_asked_for():
    triplings = []
    for stillness in (20, 1e4):
        record = sound(WIDE, 3)
        record["within"][..., LOG_SCALE] /= stillness
        found = assess_hierarchical(WIDE.estimator, record, [1e8], 0.02, True, False)
        assert found.findings[0].cells["G2_status"] == Status.SLOW_MIXING
        assert found.remedies == [Remedy.LONGER]
        triplings.append(found.triplings)
    assert triplings[0] <= 2 < triplings[1]


def in_phases(F, rugged, monkeypatch, lag=0.0, memorized=0.0):
    """Three phases with these F, in none of which the chains mix."""
    record = sound(WIDE, 3)
    monkeypatch.setattr("sltsweep.plan.policy.is_rugged", lambda problem: rugged)
    record["phase"][:], record["sampled"][:] = range(3), True
    record["integrals"][:] = 0
    record["integrals"][..., 0], record["integrals"][..., 2] = F, lag
    record["memorized"] += memorized
    record["means"][:, 2, ..., LAMBDA] += 1
    record["within"][..., LOG_SCALE] /= 20
    found = assess_hierarchical(replace(WIDE).estimator, record, [1e8], 0.02, True, False)
    expected = Status.UNCONVERGED if memorized else Status.SLOW_MIXING
    assert found.findings[0].cells["G2_status"] == expected
    return found.remedies


def test_chains_are_lengthened_in_every_phase_but_a_glassy_one(monkeypatch):
    assert in_phases([900, 900, 600], True, monkeypatch) == []
    assert in_phases([900, 900, 600], False, monkeypatch) == [Remedy.LONGER]
    assert in_phases([900, 600, 900], True, monkeypatch) == [Remedy.LONGER]


def test_glassy_chains_that_learned_the_design_get_more_points_and_no_more_length(monkeypatch):
    assert in_phases([900, 900, 600], True, monkeypatch, memorized=1e3) == [Remedy.FINER]


def test_paths_are_slowed_where_a_glassy_phase_may_well_lose(monkeypatch):
    for aligned in (598, 602):
        assert in_phases([900, 600, aligned], True, monkeypatch, lag=[0, 0, 10]) == [Remedy.SLOWER]


def test_few_costly_replicates_grow_only_as_far_as_their_t_interval_needs():
    # The 97.5% quantiles are 4.30, 3.18 and 2.78, so t²/count is 6.2, 2.5 and 1.54.
    assert [grown(3, growth) for growth in (1.1, 2.4, 2.5, 4)] == [4, 4, 5, 5]
    assert grown(100, 4) == 400
