"""Weigh the phases of each data set by their free energies: w ∝ exp(−F)."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logsumexp, softmax, stdtr

from sltsweep.compiled import Array, Mask
from sltsweep.estimate.checks import Check
from sltsweep.estimate.estimate import Estimate
from sltsweep.estimate.transition import LEAST_STEP
from sltsweep.estimate.variables import Status
from sltsweep.inference.record import Record
from sltsweep.inference.sampling import ALONG_N

# The lag dies away over a rung's visits, so the visits show only a part of it. Paths nine times
# as slow put the whole at up to about twice that part (benchmarks/phases.py).
_WHOLE_LAG = 2.0


class Contest(NamedTuple):
    """How the path in n compares at one n with its best rival."""

    n: float
    rival: int  # the path
    apart: bool  # on most data sets
    lead: float  # of the rival in F: positive where it wins
    lead_se: float
    lead_noise: float  # the part of that error which is scatter between data sets
    slope_gap: float  # in λ̂, and so the lead's slope in log n
    peak_n: float  # where λ̂ was largest along the path in n
    slopes: Array  # (data sets, paths)
    F: Array  # (paths,)
    with_winner: Mask  # (paths,) whether it ends in the winner's phase on most data sets
    checks: list[Check]  # of the chains at this n
    utmost: float = -np.inf  # the largest lead, within two errors, of any phase with a lower slope


class Doubt(NamedTuple):
    error: float
    from_paths: bool  # whether their bias exceeds the scatter between data sets, which stays


class Weighing:
    """Arrays are (data sets, paths). A phase's weight is shared by the paths that end in it."""

    def __init__(self, record: Record, shift: Array, design_error: Array) -> None:
        """`shift` takes F from the design at the paths' end to drawn data of the cell's n."""
        F, self._noise, lag, coarse, self._doubt = np.moveaxis(record["integrals"], -1, 0)
        self.F, self._biases = F + shift, (_WHOLE_LAG * lag, coarse, design_error)
        self._raised = np.maximum(self.F - F, 0)
        self.phase, self.sampled = record["phase"], record["sampled"].astype(bool)
        same = self.phase[:, :, None] == self.phase[:, None]
        # In one phase all paths measure the same F, which counts once. But a path that crossed
        # a transition too late has done extra work, and its F is too high (Jarzynski 1997).
        errors = np.linalg.norm([self._noise, *self._biases[:2], self._doubt], axis=0)
        variance = np.mean(errors**2, axis=0) + 1e-300
        lowest = np.where(same, self.F[:, None], np.inf).argmin(axis=2)
        excess = self.F - np.take_along_axis(self.F, lowest, axis=1)
        shares = ~(excess > 3 * np.sqrt(variance + variance[lowest])) / variance
        shares /= np.einsum("dpq,dq->dp", same, shares)
        self.phase_F = np.einsum("dpq,dq->dp", same, shares * self.F)
        self._same, self._shares = same, shares
        with np.errstate(divide="ignore"):
            logits = np.log(shares) - self.phase_F
        self._total = -logsumexp(logits, axis=1)
        self.weights = softmax(np.where(self.sampled, logits, -np.inf), axis=1)
        missed = np.sum(softmax(logits, axis=1) * ~self.sampled, axis=1).mean()
        reason = "the design's points favour a phase that loses on fresh ones"
        self.check = Check(np.array([missed < 1e-3]), Status.UNCONVERGED, reason)

    def _estimate(self, samples: Array, weights: Array, designs: Array | float = 1.0) -> Estimate:
        """The noise in a mean bias falls with more data sets, and only the rest does not."""
        parts = *self._biases[:2], designs * self._biases[2]
        biases = Estimate(np.column_stack([(weights * part).sum(axis=1) for part in parts]))
        beyond_noise = np.maximum(biases.mean**2 - biases.statistical**2, 0).sum()
        doubt = (np.abs(weights) * self._doubt).sum(axis=1).mean()
        noise = float(np.linalg.norm(biases.statistical))
        return Estimate(samples[:, None], np.sqrt(beyond_noise + doubt**2), noise)

    @property
    def design_limited(self) -> bool:
        """Whether the design's points leave more doubt in a contending F than the paths do."""
        lag, coarse, design = (np.abs((part * self.sampled).mean(axis=0)) for part in self._biases)
        return bool(design.max() > np.hypot(lag, coarse).max() / 2)

    def free_energy(self) -> Estimate:
        """A rival that loses within its errors may be the winner, and F then lower."""
        F = self._estimate(self._total, self.weights)
        fall = max(self._fall_to(rival) for rival in range(self.F.shape[1]))
        return replace(F, systematic=np.hypot(F.systematic, fall / 2))

    def _fall_to(self, rival: int) -> float:
        """Of the mean F, if this path's phase were two errors lower where it has no weight."""
        same, F = self._same[:, rival], self.phase_F[:, rival]
        shares = same * self._shares
        both = self._estimate(F, shares), self._estimate(F, shares, designs=0.0)
        error, of_paths = (np.hypot(each.systematic, each.unseen).item() for each in both)
        # No error of the design takes F under what the path walked.
        lowest = F - np.minimum(2 * error, 2 * of_paths + (shares * self._raised).sum(axis=1))
        losing = self.sampled[:, rival] * (1 - (same * self.weights).sum(axis=1))
        return float(np.mean(losing * np.maximum(self._total - lowest, 0)))

    def lead(self, path: int, over: int, as_walked: bool = False) -> Estimate:
        """`as_walked` leaves the path all that it gained from the design, which bounds its lead."""
        contrast = np.zeros_like(self.F)
        contrast[:, over], contrast[:, path] = 1, -1
        lead = (contrast * self.F).sum(axis=1)
        if not as_walked:
            return self._estimate(lead, contrast)
        others = np.arange(self.F.shape[1]) != path
        return self._estimate(lead + self._raised[:, path], contrast, others)

    def doubt(self, values: Array) -> Doubt:
        """The error that the weights leave in the mean of these values.

        A few data sets may all lie on one side of a switch, and the paths may favour one phase.
        So a rival's mean weight is held against the share of all data sets that the t
        distribution of its lead gives, with the lead moved by its error. Moved by two errors it
        counts half, so that the 95% interval holds a rival that may well be the winner.
        """
        winner, doubts = int(self.weights.mean(axis=0).argmax()), [Doubt(0.0, False)]
        for rival in range(self.F.shape[1]):
            apart = self.phase[:, rival] != self.phase[:, winner]
            contested = apart & self.sampled[:, rival] & self.sampled[:, winner]
            if not contested.any():
                continue  # the same phase, or one that loses by far on every data set
            lead, count = (self.phase_F[:, winner] - self.phase_F[:, rival])[apart], apart.sum()
            noise = np.sqrt(np.mean(self._noise[apart][:, [winner, rival]] ** 2))
            spread = max(lead.std(ddof=1) if count > 1 else 0.0, noise, 1.8)  # a logistic law's
            both = self.lead(rival, winner), self.lead(rival, winner, as_walked=True)
            bias, rest = (np.hypot(each.systematic, each.unseen).item() for each in both)
            times, scatter = np.array([-2, -1, 1, 2]), spread / np.sqrt(count)
            most = self._raised[apart, rival].mean() + np.abs(times) * np.hypot(rest, scatter)
            shifted = lead.mean() + np.minimum(times * np.hypot(bias, scatter), most)
            shares = stdtr(max(count - 1, 2), shifted / spread)
            moved = np.abs((shares - expit(lead).mean()) / times).max()
            gap = (values[:, winner] - values[:, rival])[contested].mean()
            doubts.append(Doubt(float(moved * abs(gap) * apart.mean()), bool(bias > spread)))
        return max(doubts)

    def contest(self, n: float, slopes: Array, peak_n: Array, checks: list[Check]) -> Contest:
        rival = 1 + int(self.F[:, 1:].mean(axis=0).argmin())
        apart, lead = self.phase[:, rival] != self.phase[:, ALONG_N], self.lead(rival, ALONG_N)
        gap = (slopes[:, ALONG_N] - slopes[:, rival])[apart].mean() if apart.any() else 0.0
        peak, most = float(np.median(peak_n)), bool(apart.mean() > 0.5)
        F = self.F.mean(axis=0)
        with_winner = (self.phase == self.phase[:, [F.argmin()]]).mean(axis=0) > 0.5
        lead_and_error = lead.mean[0], lead.se[0], lead.statistical[0]
        found = Contest(n, rival, most, *lead_and_error, gap, peak, slopes, F, with_winner, checks)
        return found._replace(utmost=self._utmost(slopes))

    def _utmost(self, slopes: Array) -> float:
        apart = (self.phase != self.phase[:, [ALONG_N]]).mean(axis=0) > 0.5
        lower = (slopes[:, [ALONG_N]] - slopes).mean(axis=0) > LEAST_STEP
        found = [-np.inf]
        for rival in np.flatnonzero(apart & lower).tolist():
            leads = self.lead(rival, ALONG_N), self.lead(rival, ALONG_N, as_walked=True)
            found.append(min(float(lead.mean[0] + 2 * lead.se[0]) for lead in leads))
        return max(found)
