"""Keys of the model as dimensions of the cube."""

import csv
import io
import json
import os
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
import xarray as xr
from sweep.support import assert_same_results, opened, tiny

import sltsweep
from sltsweep.model.truth import DrawnTeacher
from sltsweep.sweep.config.grid import Grid
from sltsweep.sweep.config.schema import parse_config
from sltsweep.sweep.cube import writer as layout
from sltsweep.sweep.cube.assemble import _draws_name
from sltsweep.sweep.cube.summary import SummaryWriter
from sltsweep.sweep.cube.tally import Tally
from sltsweep.sweep.errors import SweepError
from sltsweep.sweep.execute.batches import make_batches, read_plan, write_plan
from sltsweep.sweep.execute.progress import ProgressBar
from sltsweep.sweep.store.remaining import remaining_work
from sltsweep.sweep.store.store import Store

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::FutureWarning")

WRITTEN = {"a": [[1]], "b": [[2]]}


def rows_of(folder):
    with (folder / "summary.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_lists_become_dimensions_in_the_order_of_the_model():
    grid = Grid(tiny(b_sd=[2], noise_sd=["1e1", 2, 10.0], activation=("relu", "erf", "relu")))
    assert grid.listed == {"activation": ["relu", "erf"], "noise_sd": [2, 10], "b_sd": [2]}
    assert grid.dimensions == ("activation", "noise_sd", "b_sd", "M", "N", "H")
    assert [grid.position(s) for s in grid.studies.values()] == list(np.ndindex(2, 2, 1, 1, 1, 2))
    study = grid.studies["erf", 10, 2, 1, 1, 2]
    assert grid.label(study) == "activation=erf noise_sd=10 b_sd=2 M=1 N=1 H=2"
    assert Grid(tiny(b_sd=2)).label(study) == "M=1 N=1 H=2"


@pytest.mark.parametrize(
    ("written", "teachers"),
    [
        ({"units": 2, "seed": [1, 0, 1]}, [(2, 0), (2, 1)]),
        ({"units": 2, "seed": [0]}, [(2, 0)]),
        ({"units": [3, 1], "seed": {"from": 0, "to": 1}}, [(1, 0), (1, 1), (3, 0), (3, 1)]),
        ([{"units": 3}, "none", {"units": [1, 3]}, None], [(3, 0), None, (1, 0)]),
    ],
)
def test_lists_of_teachers(written, teachers):
    config = tiny(teacher=written)
    assert list(config.listed["teacher"]) == [pair and DrawnTeacher(*pair) for pair in teachers]
    assert parse_config(json.loads(json.dumps(config.resolved()))) == config


def test_each_slice_equals_its_model_alone_and_a_new_value_is_all_that_is_computed(sweeps):
    cell = {"H": 1, "n": 1e3, "precision": 0.2, "budget": 0}
    activations, noises = ["tanh", "relu", "linear"], [0.5, 1.0, 2.0]
    sweeps.run(tiny(**cell, activation=activations, noise_sd=noises[::2]))
    config = tiny(**cell, activation=activations, noise_sd=noises)
    assert sweeps.left(config) == [(name, 1, 1, 1, 1) for name in activations]
    before = sweeps.files()
    cube = sweeps.cube(config)
    assert before.items() < sweeps.files().items()
    assert cube.G2.dims == ("activation", "noise_sd", "M", "N", "H", "n_train")
    assert len(np.unique(cube.G2)) == 9 and cube.G2.notnull().all()
    for activation, noise_sd in product(activations, noises):
        model = {"activation": activation, "noise_sd": noise_sd}
        alone = sltsweep.learning_curve(M=1, N=1, **cell, **model)  # with no store at all
        assert_same_results(cube.sel(M=1, N=1, H=1, **model), alone)


def test_teachers_in_many_blocks_with_their_tables(sweeps, monkeypatch):
    monkeypatch.setattr(layout, "_BLOCK_CELLS", 3)
    blocks = [
        {"M": 1, "N": 1, "H": 2, "n": 1e4, "compute": "single_layer"},
        {"M": 1, "N": 1, "H": 5, "compute": "bounds"},
    ]
    settings = {"grid": blocks, "precision": 0.5}
    config = tiny(**settings, teacher=[{"units": 2}, "none", WRITTEN], b_sd=[1])
    pending = opened(sweeps.assemble(config) / "cube.zarr")
    assert json.loads(pending.problems)[0] == dict(
        variable="G1",
        teacher="drawn(units=2, seed=0)",
        b_sd=1,
        M=1,
        N=1,
        H=2,
        n=1e4,
        reason="pending",
    )
    whole, alone = sweeps.run(config), sweeps.assemble(tiny(**settings, teacher=WRITTEN))
    cube = opened(whole / "cube.zarr")
    assert cube.teacher_units.dims == ("teacher",) and cube.teacher_units.values.tolist() == [
        2,
        0,
        1,
    ]
    assert cube.lambda_bound.count() == cube.lambda_bound.sel(teacher="none").count() == 1
    assert_same_results(cube.isel(teacher=2, b_sd=0), opened(alone / "cube.zarr"))
    part, single = (opened(folder / "replicates.zarr").G1 for folder in (whole, alone))
    np.testing.assert_array_equal(part[2, 0, ..., : single.shape[-1]], single)

    rows, labels = rows_of(whole), cube.teacher.values.tolist()
    assert list(rows[0]) == ["teacher", "b_sd", *rows_of(alone)[0]]
    assert [(row["H"], row["teacher"]) for row in rows] == list(product("25", labels))
    assert rows[2::3] == [{"teacher": labels[2], "b_sd": "1.0"} | row for row in rows_of(alone)]


def test_a_block_serves_only_the_models_that_it_names(sweeps):
    cheap = {"N": 1, "compute": ["bounds", "single_layer"]}
    blocks = [
        {"M": 2, "H": 2, "n": 1e18, "only": {"teacher": "none"}},  # too large for the teacher
        {"M": 1, "H": 1, "n": 1e4, "only": {"teacher": WRITTEN, "noise_sd": ["2e0"]}},
    ]
    settings = {"teacher": ["none", WRITTEN], "noise_sd": [1, 2], "precision": 0.5}
    config = tiny(grid=[cheap | block for block in blocks], **settings)
    assert parse_config(json.loads(json.dumps(config.resolved()))) == config
    grid = Grid(config)
    assert sorted(positions := [grid.position(s) for s in grid.studies.values()]) == positions
    cube = sweeps.cube(config)
    taught = cube.teacher.values[1]
    measured = cube.G1.to_series().dropna().reset_index()[["teacher", "noise_sd", "M"]]
    assert {*measured.itertuples(False)} == {("none", 1, 2), ("none", 2, 2), (taught, 2, 1)}
    assert cube.lambda_upper.count() == cube.lambda_upper.sel(teacher="none", M=2).count() == 2
    alone = sltsweep.learning_curve(1, 1, 1, 1e4, teacher=WRITTEN, noise_sd=2, precision=0.5)
    assert cube.G1.sel(teacher=taught, noise_sd=2, M=1, N=1, H=1, n_train=1e4) == alone.G1.item()


@pytest.mark.parametrize(
    ("only", "blocks", "message"),
    [
        ({"depth": [1, 3]}, 1, r"grid\[0\].only: no model has depth=3"),
        ({"activation": "silu"}, 1, "no model has activation=silu"),
        ({"precision": 0.1}, 1, "precision"),
        ({"depth": "two"}, 1, "only: .*two"),
        ("tanh", 1, "needs keys of the model"),
        ({"depth": 1}, 101, "the limit is 100 blocks"),
    ],
)
def test_a_block_that_names_no_model_is_refused(only, blocks, message):
    with pytest.raises(SweepError, match=message):
        tiny(grid=blocks * [{"M": 1, "N": 1, "H": 1, "n": 10, "only": only}], depth=[1, 2])


def test_draws_of_each_model_have_a_name_of_their_own(sweeps):
    config = tiny(H=1, n=1e3, precision=0.2, draws=4, noise_sd=[0.5], compute="hierarchical")
    (path,) = (sweeps.run(config) / "draws").iterdir()
    assert path.name == "noise_sd=0.5_M1_N1_H1_n1000.zarr"
    assert xr.open_datatree(path).posterior.attrs["noise_sd"] == 0.5


def test_learning_curve_keeps_the_listed_dimensions_and_shows_progress(monkeypatch):
    shares = []
    monkeypatch.setattr(ProgressBar, "show", lambda bar, share, text: shares.append(share))
    lists = {"activation": ["relu", "tanh"], "a_sd": np.array([1.0])}
    curve = sltsweep.learning_curve(1, 1, 2, [1e4, 1e6], 0.2, compute="single_layer", **lists)
    assert dict(curve.nG1.sizes) == {"activation": 2, "a_sd": 1, "n_train": 2}
    assert curve.nG1.sel(activation="tanh").notnull().all()
    assert 0 < shares[0] < max(shares[:-1]) < shares[-1] == 1


def test_plan_of_jobs_names_the_studies_of_each_model(tmp_path):
    config = tiny(teacher=["none", WRITTEN], noise_sd=[0.1, 1 / 3])
    studies = Grid(config).studies
    batches = make_batches(remaining_work(studies, Store(tmp_path)), config, on_cluster=True)
    write_plan(tmp_path / "plan", batches)
    assert {place for b in read_plan(tmp_path / "plan") for place in b.places} == set(studies)


def test_shared_task_is_timed_once():
    tally = Tally(Grid(tiny()))
    tally.count_time({"a": 1.0, "b": 2.0})
    tally.count_time({"b": 2.0, "c": 4.0})
    assert tally.cpu_seconds == 7


def test_label_stays_text_in_a_table_and_in_a_path(monkeypatch):
    monkeypatch.setattr(DrawnTeacher, "label", '=A1,"/../x')
    grid, file = Grid(tiny(H=1, teacher=[{"units": 1}])), io.StringIO()
    SummaryWriter(file, grid, {}).add_bounds_only_shapes()
    (row,) = csv.DictReader(io.StringIO(file.getvalue()))
    assert row["teacher"] == "'=A1,\"/../x"
    (study,) = grid.studies.values()
    assert _draws_name(grid, study, 10) == "teacher==A1,%22%2F..%2Fx_M1_N1_H1_n10.zarr"


def test_long_labels_give_draws_short_and_distinct_names(monkeypatch):
    monkeypatch.setattr(DrawnTeacher, "label", property(lambda self: "*" * 200 + str(self.seed)))
    grid = Grid(tiny(M=20_000, N=1, H=1e18, teacher={"units": 1, "seed": [0, 1]}))
    names = {_draws_name(grid, study, 1e23 / 3) for study in grid.studies.values()}
    assert len(names) == 2 and max(map(len, names)) <= 255


NEW_FIELD = """
import sys
from dataclasses import dataclass
from typing import Annotated

sys.modules["fcntl"] = None  # as on Windows
from sltsweep.model import problem

@dataclass(frozen=True)
class Model(problem.Model):
    floors: Annotated[int, "number of floors"] = 1

problem.Model = Model

import sltsweep
from sltsweep.cli import app

curve = sltsweep.learning_curve(1, 1, 2, 10, compute="bounds", floors=["1e1", 2], b_sd=[1])
print(curve.G1.dims, curve.floors.values.tolist(), curve.floors.long_name)
print(sltsweep.bounds(1, 1, 2).lambda_exact)
app(["bounds", "1", "1", "2"])
"""


def test_new_field_of_the_model_is_an_axis_even_without_fcntl_or_utf8():
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    printed = subprocess.check_output([sys.executable, "-c", NEW_FIELD], env=ascii_only, text=True)
    axis, exact, *table = printed.splitlines()
    assert axis == "('b_sd', 'floors', 'n_train') [2, 10] number of floors"
    assert exact == "2/3" and any("\\u03bb" in line for line in table)
