"""A figure as data. `static` draws it for papers and `interactive` for the page."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from sltsweep.report.words import number, tick

State = tuple[Any, ...]  # one value for each of a chart's selectors
LABELS = {"n": "sample size n", "H": "hidden units H", "M": "inputs M"}


class Line(NamedTuple):
    column: str  # its 95% band has the half width `column` + "_band", where the table has that
    label: str
    colour: str
    dash: Literal["solid", "dashed", "dotted", "dashdot"] = "solid"
    marker: Literal["circle", "square", "triangle", "diamond", ""] = ""  # none for theory
    width: float = 1.1  # in points


class Map(NamedTuple):
    """Colour is log₂ of `column`, centred on 0. A row whose "crossed" is 1 gets a cross."""

    y: str
    column: str
    cross_label: str = ""


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    caption: str
    table: pd.DataFrame  # sorted by the selectors, then by x
    selectors: list[str]
    x: str
    value_label: str
    lines: list[Line] = field(default_factory=list)
    map: Map | None = None
    log_y: bool = True
    notes: dict[State, str] = field(default_factory=dict)
    marks: dict[State, float] = field(default_factory=dict)  # the x of a vertical line

    def states(self) -> pd.DataFrame:
        """The selectors' values, each with its number of rows."""
        return self.table.groupby(self.selectors).size().reset_index(name="rows")

    def featured(self, count: int) -> list[State]:
        """States spread over the grid; where n is a selector, the last n that has most rows."""
        states = self.states()
        if "n" in self.selectors:
            others = [name for name in self.selectors if name != "n"]
            states = states.sort_values([*others, "rows", "n"]).drop_duplicates(others, keep="last")
        chosen = states.iloc[spread(len(states), count)]
        return list(chosen[self.selectors].itertuples(index=False, name=None))

    def fullest(self) -> State:
        """The last of the states with most measured values; on a ragged grid, some have few."""
        measured = [line.column for line in self.lines if line.marker]
        counts = self.table[measured].notna().sum(axis=1) if measured else 1
        totals = self.table.assign(count=counts).groupby(self.selectors)["count"].sum()
        last = totals.reset_index().iloc[::-1].nlargest(1, "count")
        return next(last[self.selectors].itertuples(index=False, name=None))

    def rows(self, state: State) -> pd.DataFrame:
        return self.table[(self.table[self.selectors] == list(state)).all(axis=1)]

    def describe(self, state: State) -> str:
        return ", ".join(f"{k} = {label(v)}" for k, v in zip(self.selectors, state, strict=True))

    def thinned(self, most_rows: int) -> "Chart":
        """Keep evenly spaced states until the table fits, and say so."""
        if len(self.table) <= most_rows:
            return self
        states = self.states()
        kept = states.iloc[spread(len(states), max(1, len(states) * most_rows // len(self.table)))]
        caption = f"{self.caption} The selectors offer {len(kept):,} of {len(states):,} choices."
        return replace(self, table=self.table.merge(kept[self.selectors]), caption=caption)

    def colour_limit(self) -> float:
        assert self.map is not None
        return max(float(np.log2(self.table[self.map.column]).abs().max()), 0.5)


def label(value: float) -> str:
    """A grid value in full, since two choices must not look alike."""
    return str(value) if isinstance(value, int) else number(value, 6)


def spread(size: int, count: int) -> np.ndarray:
    """At most `count` evenly spaced positions among `size`, with both ends."""
    return np.unique(np.linspace(size - 1, 0, min(size, count)).round().astype(int))


def axis_ticks(values: np.ndarray, count: int) -> list[tuple[int, str]]:
    """Ticks for a map's axis, which gives each grid value one step."""
    powers = np.flatnonzero(np.isclose(np.log10(values), np.log10(values).round(), 0, 1e-9))
    places = powers if len(powers) > 2 and len(values) > count else np.arange(len(values))
    chosen = [int(places[0])]
    for at in places:
        if at - chosen[-1] >= len(values) / count:
            chosen.append(int(at))
    return [(at, tick(values[at])) for at in chosen]


def colour_ticks(limit: float) -> list[tuple[float, str]]:
    step = 0.5 if limit < 1 else np.ceil(limit / 3)
    reach = int(limit / step)
    return [(float(at * step), number(2.0 ** (at * step), 2)) for at in range(-reach, reach + 1)]


def band(se: pd.Series, dof: pd.Series) -> pd.Series:
    """Half the width of a pointwise 95% t interval."""
    return se * stdtrit(dof.fillna(1e6).clip(1, 1e6), 0.975)
