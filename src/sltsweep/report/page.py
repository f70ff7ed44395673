"""report.html: one file that needs no network."""

import json
from collections import Counter

import pandas as pd
from bokeh.resources import Resources
from jinja2 import Environment, PackageLoader, StrictUndefined

from sltsweep.report import health, words
from sltsweep.report.chart import Chart
from sltsweep.report.claims import Claim
from sltsweep.report.interactive import embed
from sltsweep.report.results import Results

# These keep the page of any cube under 20 MB.
FIRST_CHART_ROWS, CHART_ROWS = 100_000, 20_000
PROBLEM_ROWS, REASON_LENGTH = 2000, 1000


def render_page(
    results: Results, claims: list[Claim], charts: list[Chart], problems: pd.DataFrame
) -> str:
    charts = [c.thinned(CHART_ROWS if i else FIRST_CHART_ROWS) for i, c in enumerate(charts)]
    templates = Environment(
        loader=PackageLoader("sltsweep.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    # Jinja would sort the keys, and Bokeh must meet each model before any reference to it.
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    templates.filters |= {"number": words.number, "counted": words.counted, "place": words.place}
    attrs = dict(results.attrs)
    attrs.pop("problems", None)
    return templates.get_template("report.html").render(
        name=attrs.pop("name", "sweep"),
        config=json.dumps(json.loads(attrs.pop("config", "{}")), indent=2, ensure_ascii=False),
        cpu_seconds=attrs.pop("cpu_seconds", None),
        versions=attrs,
        results=results,
        claims=claims,
        verdicts=Counter(claim.verdict for claim in claims),
        charts=charts,
        embedded=[embed(chart) for chart in charts],
        bokeh=Resources(mode="inline", components=["bokeh"], log_level="warn").js_raw
        if charts
        else [],
        statuses=health.status_counts(results),
        diagnostics=health.diagnostics(results),
        problem_count=len(problems),
        problems=list(problems[:PROBLEM_ROWS].itertuples()),
        reason_length=REASON_LENGTH,
    )
