"""The paper's closed forms, as printed and as derived again. They hold for degrees 1, 3, 5, …"""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaln

from sltsweep.theory.growth import Degrees, RunningSum

Floats = NDArray[np.float64]


def alpha(M: ArrayLike) -> Floats:
    """α(M) as Theorem 2 prints it."""
    M = np.asarray(M, dtype=float)
    return M / 2 * np.exp((math.log(2) - gammaln(M)) / (M + 1))


def alpha_tight(M: ArrayLike) -> Floats:
    """α*(M), the minimum of eq. 56: the limit of Λ / `growth` as H → ∞."""
    M = np.asarray(M, dtype=float)
    return (M + 1) / 2 * np.exp(-(math.log(2) + gammaln(M + 2)) / (M + 1))


def growth(M: ArrayLike, N: ArrayLike, H: ArrayLike) -> Floats:
    """H^(M/(M+1)) N^(1/(M+1)), the factor of α in eq. 28."""
    M, N, H = (np.asarray(size, dtype=float) for size in (M, N, H))
    return H * (N / H) ** (1 / (M + 1))


def alpha_expansion_printed(M: float) -> float:
    """The expansion under Theorem 2, without its O((log M)²/M²)."""
    return math.e / 2 * (1 + (6 - math.log(2 * math.pi * M)) / (4 * M))


def alpha_expansion(M: float) -> float:
    """The same order of α(M) by Stirling's formula."""
    return math.e / 2 * (1 + (3 * math.log(M) - 2 + math.log(2 / math.pi)) / (2 * M))


def delta_floor(M: int, k: int) -> float:
    """C(k) k^((M+1)/M), the right side of eq. 49, with C from eqs. 50–52."""
    count = RunningSum(Degrees.read(range(1, 2**62, 2)), M, power=0)
    q = count.reach(np.array([k + 1], dtype=object))[0] - 1  # whole degrees within k: eq. 38
    if q == 0:
        return 0.0
    log_C0 = (M + 1) * math.log(q / (q + M / 4 + 3 / 2))
    log_C1 = ((M + 1) * math.log(2 * M) + math.lgamma(M)) / M - math.log(M + 1)
    return math.exp(log_C0 + log_C1 + (M + 1) / M * math.log(k))
