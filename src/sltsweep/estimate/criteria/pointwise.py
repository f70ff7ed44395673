"""The training loss, the functional variance and leave-one-out, from draws of b alone.

Given b, the fit at a point is normal, with the residual r and the variance v in each output. So a
is integrated out of every term. The noise is standard, and the normal density's constant is left
out.
"""

import math
from typing import NamedTuple

import numpy as np

from sltsweep.compiled import Array
from sltsweep.sample.posterior import Data, evaluate

NAMES = ("training_loss", "functional_variance", "waic", "loo")
LEAST_DRAWS = 10  # in effect, behind a point's leave-one-out: its bias is then under 0.05 nats
_AT_A_TIME = 2**16  # draws times points


class Pointwise(NamedTuple):
    whole: Array  # over `NAMES`, from all draws
    without: Array  # (blocks, names) from all but one block, for the jackknife
    effective: Array  # (points,) the number of draws, in effect, behind each leave-one-out


def pointwise(data: Data, blocks: Array) -> Pointwise:
    """From draws (blocks, draws, …)."""
    means, count = np.array([_means(data, block) for block in blocks]), len(blocks)
    without = np.array([_totals(np.delete(means, i, axis=0)) for i in range(count)])
    weight, square = _log_mean(means[:, 1:3])
    return Pointwise(_totals(means), without, count * blocks.shape[1] * np.exp(2 * weight - square))


def _means(data: Data, draws: Array) -> Array:
    """At each point: of p, and of 1/p and 1/p² without it, as logs; of log p and its square."""
    N, K = data.y.shape
    logs, moments = np.full((3, K), -np.inf), np.zeros((2, K))
    for part in np.array_split(draws, min(len(draws), math.ceil(len(draws) * K / _AT_A_TIME))):
        fits, share = [evaluate(data, b.copy(), True) for b in part], len(part) / len(draws)
        square = np.array([np.einsum("jk,jk->k", fit.residual, fit.residual) for fit in fits])
        v = np.array([fit.leverage for fit in fits])
        predictive = -0.5 * (square / (1 + v) + N * np.log1p(v))
        inverse = 0.5 * (square / (1 - v) - N * np.log1p(-v))
        own = np.array([_log_mean(each) for each in (predictive, inverse, 2 * inverse)])
        logs = np.logaddexp(logs, own + math.log(share))
        mean = -0.5 * (square + N * v)
        moments += share * np.mean([mean, mean**2 + v * square + N * v**2 / 2], axis=1)
    return np.vstack([logs, moments])


def _log_mean(logs: Array) -> Array:
    largest = logs.max(axis=0)
    return largest + np.log(np.exp(logs - largest).mean(axis=0))


def _totals(means: Array) -> Array:
    (predictive, inverse), (mean, square) = _log_mean(means[:, :2]), means[:, 3:].mean(axis=0)
    loss, variance = -predictive.sum(), np.sum(square - mean**2)
    return np.array([loss, variance, loss + variance, inverse.sum()])
