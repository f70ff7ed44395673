"""If this fails, a task's result has changed, and stores hold results that are now stale.

Raise METHOD_VERSION, and add the new fingerprints under the new number. Never edit old ones.
Where only the runs that can have aligned units change, raise their revision instead.
"""

import numpy as np
import pytest

from sltsweep.inference import sampling
from sltsweep.inference.data_set import DataSet
from sltsweep.inference.stages import Sampler
from sltsweep.model.problem import Model, Problem, Shape
from sltsweep.model.truth import DrawnTeacher
from sltsweep.plan.draws import DrawsRecipe
from sltsweep.plan.hierarchical import HierarchicalRecipe
from sltsweep.plan.kernel import KernelRecipe
from sltsweep.plan.single_layer import DrawnRecipe, SpectralRecipe
from sltsweep.plan.task import METHOD_VERSION, Task

TEACHER = Model("silu", DrawnTeacher(3), 0.5, 2.0, 0.7, "inverse_sqrt_width")
RECIPES = [
    DrawnRecipe(Problem(Model(), Shape(1, 2, 3)), 400.0),
    DrawnRecipe(Problem(TEACHER, Shape(2, 2, 3)), 20.0),
    SpectralRecipe(Problem(Model(), Shape(12, 2, 256)), (1e4,)),
    SpectralRecipe(Problem(TEACHER, Shape(1, 2, 3)), (1e4,)),
    HierarchicalRecipe(Problem(Model(), Shape(1, 2, 3)), 400.0, drawn=True, whole_ladder=False),
    HierarchicalRecipe(Problem(Model(), Shape(3, 2, 3)), 1e4, drawn=False, whole_ladder=True),
    HierarchicalRecipe(
        Problem(Model(a_sd=0.01), Shape(2, 1, 33)), 5.0, drawn=True, whole_ladder=False
    ),
    HierarchicalRecipe(Problem(TEACHER, Shape(1, 2, 1)), 1e3, drawn=False, whole_ladder=True),
    HierarchicalRecipe(
        Problem(Model(), Shape(2, 2, 2)), 20.0, True, False, weighed=True, fineness=1
    ),
    DrawsRecipe(Problem(Model(), Shape(2, 1, 2)), 20.0, drawn=True, whole_ladder=False, draws=8),
    HierarchicalRecipe(Problem(Model(depth=2, bias_sd=0.5), Shape(2, 1, 2)), 9.0, True, False),
    KernelRecipe(Problem(TEACHER, Shape(2, 1, 1)), (20.0,), drawn=True),
]
FINGERPRINTS = {
    1: [
        5.96376112,
        35.5665942,
        1750.25164,
        19.3235146,
        10.9753794,
        49.8863088,
        30.9479943,
        44.7393261,
        1.56624472,
    ],
    2: [
        6.2449484,
        15.0615453,
        69081.7388,
        330.456877,
        5.11479013,
        46.1289888,
        31.4771235,
        50.5942128,
        31.1426633,
        1.77626897,
        4.58365563,
        2.53400647,
    ],
    3: [
        6.2449484,
        15.0615453,
        69081.7388,
        330.456877,
        5.60279272,
        58.8384107,
        22.6054408,
        51.6206665,
        31.1230292,
        2.99622546,
        5.21226808,
        2.53400647,
    ],
}
ALIGNED = HierarchicalRecipe(Problem(Model(), Shape(8, 4, 8)), 30.0, True, False, weighed=True)
ALIGNED_FINGERPRINTS = {(3, 2): 5.60517608}  # by version and revision


def fingerprint(recipe):
    record = Task(recipe, 0, 0, 1).run()
    return float(sum(np.abs(values).mean() for values in record.values()))


def test_results_change_only_with_the_method_version():
    # Another kind of CPU rounds differently; a changed method moves these by far more.
    found = [fingerprint(recipe) for recipe in RECIPES]
    assert found == pytest.approx(FINGERPRINTS[METHOD_VERSION], rel=1e-5), __doc__


def test_a_revision_changes_the_keys_of_its_own_runs_alone():
    rng = np.random.default_rng(0)
    walker = Sampler(DataSet.draw(ALIGNED.sampling, rng), rng, None).walker(sampling.ALIGNED, 0)
    # Aligned units' trajectories are chaotic: ten steps later, a CPU's rounding decides the trace.
    found = np.abs(walker.trace[:4]).mean()
    expected = ALIGNED_FINGERPRINTS[METHOD_VERSION, ALIGNED.revision]
    assert found == pytest.approx(expected, rel=1e-5), __doc__
    assert Task(ALIGNED, 0, 0, 1).key.endswith(f" revision={ALIGNED.revision}")
    revised = [recipe for recipe in RECIPES if "revision" in Task(recipe, 0, 0, 1).key]
    assert [recipe.problem.shape for recipe in revised] == [(2, 1, 33)]  # the one wide network
