"""Small tasks that between them call every kernel."""

import numpy as np

from sltsweep.model.activation import ACTIVATIONS
from sltsweep.model.problem import Model, Problem, Shape
from sltsweep.plan.draws import DrawsRecipe
from sltsweep.plan.hierarchical import HierarchicalRecipe
from sltsweep.plan.single_layer import DrawnRecipe, SpectralRecipe
from sltsweep.plan.task import Task
from sltsweep.sample.joint.bend import bend, with_slopes


def use_every_kernel() -> None:
    problem, deep = (Problem(Model(depth=depth), Shape(1, 1, 1)) for depth in (1, 2))
    for recipe in (
        HierarchicalRecipe(problem, 1000.0, drawn=True, whole_ladder=False),
        HierarchicalRecipe(problem, 1000.0, drawn=False, whole_ladder=False, weighed=True),
        DrawsRecipe(problem, 10.0, drawn=True, whole_ladder=False, draws=2),
        DrawsRecipe(deep, 10.0, drawn=True, whole_ladder=False, draws=2),
        DrawnRecipe(problem, 10.0),
        SpectralRecipe(problem, (1e6,)),
    ):
        Task(recipe, 0, 0, 1).run()
    for activation in ACTIVATIONS.values():
        activation(np.zeros(1))
    with_slopes(problem.network.activation, np.zeros((1, 1)))
    bend(problem.network.activation, *np.zeros((3, 1)), *np.zeros((2, 1, 1), np.float32))
