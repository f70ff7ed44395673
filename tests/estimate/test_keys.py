"""A task's key finds its result in every store, and is its seed. It must never change by chance."""

from dataclasses import dataclass, replace

import numpy as np

from sltsweep.model.formula import Formula
from sltsweep.model.inputs import INPUTS, Table
from sltsweep.model.problem import Model, Problem, Shape
from sltsweep.model.truth import DrawnTeacher, WrittenTeacher
from sltsweep.plan.draws import DrawsRecipe
from sltsweep.plan.hierarchical import HierarchicalRecipe
from sltsweep.plan.kernel import KernelRecipe
from sltsweep.plan.single_layer import DrawnRecipe, SpectralRecipe
from sltsweep.plan.task import Task

SHAPE = Shape(2, 1, 3)
PLAIN = Problem(Model(), SHAPE)


def key(recipe):
    return Task(recipe, 7, 8, 4).key


def test_keys_are_pinned():
    shape = '{"H": 3.0, "M": 2.0, "N": 1.0}'
    recipes = {
        'single-layer {} {{"n": 10.0}}': DrawnRecipe(PLAIN, 10),
        'spectrum {} {{"fineness": 1.0, "ns": [1e+24]}}': SpectralRecipe(PLAIN, (1e24,), 1),
        'kernel {} {{"drawn": 1.0, "ns": [9.0]}}': KernelRecipe(PLAIN, (9.0,), True),
        'hierarchical {} {{"drawn": 0.0, "length": 2.0, "n": 5.0, "whole_ladder": 1.0}}': (
            HierarchicalRecipe(PLAIN, 5.0, False, True, length=2)
        ),
        'draws {} {{"drawn": 1.0, "draws": 9.0, "n": 5.0, "whole_ladder": 0.0}}': (
            DrawsRecipe(PLAIN, 5.0, True, False, draws=9)
        ),
    }
    for expected, recipe in recipes.items():
        assert key(recipe) == f"method=3 {expected.format(shape)} seed=7 replicates=8+4"


def test_every_key_of_the_model_is_pinned():
    teacher = WrittenTeacher(((1.0,),), ((2.0, 3.0),), (((4.0,),),), ((5.0,), (6.0,)))
    inputs = Table.of(np.array([[1.0, 2.0], [3.0, 4.0]]))
    model = Model(Formula.read("z*z"), teacher, 0.5, 2, 3, "inverse_sqrt_width", 2, 0.1, inputs)
    assert Problem(model, SHAPE).key == (
        '{"H": 3.0, "M": 2.0, "N": 1.0, "a_scaling": "inverse_sqrt_width", "a_sd": 2.0, '
        '"activation": "z * z", "b_sd": 3.0, "bias_sd": 0.1, "depth": 2.0, '
        '"inputs": "c0d9022fc0dbc0634ce35d14ce173101", "noise_sd": 0.5, '
        '"teacher": ["bd7c08eabc431ddc9b985e7722ca8cc3", ["227373aa5e52601a52149a6a0f33f86c", '
        '"1911d12933508be1b460559b72a2630c"], "1f85f1bccbc478ef35c2630c6fa52b81"]}'
    )


def test_names_in_the_code_and_new_fields_change_no_key():
    @dataclass(frozen=True)
    class RenamedModel(Model):
        dropout: float = 0.0

    @dataclass(frozen=True)
    class RenamedRecipe(DrawnRecipe):
        antithetic: bool = False

    assert key(RenamedRecipe(Problem(RenamedModel(), SHAPE), 10.0)) == key(DrawnRecipe(PLAIN, 10))
    assert key(RenamedRecipe(PLAIN, 10.0, True)) != key(DrawnRecipe(PLAIN, 10))
    assert Problem(RenamedModel(dropout=0.5), SHAPE).key != PLAIN.key


def test_a_drawn_teacher_enters_by_its_weights(monkeypatch):
    drawn = Problem(Model(teacher=DrawnTeacher(2)), SHAPE)
    a, (b,), _ = drawn.teacher
    written = WrittenTeacher(*(tuple(map(tuple, matrix)) for matrix in (a, b)))
    assert Problem(Model(teacher=written), SHAPE).key == drawn.key
    other_stream = np.random.Generator(np.random.MT19937(0))
    monkeypatch.setattr(np.random, "default_rng", lambda seed: other_stream)
    assert replace(drawn).key != drawn.key


def test_inputs_and_formulas_enter_by_their_contents():
    def of(**keys):
        return Problem(Model(**keys), SHAPE).key

    assert of(inputs=Table.of(np.eye(2))) == of(inputs=Table.of(np.eye(2, dtype=int)))
    assert len({of(inputs=each) for each in (*INPUTS.values(), Table.of(np.eye(2)))}) == 3
    assert of(activation=Formula.read(" z^3 ")) == of(activation=Formula.read("(z) ** 3"))
