"""The check of draws that come from a few long chains on one data set."""

import numpy as np

from sltsweep.compiled import Array
from sltsweep.estimate.checks import Check
from sltsweep.estimate.convergence import RHAT_LIMIT, split_rhat_and_ess
from sltsweep.estimate.variables import Status


def draws_mix(*quantities: Array) -> Check:
    """By split R-hat of quantities (chains, draws) that no symmetry of the network changes."""
    chains, length = len(quantities[0]), quantities[0].shape[1] // 2
    if length < 2:
        return Check(np.array([False]), Status.SLOW_MIXING, "too few draws to have an R-hat")
    halves = np.array(quantities)[..., -2 * length :].reshape(1, -1, 2 * chains, length)
    within = halves.var(axis=-1, ddof=1).mean(axis=-1)
    rhat = split_rhat_and_ess(halves.mean(axis=-1), within, length)[0].max(keepdims=True)
    return Check(rhat <= RHAT_LIMIT, Status.SLOW_MIXING, f"R-hat is {rhat[0]:.3g}")
