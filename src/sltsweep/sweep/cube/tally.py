"""How many of a sweep's values have each status, and why some are not ok."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from sltsweep.estimate.variables import Status
from sltsweep.model.axes import Coordinate, label
from sltsweep.plan.estimators import COUNTED
from sltsweep.plan.study import Outcome, Study
from sltsweep.sweep.config.grid import Grid
from sltsweep.sweep.store.frames import digest_of

_KEPT = 250  # flaws of each status, so that the cube's attributes stay small
_WORST_FIRST = (
    Status.FAILED,
    Status.UNCONVERGED,
    Status.SLOW_MIXING,
    Status.IMPRECISE,
    Status.SKIPPED,
    Status.NOT_LEVELLED,
    Status.PENDING,
)
# Finished, but short of ok. A curve that is not level is no fault, and is only counted.
SHORT_OF_OK = _WORST_FIRST[1:5]


class Flaw(NamedTuple):
    """A value that is not ok: an entry of the cube's `problems`."""

    variable: str
    coordinates: dict[str, Coordinate]  # of its study
    n: float
    reason: str


class Tally:
    def __init__(self, grid: Grid) -> None:
        self.counts: dict[str, Counter[Status]] = defaultdict(Counter)
        self.cpu_seconds = 0.0
        self._grid = grid
        self._flaws: dict[Status, list[Flaw]] = {status: [] for status in _WORST_FIRST}
        self._timed: set[bytes] = set()

    def add(self, study: Study, outcome: Outcome) -> list[Flaw]:
        """Returns all of the study's flaws, kept or not."""
        found, coordinates = [], self._grid.coordinates(study)
        for variable, n, status in _statuses(study, outcome):
            if variable not in COUNTED and (variable, n) not in outcome.reasons:
                continue
            if status != Status.NOT_REQUESTED:
                self.counts[variable][status] += 1
            if status in self._flaws:
                reason = outcome.reasons.get((variable, n), status.name.lower())
                found.append(Flaw(variable, coordinates, float(n), reason))
                if len(self._flaws[status]) < _KEPT:
                    self._flaws[status].append(found[-1])
        return found

    def count_time(self, seconds_by_key: dict[str, float]) -> None:
        """A task counts once, however many studies share it."""
        for key, seconds in seconds_by_key.items():
            if (digest := digest_of(key)) not in self._timed:
                self._timed.add(digest)
                self.cpu_seconds += seconds

    def total(self, status: Status) -> int:
        return sum(counts[status] for counts in self.counts.values())

    def overview(self) -> str:
        """A line a variable, such as `G2: 140 ok, 4 pending`."""
        return "\n".join(
            f"{variable}: "
            + ", ".join(f"{k:,} {s.name.lower()}" for s, k in sorted(counts.items()))
            for variable, counts in sorted(self.counts.items())
        )

    def as_json(self) -> str:
        return json.dumps(
            [
                {"variable": variable, **coordinates, "n": n, "reason": reason}
                for kept in self._flaws.values()
                for variable, coordinates, n, reason in kept
            ]
        )

    def listing(self, status: Status, most: int = 10) -> str:
        """A heading and a line for each study and reason; empty if no value has this status."""
        groups = defaultdict(list)
        for variable, coordinates, n, reason in self._flaws[status]:
            groups[label(coordinates), variable, reason].append(n)
        shown = list(groups.items())[:most]
        lines = [f"{self.total(status):,} {status.name.lower()}:"]
        for (study, variable, reason), ns in shown:
            where = f"n={ns[0]:g}" + (f" and {len(ns) - 1} more n" if ns[1:] else "")
            lines.append(f"  {variable} at {study} {where}: {reason}")
        if unshown := self.total(status) - sum(len(ns) for _, ns in shown):
            lines.append(f"  and {unshown:,} more")
        return "\n".join(lines) if shown else ""


def _statuses(study: Study, outcome: Outcome) -> Iterator[tuple[str, float, Status]]:
    """That of a whole shape stands at the n of its reason, or at the last."""
    for name, statuses in outcome.cells.items():
        if name.endswith("_status"):
            for n, status in zip(study.ns, statuses, strict=True):
                yield name.removesuffix("_status"), n, Status(status)
    places = dict(outcome.reasons.keys())
    for name, value in outcome.shape.items():
        if (variable := name.removesuffix("_status")) != name:
            yield variable, places.get(variable, study.ns[-1]), Status(int(value))
