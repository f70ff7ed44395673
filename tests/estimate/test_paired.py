"""Near the kernel limit, G2 is measured beside G1 on the same data."""

from functools import cache

import numpy as np
from studies import assert_mean, assert_within, measured

from sltsweep.estimate.derived import add_gap
from sltsweep.estimate.g2.mixture import Mixture
from sltsweep.estimate.hierarchical import assess_hierarchical
from sltsweep.model.problem import Model, Problem, Shape
from sltsweep.model.truth import DrawnTeacher
from sltsweep.plan.hierarchical import HierarchicalRecipe
from sltsweep.plan.task import Task

MODEL, SHAPE = Model(teacher=DrawnTeacher(2, 3), a_scaling="inverse_sqrt_width"), Shape(2, 1, 40)
RUN = HierarchicalRecipe(Problem(MODEL, SHAPE), 10.0, True, False, weighed=True)


@cache
def record():
    return Task(RUN, 0, 0, 16).run()


def cells_by(estimator):
    return assess_hierarchical(estimator, record(), [10.0], 0.2, True, True).findings[0].cells


def test_the_frozen_network_on_the_same_data_has_the_means_of_single_layer_learning():
    assert_mean(record()["frozen_control"][:, 0], 0)
    cells = measured(SHAPE, [10], 0.02, MODEL, schemes="1", cells_only=True).cells
    assert_mean(record()["frozen"][:, 0], [10 * cells["G1"][0], cells["F1"][0]])


def test_pairing_keeps_the_values_and_lowers_their_errors():
    paired, plain = (
        cells_by(RUN.estimator),
        cells_by(Mixture(RUN.sampling, RUN.estimator.test_rule)),
    )
    for name in ("G2", "F2"):
        assert_within(paired[name], plain[name], plain[f"{name}_se"])
    assert paired["G2_se"] < plain["G2_se"] / 2
    for cells in (paired, plain):
        cells |= {"G1": np.ones(1), "G1_se": np.ones(1)}
        add_gap(cells)
    assert paired["G_gap"] == paired["G2_paired_gap"]
    assert paired["G_gap_se"] < plain["G2_se"] / 2
