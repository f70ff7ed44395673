"""An upper bound on the mean F2 of tanh at zero truth, with no Markov chain and no sltsweep code.

    python benchmarks/aligned_bound.py    for H > M

For any law q of b, F2 ≤ ⟨F1 given b⟩ + KL(q ‖ prior), as in the paper's section 5. Here the
units share a vector near an input axis, up to their signs. Their offsets from it are
U diag(s) Vᵀ, with U and V uniform, and then stretched along that axis. So the entropy of q is
known (James 1954). q does not adapt to the labels' noise, which leaves the bound a little loose.
"""

import math

import numpy as np
import typer
from scipy.linalg import helmert
from scipy.optimize import minimize
from scipy.special import multigammaln
from scipy.stats import ortho_group, qmc

_LENGTH_SD = 0.7  # of the common vector, as a share of the prior's; any value gives a bound


def log_frames(rows: int, columns: int) -> float:
    """The volume of the matrices with orthonormal columns."""
    return columns * (math.log(2) + rows * math.log(math.pi) / 2) - multigammaln(rows / 2, columns)


def draw(M: int, H: int, points: int, rng: np.random.Generator) -> tuple:
    """All that is random in one b, and inputs for the mean over q(x)."""
    U, V = (ortho_group.rvs(size, random_state=rng)[:, :M] for size in (H - 1, M))
    x = 2 * qmc.Sobol(M, seed=rng).random(points).T - 1
    return helmert(H).T @ U, V, rng.random(M), rng.standard_normal(M), x


def bound(settings: np.ndarray, chance: tuple, N: int, n: float) -> float:
    """One sample. The log s are uniform in adjacent cells, whose log widths follow a profile."""
    (length, stretch, top), profile = settings[:3], settings[3:]
    U, V, in_cells, for_common, x = chance
    H, M = U.shape
    widths = np.exp(np.interp(np.linspace(0, 1, M), np.linspace(0, 1, len(profile)), profile))
    s = np.exp(top - widths.cumsum() + widths * in_cells)
    offsets, common = (U * s) @ V.T, for_common / math.sqrt(H)
    offsets[:, 0] *= math.exp(stretch)
    common[0] = length + _LENGTH_SD * common[0]
    b = common + offsets

    nu = n * np.linalg.svdvals(np.tanh(b @ x)) ** 2 / x.shape[1]
    F1 = N / 2 * np.sum(np.log1p(nu) - nu / (1 + nu))
    entropy = M * math.log(2 * math.pi * math.e) / 2 + math.log(_LENGTH_SD)
    entropy += np.log(widths).sum() + (H - M) * np.log(s).sum() + (H - 1) * stretch
    entropy += np.log(np.subtract.outer(s**2, s**2)[np.triu_indices(M, 1)]).sum()
    entropy += log_frames(H - 1, M) + log_frames(M, M) - M * math.log(2)
    entropy += (H * math.log(2) + math.log(M)) * (length > 2)  # copies, if they lie well apart
    return F1 + np.sum(b**2) / 2 + H * M * math.log(2 * math.pi) / 2 - entropy


def main(m: int = 30, n: int = 30, h: int = 33, draws: int = 200) -> None:
    rng, settings = np.random.default_rng(0), np.array([3.5, 0, 0, *[-2.0] * 7])
    few = [draw(m, h, 2048, rng) for _ in range(8)]
    for samples in (1e5, 1e6, 1e7, 0):  # with no data F2 is 0, which checks the entropy
        if not samples:
            settings[:3] = 0, 0, 2
        found = minimize(
            lambda each, size=samples: np.mean([bound(each, one, n, size) for one in few]),
            settings,
            method="L-BFGS-B",
            options={"maxiter": 25},
        )
        settings = found.x
        fresh = [bound(settings, draw(m, h, 16384, rng), n, samples) for _ in range(draws)]
        error = np.std(fresh, ddof=1) / math.sqrt(draws)
        print(f"n = {samples:g}: F2 ≤ {np.mean(fresh):.0f} ± {error:.0f}", settings.round(1))


if __name__ == "__main__":
    typer.run(main)
