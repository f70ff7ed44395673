"""Each kernel of the posterior against plain NumPy."""

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp
from studies import assert_mean

from sltsweep import lapack
from sltsweep.estimate.g2.predictive import mixture_divergence, predict
from sltsweep.inference.draws import _condition_by_basis, _condition_by_refit
from sltsweep.model.network import Network
from sltsweep.model.problem import Model
from sltsweep.sample import basis as factor
from sltsweep.sample.moves.units import update_units
from sltsweep.sample.posterior import Data, evaluate, scratch_for
from sltsweep.sample.target import Target, make_workspace
from sltsweep.sample.trace import COLUMNS, record

sizes = st.tuples(st.integers(1, 4), st.integers(1, 3), st.integers(1, 9), st.integers(1, 30))
quick = settings(max_examples=40, derandomize=True, deadline=None)


def problem(M, N, H, K, n=50.0, seed=0):
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(-1, 1, (M, K)), rng.standard_normal((N, K))
    amplitude = np.sqrt(n * rng.dirichlet(np.ones(K)))
    return Data(
        Network(Model().sigma.address), x, amplitude, y, scratch_for(H, K)
    ), rng.standard_normal((H, M))


def plain(data, b):
    phi = np.tanh(b @ data.x) * data.amplitude
    inverse = np.linalg.inv(phi @ phi.T + np.eye(len(b)))
    mu = inverse @ phi @ data.y.T
    value = len(data.y) * np.linalg.slogdet(inverse)[1] + np.sum(phi @ data.y.T * mu)
    return (value - np.sum(data.y**2)) / 2, mu, inverse, phi


def check_fit(data, b):
    fit, (value, mu, inverse, phi) = evaluate(data, b, True), plain(data, b)
    np.testing.assert_allclose(fit.log_likelihood, value, rtol=1e-10)
    np.testing.assert_allclose(fit.mu, mu, atol=1e-9)
    np.testing.assert_allclose(fit.residual, data.y - mu.T @ phi, atol=1e-9)
    np.testing.assert_allclose(fit.leverage, np.sum(phi * (inverse @ phi), axis=0), atol=1e-9)
    step = 1e-5 * np.random.default_rng(1).standard_normal(b.shape)
    change = (plain(data, b + step)[0] - plain(data, b - step)[0]) / 2
    np.testing.assert_allclose(np.sum(fit.gradient * step), change, rtol=1e-4, atol=1e-10)


@quick
@given(sizes)
def test_fit_on_either_side_of_H_equal_K(size):
    check_fit(*problem(*size))


def test_fit_streams_a_long_data_set():
    check_fit(*problem(3, 2, 6, 9001))
    data, b = problem(2, 1, 1, 20000)
    assert data.scratch.size >= 20000
    value = factor.build(factor.empty_basis(1, 1, 20000), data, b, False)
    assert value == pytest.approx(plain(data, b)[0])


@pytest.mark.parametrize("H", [8, 20])
def test_likelihood_holds_at_the_largest_n(H):
    data, b = problem(1, 1, H, 12, n=1e24)
    b *= 0.1
    with mpmath.workdps(60):
        z = mpmath.matrix(b.tolist()) * mpmath.matrix(data.x.tolist())
        phi = z.apply(mpmath.tanh) * mpmath.diag(data.amplitude.tolist())
        covariance, y = phi.T * phi + mpmath.eye(12), mpmath.matrix(data.y.T.tolist())
        exact = float(-(mpmath.log(mpmath.det(covariance)) + (y.T * covariance**-1 * y)[0]) / 2)
    assert evaluate(data, b, True).log_likelihood == pytest.approx(exact, abs=1e-4)
    assert factor.build(factor.empty_basis(H, 1, 12), data, b, False) == pytest.approx(
        exact, abs=1e-4
    )


@quick
@given(sizes, st.sampled_from([50.0, 1e24]))
def test_unit_updates_keep_the_likelihood_of_a_fresh_factorisation(size, n):
    M, N, H, K = size
    data, b = problem(*size, n=n)
    work, rng = make_workspace(H, M, N, K, True, True), np.random.default_rng(0)
    for _ in range(5):
        value = update_units(Target(data, 0 * b, 1.0), work, b, H, 6, 0.1, rng)
        expected = plain(data, b)[0] if n < 1e6 else evaluate(data, b, False).log_likelihood
        assert value == pytest.approx(expected, abs=1e-8 if n < 1e6 else 5e-3)


@quick
@given(sizes)
def test_predictions(size):
    M, N, H, _ = size
    (data, b), (test, _) = problem(*size), problem(M, N, H, 7, seed=1)
    _, error, variance = predict(data, b[None], test)
    _, mu, inverse, _ = plain(data, b)
    D = np.tanh(b @ test.x) * test.amplitude
    np.testing.assert_allclose(error[0], mu.T @ D - test.y, atol=1e-8)
    np.testing.assert_allclose(variance[0], np.sum(D * (inverse @ D), axis=0), atol=1e-8)


def test_mixture_divergence_is_unbiased():
    rng = np.random.default_rng(0)
    mean, variance = 0.4 + 0.6 * rng.standard_normal((5, 2, 1)), rng.uniform(0, 1, (5, 1))
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    y = np.array(np.meshgrid(nodes, nodes)).reshape(2, -1)
    log_p = -np.sum((y - mean) ** 2, axis=1) / (2 + 2 * variance) - np.log1p(variance)
    log_ratio = -np.sum(y**2, axis=0) / 2 - logsumexp(log_p, axis=0, b=1 / 5)
    exact = log_ratio @ np.outer(weights, weights).ravel() / (2 * np.pi)
    many = [np.repeat(values, 20000, axis=-1) for values in (mean, variance)]
    assert_mean(mixture_divergence(*many, rng.standard_normal((2, 20000))), exact)


@pytest.mark.parametrize("by_basis", [True, False])
def test_draws_of_a_have_the_conditional_mean_and_covariance(by_basis):
    (data, b), rng = problem(2, 1, 3, 10), np.random.default_rng(0)
    a = rng.standard_normal((3000, 3, 1))
    if by_basis:
        _condition_by_basis(data, np.repeat(b[None], 3000, 0), a, factor.empty_basis(3, 1, 10))
    else:
        for draw in a:
            _condition_by_refit(data, b, draw, rng)
    _, mu, inverse, _ = plain(data, b)
    assert_mean(a, mu)
    assert_mean((a - mu) * (a - mu).swapaxes(1, 2), inverse)


def test_gram_matrix_of_three_blocks_is_inverted():
    rows, rng = 2 * lapack._BLOCK + 9, np.random.default_rng(0)
    A, x, J = rng.standard_normal((rows, 5)), rng.standard_normal(rows), np.eye(rows)
    lapack.add_gram(J, A)
    assert lapack.cholesky(J)
    assert lapack.invert(J) == pytest.approx(np.linalg.slogdet(A.T @ A + np.eye(5))[1])
    np.testing.assert_allclose(lapack.square(J) @ (A @ (A.T @ x) + x), x, atol=1e-8)


@quick
@given(st.integers(1, 40), st.integers(1, 40))
def test_svd(rows, columns):
    A = np.random.default_rng(0).standard_normal((rows, columns))
    left, s, right = lapack.svd(A)
    np.testing.assert_allclose(s, np.linalg.svdvals(A))
    np.testing.assert_allclose(left * s @ right, A, atol=1e-12)


@quick
@given(sizes)
def test_recorded_slopes_are_those_of_the_log_density(size):
    (data, b), (_, pivot), h = problem(*size), problem(*size, seed=1), 1e-5
    out, sums, K = np.empty(COLUMNS), np.zeros((len(data.y) + 1, size[3])), size[3]
    record(Target(data, pivot, 0.7), b, data.y, np.ones(K), out, sums, 1.0)

    def likelihood(log_n=0.0, log_size=0.0):
        moved = pivot + np.exp(log_size) * (b - pivot)
        return plain(data._replace(amplitude=data.amplitude * np.exp(log_n / 2)), moved)[0]

    def prior(log_tau=0.0, log_size=0.0):
        tau, moved = 0.7 * np.exp(log_tau), pivot + np.exp(log_size) * (b - pivot)
        return -np.sum((moved - (1 - tau) * pivot) ** 2) / 2 / tau**2 - b.size * np.log(tau)

    def slope(function, name):
        return (function(**{name: h}) - function(**{name: -h})) / (2 * h)

    _, mu, inverse, phi = plain(data, b)
    expected = [
        -slope(likelihood, "log_n"),
        np.log(np.mean(b**2)) / 2,
        len(b) - np.trace(inverse),
        slope(likelihood, "log_size") + slope(prior, "log_size") + b.size,
        likelihood() + np.sum(data.y**2) / 2,
        -slope(prior, "log_tau"),
    ]
    np.testing.assert_allclose(out, expected, rtol=1e-5, atol=1e-6)
    energy = np.sum((mu.T @ phi) ** 2, axis=0) + len(data.y) * np.sum(phi * (inverse @ phi), axis=0)
    np.testing.assert_allclose(sums, np.vstack([data.y - mu.T @ phi, energy]), atol=1e-8)
