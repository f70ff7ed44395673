"""G1, F1, G2 and F2 straight from their definitions (eqs. 11–14), as a check on the product.

It shares no code with sltsweep, and has no Markov chain and no control variate: a is integrated
in closed form, b and the test point by fixed rules, and the data by scrambled Sobol points. The
rule in b is a grid, which limits it to H·M ≤ 3 or so. F means F − nS throughout.
"""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import optimize, special, stats

QUANTITIES = ("G1", "F1", "G2", "F2")
SCRAMBLES = 16  # independent Sobol sequences, whose spread is the standard error

ODD = {"tanh": np.tanh, "erf": special.erf, "sin": np.sin, "linear": lambda z: z}
ACTIVATIONS = ODD | {
    "silu": lambda z: z * special.expit(z),
    "gelu": lambda z: z * special.ndtr(z),
    "relu": lambda z: np.maximum(z, 0),
}


class Estimate(NamedTuple):
    value: float
    se: float  # the spread over scrambles and the rules' error, in quadrature
    rule_error: float  # how far rules half as fine again moved the value


@dataclass(frozen=True)
class Problem:
    M: int
    N: int
    H: int
    activation: str = "tanh"
    teacher_a: tuple[tuple[float, ...], ...] = ()  # a row a unit; no rows is the zero truth
    teacher_b: tuple[tuple[float, ...], ...] = ()
    noise_sd: float = 1.0
    a_sd: float = 1.0
    b_sd: float = 1.0

    # Outputs are in units of the noise and a in units of its prior, which changes no KL distance.
    def features(self, b, x):
        """Units (r, M) at inputs (K, M) give (r, K)."""
        return self.a_sd / self.noise_sd * ACTIVATIONS[self.activation](b @ x.T)

    def truth(self, x):
        """Inputs (K, M) give (K, N)."""
        a, b = np.reshape(self.teacher_a, (-1, self.N)), np.reshape(self.teacher_b, (-1, self.M))
        return ACTIVATIONS[self.activation](x @ b.T) @ a / self.noise_sd


class Rules(NamedTuple):
    """Each weight is b_sd·core·sinh(t) on an even grid of t: linear near 0, log-spaced beyond."""

    step: float = 0.25  # of t
    core: float = 0.2
    reach: float = 6.0  # the largest weight, in units of b_sd
    inputs: int = 8  # Gauss–Legendre nodes for each unit length of each axis of the test input
    outputs: int = 6  # Gauss–Hermite nodes on each axis of the test output

    def finer(self) -> "Rules":
        inputs, outputs = math.ceil(1.5 * self.inputs), math.ceil(1.5 * self.outputs)
        return Rules(self.step / 1.5, self.core, 1.2 * self.reach, inputs, outputs)


def drawn(problem: Problem, n: int, datasets: int, rules: Rules | None = None, seed: int = 0):
    """Each quantity's Estimate from `datasets` (a power of two) data sets of n points."""
    rules = rules or Rules()
    directions = min(n, _leading_directions(problem, np.zeros((1, problem.M))).shape[1])
    leading = directions * problem.N

    def average(grid, scramble, count):
        rng = np.random.default_rng([seed, scramble])
        points = _sobol(leading + n * problem.M, count, rng)
        normals, weight = _normals(points[:, :leading], widened=problem.M * problem.N)
        terms = []
        for z, uniforms in zip(normals, points[:, leading:], strict=True):
            X = 2 * uniforms.reshape(n, problem.M) - 1
            # The noise is standard normal in any orthonormal basis. Sobol points go to the few
            # directions that a network can fit, and plain random numbers to the rest.
            Q, R = np.linalg.qr(_leading_directions(problem, X))
            Q = Q * np.where(np.diag(R) < 0, -1, 1)
            noise = rng.standard_normal((n, problem.N))
            noise += Q @ (z.reshape(-1, problem.N) - Q.T @ noise)
            terms.append(grid.quantities(X, problem.truth(X) + noise))
        return weight @ terms

    return _estimates(average, Grid(problem, rules), Grid(problem, rules.finer()), datasets, 128)


class Grid:
    """The network with its prior on b replaced by a rule's nodes and weights."""

    def __init__(self, problem: Problem, rules: Rules):
        self.problem = problem
        self.units, weight = _unit_rule(problem, rules)
        # Units are exchangeable, so a node is a sorted choice of H, counted once for each order.
        choices = list(itertools.combinations_with_replacement(range(len(weight)), problem.H))
        orders = [len(set(itertools.permutations(choice))) for choice in choices]
        self.nodes = np.array(choices)
        self.log_prior = np.log(orders) + np.log(weight)[self.nodes].sum(axis=1)

        x, self.x_weight = _input_rule(problem, rules.inputs)
        self.test_features = problem.features(self.units, x)[self.nodes]  # (node, H, x)
        self.test_truth = problem.truth(x).T[:, None, :]  # (N, 1, x)
        self.test_noise, weight = special.roots_hermitenorm(rules.outputs)
        self.noise_weight = weight / weight.sum()

    def fit(self, X, Y):
        """At each node: log p₁(Yⁿ | b)/q(Yⁿ) (eq. 7), and a's posterior mean and covariance."""
        problem, nodes = self.problem, self.nodes
        features = problem.features(self.units, X)
        if problem.H == 1:  # spares the products of different units
            gram = np.sum(features**2, axis=1)[:, None, None]
        else:
            gram = (features @ features.T)[nodes[:, :, None], nodes[:, None, :]]
        J, B = gram + np.eye(problem.H), (features @ Y)[nodes]
        covariance = np.linalg.inv(J)
        mean = np.einsum("rhk,rkj->rhj", covariance, B)
        unexplained = np.sum(Y**2) - np.einsum("rhj,rhj->r", B, mean)
        noise = np.sum((Y - problem.truth(X)) ** 2)
        return (noise - unexplained - problem.N * np.linalg.slogdet(J)[1]) / 2, mean, covariance

    def quantities(self, X, Y):
        """One data set's terms in G1, F1, G2 and F2."""
        N, D, prior = self.problem.N, self.test_features, np.exp(self.log_prior)
        log_evidence, mean, covariance = self.fit(X, Y)
        F1 = -prior @ log_evidence  # eq. 13
        top = np.max(self.log_prior + log_evidence)
        mass = np.exp(self.log_prior + log_evidence - top)
        F2 = -top - np.log(mass.sum())  # eq. 14

        # Given b the predictive (eq. 9) is normal, with mean f₀ + miss and this variance.
        miss = np.einsum("rhj,rhx->jrx", mean, D) - self.test_truth
        variance = 1 + np.einsum("rhx,rhx->rx", D, covariance @ D)
        kl = N * np.log(variance) + (N + np.sum(miss**2, axis=0)) / variance - N
        G1 = prior @ kl @ self.x_weight / 2  # eq. 11

        # Eq. 10 is their mixture over the posterior; each term is a product over the outputs.
        kept = mass > 1e-14
        posterior, miss, variance = mass[kept] / mass.sum(), miss[:, kept], variance[kept]
        e = self.test_noise[:, None, None, None]
        p_over_q = np.exp(e**2 / 2 - (e - miss) ** 2 / (2 * variance)) / np.sqrt(variance)
        factors = p_over_q.transpose(1, 3, 0, 2)  # (N, x, noise, node)
        product, weight = posterior[None, None, :], self.noise_weight
        for factor in factors[:-1]:
            product = (product[:, :, None] * factor[:, None]).reshape(len(factor), -1, kept.sum())
            weight = np.outer(weight, self.noise_weight).ravel()
        mixture = (product @ factors[-1].transpose(0, 2, 1)).reshape(len(self.x_weight), -1)
        G2 = -self.x_weight @ np.log(mixture) @ weight  # eq. 12
        return np.array([G1, F1, G2, F2])


def limit(problem: Problem, n: float, datasets: int, step: float = 0.2, seed: int = 0):
    """The same for n ≫ 1, to a relative O(1/n): zero truth, M = 1, H ≤ 2, an odd activation.

    Sums over the inputs become n times integrals, the labels white noise on the integration
    rule, and the KL distance half the mean square of the predictive's mean.
    """
    if problem.M > 1 or problem.H > 2 or problem.teacher_a or problem.activation not in ODD:
        raise ValueError("the limit form needs zero truth, M = 1, H ≤ 2 and an odd activation")
    N, H = problem.N, problem.H

    def prepare(step, inputs):
        # Up to signs and order 0 < b₁ < b₂. The singular lines are b₁ = 0 and b₂ − b₁ = 0, so
        # both are log-spaced down to `core`; below it nothing varies, and the nodes thin out.
        core = problem.noise_sd / problem.a_sd / math.sqrt(n)
        t = np.arange(-2.5, math.log(7 * problem.b_sd / core), step)
        gap = core * np.exp(t - np.exp(-t))
        gaps, weight = _product([(gap, gap * (1 + np.exp(-t)))] * H)
        b = np.cumsum(gaps, axis=1)
        log_prior = special.log_softmax(np.log(weight) - np.sum(b**2, 1) / problem.b_sd**2 / 2)
        x, weight = _input_rule(problem, inputs)
        Phi = problem.features(b.reshape(-1, 1), x) * np.sqrt(n * weight)
        # A basis in which the first coordinates of the noise matter most, as Sobol points like.
        basis = np.linalg.svd(
            Phi * np.exp(log_prior / 2).repeat(H)[:, None], full_matrices=False
        ).Vh
        basis *= np.sign(basis[:, :1])
        _, s, V = np.linalg.svd((Phi @ basis[:12].T).reshape(len(b), H, -1), full_matrices=False)
        # The fitted values given b are PᵀP·Y: each direction is shrunk by s²/(1 + s²).
        shrink = s**2 / (1 + s**2)
        return log_prior, N * np.log1p(s**2).sum(1), shrink, V * np.sqrt(shrink)[:, :, None]

    def average(prepared, scramble, count):
        log_prior, log_det, shrink, P = prepared
        G1 = np.exp(log_prior) @ (N * np.sum(shrink**2, axis=1)) / (2 * n)
        F1 = np.exp(log_prior) @ (log_det - N * shrink.sum(axis=1)) / 2
        K, G2, F2 = P.shape[2], [], []
        points = _sobol(K * N, count, np.random.default_rng([seed, scramble]))
        normals, weight = _normals(points, widened=2 * N)
        for Y in np.array_split(normals.reshape(count, K, N), -(-count // 32)):
            PY = (Y.transpose(0, 2, 1) @ P.reshape(-1, K).T).reshape(len(Y), N, -1, H)
            log_mass = log_prior + (np.einsum("djrh,djrh->dr", PY, PY) - log_det) / 2
            top = log_mass.max(axis=1, keepdims=True)
            mass = np.exp(log_mass - top)
            total = mass.sum(axis=1, keepdims=True)
            posterior = np.repeat(mass / total, H, axis=1)[:, None, :]
            fitted = (posterior * PY.reshape(len(Y), N, -1)).reshape(-1, len(P) * H)
            fitted = (fitted @ P.reshape(-1, K)).reshape(len(Y), -1)
            G2.extend(np.sum(fitted**2, axis=1) / (2 * n))
            F2.extend(-(top + np.log(total))[:, 0])
        return np.array([G1, F1, weight @ G2, weight @ F2])

    return _estimates(average, prepare(step, 32), prepare(step / 1.5, 48), datasets, 2048)


def best_fit_error(problem: Problem) -> float:
    """G^f = ½ min E‖f − f₀‖² in units of the noise, for M = H = 1. It is linear in a."""
    if (problem.M, problem.H) != (1, 1):
        raise ValueError("the search over b needs M = H = 1")
    x, weight = _input_rule(problem, 200)
    truth = problem.truth(x)

    def error(b):
        D = problem.features(np.array([[b]]), x)[0]
        return (
            weight @ np.sum(truth**2, 1) - np.sum((weight * D @ truth) ** 2) / (weight @ D**2)
        ) / 2

    scan = np.sinh(np.linspace(-6, 6, 2000))
    best = 1 + np.argmin([error(b) for b in scan[1:-1]])
    bounds = scan[best - 1], scan[best + 1]
    return optimize.minimize_scalar(error, bounds=bounds, options={"xatol": 1e-10}).fun


def crossing(problem: Problem, boundary: float, ns, datasets: int, rules: Rules, seed: int = 0):
    """The n by which a quarter, half and three quarters of the data sets have most of their
    posterior mass at ‖b‖ > boundary. The increasing sample sizes `ns` must bracket all three."""
    grid, rng = Grid(problem, rules), np.random.default_rng(seed)
    outer = np.linalg.norm(grid.units[grid.nodes], axis=(1, 2)) > boundary
    log_odds = np.empty((datasets, len(ns)))
    for row in log_odds:
        X = rng.uniform(-1, 1, (ns[-1], problem.M))
        Y = problem.truth(X) + rng.standard_normal((len(X), problem.N))
        for i, n in enumerate(ns):
            log_mass = grid.log_prior + grid.fit(X[:n], Y[:n])[0]
            row[i] = np.logaddexp.reduce(log_mass[outer]) - np.logaddexp.reduce(log_mass[~outer])
    curves = np.quantile(log_odds, [0.75, 0.5, 0.25], axis=0)
    return tuple(float(np.interp(0, curve, ns, left=np.nan, right=np.nan)) for curve in curves)


def _estimates(average: Callable, rules, finer_rules, datasets: int, compared: int):
    means = np.array([average(rules, i, datasets // SCRAMBLES) for i in range(SCRAMBLES)])
    compared = min(compared, datasets // SCRAMBLES)
    rule_error = np.abs(average(finer_rules, 0, compared) - average(rules, 0, compared))
    se = np.hypot(stats.sem(means), rule_error)
    rows = np.column_stack([means.mean(axis=0), se, rule_error]).tolist()
    return {name: Estimate(*row) for name, row in zip(QUANTITIES, rows, strict=True)}


def _sobol(dimension, count, rng):
    # The half step keeps 0, whose normal quantile is infinite, out of the points.
    return stats.qmc.Sobol(dimension, bits=30, rng=rng).random(count) + 2.0**-31


def _normals(points, widened):
    """Normal quantiles and their importance weights. The first coordinates are drawn too wide:
    the errors grow like z², and Sobol points do best where the integrand dies off at the edges."""
    z, scale = special.ndtri(points), 1 + 0.6 / math.sqrt(widened)
    log_weight = (1 - scale**2) / 2 * np.sum(z[:, :widened] ** 2, axis=1)
    z[:, :widened] *= scale
    return z, special.softmax(log_weight)


def _leading_directions(problem, X):
    """The truth and the low monomials at X. The choice affects the variance only."""
    degrees = (1, 3) if problem.activation in ODD else (1, 2, 3)
    monomials = [
        np.prod(X[:, axes], axis=1)
        for degree in degrees
        for axes in itertools.combinations_with_replacement(range(problem.M), degree)
    ]
    return np.column_stack([problem.truth(X), *monomials] if problem.teacher_a else monomials)


def _product(axes):
    nodes, weights = (np.array(list(itertools.product(*part))) for part in zip(*axes, strict=True))
    return nodes, weights.prod(axis=1)


def _mirrored(nodes, weights):
    return np.concatenate([-nodes, nodes]), np.concatenate([weights, weights])


def _unit_rule(problem, rules):
    """The midpoint rule for one unit's prior (eq. 26); it converges geometrically in 1/step."""
    t = np.arange(rules.step / 2, math.asinh(rules.reach / rules.core), rules.step)
    z = rules.core * np.sinh(t)
    half = problem.b_sd * z, np.cosh(t) * np.exp(-(z**2) / 2)
    # With an odd activation the unit −b is the unit b, since a's prior is symmetric.
    first = half if problem.activation in ODD else _mirrored(*half)
    units, weight = _product([first] + [_mirrored(*half)] * (problem.M - 1))
    return units, weight / weight.sum()


def _input_rule(problem, count):
    """Gauss–Legendre for q(x). With an odd activation, x and −x have the same KL distance."""
    half = special.roots_sh_legendre(count)
    first = half if problem.activation in ODD else _mirrored(*half)
    x, weight = _product([first] + [special.roots_legendre(2 * count)] * (problem.M - 1))
    return x, weight / weight.sum()
