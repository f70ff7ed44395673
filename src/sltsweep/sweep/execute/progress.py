"""How far long work has come. No time left is given: each round decides whether another follows."""

import json
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self, TextIO

from tqdm import tqdm

from sltsweep.sweep.execute.batches import duration
from sltsweep.sweep.files import write_whole


class ProgressBar:
    """A bar in a terminal or a notebook, and ever rarer lines in a log.

        with ProgressBar("learning_curve") as bar:
            bar.show(0.4, "12 tasks done")

    Work that ends within `delay` seconds shows nothing.
    """

    def __init__(self, title: str, delay: float = 3.0) -> None:
        self._title, self._started = title, time.monotonic()
        self._due = self._started + delay
        self._state: tuple[float, str] | None = None
        self._shown: tuple[float, str] | None = None
        self._bar: Any = None
        self._live = _in_notebook() or sys.stderr.isatty()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._shown not in (None, self._state):
            self._draw()
        if self._bar is not None:
            self._bar.close()

    def show(self, share: float, text: str) -> None:
        """`share` is of the work foreseen so far, and so may fall. Cheap enough for any loop."""
        self._state = min(share, 1.0), text
        if time.monotonic() >= self._due:
            self._draw()

    def _draw(self) -> None:
        assert self._state is not None
        share, text = self._shown = self._state
        now = time.monotonic()
        elapsed, percent = now - self._started, int(100 * share)
        if not self._live:
            self._due = now + min(max(10, elapsed / 20), 600)
            ahead = f", {percent}% of the work foreseen so far" if 0 < share < 1 else ""
            return say(f"{self._title} after {duration(elapsed)}: {text}{ahead}")
        self._due = now + 0.2
        if self._bar is None:
            layout = "{desc} {n:3}%|{bar:20}| {unit}"
            style = {"file": _stream(), "bar_format": layout, "dynamic_ncols": not _in_notebook()}
            self._bar = tqdm(desc=self._title, total=100, unit="", **style)
        self._bar.n, self._bar.unit = percent, f"{duration(elapsed)}, {text}"
        self._bar.refresh()


class Standing(NamedTuple):
    """Of one job, or of all."""

    finished: int
    shapes: int
    share: float  # of the work foreseen so far

    def __str__(self) -> str:
        return f"{self.finished:,} of {self.shapes:,} shapes measured"


@contextmanager
def reporting(title: str, path: Path) -> Iterator[Callable[[Standing], None]]:
    """Show a job's standing, and leave it at `path` for whoever follows the whole run."""
    started = due = time.monotonic()

    def follow(standing: Standing) -> None:
        nonlocal due
        bar.show(standing.share, str(standing))
        if (now := time.monotonic()) >= due or standing.share == 1:
            due = now + min(max(0.5, (now - started) / 100), 30)
            write_whole(path, json.dumps(standing).encode())

    with ProgressBar(title, delay=0) as bar:
        yield follow


def read_standing(path: Path) -> Standing | None:
    try:
        return Standing(*json.loads(path.read_bytes()))
    except OSError:  # not begun, or just replaced on another machine
        return None


def say(line: str) -> None:
    print(line, file=_stream(), flush=True)


def _stream() -> TextIO:
    return sys.stdout if _in_notebook() else sys.stderr  # a notebook paints stderr as an error


def _in_notebook() -> bool:
    return type(sys.stdout).__module__.startswith("ipykernel")
