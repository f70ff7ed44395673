import re
from itertools import count
from pathlib import Path

import arviz_stats
import numpy as np
import one_data_set as oracle
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal, norm
from studies import assert_mean, assert_within

import sltsweep
from sltsweep.given import fit as fitting
from sltsweep.given import posterior
from sltsweep.inference import pairs
from sltsweep.plan import given

CASES = oracle.cases()


@pytest.fixture(params=["ladder", "paths"])
def route(request, monkeypatch):
    if request.param == "paths":
        monkeypatch.setattr(given, "_LADDER_SECONDS", 0.0)
    return request.param


@pytest.mark.parametrize("name", CASES)
def test_every_estimate_meets_the_oracle(name, route):
    x, y, _ = CASES[name]
    found = sltsweep.fit(x, y, H=1, draws=400).estimates
    for quantity, exact in oracle.estimates(x, y).items():
        assert found[f"{quantity}_status"] == 0
        assert_within(found[quantity].item(), exact, found[f"{quantity}_se"].item(), errors=5.5)
        assert found[f"{quantity}_se"] < (
            3 if quantity == "free_energy" and route == "paths" else 0.4
        )


@pytest.mark.parametrize("agree", [True, False])
def test_walkers_that_look_apart_get_weights_only_if_their_chains_differ(agree, monkeypatch):
    x, y, _ = CASES["zero truth"]
    weighed, real = [], posterior.run_phases
    monkeypatch.setattr(given, "_LADDER_SECONDS", 0.0)
    monkeypatch.setattr(pairs, "_apart", lambda ends: True)
    monkeypatch.setattr(posterior, "run_phases", lambda *a: weighed.append(a) or real(*a))
    if not agree:
        scales = count()
        monkeypatch.setattr(posterior, "alignment", lambda b: next(scales))
    found, exact = sltsweep.fit(x, y, H=1, draws=200).estimates, oracle.estimates(x, y)
    assert bool(weighed) != agree
    for name in ("loo", "wbic"):
        assert_within(found[name].item(), exact[name], found[f"{name}_se"].item(), errors=5.5)


@pytest.mark.parametrize("localization", [1.0, 100.0])
@pytest.mark.parametrize("name", CASES)
def test_local_coefficient_meets_the_oracle(name, localization, route):
    x, y, (a, b) = CASES[name]
    found = sltsweep.llc(x, y, {"a": [[a]], "b": [[b]]}, 0.4, localization, draws=400)
    exact = oracle.local_coefficient(x, y, (a, b), 0.4, localization)
    assert found.llc_status == 0 and found.llc_se < 0.05
    assert_within(found.llc.item(), exact, found.llc_se.item(), errors=5.5)


@pytest.mark.parametrize(
    ("activation", "H", "n"), [("linear", 2, 12), ("relu", 2, 12), ("tanh", 9, 6)]
)
def test_local_coefficient_of_any_network_meets_weighted_draws_of_the_localizer(activation, H, n):
    keys = {"activation": activation, "noise_sd": 1.5}
    data = sltsweep.draw_data(2, 2, n, depth=2, bias_sd=1, teacher={"units": H}, **keys)
    centre, rng = (
        {name: data[name] for name in ("a", "b", "inner", "bias")},
        np.random.default_rng(0),
    )
    density = sltsweep.log_density(data.x, data.y, center=centre, localization=30, **keys)
    draws = density.center + density.sd * rng.standard_normal((10, 600, density.size))
    gain = 0.1 * (np.apply_along_axis(density.log_likelihood, -1, draws))
    gain -= 0.1 * density.log_likelihood(density.center)
    exact = -np.sum(gain * np.exp(gain), axis=1) / np.sum(np.exp(gain), axis=1)
    found = sltsweep.llc(data.x, data.y, centre, 0.1, 30, draws=200, **keys)
    se = np.hypot(found.llc_se.item(), exact.std(ddof=1) / np.sqrt(10))
    assert_within(found.llc.item(), exact.mean(), se, errors=5.5)


def test_frozen_layers_give_the_closed_form_of_a_gaussian_process():
    data = sltsweep.draw_data(2, 1, 25, teacher={"units": 2})
    new = np.array([[0.3, -0.2]])
    tree = sltsweep.fit(data.x, data.y, 5, frozen=True, noise_sd=0.7, a_sd=2, x_new=new)
    b, y = tree.posterior.b.values, data.y.values[:, 0]
    assert np.all(b == b[0, 0])
    phi, test = 2 * np.tanh(data.x.values @ b[0, 0].T), 2 * np.tanh(new @ b[0, 0].T)
    covariance = phi @ phi.T + 0.49 * np.eye(25)
    inverse = np.linalg.inv(covariance)
    left_out = norm.logpdf(inverse @ y / np.diag(inverse), scale=np.diag(inverse) ** -0.5)
    found = tree.estimates
    assert found.free_energy.item() == pytest.approx(-multivariate_normal(cov=covariance).logpdf(y))
    assert found.loo.item() == pytest.approx(-left_out.sum()) and found.loo_status == 0
    mean = (test @ phi.T @ inverse @ y).item()
    variance = (test @ (np.eye(5) - phi.T @ inverse @ phi) @ test.T).item()
    # A 2.5% quantile of 4,000 draws has an error of 0.042 sd.
    for name, sd in (("f", np.sqrt(variance)), ("y", np.sqrt(variance + 0.49))):
        ends = [tree.predictions[f"{name}_{end}"].item() for end in ("lower", "upper")]
        assert_within(np.array(ends), mean + 1.96 * sd * np.array([-1, 1]), 0.042 * sd)


def test_arviz_takes_the_tree_and_agrees_on_loo():
    data = sltsweep.draw_data(2, 2, 40, teacher={"units": 1}, depth=2, bias_sd=0.5)
    tree = sltsweep.fit(data.x, data.y, H=2, draws=500, depth=2, bias_sd=0.5, budget=0)
    assert tree.posterior.inner.shape == (4, 500, 1, 2, 2) and len(arviz_stats.summary(tree)) == 16
    by_chain = [
        -arviz_stats.loo(tree.isel(chain=[i], missing_dims="ignore")).elpd for i in range(4)
    ]
    assert_mean(by_chain, tree.estimates.loo.item(), errors=12)  # three degrees of freedom


def test_log_density_is_that_of_the_draws_and_has_its_gradient():
    keys = {"depth": 2, "bias_sd": 0.5, "a_sd": 2, "b_sd": 0.7, "noise_sd": 0.8}
    x, y = np.random.default_rng(0).normal(size=(2, 9, 2))
    density = sltsweep.log_density(x, y, 3, beta=0.3, **keys)
    w = np.random.default_rng(1).normal(size=density.size)
    named = density.unpack(w)
    first = np.tanh(x @ named["b"].T + named["bias"][0])
    f = np.tanh(first @ named["inner"][0].T + named["bias"][1]) @ named["a"]
    sds = {"a": 2, "b": 0.7, "inner": 0.7, "bias": 0.5}
    prior = sum(norm.logpdf(named[name], scale=sd).sum() for name, sd in sds.items())
    assert density.value(w) == pytest.approx(0.3 * norm.logpdf(y, f, 0.8).sum() + prior)
    np.testing.assert_allclose(density.gradient(w), approx_fprime(w, density.value), atol=1e-4)


def test_past_its_limit_the_table_is_left_out_and_the_estimates_stay(monkeypatch):
    monkeypatch.setattr(fitting, "TABLE_LIMIT", 100)
    with pytest.warns(UserWarning, match="log_likelihood is left out"):
        tree = sltsweep.fit(*CASES["zero truth"][:2], H=1, draws=10)
    assert "log_likelihood" not in tree and np.isfinite(tree.estimates.loo)
    assert tree.posterior.sizes["draw"] == 10


@pytest.mark.parametrize(
    ("x", "y", "options", "cause"),
    [
        ([[1.0], [np.nan]], [1, 2], {}, r"x\[1, 0\] is nan"),
        ([1, 2], ["1", "2"], {}, "y must be .* text"),
        ([1, 2, 3], [1, 2], {}, "3 rows and y has 2"),
        ([[1], [2, 3]], [1, 2], {}, "x must be an array"),
        (np.ones((2, 1, 1)), [1, 2], {}, r"shape is \(2, 1, 1\)"),
        ([1, 2], [1, 2], {"x_new": [[1, 2]]}, "x_new has 2 columns"),
        ([1, 2], [1, 2], {"noise": 1}, "noise_sd"),
        ([1, 2], [1, 2], {"a_sd": [1, 2]}, "one value"),
        ([1, 2], [1e9, 2], {}, "rescale"),
    ],
)
def test_bad_input_is_refused_with_its_cause(x, y, options, cause):
    with pytest.raises(ValueError, match=cause):
        sltsweep.fit(x, y, H=1, **options)


def test_a_centre_of_the_wrong_shape_is_refused():
    with pytest.raises(ValueError, match=r"center\['a'\] must have the shape \(2, 1\)"):
        sltsweep.llc([1, 2], [1, 2], {"a": [[1, 2]], "b": [[1], [2]]})


def run_samples(page):
    text, names = (Path(__file__).parents[2] / "docs" / page).read_text("utf-8"), {}
    exec("".join(re.findall(r"```python\n(.*?)```", text, re.S)), names)
    return names


def test_the_manuals_samples_run_and_arviz_agrees_on_loo():
    names = run_samples("fit.md")
    theirs, ours = names["arviz"].loo(names["idata"]), names["tree"].estimates
    assert_within(-theirs.elpd_loo, ours.loo.item(), 3 * ours.loo_se.item())  # theirs also draws a


def test_the_tutorial_shows_what_it_says(capsys):
    names = run_samples("estimators.md")
    exact = names["exact"].llc.item()
    printed = re.findall(r"([-\d.]+) ± ([\d.]+)", capsys.readouterr().out)
    _, short, middle, long = np.array(printed, dtype=float)
    assert_within(exact, 0.30, names["exact"].llc_se.item())
    assert_within(middle[0], exact, middle[1], errors=3)
    assert short[0] < exact / 2 and long[0] > exact + 4.5 * long[1]


@pytest.mark.parametrize("teacher", [None, {"units": 1}])
def test_a_wide_network_meets_weighted_draws_of_its_prior(teacher):
    data = sltsweep.draw_data(2, 1, 25, teacher=teacher, noise_sd=0.4)
    x, y, rng = data.x.values, data.y.values[:, 0], np.random.default_rng(0)
    phi = np.tanh(x @ rng.standard_normal((8, 500, 2, 33)))
    covariance = phi @ phi.swapaxes(-1, -2) + 0.16 * np.eye(25)
    square = np.linalg.solve(covariance, y) @ y
    log_p = -(square + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2
    exact = -np.log(np.exp(log_p).mean(axis=1))
    found = sltsweep.fit(x, y, 33, draws=64, noise_sd=0.4, budget=0).estimates
    se = np.hypot(found.free_energy_se.item(), exact.std(ddof=1) / np.sqrt(8))
    assert_within(found.free_energy.item(), exact.mean(), se)
    assert se < 3
