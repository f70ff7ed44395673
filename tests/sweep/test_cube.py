"""Real measurements, from the store to the cube, with no workflow around them."""

import csv
import io
import json

import arviz_stats
import numpy as np
import pytest
import xarray as xr
from scipy.stats import norm
from studies import assert_mean
from sweep.support import ROOT, assert_same_results, opened, tiny
from sweep.sweeps import Sweeps

import sltsweep
from sltsweep.estimate.variables import SHAPE_VARIABLES, Status
from sltsweep.plan.estimators import CELL_VARIABLES, USUAL_VARIABLES
from sltsweep.plan.study import Outcome
from sltsweep.report.charts import charts
from sltsweep.report.health import status_counts
from sltsweep.report.results import Results
from sltsweep.sweep.config.grid import Grid
from sltsweep.sweep.cube import writer as layout
from sltsweep.sweep.cube.products import PRODUCT_VARIABLES
from sltsweep.sweep.cube.summary import SummaryWriter
from sltsweep.sweep.cube.tally import Flaw
from sltsweep.sweep.store import replay
from sltsweep.theory.table import THEORY_VARIABLES

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::FutureWarning")

VARIABLES = {*USUAL_VARIABLES, *PRODUCT_VARIABLES, *SHAPE_VARIABLES, *THEORY_VARIABLES}


@pytest.fixture(scope="module")
def fresh(tmp_path_factory, workers):
    return Sweeps(tmp_path_factory.mktemp("fresh"), workers).run(tiny())


def test_layout(fresh):
    cube = opened(fresh / "cube.zarr")
    assert dict(cube.sizes) == {"M": 1, "N": 1, "H": 2, "n_train": 2}
    assert set(cube.data_vars) == VARIABLES
    assert len({name.lower() for name in cube.variables}) == len(cube.variables)
    assert all(variable.attrs["long_name"] for variable in cube.variables.values())
    assert cube.G2_status.dtype.kind == "i"
    assert cube.G2_status.flag_meanings.split()[:2] == ["ok", "not_requested"]
    assert (cube.G1_status == 0).all() and (cube.G2_status == 0).all() and (cube.G2 > 0).all()
    assert cube.lambda_exact.sel(H=2).item() == 2 / 3
    assert json.loads(cube.config)["precision"] == 0.1
    assert (cube.attrs["name"], cube.format_version) == ("tiny", 1)
    assert cube.cpu_seconds > 0


def test_replicates_and_table_agree_with_the_cube(fresh):
    cube, replicates = opened(fresh / "cube.zarr"), opened(fresh / "replicates.zarr")
    assert (abs(replicates.G2.mean("replicate") - cube.G2) <= 3 * cube.G2_se).all()
    with (fresh / "summary.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [float(row["G2"]) for row in rows] == cube.G2.values.ravel().tolist()
    assert (rows[-1]["H"], rows[-1]["G2_status"]) == ("2", "ok")
    assert float(rows[-1]["nG1"]) == 1e6 * cube.G1.values.ravel()[-1]
    for name in ("G1", "G1_se", "G2", "G2_se"):
        assert (cube[f"n{name}"] == cube.n_train * cube[name]).all()


def test_learning_curve_equals_the_sweep_and_joins_over_models(fresh):
    curve = sltsweep.learning_curve(M=1, N=1, H=2, n=np.array([1e6, 10]), precision=0.1)
    assert_same_results(curve, opened(fresh / "cube.zarr").sel(M=1, N=1, H=2))
    other = sltsweep.learning_curve(1, 1, 2, [10, 1e6], compute="bounds", activation="erf")
    joined = xr.concat([curve, other], "activation")
    assert joined.G1.sel(activation="erf").isnull().all()
    assert joined.G1.sel(activation="tanh").notnull().all()


def test_sweep_grown_in_steps_equals_a_fresh_one(sweeps, fresh):
    sweeps.run(tiny(H=1, n=10, precision=0.2))
    before = sweeps.files()
    narrow = sweeps.cube(tiny(H=1))
    assert sweeps.left(tiny()) == [(1, 1, 2)]
    grown = sweeps.cube(tiny())
    assert_same_results(grown, opened(fresh / "cube.zarr"))
    assert_same_results(grown.sel(H=[1]), narrow)
    assert before.items() <= sweeps.files().items()


def test_finished_work_is_reused_only_by_its_own_model_and_seed(sweeps):
    cheap = {"H": 1, "compute": "single_layer"}
    sweeps.run(tiny(**cheap))
    before = sweeps.files()
    sweeps.run(tiny(**cheap))
    assert sweeps.files() == before
    assert sweeps.left(tiny(**cheap)) == []
    for change in ({"seed": 1}, {"activation": "erf"}, {"teacher": {"units": 1}}, {"b_sd": 2}):
        assert sweeps.left(tiny(**cheap, **change)) == [(1, 1, 1)]


def test_damaged_store_gives_pending_cells_and_then_the_same_cube(sweeps):
    config = tiny(compute="single_layer")
    whole = sweeps.cube(config)
    for path, content in sweeps.files().items():
        path.write_bytes(content[:-9])
    partial = opened(sweeps.assemble(config) / "cube.zarr")
    pending = partial.G1_status == Status.PENDING
    assert pending.any() and partial.G1.where(pending).isnull().all()
    assert_same_results(sweeps.cube(config), whole)


def test_sparse_grid_in_many_blocks_puts_each_value_in_its_place(sweeps, monkeypatch):
    blocks = [
        {"M": 1, "N": [1, 2], "H": [1, 3], "n": 1e23, "compute": "single_layer"},
        {"M": 2, "N": 2, "H": 2, "n": [5, 1e23], "compute": "single_layer"},
        {"M": 7, "N": 1, "H": 1e18, "compute": "bounds"},
    ]
    whole = sweeps.run(tiny(grid=blocks))
    cube = opened(whole / "cube.zarr")
    assert cube.G1.count() == 6 and cube.lambda_bound.count() == 1 and cube.G2.count() == 0
    assert ((cube.G1_status == Status.NOT_REQUESTED) == cube.G1.isnull()).all()
    alone = sltsweep.learning_curve(1, 2, 3, 1e23, 0.1, compute="single_layer")
    assert cube.G1.sel(M=1, N=2, H=3, n_train=1e23) == alone.G1.item()
    assert (whole / "summary.csv").read_text().splitlines()[-1].startswith(f"7,1,{10**18},,")
    monkeypatch.setattr(layout, "_BLOCK_CELLS", 6)
    pieces = sweeps.assemble(tiny(grid=blocks))
    for name in ("cube.zarr", "replicates.zarr"):
        assert_same_results(opened(pieces / name), opened(whole / name))


def test_bounds_need_no_n_and_no_store(sweeps):
    config = tiny(grid={"M": 100, "N": 100, "H": 1e4, "compute": "bounds"})
    cube = opened(sweeps.assemble(config) / "cube.zarr")
    assert cube.sizes["n_train"] == 0
    assert cube.lambda_bound.item() == sltsweep.bounds(100, 100, 10_000).lambda_bound == 170_000


def test_arviz_reads_the_draws(sweeps):
    tree = xr.open_datatree(sweeps.run(tiny(H=2, n=10, draws=8)) / "draws/M1_N1_H2_n10.zarr")
    assert tree.posterior["b"].dims == ("chain", "draw", "unit", "input")
    assert tree.posterior["a"].shape[1:] == (8, 2, 1)
    assert np.isfinite(arviz_stats.ess(tree)["b"]).all()


@pytest.mark.parametrize("n", [30, 5000, 1e6])  # as drawn, compressed, and on a rule for q(x)
def test_draws_carry_their_data_and_log_likelihood(sweeps, n):
    keys = {"teacher": {"a": [[1]], "b": [[2]]}, "noise_sd": 0.5, "a_sd": 2, "b_sd": 1.5}
    config = tiny(H=1, n=n, draws=100, compute="hierarchical", precision=0.1, **keys)
    (path,) = (sweeps.run(config) / "draws").iterdir()
    tree = xr.open_datatree(path).load()
    x, y = tree.constant_data.x.values[:, 0], tree.observed_data.y.values[:, 0]
    weight = tree.constant_data.weight.values if n > 1e4 else np.ones(n)
    f = tree.posterior.a.values[..., 0] * np.tanh(tree.posterior.b.values[..., 0] * x)
    sd = 0.5 / np.sqrt(weight)
    assert weight.sum() == pytest.approx(n)
    np.testing.assert_allclose(tree.log_likelihood.y, norm.logpdf(y, f, sd))
    # Stein's identity in a holds only if the draws are of these data.
    score = np.sum(f * (y - f) / sd**2, axis=-1) - tree.posterior.a.values[..., 0, 0] ** 2 / 4
    assert_mean(score.ravel(), -1)


def test_a_sweep_of_criteria_alone_has_its_cube_table_and_figures(sweeps):
    config = tiny(H=1, n=5, compute="criteria", precision=0.2)
    assert (opened(sweeps.assemble(config) / "cube.zarr").loo_status == Status.PENDING).all()
    folder = sweeps.run(config)
    cube = opened(folder / "cube.zarr")
    assert set(cube.data_vars) == VARIABLES | set(CELL_VARIABLES) and cube.G2.isnull().all()
    assert all(cube[name].notnull().all() for name in set(cube.data_vars) - VARIABLES)
    with (folder / "summary.csv").open() as file:
        assert [float(row["waic"]) for row in csv.DictReader(file)] == list(cube.waic.data.flat)
    results = Results.read(cube)
    figures = {chart.name: chart for chart in charts(results)}
    assert figures["criteria_rmse"].table.waic_rmse.tolist() == list(cube.waic_rmse.data.flat)
    assert status_counts(results).ok["wbic"] == 1


def test_error_outside_a_task_fails_only_its_shape(sweeps, monkeypatch):
    config, measure = tiny(compute="single_layer"), replay.measure
    sweeps.run(config)

    def broken_at_two_units(study):
        outcome = yield from measure(study)
        if study.shape.H == 2:
            raise ArithmeticError("on purpose")
        return outcome

    monkeypatch.setattr(replay, "measure", broken_at_two_units)
    cube = opened(sweeps.assemble(config) / "cube.zarr")
    assert cube.G1_status.values.ravel().tolist() == [Status.OK] * 2 + [Status.FAILED] * 2
    assert json.loads(cube.problems)[0] == dict(
        variable="G1", M=1, N=1, H=2, n=10, reason="ArithmeticError: on purpose"
    )


def test_reason_stays_text_in_a_spreadsheet():
    grid, file = Grid(tiny(H=1, n=10)), io.StringIO()
    flaw = Flaw("G1", {}, 10.0, '=SUM(A1),"x"\r\n@y')
    nothing = Outcome(cells={}, shape={}, replicates={}, draws={}, reasons={})
    SummaryWriter(file, grid, {}).add(grid.studies[1, 1, 1], nothing, [flaw])
    (row,) = csv.DictReader(io.StringIO(file.getvalue()))
    assert row["problems"] == 'G1: =SUM(A1),"x" @y'


def test_manual_names_every_variable():
    text = (ROOT / "docs/cube.md").read_text(encoding="utf-8")
    assert [name for name in VARIABLES if f"`{name.removesuffix('_se')}`" not in text] == []
