"""Find the n at which a wide network's posterior leaves the saturated phase for good.

A rival's lead in F has the difference of their λ̂ as its slope in log n, so Newton's method
serves where both phases exist. Elsewhere the search halves its bracket.
"""

import math
from dataclasses import replace

import numpy as np

from sltsweep.estimate.checks import Check, failing
from sltsweep.estimate.hierarchical import HierarchicalFindings
from sltsweep.estimate.phases import Contest
from sltsweep.estimate.transition import LEAST_STEP, NEAR
from sltsweep.estimate.variables import Status
from sltsweep.inference.sampling import ALIGNED
from sltsweep.plan.hierarchical import weighed
from sltsweep.plan.part import Study
from sltsweep.plan.regimes import LEAST_QUADRATURE_N
from sltsweep.plan.rounds import Interrupted, Job, first_seconds

_ANY_PRECISION = 0.5  # G2 is not wanted at these n
_PER_DECADE = 4  # further runs lie on this lattice, so that other sweeps can reuse them


def find_switch(study: Study, known: list[Contest]) -> Job[tuple[list[float], list[Check]]]:
    """The n of each switch up to the largest n known, NaN for a second one, and their checks."""
    known, seconds, top = list(known), study.spare, max(known, key=lambda contest: contest.n)
    while True:
        # Past a switch the path in n may have followed, and then shows no lead at all.
        first = min((c.n for c in known if _both_stand(c) and _leads(c)), default=math.inf)
        lost = [c.n for c in known if not _leads(c) and (c.apart or c.n < first)]
        low = max(lost, default=LEAST_QUADRATURE_N / 2)
        high = min((c for c in known if c.n > low), key=lambda contest: contest.n, default=top)
        for near in sorted(known, key=lambda contest: abs(contest.lead)):
            if low <= near.n <= high.n and _both_stand(near) and abs(_step(near)) <= NEAR:
                return _located(near, top)
        if low == top.n:
            # A lead within its error still gives the rival the mass, so "no switch" would be wrong.
            if _both_stand(top) and top.lead > 0:
                return _located(top, top)
            return _no_switch(top, top.checks)
        n = _next_n(low, high)
        if n is None:
            # With no n at which both phases stand, the path in n only lagged in a crossover.
            return _located(high, top) if _both_stand(high) else _no_switch(high, high.checks)
        part = weighed(replace(study, precision=_ANY_PRECISION), n, False)
        first = first_seconds(part.recipe)
        seconds -= first
        if seconds < 0:
            reason = f"a switch may lie under n = {high.n:.3g}, but the search is beyond the budget"
            return [], [failing(Status.SKIPPED, reason)]
        settled = yield from part._replace(budget=min(seconds, 3 * first)).run(study.seed)
        if isinstance(settled, Interrupted):
            return [], [settled.check]
        if settled.recipe != part.recipe:
            seconds -= first_seconds(settled.recipe)
        findings = settled.findings[0]
        assert isinstance(findings, HierarchicalFindings) and findings.contest
        known.append(findings.contest)


def _leads(contest: Contest) -> bool:
    """In one phase, a lead is the extra work of a late crossing, which the error would hide."""
    error = contest.lead_se if contest.apart else contest.lead_noise
    return contest.lead > 2 * error + LEAST_STEP


def _both_stand(contest: Contest) -> bool:
    return contest.apart and contest.slope_gap > LEAST_STEP


def _step(contest: Contest) -> float:
    """In log n, back to where the two phases have one F."""
    return contest.lead / contest.slope_gap


def _next_n(low: float, high: Contest) -> float | None:
    guess = math.log(high.n) - _step(high) if _both_stand(high) else math.log(high.peak_n)
    for log_n in (guess, math.log(low * high.n) / 2):
        n = 10 ** (round(_PER_DECADE * log_n / math.log(10)) / _PER_DECADE)
        if 1.2 * low < n < high.n / 1.2:
            return float(round(n))
    return None


def _located(near: Contest, top: Contest) -> tuple[list[float], list[Check]]:
    error = max(near.lead_se, (near.utmost - near.lead) / 2)  # the other rival may lead sooner
    located = np.array([max(error / near.slope_gap, abs(_step(near)) / 2) <= NEAR])
    check = Check(located, Status.IMPRECISE, "its n is not known within a factor of 3")
    n = near.n * math.exp(-min(_step(near), math.log(near.n)))
    # Aligned units may hold the mass between large units and small ones.
    second = [math.nan] if near.rival == ALIGNED != top.rival else []
    checks = [*near.checks, check]
    return ([n, *second], checks) if n <= top.n else _no_switch(top, checks)


def _no_switch(contest: Contest, checks: list[Check]) -> tuple[list[float], list[Check]]:
    reason = f"another phase may lead at n = {contest.n:.3g}, within its error"
    return [], [*checks, Check(np.array([contest.utmost <= 0]), Status.IMPRECISE, reason)]
