"""devinterp's SGLD against `llc`, and `llc` against λ: `pip install -e ".[devinterp]"`.

Each network starts at the true weights, with its spare units at zero. SGLD and `llc` share the
data, β = 1/log n and the localization, so what parts them is the sampler's error alone.
"""

import math
import time
import warnings

import numpy as np
import torch
import typer
from devinterp.optim.sgld import SGLD
from devinterp.slt.sampler import estimate_learning_coeff_with_summary
from torch.utils.data import DataLoader, TensorDataset

import sltsweep

STEPS = (3e-4, 1e-3, 3e-3, 1e-2, 3e-2)
CHAINS = 4
TANH, RELU = {"activation": "tanh"}, {"activation": "relu", "bias_sd": 1}
DEEP_LINEAR, DEEP_TANH = {"activation": "linear", "depth": 2}, TANH | {"depth": 2}
TEACHER = {"teacher": {"units": 1}}
KINKED = {"teacher": {"a": [[1.5]], "b": [[1, -1]], "bias": [[0.3]]}}
# A name, (M, N, H), the keys of the model, and the centre's λ where `sltsweep` has no formula.
PROBLEMS = [
    ("tanh", (1, 1, 2), TANH, None),
    ("tanh", (1, 1, 2), TANH | TEACHER, 3 / 2),  # two regular weights, and the spare unit's a·b
    ("relu, biases", (2, 1, 2), RELU, 0),  # an open cone of weights switches a unit off
    ("relu, biases", (2, 1, 2), RELU | KINKED, 3 / 2),  # likewise, and four weights less a scale
    ("deep linear", (3, 3, 3), DEEP_LINEAR, None),
    ("deep linear", (3, 3, 3), DEEP_LINEAR | TEACHER, None),
    ("deep tanh", (2, 2, 2), DEEP_TANH, None),
    ("deep tanh", (2, 2, 1), DEEP_TANH | TEACHER, 5 / 2),  # five regular weights
]
ACTIVATIONS = {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU, "linear": torch.nn.Identity}


def true_weights(data, shape, keys) -> dict[str, np.ndarray]:
    (M, N, H), depth = shape, keys.get("depth", 1)
    center = {"a": np.zeros((H, N)), "b": np.zeros((H, M))}
    center |= {"inner": np.zeros((depth - 1, H, H))} if depth > 1 else {}
    center |= {"bias": np.zeros((depth, H))} if "bias_sd" in keys else {}
    for name in center.keys() & data.data_vars.keys():
        center[name][tuple(map(slice, data[name].shape))] = data[name]
    return center


def network(center, activation: str) -> torch.nn.Module:
    def linear(weight, bias=None):
        layer = torch.nn.Linear(*weight.shape[::-1], bias=bias is not None)
        given = {"weight": weight} | ({} if bias is None else {"bias": bias})
        layer.load_state_dict({name: torch.tensor(value) for name, value in given.items()})
        return layer

    layers = []
    for i, weight in enumerate([center["b"], *center.get("inner", ())]):
        bias = center["bias"][i] if "bias" in center else None
        layers += [linear(weight, bias), ACTIVATIONS[activation]()]
    return torch.nn.Sequential(*layers, linear(center["a"].T))


def mean_loss(model, batch):
    """−log p(y | x, w) of a sample, less a constant."""
    x, y = batch
    return ((model(x) - y) ** 2).sum() / (2 * len(x))


def sgld(model, data, step: float, localization: float, batch: int, draws: int) -> np.ndarray:
    """Each chain's estimate, or NaN if one diverges."""
    whole, n = [torch.tensor(data[name].values).float() for name in "xy"], len(data.x)
    try:
        found = estimate_learning_coeff_with_summary(
            model,
            DataLoader(TensorDataset(*whole), batch, shuffle=True),
            callbacks=[],
            evaluate=mean_loss,
            sampling_method=SGLD,
            optimizer_kwargs={"lr": step, "localization": localization, "nbeta": n / math.log(n)},
            num_chains=CHAINS,
            num_draws=draws,
            num_burnin_steps=draws // 3,
            init_loss=mean_loss(model, whole).detach(),  # its default takes a few batches
            seed=0,
            verbose=False,
        )
    except RuntimeError as error:
        if "NaN detected" not in str(error):
            raise
        return np.full(CHAINS, np.nan)
    return np.array([found[f"llc-chain/{i}"] for i in range(CHAINS)])


def coefficient(shape, keys) -> str:
    theory = sltsweep.learning_curve(*shape, 10, compute="bounds", **keys)
    exact, lower, upper = (theory[f"lambda_{name}"].item() for name in ("exact", "lower", "upper"))
    return f"{lower:.3g} to {upper:.3g}" if math.isnan(exact) else f"{exact:.3g}"


def main(n: int = 512, localization: float = 1.0, batch: int = 128, draws: int = 1800) -> None:
    torch.set_num_threads(1)
    warnings.filterwarnings("ignore", module="devinterp")  # advice, on every call
    print("| Network | Truth | λ | `llc` |", *(f"{step:g} |" for step in STEPS))
    seconds = np.zeros(2)
    for name, shape, keys, known in PROBLEMS:
        data = sltsweep.draw_data(*shape[:2], n, **keys)
        center, activation = true_weights(data, shape, keys), keys["activation"]
        start = network(center, activation)
        f = start(torch.tensor(data.x.values).float()).detach()
        np.testing.assert_allclose(f, data.f0, atol=1e-5)
        times = [time.process_time()]
        exact = sltsweep.llc(
            data.x, data.y, center, None, localization, 400, budget=0.01, activation=activation
        )
        times.append(time.process_time())
        runs = [sgld(start, data, step, localization, batch, draws) for step in STEPS]
        seconds += np.diff([*times, time.process_time()])
        flaw = f" ({exact.llc_status.reason})" if exact.llc_status else ""
        cells = [f"{name} {shape}", "teacher" if "teacher" in keys else "zero"]
        cells.append(coefficient(shape, keys) if known is None else f"{known:.3g}")
        cells.append(f"{exact.llc.item():.3f} ± {exact.llc_se.item():.3f}{flaw}")
        cells += [
            f"{run.mean():.2f} ± {run.std(ddof=1) / math.sqrt(CHAINS):.2f}"
            if np.isfinite(run).all()
            else "diverges"
            for run in runs
        ]
        print("|", " | ".join(cells), "|", flush=True)
    print(f"CPU seconds: {seconds[0]:.0f} for llc, {seconds[1]:.0f} for SGLD")


if __name__ == "__main__":
    typer.run(main)
