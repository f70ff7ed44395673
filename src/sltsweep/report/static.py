"""Charts as PDF and PNG, a panel for each of a few states. No browser and no global backend."""

import re
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.patheffects import withStroke
from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator

from sltsweep.report.chart import LABELS, Chart, axis_ticks, colour_ticks
from sltsweep.report.words import number, tick

PANELS, COLUMNS = 12, 3
_MARKERS = {"circle": "o", "square": "s", "triangle": "^", "diamond": "D"}
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,  # journals refuse Type 3
}


@mpl.rc_context(_STYLE)
def write_figures(charts: list[Chart], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for chart in charts:
        figure = draw(chart)
        figure.savefig(folder / f"{chart.name}.pdf", metadata={"CreationDate": None})
        figure.savefig(folder / f"{chart.name}.png")


@mpl.rc_context(_STYLE)
def draw(chart: Chart) -> Figure:
    states = chart.featured(PANELS)
    columns = 2 if len(states) == 4 else min(len(states), COLUMNS)
    rows = -(-len(states) // columns)
    size = (7.2 if columns > 1 else 5.6, 0.7 + rows * (2.0 if columns > 2 else 2.8))
    layout = ConstrainedLayoutEngine(rect=(0, 0, 0.98, 1))  # it allows nothing for a title's width
    figure = Figure(figsize=size, dpi=200, layout=layout)
    for index, state in enumerate(states):
        axes = figure.add_subplot(rows, columns, index + 1)
        note = re.sub(r"\^(\S+?)(,|$)", r"$^{\1}$\2", chart.notes.get(state, ""))
        axes.set_title(f"{chart.describe(state)}\n{note}".strip(), y=1)
        if chart.map:
            image = _draw_map(axes, chart, chart.rows(state))
        else:
            _draw_lines(axes, chart, chart.rows(state))
        if state in chart.marks:
            axes.axvline(chart.marks[state], color="grey", lw=0.8, label="first transition")
        if index + columns >= len(states):
            axes.set_xlabel(LABELS[chart.x])
        if index % columns == 0:
            axes.set_ylabel(LABELS[chart.map.y] if chart.map else chart.value_label)
    legend = {
        text: handle
        for axes in figure.axes
        for handle, text in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if legend:
        across = 3 if columns > 1 and len(legend) != 4 else 2
        figure.legend(
            legend.values(), legend, loc="outside upper center", ncols=across, frameon=False
        )
    if chart.map:
        bar = figure.colorbar(image, ax=figure.axes, label=chart.value_label, aspect=15 + 8 * rows)
        at, texts = zip(*colour_ticks(chart.colour_limit()), strict=True)
        bar.set_ticks(at, labels=texts)
    # Lay out once: each file would otherwise do it again, and it is most of the cost.
    layout.execute(figure)
    figure.set_layout_engine(None)
    return figure


def _draw_lines(axes: Axes, chart: Chart, rows: pd.DataFrame) -> None:
    x = rows[chart.x].to_numpy(float)
    axes.set(xscale="log", yscale="log" if chart.log_y else "linear")
    for line in chart.lines:
        y = rows[line.column].to_numpy()
        y = np.where(y > 0, y, np.nan) if chart.log_y else y
        if np.isnan(y).all():
            continue
        style: dict[str, Any] = {
            "color": line.colour,
            "linestyle": line.dash,
            "label": line.label,
            "lw": line.width,
        }
        if not line.marker and chart.x == "n":
            axes.axhline(y[0], zorder=1.5, **style)
            continue
        lone = "_" if np.isfinite(y).sum() == 1 else None  # a line needs two points
        marker, size = (_MARKERS[line.marker], 2.8) if line.marker else (lone, 10)
        # Dashes go on top: a measurement that meets Λ at every H would hide it.
        layer = 3 if line.marker else 2 if line.dash == "solid" else 4
        axes.plot(x, y, marker=marker, markersize=size, zorder=layer, **style)
        if (half := rows.get(f"{line.column}_band")) is not None:
            low = np.maximum(y - half, y / 10) if chart.log_y else y - half
            axes.fill_between(x, low, y + half, color=line.colour, alpha=0.25, linewidth=0.8)
    if len(x) == 1:
        axes.set_xlim(x[0] / 3, x[0] * 3)
    apart = (np.diff(np.log(x)) > np.log(x[-1] / x[0]) / 6).all()  # then each can have its tick
    ticks = x if apart else _log_ticks(*axes.get_xlim(), whole=True)
    axes.xaxis.set(major_locator=FixedLocator(list(ticks)), minor_locator=NullLocator())
    if chart.log_y:
        ticks = _log_ticks(*axes.get_ylim())
        axes.yaxis.set(major_locator=FixedLocator(list(ticks)), minor_locator=NullLocator())
    else:  # the default follows the panel's size, and would change the labels after the layout
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(lambda value, _: tick(value))
    axes.yaxis.set_major_formatter(lambda value, _: number(value).replace("-", "−"))


def _log_ticks(low: float, high: float, whole: bool = False) -> np.ndarray:
    """About four round values, however many decades the axis spans."""
    if high < 6 * low:
        locator = MaxNLocator(5, steps=[1, 2, 5, 10], integer=whole)
        return np.asarray(locator.tick_values(low, high))
    first, last = int(np.ceil(np.log10(low))), int(np.floor(np.log10(high)))
    if high < 300 * low:
        sizes = [1, 2, 5] if high < 30 * low else [1, 3]
        return np.outer(10.0 ** np.arange(first - 1, last + 1), sizes).ravel()
    return 10.0 ** np.arange(last, first - 1, -((last - first) // 5 + 1))


def _draw_map(axes: Axes, chart: Chart, rows: pd.DataFrame) -> AxesImage:
    assert chart.map is not None
    xs, across = np.unique(rows[chart.x], return_inverse=True)
    ys, up = np.unique(rows[chart.map.y], return_inverse=True)
    grid = np.full((len(ys), len(xs)), np.nan)
    grid[up, across] = np.log2(rows[chart.map.column])
    limit = chart.colour_limit()
    colours = mpl.colormaps["RdBu"].with_extremes(bad="#BBBBBB")
    image = axes.imshow(
        grid, colours, vmin=-limit, vmax=limit, origin="lower", aspect="auto", interpolation="none"
    )
    axes.set_xticks(*zip(*axis_ticks(xs, 4 if xs[-1] > 999 else 5), strict=True))
    axes.set_yticks(*zip(*axis_ticks(ys, 7), strict=True))
    if chart.map.cross_label and (crossed := rows.crossed.to_numpy() == 1).any():
        size = np.clip(100 / max(grid.shape), 1.5, 6) ** 2
        label = chart.map.cross_label
        crosses = axes.scatter(across[crossed], up[crossed], size, "black", marker="x", lw=0.8)
        crosses.set(label=label, path_effects=[withStroke(linewidth=2, foreground="white")])
    return image
