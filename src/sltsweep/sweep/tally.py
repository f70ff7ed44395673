"""How many of a sweep's values have each status, and why some are not ok."""

import json
from collections import Counter, defaultdict
from typing import NamedTuple

from sltsweep.measure.study import Outcome, Study
from sltsweep.measure.variables import Status
from sltsweep.model.spec import Shape
from sltsweep.sweep.grid import label

_KEPT = 250  # problems of each status, so that the cube's attributes stay small
_WORST_FIRST = (Status.FAILED, Status.UNCONVERGED, Status.IMPRECISE, Status.PENDING)


class Problem(NamedTuple):
    variable: str
    M: int
    N: int
    H: int
    n: float
    reason: str


class Tally:
    def __init__(self) -> None:
        self.counts: dict[str, Counter[Status]] = defaultdict(Counter)
        self.cpu_seconds = 0.0
        self._problems: dict[Status, list[Problem]] = {status: [] for status in _WORST_FIRST}
        self._shared_tasks: set[str] = set()

    def add(self, study: Study, outcome: Outcome) -> list[Problem]:
        """Returns all of the study's problems, kept or not."""
        found = []
        for name, statuses in outcome.cells.items():
            variable = name.removesuffix("_status")
            if variable == name:
                continue
            for n, status in zip(study.ns, map(Status, statuses), strict=True):
                if status != Status.NOT_REQUESTED:
                    self.counts[variable][status] += 1
                if status in self._problems:
                    reason = outcome.reasons.get((variable, n), status.name.lower())
                    found.append(Problem(variable, *study.shape, float(n), reason))
                    if len(self._problems[status]) < _KEPT:
                        self._problems[status].append(found[-1])
        return found

    def count_time(self, study: Study, seconds_by_key: dict[str, float]) -> None:
        self.cpu_seconds += sum(s for k, s in seconds_by_key.items() if k not in self._shared_tasks)
        if study.model.teacher:  # only then do studies share tasks
            self._shared_tasks.update(seconds_by_key)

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
        return json.dumps([p._asdict() for kept in self._problems.values() for p in kept])

    def listing(self, status: Status, most: int = 10) -> str:
        """A heading and a line for each shape and reason; empty if no value has this status."""
        groups = defaultdict(list)
        for variable, M, N, H, n, reason in self._problems[status]:
            groups[Shape(M, N, H), variable, reason].append(n)
        shown = list(groups.items())[:most]
        lines = [f"{self.total(status):,} {status.name.lower()}:"]
        for (shape, variable, reason), ns in shown:
            where = f"n={ns[0]:g}" + (f" and {len(ns) - 1} more n" if ns[1:] else "")
            lines.append(f"  {variable} at {label(shape)} {where}: {reason}")
        if unshown := self.total(status) - sum(len(ns) for _, ns in shown):
            lines.append(f"  and {unshown:,} more")
        return "\n".join(lines) if shown else ""
