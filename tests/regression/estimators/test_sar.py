"""fit_sar: its approximations against exact fits, its invariances, and its errors."""

import pickle
import re

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

import pynetreg as pn
from pynetreg.linalg import diagonal_blocks
from tests.generators import (
    make_autoregressive_data,
    make_lag_matrix,
    make_lag_network,
    make_star_graph,
)

BASE_FORMULA = "y ~ x + z"
MODEL_TYPES = ["lag", "error", "durbin"]


def make_sar_dataset(kind="undirected", n=120, rho=0.5, model="lag", normalize=True):
    """Return data and a network, where ``rho`` is relative to the spectral radius of W."""
    A = make_lag_network(kind, n)
    W = make_lag_matrix(A, normalize)
    radius = 1 if normalize else np.abs(np.linalg.eigvals(W.toarray())).max()
    return make_autoregressive_data(W, rho / radius, model), A


@pytest.fixture(params=["exact", "stochastic"])
def log_determinant_method(request, monkeypatch):
    """Select the exact or the stochastic log-determinant for components of over 128 nodes."""
    if request.param == "stochastic":
        monkeypatch.setattr(diagonal_blocks, "MAX_DENSE_SIZE", 0)


@pytest.mark.parametrize(("rho", "model"), [(0.5, "lag"), (-0.7, "durbin"), (0.95, "error")])
@pytest.mark.parametrize(
    ("kind", "normalize"),
    [
        *[(kind, True) for kind in ("undirected", "directed", "acyclic", "weighted", "components")],
        *[(kind, True) for kind in ("bipartite", "periodic", "cycle", "lattice")],
        *[(kind, False) for kind in ("hubs", "weighted directed", "signed", "signed directed")],
        ("nearest neighbours", True),
    ],
)
def test_stochastic_fit_is_close_to_exact(monkeypatch, kind, normalize, rho, model):
    data, A = make_sar_dataset(kind, 450, rho, model, normalize)
    exact_fit = pn.fit_sar(BASE_FORMULA, data, A, model=model, normalize=normalize)
    monkeypatch.setattr(diagonal_blocks, "MAX_DENSE_SIZE", 0)
    fit = pn.fit_sar(BASE_FORMULA, data, A, model=model, normalize=normalize)
    assert not fit.bse.equals(exact_fit.bse)
    assert (abs(fit.params - exact_fit.params) < 0.1 * exact_fit.bse).all()
    assert_allclose(fit.bse, exact_fit.bse, 0.02)
    if model != "error":
        impacts = fit.compute_impacts()
        expected = exact_fit.compute_impacts()
        assert (abs(impacts["estimate"] - expected["estimate"]) < 0.2 * expected["std_error"]).all()
        assert_allclose(impacts["std_error"], expected["std_error"], 0.03)


def test_loglik_is_exact_for_many_small_components():
    A = sp.block_diag([make_lag_network("directed", 10 + k % 7, k) for k in range(150)], "csr")
    W = make_lag_matrix(A)
    fit = pn.fit_sar(BASE_FORMULA, make_autoregressive_data(W, 0.5), A)
    log_determinant = np.linalg.slogdet(np.eye(A.shape[0]) - fit.params["rho"] * W.toarray())[1]
    expected = log_determinant - fit.nobs / 2 * (np.log(2 * np.pi * np.mean(fit.resid**2)) + 1)
    assert fit.nobs > diagonal_blocks.MAX_DENSE_SIZE
    assert fit.llf == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("model", MODEL_TYPES)
@pytest.mark.parametrize("kind", ["weighted", "directed", "lattice"])
def test_fit_is_invariant_to_node_order(log_determinant_method, kind, model):
    data, A = make_sar_dataset(kind, 200)
    order = np.random.default_rng(1).permutation(len(data))
    fit = pn.fit_sar(BASE_FORMULA, data, A, model=model)
    permuted_fit = pn.fit_sar(
        BASE_FORMULA, data.iloc[order].to_dict("list"), A[order][:, order], model=model
    )
    assert_allclose(permuted_fit.params, fit.params, 1e-6)
    assert_allclose(permuted_fit.bse, fit.bse, 1e-6)
    assert permuted_fit.llf == pytest.approx(fit.llf)


@pytest.mark.parametrize("model", MODEL_TYPES)
@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_fit_is_invariant_to_units(log_determinant_method, unit, normalize, model):
    data, A = make_sar_dataset("weighted", 200, normalize=normalize)
    fit = pn.fit_sar(BASE_FORMULA, data, A, model=model, normalize=normalize)
    rescaled_data = data * [unit, unit, 1 / unit]
    rescaled_fit = pn.fit_sar(
        BASE_FORMULA, rescaled_data, A * unit, model=model, normalize=normalize
    )
    assert_allclose(rescaled_fit.tvalues, fit.tvalues, 1e-6)
    assert rescaled_fit.llf + fit.nobs * np.log(unit) == pytest.approx(fit.llf)
    assert_allclose(
        rescaled_fit.compute_impacts()["statistic"], fit.compute_impacts()["statistic"], 1e-6
    )


@pytest.mark.parametrize("model", MODEL_TYPES)
def test_large_mean_changes_only_the_intercept(model):
    data, A = make_sar_dataset("hubs")
    fit = pn.fit_sar(BASE_FORMULA, data, A, model=model)
    shifted_fit = pn.fit_sar(BASE_FORMULA, data.assign(y=data["y"] + 1e8), A, model=model)
    assert_allclose(shifted_fit.tvalues.iloc[1:], fit.tvalues.iloc[1:], 1e-5)


def test_isolate_indicator_makes_rho_invariant_to_response_shift():
    data, A = make_sar_dataset("directed")
    assert "I(degree() == 0)" in pn.fit_sar(BASE_FORMULA, data, A).notes[-1]
    fit, shifted_fit = (
        pn.fit_sar(f"{response} ~ x + I(degree() == 0)", data, A, direction="out")
        for response in ("y", "I(y + 100)")
    )
    assert shifted_fit.params["rho"] == pytest.approx(fit.params["rho"])
    assert "no neighbours" not in repr(fit)


def test_estimate_can_lie_below_minus_one(log_determinant_method):
    A = nx.to_scipy_sparse_array(nx.gnp_random_graph(300, 0.1, seed=0))
    W = make_lag_matrix(A)
    fit = pn.fit_sar(BASE_FORMULA, make_autoregressive_data(W, -2), A)
    assert abs(fit.params["rho"] + 2) < 3 * fit.bse["rho"] < 1
    eigenvalues = np.linalg.eigvals(W.toarray()).real
    assert_allclose(fit.feasible_interval, [1 / eigenvalues.min(), 1], 0.02)


def test_star_graph_fit_uses_observed_information():
    # One observation identifies ρ here, yet the expected information grows with the leaves.
    A = make_star_graph(199)
    W = make_lag_matrix(A)
    fits = [
        pn.fit_sar(BASE_FORMULA, make_autoregressive_data(W, 0.3, seed=k), A) for k in range(40)
    ]
    z_scores = [(fit.params["rho"] - 0.3) / fit.bse["rho"] for fit in fits]
    assert np.mean(np.abs(z_scores) < 1.96) > 0.8
    assert "observed information" in fits[0].notes[0]


@pytest.mark.parametrize("model", MODEL_TYPES)
@pytest.mark.parametrize("normalize", [True, False])
def test_note_reports_incidental_parameter_bias(model, normalize):
    A = sp.block_diag([make_lag_network("undirected", 20, seed) for seed in range(20)], "csr")
    W = make_lag_matrix(A, normalize)
    rho = 0.3 if normalize else 0.04
    options = {"model": model, "normalize": normalize}
    z_scores = []
    biases = []
    for seed in range(20):
        data = make_autoregressive_data(W, rho, model, seed).assign(g=np.arange(400) // 20)
        fit = pn.fit_sar("y ~ x + z + factor(g)", data, A, allow_bias=True, **options)
        z_scores.append((fit.params.iloc[-1] - rho) / fit.bse.iloc[-1])
        biases.append(-float(re.search(r"by about (\S+) standard", " ".join(fit.notes))[1]))
    assert np.mean(biases) == pytest.approx(np.mean(z_scores), rel=0.4)
    assert "underestimates" not in " ".join(pn.fit_sar(BASE_FORMULA, data, A, **options).notes)


def test_rho_is_recovered_near_unit_root(log_determinant_method):
    data, A = make_sar_dataset("lattice", 400, rho=0.9995)
    fit = pn.fit_sar(BASE_FORMULA, data, A)
    assert abs(fit.params["rho"] - 0.9995) < 3 * fit.bse["rho"] < 0.01


def test_acyclic_network_fit_equals_least_squares():
    data, A = make_sar_dataset("acyclic", rho=1.2)
    fit = pn.fit_sar(BASE_FORMULA, data, A)
    X = np.column_stack([fit.design, make_lag_matrix(A) @ data["y"]])
    assert_allclose(fit.params, np.linalg.lstsq(X, data["y"])[0])
    assert fit.feasible_interval == (-np.inf, np.inf)


def test_layer_direction_and_loops_define_the_lag_matrix():
    data, A = make_sar_dataset("weighted directed")
    B = make_lag_network("undirected", len(data), seed=1)
    layers = {"advice": A + 3 * sp.eye_array(len(data)), "lunch": B}
    for options, matrix in [
        ({}, A + B),
        ({"layer": "advice"}, A),
        ({"layer": "advice", "direction": "in"}, A.T),
        ({"layer": "lunch"}, B),
    ]:
        fit = pn.fit_sar(BASE_FORMULA, data, layers, **options)
        assert_allclose(fit.params, pn.fit_sar(BASE_FORMULA, data, matrix).params)


@pytest.mark.parametrize("model", MODEL_TYPES)
def test_excluded_components_may_contain_missing_values(model):
    data, A = make_sar_dataset()
    combined_data = pd.concat(
        [data.assign(y=np.nan, village=0), data.assign(village=1)], ignore_index=True
    )
    fit = pn.fit_sar(
        BASE_FORMULA, combined_data, sp.block_diag([A, A]), model=model, subset="village == 1"
    )
    assert_allclose(fit.bse, pn.fit_sar(BASE_FORMULA, data, A, model=model).bse)


@pytest.mark.parametrize("model", MODEL_TYPES)
def test_fit_supports_factors_network_terms_and_aliased_columns(model):
    data, A = make_sar_dataset("hubs")
    data = data.assign(twice=2 * data["x"], g=list("abc") * 40)
    fit = pn.fit_sar("y ~ x + twice + g + centrality()", data, A, model=model)
    columns = data.assign(C=pn.eigenvector_centrality(A).to_numpy().ravel())
    expected = pn.fit_sar("y ~ x + g + C", columns, A, model=model)
    assert fit.aliased == ["twice", "lag.twice"][: 1 + (model == "durbin")]
    assert_allclose(fit.tvalues.dropna(), expected.tvalues, 1e-6)
    assert_allclose(fit.compute_impacts()["estimate"], expected.compute_impacts()["estimate"], 1e-6)


@pytest.mark.parametrize("model", ["lag", "error"])
def test_offset_shifts_its_coefficient(model):
    data, A = make_sar_dataset()
    fit = pn.fit_sar(BASE_FORMULA, data, A, model=model)
    with_offset = pn.fit_sar("y ~ x + z + offset(2 * x)", data, A, model=model)
    assert_allclose(with_offset.params, fit.params - [0, 2, 0, 0])
    assert_allclose(with_offset.bse, fit.bse)


@pytest.mark.parametrize("model", MODEL_TYPES)
@pytest.mark.parametrize("clique_count", [1, 12])
def test_clique_indicators_raise_identification_error(clique_count, model):
    clique_size = 120 // clique_count
    data = make_sar_dataset()[0].assign(g=np.arange(120) // clique_size)
    A = np.kron(np.eye(clique_count), 1 - np.eye(clique_size))
    with pytest.raises(ValueError, match="reflection problem"):
        pn.fit_sar("y ~ x + factor(g)" if clique_count > 1 else "y ~ x", data, A, model=model)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        (BASE_FORMULA, {"model": "sarar"}, "model must be"),
        (BASE_FORMULA, {"layer": "work"}, "layer must be one of"),
        (BASE_FORMULA, {"layer": [0]}, "layer must be one of"),
        (BASE_FORMULA, {"direction": "both"}, "direction must be"),
        (BASE_FORMULA, {"subset": "x > 0"}, "only whole components"),
        ("y ~ ifelse(x > 0, x, NA)", {}, "drops no node"),
        ("y ~ 1 | x ~ z", {}, "takes no instruments"),
        ("y ~ x + peer(y)", {}, "response"),
        ("y ~ rho", {}, "named 'rho'"),
        ("I(2 * x) ~ x2", {}, "fit the response exactly"),
    ],
)
def test_invalid_arguments_raise(formula, options, message):
    data, A = make_sar_dataset()
    with pytest.raises(ValueError, match=message):
        pn.fit_sar(formula, data.assign(rho=data["z"], x2=data["x"]), A, **options)


def test_invalid_networks_raise():
    data, A = make_sar_dataset("signed", normalize=False)
    with pytest.raises(ValueError, match="normalize=False"):
        pn.fit_sar(BASE_FORMULA, data, A)
    with pytest.raises(ValueError, match="W is 0"):
        pn.fit_sar(BASE_FORMULA, data, np.eye(len(data)))
    with pytest.raises(TypeError, match="normalize must be"):
        pn.fit_sar(BASE_FORMULA, data, A, normalize="no")


def test_total_impact_includes_the_contextual_effect(log_determinant_method):
    data, A = make_sar_dataset("directed", 200)
    fit = pn.fit_sar("y ~ x + peer(z, fill=0)", data, A, model="lag", direction="out")
    change = fit.predict(data.assign(z=data["z"] + 1)) - fit.predict()
    assert change.mean() == pytest.approx(fit.compute_impacts().loc[("z", "total"), "estimate"])


@pytest.mark.parametrize("model", MODEL_TYPES)
def test_predicted_change_is_the_total_impact(log_determinant_method, model):
    data, A = make_sar_dataset("directed", 200)
    fit = pn.fit_sar(BASE_FORMULA, data, A, model=model)
    change = fit.predict(data.assign(x=data["x"] + 1).iloc[::-1]) - fit.predict()
    assert change.mean() == pytest.approx(fit.compute_impacts().loc[("x", "total"), "estimate"])
    noise = fit.response - fit.predict()
    assert_allclose(
        noise - fit.params.iloc[-1] * (make_lag_matrix(A) @ noise), fit.resid, atol=1e-7
    )


def test_predict_raises_for_incomplete_or_nonestimable_newdata():
    data, A = make_sar_dataset()
    data["twice"] = 2 * data["x"]
    fit = pn.fit_sar("y ~ x + twice", data, A)
    assert_allclose(fit.predict(data), fit.predict())
    for newdata in (data.iloc[1:], pd.concat([data, data]), data.assign(x=np.nan)):
        with pytest.raises(ValueError, match="exactly one complete row"):
            fit.predict(newdata)
    with pytest.raises(ValueError, match="not estimable"):
        fit.predict(data.assign(twice=0))


def test_anova_compares_nested_likelihoods(log_determinant_method):
    data, A = make_sar_dataset("hubs", 200)
    least_squares = pn.network_lm("y ~ x - centrality()", data, A)
    lag, error, durbin = (pn.fit_sar(BASE_FORMULA, data, A, model=model) for model in MODEL_TYPES)
    table = pn.anova(least_squares, lag, durbin)
    assert table["Df"].tolist()[1:] == [2, 2]
    assert_allclose(table["Chisq"].iloc[1:], 2 * np.diff([least_squares.llf, lag.llf, durbin.llf]))
    assert pn.anova(durbin, error)["Chisq"].iloc[1] == 2 * (durbin.llf - error.llf)
    for first_fit, second_fit, message in [
        (lag, error, "not nested"),
        (pn.fit_sar("y ~ x", data, A, model="error"), lag, "not nested"),
        (lag, pn.network_lm("y ~ x * z + degree()", data, A), "not nested"),
        (durbin, pn.fit_sar(BASE_FORMULA, data, A, normalize=False), "differ in their W"),
        (pn.network_lm("y ~ x - centrality()", data, A, cov_type="HC3"), lag, "default cov_type"),
    ]:
        with pytest.raises(ValueError, match=message):
            pn.anova(first_fit, second_fit)


def test_stochastic_likelihood_ratio_is_close_to_exact(monkeypatch):
    data, A = make_sar_dataset("lattice", 900, rho=0.9)
    data["noise"] = np.random.default_rng(5).normal(size=len(data))

    def compute_statistic():
        fits = [
            pn.fit_sar(formula, data, A) for formula in (BASE_FORMULA, f"{BASE_FORMULA} + noise")
        ]
        return pn.anova(*fits)["Chisq"].iloc[1]

    expected = compute_statistic()
    monkeypatch.setattr(diagonal_blocks, "MAX_DENSE_SIZE", 0)
    assert compute_statistic() == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("model", MODEL_TYPES)
def test_result_supports_summaries_tables_and_plots(log_determinant_method, model):
    data, A = make_sar_dataset("directed", 200)
    fit = pn.fit_sar("y ~ x + degree()", data, A, model=model, direction="out")
    name = fit.params.index[-1]
    assert repr(pickle.loads(pickle.dumps(fit))) == repr(fit)
    assert f"Likelihood-ratio test of {name} = 0" in repr(fit)
    assert name in repr(pn.regression_table([fit]))
    assert fit.network_test().df_num == len(fit.network_terms) == (4 if model == "durbin" else 2)
    assert fit.test_coefficients(name).pvalue == pytest.approx(fit.pvalues[name])
    assert fit.dependence_test().statistic < 3
    assert pn.anova(fit).index[-1] == name
    axes = pn.plot.coefficients(fit)
    assert name in [label.get_text() for label in axes.get_yticklabels()]
    pn.plot.diagnostics(fit)
    plt.close("all")
