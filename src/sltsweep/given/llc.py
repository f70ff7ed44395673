"""The local learning coefficient, as estimators by SGLD define it."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from sltsweep.given import arguments, labelled
from sltsweep.given.posterior import CHAINS, sample
from sltsweep.plan.warm_up import warm_up


def llc(
    x: Any,
    y: Any,
    center: Mapping[str, Any],
    beta: float | None = None,
    localization: float = 100.0,
    draws: int = 1000,
    seed: int = 0,
    *,
    budget: float = 0.1,
    **model: Any,
) -> xr.Dataset:
    """β times the mean of log p(Y | X, w₀) − log p(Y | X, w), for w₀ at `center`.

    The mean is under the density ∝ p(Y | X, w)^β exp(−γ‖w − w₀‖²/2), with γ the `localization`.
    β is 1/log n unless given. `center` has `a` (H × N) and `b` (H × M), and may have `inner`
    (depth − 1 matrices, H × H) and `bias` (depth × H). `model` takes `activation` and `noise_sd`.
    """
    x, y = arguments.samples(x, y)
    problem, a, b = arguments.centred(x, y, center, localization, model)
    beta = arguments.positive("beta", 1 / math.log(max(len(x), 2)) if beta is None else beta)
    draws = arguments.whole("draws", draws, 1, max(1, arguments.SIZE_LIMIT // (CHAINS * b.size)))
    seconds = 3600 * arguments.positive("budget", budget or 1e-24)
    rng = np.random.default_rng(arguments.whole("seed", seed, 0, 10**18))
    warm_up()
    residual = y / problem.model.noise_sd - problem.features(b, x.T).T @ a
    arguments.check_rounding(problem, np.hypot(residual, y / problem.model.noise_sd), beta)
    with threadpool_limits(1):
        found = sample(problem, x, y, beta, draws, seconds, rng, (a, b), free_energy=False)
    value = found.energy._replace(mean=found.energy.mean - beta / 2 * np.sum(residual**2))
    variables = labelled.estimate("llc", "local learning coefficient", value, found.checks)
    return xr.Dataset(variables, attrs={"beta": beta, "localization": float(localization)})
