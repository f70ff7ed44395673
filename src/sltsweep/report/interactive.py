"""Charts for the page: one hvplot figure each, and a table from which report.js refills it.

Embedding a figure for every state of the selectors would cost time and size in each state.
"""

import base64
from typing import Any

import holoviews as hv
import hvplot.pandas  # noqa: F401  (adds DataFrame.hvplot)
import numpy as np
import pandas as pd
from bokeh.embed import json_item
from bokeh.models import (
    CustomJSTicker,
    CustomJSTickFormatter,
    DataRange1d,
    FixedTicker,
    HoverTool,
)
from bokeh.models.annotations import ColorBar, Span

from sltsweep.report.chart import LABELS, Chart, axis_ticks, colour_ticks, label

_FRAME = {"responsive": True, "height": 400, "hover": False, "fontscale": 1.15}
# hvplot lays the glyphs out on this; the page then puts the chosen state's rows in its place.
_PLACEHOLDER = pd.DataFrame({"x": [1.0, 2.0], "y": [1.0, 2.0], "z": [1.0, 2.0]})


def embed(chart: Chart) -> dict[str, Any]:
    """All that report.js needs of a chart."""
    plot, columns = _map(chart) if chart.map else _lines(chart)
    plot.toolbar.logo, plot.toolbar.active_scroll, plot.name = None, None, chart.name
    states = chart.states()
    keys = list(states[chart.selectors].itertuples(index=False, name=None))
    return {
        "name": chart.name,
        "item": json_item(plot),
        "logY": chart.log_y,
        "isMap": chart.map is not None,
        "choices": [[label(value) for value in key] for key in keys],
        "notes": [chart.notes.get(key, "") for key in keys],
        "marks": [chart.marks.get(key) for key in keys] if chart.marks else [],
        "ends": states.rows.cumsum().tolist(),
        "first": keys.index(chart.fullest()),
        "columns": {
            name: base64.b64encode(np.asarray(values, dtype="<f4").tobytes()).decode()
            for name, values in columns.items()
        },
    }


def _lines(chart: Chart) -> tuple[Any, dict[str, Any]]:
    draw, layers, columns = _PLACEHOLDER.hvplot, [], {"x": chart.table[chart.x]}
    for line in (line for line in chart.lines if chart.table[line.column].notna().any()):
        columns[line.column] = chart.table[line.column]
        style = {"x": "x", "y": "y", "color": line.colour, "label": line.label, **_FRAME}
        if (band := f"{line.column}_band") in chart.table:
            columns[band] = chart.table[band]
            area = draw.area(y2="z", alpha=0.25, line_color=line.colour, **style)
            layers.append((line.column, "band", area))
        curve = draw.line(line_dash=line.dash, line_width=1.8 * line.width, **style)
        layers.append((line.column, "line" if line.marker else "theory", curve))
        if line.marker:
            layers.append(
                (line.column, "points", draw.scatter(marker=line.marker, size=40, **style))
            )
    overlay = hv.Overlay([layer for _, _, layer in layers]).opts(
        logx=True,
        logy=chart.log_y,
        xlabel=LABELS[chart.x],
        ylabel=chart.value_label,
        title="",
        legend_position="right",
        show_grid=True,
    )
    plot = hv.render(overlay, backend="bokeh")
    for renderer, (column, role, _) in zip(plot.renderers, layers, strict=True):
        renderer.tags = [role, column]
    plot.x_range, plot.y_range = DataRange1d(), DataRange1d(only_visible=True)
    plot.legend.click_policy = "hide"
    plot.legend.location = "top_left"
    # Bokeh's own ticks bunch at the top of a log axis that spans under two decades.
    ticks = "return logTicks(cb_data.start, cb_data.end)"
    plot.xaxis.ticker = CustomJSTicker(major_code=f"{ticks}.filter(Number.isInteger)")
    if chart.log_y:
        plot.yaxis.ticker = CustomJSTicker(major_code=ticks)
    plot.axis.formatter = CustomJSTickFormatter(code="return tickLabel(tick)")
    plot.add_layout(Span(dimension="height", line_color="grey", name="mark"))
    for grid, axis in zip([*plot.xgrid, *plot.ygrid], [*plot.xaxis, *plot.yaxis], strict=True):
        grid.ticker = axis.ticker
    points = [renderer for renderer in plot.renderers if renderer.tags[0] in ("points", "theory")]
    tooltips = [(chart.x, "@x{%.6g}"), (chart.value_label, "@y{%.5g}"), ("95% band ±", "@half")]
    formats = {"@x": "printf", "@y": "printf"}
    plot.add_tools(HoverTool(renderers=points, tooltips=tooltips, formatters=formats))  # type: ignore[arg-type]
    return plot, columns


def _map(chart: Chart) -> tuple[Any, dict[str, Any]]:
    assert chart.map is not None
    table, limit = chart.table, chart.colour_limit()
    xs, across = np.unique(table[chart.x], return_inverse=True)
    ys, up = np.unique(table[chart.map.y], return_inverse=True)
    columns = {"x": across, "y": up, "ratio": table[chart.map.column]}
    columns |= {"across": table[chart.x], "up": table[chart.map.y]}
    layers = _PLACEHOLDER.hvplot.heatmap("x", "y", "z", cmap="RdBu", clim=(-limit, limit), **_FRAME)
    if chart.map.cross_label:
        columns["crossed"] = table.crossed
        # On a white disc, which shows on the darkest tile.
        style = {"marker": "circle_x", "color": "white", "line_color": "black", "size": 120}
        layers *= _PLACEHOLDER.hvplot.scatter("x", "y", **style, **_FRAME)
    layers = layers.opts(
        xlabel=LABELS[chart.x],
        ylabel=LABELS[chart.map.y],
        xticks=axis_ticks(xs, 12),
        yticks=axis_ticks(ys, 12),
        xlim=(-0.5, len(xs) - 0.5),
        ylim=(-0.5, len(ys) - 0.5),
        bgcolor="#BBBBBB",
    )
    plot = hv.render(layers, backend="bokeh")
    for renderer, role in zip(plot.renderers, ["tiles", "crosses"], strict=False):
        renderer.tags = [role]
    bar, ticks = plot.select_one(ColorBar), dict(colour_ticks(limit))
    bar.update(title=chart.value_label, ticker=FixedTicker(ticks=list(ticks)))
    bar.major_label_overrides = {int(at) if at % 1 == 0 else at: text for at, text in ticks.items()}
    tooltips = [(chart.x, "@across"), (chart.map.y, "@up"), (chart.value_label, "@ratio")]
    plot.add_tools(HoverTool(renderers=plot.renderers[:1], tooltips=tooltips))
    return plot, columns
