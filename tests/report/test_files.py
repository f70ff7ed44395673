"""What is written, for full, odd and hostile cubes."""

import csv
import json
import os
import re
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import holoviews as hv
import matplotlib as mpl
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from report.synthetic import (
    bounds_cube,
    criteria_cube,
    fail,
    kernel_cube,
    leave_out,
    measured_cube,
    teacher_cube,
    with_axes,
)

from sltsweep.estimate.variables import Status
from sltsweep.report.charts import charts
from sltsweep.report.claims import judge
from sltsweep.report.health import diagnostics, problems
from sltsweep.report.interactive import embed
from sltsweep.report.page import render_page
from sltsweep.report.results import Results
from sltsweep.report.static import draw, write_figures
from sltsweep.report.tables import lambda_table
from sltsweep.report.words import number, with_error

NAME = r"</title><script>window.hacked=1</script>{{7*7}} \input{x}"
REASON = '=HYPERLINK("x")</td><img src=x onerror="window.hacked=1">'
CAPTIONS = Path(__file__).parents[2] / "workflow/report/figure.rst"
SETTINGS = {"text.usetex": True, "savefig.dpi": 20, "font.size": 40, "savefig.bbox": "tight"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Written from Jupyter, by a user with settings of their own and no home to write to."""
    folder = tmp_path_factory.mktemp("with space")
    cube = with_axes(axes={"activation": ["tanh", "silu"]}, M=[1], H=(2, 32))
    cube = fail(cube, REASON, activation="silu", M=1, N=1, H=2, n_train=1e5).assign_attrs(name=NAME)
    cube = cube.assign_coords(activation=np.array(["tanh", "silu"], object)).drop_vars("teacher")
    with pytest.warns(UserWarning, match="onsolidated"):
        cube.to_zarr(folder / "cube.zarr")
    for name in ("summary.csv", "home"):
        (folder / name).touch()
    (folder / "matplotlibrc").write_text("\n".join(f"{k}: {v}" for k, v in SETTINGS.items()))
    environment = {name: text for name, text in os.environ.items() if not name.startswith("XDG_")}
    environment |= {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    environment |= {"HOME": str(folder / "home")}  # a file, since root can write to any folder
    command = [sys.executable, "-m", "sltsweep.report", "cube.zarr"]
    subprocess.run(command, cwd=folder, env=environment, check=True)
    return folder


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def named(name, cube):
    (chart,) = (chart for chart in charts(Results.read(cube)) if chart.name == name)
    return chart


def test_every_figure_is_a_pdf_and_a_png(folder):
    names = ["learning_curves", "by_activation", "scaling", "free_energies"]
    names += ["ratio_map", "closed_form_map", "lambda_upper_map"]
    starts = {path.name: path.read_bytes()[:4] for path in (folder / "figures").iterdir()}
    kinds = {"pdf": b"%PDF", "png": b"\x89PNG"}
    assert starts == {f"{name}.{kind}": start for name in names for kind, start in kinds.items()}


def test_claims_file(folder):
    claims = {row["id"]: row for row in rows_of(folder / "claims.csv")}
    assert claims["theorem_1"]["verdict"] == "supported"
    assert claims["theorem_1"]["comparisons"] == str(4 * 14 - 1)
    assert "; activation = silu: 27 of 27 | Cells compared" in claims["theorem_1"]["evidence"]


def test_page_links_to_the_paper_and_the_tables(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    links = re.findall('href="([^#]+?)"', page[page.index("<header>") : page.index("</header>")])
    tables = ["summary.csv", "claims.csv", "problems.csv", "lambda.tex"]
    assert links == ["https://arxiv.org/abs/2607.23397", *tables]


def test_users_text_stays_text(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;window.hacked=1&lt;/script&gt;{{7*7}}" in page
    assert "<script>window.hacked" not in page
    assert "<img src=x" not in page
    (row,) = rows_of(folder / "problems.csv")
    assert (row["activation"], row["status"], row["reason"]) == ("silu", "failed", "'" + REASON)
    assert "input" not in (folder / "lambda.tex").read_text()


def test_figures_ignore_the_settings_of_a_notebook_and_leave_them(tmp_path):
    figures = charts(Results.read(bounds_cube(M=[1])))[:1]
    write_figures(figures, tmp_path / "plain")
    with mpl.rc_context(SETTINGS):
        write_figures(figures, tmp_path / "set")
        assert mpl.rcParams["font.size"] == 40
    plain, other = ((tmp_path / name / "scaling.png").read_bytes() for name in ("plain", "set"))
    assert plain == other


def test_the_page_ignores_a_notebook_that_draws_hvplot_with_matplotlib(monkeypatch):
    (chart, *_) = charts(Results.read(bounds_cube()))
    hv.renderer("matplotlib")
    monkeypatch.setattr(hv.Store, "current_backend", "matplotlib")
    assert '"line_width": 5.76' in json.dumps(embed(chart)["item"])
    assert hv.Store.current_backend == "matplotlib"


def test_latex_row():
    cube = measured_cube(M=[2], N=[2], H=[2], n=[1e12])
    cube["lambda_measured"].values[:], cube["G2"].values[:] = 1.6712, 1.66e-12
    cube["lambda_upper"].values[:], cube["lambda_measured_status"].values[:] = (
        5 / 3,
        Status.SLOW_MIXING,
    )
    assert lambda_table(Results.read(cube)).splitlines()[5:8] == [
        r"$2$ & $2$ & $2$ & $2$ & $2.52$ & $2$ & $5/3$ & $5/3$ & $1.671 \pm 0.017^\dagger$ & "
        r"$10^{12}$ & $1.660 \pm 0.017$ \\",
        r"\bottomrule",
        r"\multicolumn{11}{l}{$^\dagger$ Its status is not ok.} \\",
    ]


def test_health_gives_thresholds():
    rows = {row.name: row.threshold for row in diagnostics(Results.read(measured_cube()))}
    assert rows["relative standard error of G₂"] == "at most 0.02 (precision)"
    assert rows["relative standard error of F₂"] == "at most 0.04 (2 × precision)"
    assert rows["split R-hat"] == "at most 1.1"


def all_failed():
    cube = measured_cube(M=[1], H=[2], n=[100]).drop_vars(["lambda_measured", "G1", "F1"])
    return fail(cube, "out of memory", M=1, N=1, H=2, n_train=100)


@pytest.mark.parametrize(
    ("make", "names", "phrase"),
    [
        (
            lambda: measured_cube(M=[1], H=[2], n=[100]),
            ["learning_curves", "free_energies"],
            "1 cell",
        ),
        (bounds_cube, ["scaling", "closed_form_map"], "bounds only"),
        (lambda: bounds_cube(M=[1], H=[2], activation="relu"), [], "0 shapes"),
        (all_failed, [], "out of memory"),
    ],
    ids=["one cell", "bounds only", "nothing known", "all failed"],
)
def test_odd_cubes_leave_empty_figures_out(make, names, phrase):
    results = Results.read(make())
    figures = charts(results)
    assert [chart.name for chart in figures] == names
    assert phrase in render_page(results, judge(results), figures, problems(results))
    assert lambda_table(results).endswith("\\end{tabular}\n")
    assert all(len(draw(chart).axes) for chart in figures)


def test_fitted_exponent_rests_on_ok_cells():
    cube = measured_cube(n=[1e6])
    cube["G2"] = cube.G2 * 0 + (cube.H**0.7).where(cube.H < 32, 1)
    cube["G2_status"].loc[{"H": 32}] = Status.IMPRECISE
    assert named("scaling", cube).notes[0, 2, 1, 1e6] == "n·G₂ ∝ H^0.70, M/(M+1) = 0.67"


def test_curves_mark_transitions_the_peak_and_the_change_of_design():
    cube = teacher_cube(M=[1], H=[2, 32])
    cube["G2_transitions"][0, 0, 0], cube["G2_transition_n"][0, 0, 0] = 0, np.nan
    chart = named("weight_scale", cube)
    assert list(chart.notes.values()) == ["0 transitions", "1 transition from n = 3,200"]
    marks = [
        {
            mark.label: chart.rows(state)[mark.column].dropna().round().tolist()
            for mark in chart.marks
        }
        for state in chart.featured(2)
    ]
    assert marks == [
        {"n = H": [], "design changes": [316], "first transition": []},
        {"n = H": [32], "design changes": [316], "first transition": [3200]},
    ]


def test_the_map_flags_ok_shapes_that_meet_the_sharper_bound():
    cube = leave_out(measured_cube(M=[2], H=[4, 8, 16, 32, 64], noise=0.001), H=64)
    cube["lambda_measured"].values[0, 0, 1:3] *= [0.9, np.nan]
    cube["lambda_measured_status"].values[0, 0, 2:4] = Status.NOT_LEVELLED, Status.SLOW_MIXING
    table = named("lambda_upper_map", cube).table
    np.testing.assert_allclose(table.ratio, [1, 0.9, np.nan, 1], atol=0.005)
    assert table.flagged.tolist() == [True, False, False, False]


def test_a_large_chart_keeps_whole_curves_and_says_so():
    curves = named("learning_curves", measured_cube()).thinned(4 * 14)
    assert curves.states().rows.tolist() == [14] * 4
    assert "4 of 8 choices" in curves.caption


def test_figures_have_no_clipped_or_overlapping_text():
    taught = with_axes(teacher_cube, axes={"noise_sd": [0.1, 1.0]}, M=[1], H=(1, 2, 32))
    figures = charts(
        Results.read(taught.assign_coords(noise_sd=["$x_$", "a long label, of words"]))
    )
    figures += charts(Results.read(bounds_cube(M=(1, 10, 100), N=(1, 9, 100), H=(1, 10**18))))
    figures.append(named("lambda_upper_map", measured_cube()))
    deep = with_axes(kernel_cube, axes={"depth": [1, 2, 8]}, M=[2], H=(2, 32))
    figures += [named(name, deep) for name in ("depth", "two_limits")]
    figures += [
        chart for chart in charts(Results.read(criteria_cube())) if "criteria" in chart.name
    ]
    assert {chart.name for chart in figures} >= set(re.findall(r'"(\w+)":', CAPTIONS.read_text()))
    for chart in figures:
        figure = draw(chart)
        canvas, boxes = FigureCanvasAgg(figure), []

        def record(text, renderer, boxes=boxes):
            if text.get_visible() and text.get_text():
                boxes.append((text.get_text(), text.get_window_extent(renderer)))

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Text, "draw", record)
            canvas.draw()
        assert not [text for text, box in boxes if figure.bbox.count_contains(box.corners()) < 4]
        assert not [(a, b) for (a, at), (b, bt) in combinations(boxes, 2) if at.overlaps(bt)]


def test_numbers_as_printed():
    assert [number(x) for x in (13737.2, 2 / 3, 1e23, 3.162e11)] == [
        "13,737",
        "0.6667",
        "10²³",
        "3.162×10¹¹",
    ]
    assert with_error(0.98812, 0.0101) == "0.988 ± 0.010"


def test_page_opens_on_a_shape_with_a_whole_curve():
    cube = measured_cube(M=[1], N=[1], H=(1, 2, 32))
    cube["G2"].loc[{"H": 32}] = np.nan
    assert named("learning_curves", cube).fullest() == (0, 1, 1, 2)
