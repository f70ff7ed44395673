"""The generalization error as one would measure it from any sampler's draws."""

from typing import NamedTuple

import numpy as np
from scipy import special, stats


class Draws(NamedTuple):
    a: np.ndarray  # (chain, draw, H, N)
    b: np.ndarray  # (chain, draw, H, M)
    divergences: int = 0
    gradients: int = 0  # warm-up included


def plain_kl(draws: Draws, rng: np.random.Generator) -> float:
    """One data set's KL distance from the zero truth to the predictive (eqs. 10 and 12).

    The test points are chosen with care, so that their noise does not add to the spread over data
    sets: Sobol points, y paired with −y, and the leading term ½‖f̄‖² integrated exactly in y.
    """
    a, b = (w.reshape(-1, *w.shape[2:]) for w in draws[:2])
    a, b = (w[:: max(1, len(w) // 1000)] for w in (a, b))  # more would only cost time
    M, N = b.shape[2], a.shape[2]
    points = stats.qmc.Sobol(M + N, rng=rng).random_base2(6 + M.bit_length() - 1) + 2.0**-31
    x, y = 2 * points[:, :M].T - 1, special.ndtri(points[:, M:].T)
    f = a.transpose(0, 2, 1) @ np.tanh(b @ x)  # (draw, N, point)
    along, size = np.einsum("djk,jk->dk", f, y), np.einsum("djk,djk->dk", f, f)
    p_over_q = np.array([np.exp(sign * along - size / 2).mean(axis=0) for sign in (1, -1)])
    rest = p_over_q - 1 - np.log(p_over_q) - along.mean(axis=0) ** 2 / 2  # E[p/q] = 1
    return float(np.mean(np.sum(f.mean(axis=0) ** 2, axis=0) / 2 + rest))
