"""What a run has found, under the cube's names, and what it would like to do next."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum

import numpy as np

from sltsweep.compiled import Array, Mask
from sltsweep.estimate.checks import Check, Judgement, judge
from sltsweep.estimate.estimate import Estimate
from sltsweep.estimate.variables import Status


@dataclass
class Findings:
    """Of some n of a shape. The reason for a variable of the whole shape stands at the last."""

    ns: Array
    cells: dict[str, Array] = field(default_factory=dict)
    replicates: dict[str, Array] = field(default_factory=dict)
    reasons: dict[tuple[str, float], str] = field(default_factory=dict)
    shape: dict[str, float] = field(default_factory=dict)
    crowded: list[float] = field(default_factory=list)  # n at which inputs had better be drawn

    def add(self, name: str, estimate: Estimate, kept: Mask | bool = True) -> None:
        self.cells[name] = np.where(kept, estimate.mean, np.nan)
        self.cells[f"{name}_se"] = np.where(kept, estimate.se, np.nan)

    def add_checked(self, name: str, estimate: Estimate, checks: Iterable[Check]) -> Judgement:
        finite = np.isfinite(estimate.mean + estimate.se)
        overflow = Check(finite, Status.UNCONVERGED, "the arithmetic overflowed")
        judgement = self.set_status(name, [overflow, *checks])
        self.add(name, estimate, judgement.kept)
        self.cells[f"{name}_dof"] = np.where(judgement.kept, estimate.dof, np.nan)
        self.replicates[name] = np.where(judgement.kept, estimate.samples[:256], np.nan).T
        return judgement

    def set_status(self, name: str, checks: Iterable[Check]) -> Judgement:
        judgement = judge(checks, len(self.ns))
        self.cells[f"{name}_status"] = judgement.status
        for n, reason in zip(self.ns, judgement.reasons, strict=True):
            if reason:
                self.reasons[name, float(n)] = reason
        return judgement

    def add_to_shape(self, name: str, values: dict[str, float], checks: Iterable[Check]) -> None:
        judgement = judge(checks, 1)
        self.shape |= {key: value if judgement.kept[0] else np.nan for key, value in values.items()}
        self.shape[f"{name}_status"] = judgement.status[0]
        if judgement.reasons[0]:
            self.reasons[name, float(self.ns[-1])] = judgement.reasons[0]

    def add_transitions(self, scheme: str, ns: Sequence[float], checks: Iterable[Check]) -> None:
        name = f"{scheme}_transitions"
        values = {name: len(ns), f"{scheme}_transition_n": ns[0] if ns else np.nan}
        self.add_to_shape(name, values, checks)


class Remedy(Enum):
    """A more careful run."""

    LONGER = "length"  # chains
    SLOWER = "slowness"  # paths
    FINER = "fineness"  # design


@dataclass
class Assessment:
    findings: list[Findings]
    shortfall: float = 0.0  # the variance over that which the target allows, at the worst cell
    remedies: list[Remedy] = field(default_factory=list)  # the best first
    triplings: int = 1  # of the chains' length, that `Remedy.LONGER` needs at least
