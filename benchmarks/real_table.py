"""`fit` on scikit-learn's diabetes table, against NumPyro's NUTS: `pip install -e ".[benchmark]"`.

The table has 442 patients and ten inputs (Efron and others 2004). NUTS samples all weights of a
model that is written here anew, and ArviZ gives its LOO.
"""

import math
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
import typer
from arviz_stats.base import array_stats
from numpyro.infer import MCMC, NUTS
from scipy.special import logsumexp
from scipy.stats import norm, zscore
from sklearn.datasets import load_diabetes

import sltsweep
from sltsweep.estimate.estimate import t_factor
from sltsweep.plan.warm_up import warm_up

jax.config.update("jax_enable_x64", True)

KEYS = {"noise_sd": 0.7, "b_sd": 0.3}  # about a linear fit's residual, and one over √M
CHAINS = 8


def nuts(x: np.ndarray, y: np.ndarray, H: int, draws: int) -> np.ndarray:
    """log p(y_i | x_i, w) over (chain, draw, sample)."""

    def f(w):
        return jnp.tanh(x @ (KEYS["b_sd"] * w[H:].reshape(-1, H))) @ w[:H]

    def potential(w):
        return (jnp.sum((y - f(w)) ** 2) / KEYS["noise_sd"] ** 2 + w @ w) / 2

    kernel, starts = (
        NUTS(potential_fn=potential, target_accept_prob=0.9),
        (CHAINS, H * (1 + x.shape[1])),
    )
    sizes = {"num_warmup": 500, "num_samples": draws, "num_chains": CHAINS}
    run = MCMC(kernel, **sizes, chain_method="sequential", progress_bar=False)
    run.run(jax.random.PRNGKey(0), init_params=np.random.default_rng(0).standard_normal(starts))
    print("NUTS's divergent draws:", run.get_extra_fields()["diverging"].sum())
    outputs = jax.vmap(jax.vmap(f))(run.get_samples(group_by_chain=True))
    return norm.logpdf(y, np.asarray(outputs), KEYS["noise_sd"])


def criteria(table: np.ndarray) -> dict[str, float]:
    table = table.reshape(-1, table.shape[-1]).T
    loss = -np.sum(logsumexp(table, axis=1) - math.log(table.shape[1]))
    log_weights = array_stats.psislw(table, axis=-1)[0]
    loo = np.sum(logsumexp(log_weights, axis=1) - logsumexp(table + log_weights, axis=1))
    return {"training_loss": loss, "waic": loss + table.var(axis=1).sum(), "loo": loo}


def main(h: int = 2, draws: int = 2500) -> None:
    x, y = map(zscore, load_diabetes(return_X_y=True))
    warm_up()
    started = time.process_time()
    ours = sltsweep.fit(x, y, h, **KEYS).estimates
    seconds = time.process_time() - started
    fixed = [
        sltsweep.fit(x, y, h, 1, seed, frozen=True, **KEYS).estimates.loo for seed in range(20)
    ]
    print(f"LOO of 20 frozen layers: {np.mean(fixed):.1f}, sd {np.std(fixed, ddof=1):.1f}")
    started = time.process_time()
    table, passed = nuts(x, y, h, draws), True
    print(f"CPU seconds: fit {seconds:.0f}, NUTS {time.process_time() - started:.0f}")
    by_chain = [criteria(chain) for chain in table]
    for name, theirs in criteria(table).items():
        se = (
            t_factor(CHAINS) * np.std([each[name] for each in by_chain], ddof=1) / math.sqrt(CHAINS)
        )
        mean, error, status = (ours[name + end].item() for end in ("", "_se", "_status"))
        print(
            f"{name}: fit {mean:.2f} ± {error:.2f} (status {status}), NUTS {theirs:.2f} ± {se:.2f}"
        )
        passed &= abs(mean - theirs) <= 4 * math.hypot(error, se)
    sys.exit(not passed)


if __name__ == "__main__":
    typer.run(main)
