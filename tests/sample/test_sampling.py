from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
import pytest
from studies import assert_mean, assert_within

from sltsweep.estimate.hierarchical import assess_hierarchical
from sltsweep.inference import resume
from sltsweep.inference.stages import SUMMARY
from sltsweep.model.problem import Model, Problem, Shape
from sltsweep.plan import policy
from sltsweep.plan.criteria import CriteriaRecipe
from sltsweep.plan.draws import DrawsRecipe
from sltsweep.plan.hierarchical import HierarchicalRecipe
from sltsweep.plan.rounds import in_stages
from sltsweep.plan.task import Task
from sltsweep.sample.trace import LAMBDA


@dataclass(frozen=True)
class WideRun(HierarchicalRecipe):
    wide = True


@dataclass(frozen=True)
class SmallRun(HierarchicalRecipe):
    wide = False


@pytest.mark.parametrize(
    ("shape", "n", "drawn", "replicates"),
    [((3, 2, 8), 100.0, True, 60), ((1, 2, 20), 1e10, False, 16), ((2, 2, 12), 6.0, True, 100)],
)
def test_wide_and_small_samplers_agree(shape, n, drawn, replicates):
    found = []
    for kind in (WideRun, SmallRun):
        recipe = kind(Problem(Model(), Shape(*shape)), n, drawn, whole_ladder=False, length=1)
        record = Task(recipe, 0, 0, replicates).run()
        found.append(
            assess_hierarchical(recipe.estimator, record, [n], 0.02, True, False).findings[0].cells
        )
    wide, small = found
    assert_within(wide["G2"], small["G2"], np.hypot(wide["G2_se"], small["G2_se"]))
    assert wide["G2_se"] < 0.04 * wide["G2"]


def test_control_variate_has_mean_zero_and_cuts_the_variance():
    """With its sign flipped the estimate stays unbiased, but is noisier than the plain KL."""
    recipe = HierarchicalRecipe(
        Problem(Model(), Shape(1, 1, 2)), 1000.0, drawn=True, whole_ladder=False
    )
    record = Task(recipe, 0, 0, 300).run()
    lambda_hat = record["means"][:, 0, -1, :, LAMBDA].mean(axis=1)
    half_control = record["fit_energy"][:, 0, -1] - lambda_hat
    controlled = lambda_hat + record["excess"][:, 0]
    assert_mean(half_control, 0)
    assert controlled.var() < (controlled + half_control).var() / 8


class Killed(Exception):
    pass


class Memory:
    """A checkpoint that dies after some saves."""

    def __init__(self, lives=-1):
        self.states, self.lives = {}, lives

    def load(self, name):
        return deepcopy(self.states.get(name))

    def save(self, name, state):
        self.states[name], self.lives = deepcopy(state), self.lives - 1
        if self.lives == 0:
            raise Killed


@pytest.mark.parametrize(("kind", "weighed"), [(WideRun, True), (SmallRun, False)])
@pytest.mark.parametrize("saves", [1, 30, 150, 400])
def test_a_chain_resumes_from_its_checkpoint_bit_for_bit(kind, weighed, saves, monkeypatch):
    task = Task(kind(Problem(Model(), Shape(2, 2, 4)), 1e5, False, False, weighed), 0, 0, 1)
    undisturbed = task.run()
    monkeypatch.setattr(resume, "_SECONDS_BETWEEN_CHECKPOINTS", 0.0)
    monkeypatch.setattr(policy, "_SECONDS_A_CALL", 1e-12)
    task = replace(task, recipe=replace(task.recipe), stage=SUMMARY)  # with no plan made yet
    checkpoint = Memory(saves)
    with pytest.raises(Killed):
        task.run(checkpoint)
    np.testing.assert_equal(task.run(checkpoint), undisturbed)


@pytest.mark.parametrize(
    "recipe",
    [
        WideRun(Problem(Model(), Shape(2, 2, 4)), 1e5, False, False, weighed=True),
        HierarchicalRecipe(Problem(Model(), Shape(2, 1, 40)), 30.0, True, False, weighed=True),
        SmallRun(Problem(Model(), Shape(2, 2, 4)), 20.0, drawn=True, whole_ladder=False),
        SmallRun(Problem(Model(), Shape(2, 2, 4)), 1e4, drawn=False, whole_ladder=True),
        DrawsRecipe(Problem(Model(), Shape(2, 1, 2)), 20.0, True, False, True, draws=8),
        CriteriaRecipe(Problem(Model(), Shape(1, 1, 33)), 5.0),
    ],
)
def test_stages_in_any_order_give_the_whole_replicate_and_repeat_nothing(recipe):
    task, checkpoint, results = Task(recipe, 0, 0, 1), Memory(), None
    job = in_stages(task)
    with pytest.raises(StopIteration) as end:
        while True:
            stages, saved = job.send(results), len(checkpoint.states)
            results = [stage.run(checkpoint) for stage in reversed(stages)][::-1]
    np.testing.assert_equal(end.value.value, task.run())
    assert saved == len(checkpoint.states) == -1 - checkpoint.lives >= 3
    del checkpoint.states[max(checkpoint.states)], checkpoint.states[min(checkpoint.states)]
    np.testing.assert_equal(stages[0].run(checkpoint), end.value.value)
