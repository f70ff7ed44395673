"""The shipped atlas holds the shapes that it says it does."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sweep.support import ROOT

from sltsweep.model.problem import Model
from sltsweep.sweep.config.file import load_config
from sltsweep.sweep.config.grid import Grid
from sltsweep.theory.table import theory_table


@pytest.fixture(scope="module")
def places():
    return list(Grid(load_config(ROOT / "config/atlas.yaml")).studies)


def up_to(*sizes):
    return list(product(*(range(1, size + 1) for size in sizes)))


def test_config_has_all_small_shapes_those_with_a_sharper_bound_and_twenty_larger(places):
    candidates = up_to(4, 3, 50)
    theory = theory_table(Model(), candidates)
    sharper = theory["lambda_upper"] < theory["lambda_bound_capped"]
    stated = {*up_to(5, 5, 16), *(candidates[i] for i in np.flatnonzero(sharper))}
    tanh = {place[1:] for place in places if place[0] == "tanh"}
    assert stated <= tanh and len(tanh - stated) == 20
    assert 20 < len(places) - len(tanh) < len(tanh)


def test_table_has_shapes_of_the_config_and_the_bounds_of_the_theory(places):
    table = pd.read_csv(ROOT / "docs/atlas.csv")
    listed = set(table[["activation", *"MNH"]].itertuples(index=False, name=None))
    assert {("tanh", *shape) for shape in up_to(5, 5, 16)} <= listed <= set(places)
    for activation, rows in table.groupby("activation"):
        theory = theory_table(Model(activation), rows[[*"MNH"]])
        for name in ("lambda_upper", "lambda_bound_capped", "lambda_exact"):
            np.testing.assert_allclose(rows[name], theory[name], rtol=1e-6)
