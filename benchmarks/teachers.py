"""n·G2 with a teacher, and for other activations, against values from the literature.

python benchmarks/teachers.py
"""

import sys

import numpy as np

import sltsweep

# Three units far apart, whose least Fisher eigenvalue is printed below.
REGULAR = {
    "a": [[3, 0, 1], [0, 3, -1], [1, -1, 3]],
    "b": [[2, 0, 0.5], [0, 2, -0.5], [0.5, 0.5, -2]],
}
LINEAR = {"activation": "linear", "teacher": {"units": 3, "seed": 1}}

# Shape, n, model, λ, θ, and the relative allowance.
CASES = [
    ((6, 6, 3), 1e8, LINEAR, 13.5, 1, 0.01),  # reduced-rank regression
    ((6, 6, 4), 1e8, LINEAR, 15, 2, 0.01),
    ((6, 6, 5), 1e8, LINEAR, 16, 1, 0.01),
    ((6, 6, 6), 1e8, LINEAR, 17, 2, 0.01),
    ((3, 3, 3), 1e8, {"teacher": REGULAR}, 9, 0, 0.02),  # regular: half the parameters
    ((1, 1, 2), 1e20, {"activation": "erf"}, 2 / 3, 1, 0.01),
    ((1, 1, 2), 1e20, {"activation": "sin"}, 2 / 3, 1, 0.01),
    ((1, 1, 2), 1e20, {"activation": "silu"}, 3 / 4, 1, 0.01),
    ((1, 1, 4), 1e20, {"activation": "silu"}, 9 / 8, 1, 0.01),
]


def least_fisher_eigenvalue() -> float:
    a, b = np.array(REGULAR["a"], float), np.array(REGULAR["b"], float)
    x = np.random.default_rng(0).uniform(-1, 1, (10**5, 3))
    features = np.tanh(x @ b.T)
    by_a = np.einsum("kh,ij->kjhi", features, np.eye(3))
    by_b = np.einsum("hj,kh,km->kjhm", a, 1 - features**2, x)
    slopes = np.concatenate([by_a, by_b], axis=3).reshape(-1, 18)
    return np.linalg.eigvalsh(slopes.T @ slopes / len(x))[0]


def check(shape, n, model, exact, theta, relative) -> bool:
    M, N, H = shape
    options = {"precision": 0.02, "compute": "hierarchical", "free_energy": False}
    cell = sltsweep.learning_curve(M=M, N=N, H=H, n=[n], **options, **model).isel(n_train=0)
    value, se = n * float(cell.G2), n * float(cell.G2_se)
    passed = abs(value - exact) <= relative * exact + theta / np.log(n) + 3 * se
    name = model.get("activation", "tanh")
    print(f"{name} {shape}: {value:.4f} ± {se:.4f} against {exact:.4f}: {passed}", flush=True)
    return passed


if __name__ == "__main__":
    print(f"Least Fisher eigenvalue of the tanh teacher: {least_fisher_eigenvalue():.3g}")
    sys.exit(not all([check(*case) for case in CASES]))
