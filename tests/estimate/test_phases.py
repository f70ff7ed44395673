"""A network with many inputs has several phases. Only their free energies say which one counts."""

import numpy as np
import pytest
from studies import assert_within, measured

import sltsweep
from sltsweep.estimate.findings import Findings
from sltsweep.estimate.hierarchical import HierarchicalFindings
from sltsweep.estimate.phases import Contest, Weighing
from sltsweep.estimate.variables import Status
from sltsweep.inference.data_set import DataSet
from sltsweep.inference.pairs import run_phases
from sltsweep.inference.sampling import ALIGNED, ALONG_N, ALONG_TAU
from sltsweep.inference.stages import Sampler
from sltsweep.model.problem import Model, Problem, Shape
from sltsweep.plan.hierarchical import HierarchicalRecipe
from sltsweep.plan.part import Part
from sltsweep.plan.rounds import Settled
from sltsweep.plan.study import Outcome, Study
from sltsweep.plan.switch import find_switch

# Shape, n and n·G2, with the aligned phase left out.
# Small units give (HM + 4 λ_linear)/6, and saturated ones HN/2.
SMALL_WINS = (20, 20, 22), 1e8, 180
SATURATED_WINS = (24, 20, 22), 5e8, 220


def meets(shape, n, expected):
    cells = measured(shape, [n], 0.02, schemes="2", free_energy=False, budget=0).cells
    close = abs(n * cells["G2"][0] - expected) <= 0.01 * expected + 4.5 * n * cells["G2_se"][0]
    return close and (cells["b_scale"][0] > 0.5) == (expected == shape[1] * shape[2] / 2)


@pytest.mark.parametrize(("case", "needed"), [(SMALL_WINS, ALONG_TAU), (SATURATED_WINS, ALONG_N)])
def test_the_phase_of_least_free_energy_counts_and_needs_its_path(case, needed, monkeypatch):
    monkeypatch.setattr(HierarchicalRecipe, "may_align", False)  # which saves time
    assert meets(*case)
    integral = Sampler.integral

    def switched_off(self, which, walker):
        found = integral(self, which, walker)
        return found._replace(F=found.F + 1e6 * (which == needed))

    monkeypatch.setattr(Sampler, "integral", switched_off)
    assert not meets(*case)


def test_aligned_units_are_a_phase_of_their_own():
    """With many outputs and few data, units that all point one way have the least F."""
    run = HierarchicalRecipe(Problem(Model(), Shape(40, 80, 24)), 100.0, True, False, weighed=True)
    rng = np.random.default_rng(0)
    (*_, chains), paths = run_phases(DataSet.draw(run.sampling, rng), rng)
    F, slopes = paths["integrals"][:, 0], paths["slopes"]
    assert F[ALIGNED] < F[ALONG_N] and slopes[ALIGNED] < slopes[ALONG_N]
    singular = np.linalg.svdvals(chains[0].b[-1])
    assert singular[0] ** 2 > 0.5 * np.sum(singular**2)


def test_aligned_units_hold_the_mass_between_saturated_and_small_ones():
    """Slow paths on 2,048 points give them a lead of 200 nats, to which 512 points only add."""
    run = HierarchicalRecipe(Problem(Model(), Shape(30, 30, 33)), 1e6, False, False, weighed=True)
    rng = np.random.default_rng(0)
    sampler = Sampler(DataSet.draw(run.sampling, rng), rng, None)
    F = [sampler.end(which, 0)["integral"][0] for which in (ALONG_N, ALONG_TAU, ALIGNED)]
    assert F[ALIGNED] < min(F[:ALIGNED]) - 150


def test_switch_is_a_transition_at_zero_truth(monkeypatch):
    monkeypatch.setattr(HierarchicalRecipe, "may_align", False)
    monkeypatch.setattr(Study, "spare", 100.0)  # for one more run, which few seeds need
    outcome = measured((20, 20, 22), [4e5], 0.5, schemes="2", free_energy=False, budget=0)
    assert outcome.shape["G2_transitions"] >= 1
    # F is 4,539 for saturated units and 4,109 for small ones at 10¹⁰, with slopes 220 and 180.
    assert abs(np.log(outcome.shape["G2_transition_n"] / 1e10) + 430 / 40) < np.log(10)


def test_limit_is_not_that_of_a_phase_which_will_lose(monkeypatch):
    """At (24, 20, 22) saturated units lead small ones for long, with 220 against 211."""
    monkeypatch.setattr(HierarchicalRecipe, "may_align", False)
    outcome = measured((24, 20, 22), [5e5, 5e8], 0.05, schemes="2", free_energy=False, budget=0)
    assert_within(5e8 * outcome.cells["G2"][-1], 220, 5e8 * outcome.cells["G2_se"][-1])
    assert np.isnan(outcome.shape["lambda_measured"])
    assert "takes over" in outcome.reasons["lambda_measured", 5e8]


def weighing(F, phase, noise=1.0, lag=0.0):
    integrals = np.zeros((*np.shape(F), 5))
    integrals[..., 0], integrals[..., 1], integrals[..., 2] = F, noise, lag
    phase = np.broadcast_to(phase, np.shape(F))
    return Weighing({"integrals": integrals, "phase": phase, "sampled": phase >= 0}, 0, 0 * phase)


def test_phases_add_up_and_one_phase_counts_once():
    F = np.array([[100.0, 101.0]] * 2)
    apart, one = weighing(F, [0, 1]), weighing(F, [0, 0])
    np.testing.assert_allclose(apart.weights[0], np.array([np.e, 1]) / (np.e + 1))
    assert apart.free_energy().mean == pytest.approx(100 - np.log1p(1 / np.e))
    assert one.free_energy().mean == pytest.approx(100.5)
    late = weighing(F + np.array([300, 0]), [0, 0])  # a path that crossed too late
    assert late.free_energy().mean == pytest.approx(101)


def test_few_data_sets_on_one_side_of_a_switch_leave_a_doubt():
    values = np.array([[495.0, 414.0]] * 3)
    near, far = (
        weighing([[0, lead - 20], [0, lead], [0, lead + 20]], [0, 1]) for lead in (30, 900)
    )
    assert near.weights[:, 0].min() > 0.999
    assert near.doubt(values).error > 8 and far.doubt(values).error < 0.1


def test_interval_holds_a_rival_that_loses_by_under_two_errors():
    values = np.array([[450.0, 395.0]] * 3)
    doubt = weighing([[0, 320], [0, 340], [0, 360]], [0, 1], lag=[0, 115]).doubt(values)
    assert 2 * doubt.error > 0.9 * 55 and doubt.from_paths


@pytest.mark.parametrize(("behind", "fall"), [(50, 750), (900, 0)])
def test_interval_of_the_free_energy_holds_a_rival_that_lags(behind, fall):
    F = weighing([[0, behind]] * 3, [0, 1], lag=[0, 200]).free_energy()
    assert F.mean == pytest.approx(0, abs=1e-9)
    assert 2 * F.se == pytest.approx(fall, abs=1)


def test_a_lagging_path_into_the_winning_phase_is_no_rival():
    assert weighing([[0, 50]] * 3, [0, 0], lag=[0, 200]).free_energy().se < 1


@pytest.mark.parametrize(("walked", "doubtful"), [(-250, True), (900, False)])
def test_rival_that_learned_the_design_may_lead_only_as_far_as_its_path_did(walked, doubtful):
    integrals, phase = np.zeros((3, 2, 5)), np.tile([0, 1], (3, 1))
    integrals[:, 1, 0], shift = walked + np.array([-20, 0, 20]), 1500.0 * phase
    found = Weighing({"integrals": integrals, "phase": phase, "sampled": phase >= 0}, shift, shift)
    assert (found.doubt(np.array([[407.0, 430.0]] * 3)).error > 1) == doubtful
    assert 2 * found.free_energy().se == pytest.approx(max(0, -walked), abs=1)


@pytest.mark.parametrize(("H", "teacher", "exact"), [(33, None, 18.0), (40, {"units": 2}, 18.0)])
def test_wide_linear_network(H, teacher, exact):
    options = {"activation": "linear", "teacher": teacher, "compute": "hierarchical"}
    curve = sltsweep.learning_curve(6, 6, H, 1e9, 0.05, budget=0.002, **options)
    assert curve.G2_status == Status.OK
    assert_within(1e9 * curve.G2.item(), exact, 1e9 * curve.G2_se.item() + 1e-3)


def test_relu_changes_phase_where_the_prior_mass_of_equal_signs_says():
    """One feature, with prior mass 2^(1−H), beats two from about n = 4^H on."""
    cells = measured((1, 1, 12), [1e3, 1e14], 0.02, Model("relu"), schemes="2").cells
    assert np.all(cells["G2_status"] == Status.OK)
    ns = np.array([1e3, 1e14])
    assert_within(ns * cells["G2"], [1, 0.5], ns * cells["G2_se"] + 0.005)


def contest(n, switch):
    """Both phases stand within two decades of the switch. Far above it, the paths end together."""
    lead = 90 * np.log(n / switch)
    apart, lead = abs(lead) < 400, lead if lead < 400 else 0.0 if n > 1e11 else 500.0
    return Contest(
        n, ALONG_TAU, apart, lead * (lead > -400), 30, 10, 90 * apart, 80 * switch, *[[]] * 4
    )


@pytest.mark.parametrize("known", [[1e10], [1e3, 1e10], [1e7, 1e12], [1e5, 1e7], [1e3, 1e5]])
def test_search_finds_the_switch_from_any_cells(known, monkeypatch):
    def run(part, seed):
        yield []
        found = HierarchicalFindings(np.array(part.ns), contest=contest(part.ns[0], 1e6))
        return Settled(part.recipe, [found])

    monkeypatch.setattr(Part, "run", run)
    study = Study(Model(), Shape(30, 30, 33), (), tuple(known), 0.02, 0, budget=5)
    search = find_switch(study, [contest(n, 1e6) for n in known])
    with pytest.raises(StopIteration) as stop:
        for _ in range(10):
            next(search)
    assert stop.value.value[0] == pytest.approx([1e6] * (known[-1] > 1e6))


def test_lead_within_its_error_is_not_called_no_switch():
    doubtful = contest(4e6, 1e6)._replace(lead_se=80)
    with pytest.raises(StopIteration) as stop:
        next(find_switch(Study(Model(), Shape(30, 30, 33), (), (4e6,), 0.02, 0), [doubtful]))
    assert stop.value.value[0] == pytest.approx([1e6])


@pytest.mark.parametrize("n", [1e5, 9e5, 2e6])
def test_a_second_rival_that_may_lead_leaves_the_switch_imprecise(n):
    study = Study(Model(), Shape(30, 30, 33), (), (n,), 0.02, 0)
    for utmost, ok in ((-np.inf, True), (500 if n > 1e6 else 50, False)):
        with pytest.raises(StopIteration) as stop:
            next(find_switch(study, [contest(n, 1e6)._replace(utmost=utmost)]))
        assert all(check.passed.all() for check in stop.value.value[1]) == ok


def test_transitions_come_from_the_run_that_reaches_the_largest_n():
    outcome, long, short = Outcome(), Findings(np.array([1e8])), Findings(np.array([400.0]))
    long.add_transitions("G2", [1e5], [])
    short.add_transitions("G2", [], [])
    for findings in (long, short):
        outcome.take((400.0, 1e8), findings)
    assert (outcome.shape["G2_transitions"], outcome.shape["G2_transition_n"]) == (1, 1e5)
