"""fit_sar with a fixed effect: against the explicit transformation, and in a simulation."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.linalg import block_diag, null_space
from scipy.optimize import minimize_scalar

import pynetreg as pn
from pynetreg.linalg import diagonal_blocks
from tests.generators import make_autoregressive_data, make_lag_matrix

GROUPED_FORMULA = "y ~ x + z | g"
MODEL_TYPES = ["lag", "error", "durbin"]
DUMMY_TERMS = " + ".join(f"I(g == {level})" for level in range(1, 30))
GROUP_SIZES = [6, 9, 12, 15] * 3


def make_grouped_network(kind="directed", sizes=GROUP_SIZES):
    """Return a network without edges between its groups, and each node's group."""
    rng = np.random.default_rng(0)
    blocks = []
    for size in sizes:
        scores = rng.random((size, size)) + np.eye(size)
        arcs = 1.0 * (scores.argsort(axis=1).argsort(axis=1) < 2)  # two nominations each
        variants = {"directed": arcs, "weighted": arcs * scores + (arcs * scores).T}
        blocks.append(variants.get(kind, 1 - np.eye(size)))
    return block_diag(*blocks), np.repeat(np.arange(len(sizes)), sizes)


def make_grouped_data(A, groups, model="lag", seed=0):
    """Return data with rho = 0.3, and with group effects that are correlated with x."""
    data = make_autoregressive_data(make_lag_matrix(A), 0.3, model, seed)
    effects = np.random.default_rng([seed, 1]).normal(size=groups.max() + 1)[groups]
    return data.assign(y=data["y"] + 3 * effects, x=data["x"] + effects, g=groups)


def fit_transformed_model(data, W, model):
    """Return the estimates, standard errors and log-likelihood, from an explicit basis F."""
    F = null_space(pd.get_dummies(data["g"], dtype=float).T)
    X = data[["x", "z"]].to_numpy()
    X = F.T @ (np.hstack([X, W @ X]) if model == "durbin" else X)
    y = F.T @ data["y"]
    W = F.T @ W @ F
    n, k = X.shape

    def fit_at(rho):
        S = np.eye(n) - rho * W
        filtered = S @ X if model == "error" else X
        beta, (rss,), *_ = np.linalg.lstsq(filtered, S @ y)
        loglik = np.linalg.slogdet(S)[1] - n / 2 * (np.log(2 * np.pi * rss / n) + 1)
        return loglik, beta, rss / n, filtered, W @ np.linalg.inv(S)

    bound = 0.999 / np.abs(np.linalg.eigvals(W)).max()
    rho = minimize_scalar(
        lambda rho: -fit_at(rho)[0], bounds=(-bound, bound), options={"xatol": 1e-10}
    ).x
    loglik, beta, variance, filtered, G = fit_at(rho)
    gradient = np.column_stack([filtered, np.zeros(n) if model == "error" else G @ X @ beta])
    information = block_diag(gradient.T @ gradient / variance, n / (2 * variance**2))
    information[k, k] += np.trace(G @ G) + np.sum(G**2)
    information[k, -1] = information[-1, k] = np.trace(G) / variance
    return np.append(beta, rho), np.sqrt(np.diag(np.linalg.inv(information)))[:-1], loglik


@pytest.mark.parametrize(
    ("kind", "normalize", "model"),
    [
        *[(kind, True, model) for kind in ("directed", "weighted") for model in MODEL_TYPES],
        ("directed", False, "durbin"),
        ("directed", False, "error"),
        ("cliques", True, "lag"),
    ],
)
def test_fit_equals_explicit_transformation(kind, normalize, model):
    A, groups = make_grouped_network(kind, [3, 4, 12] * 8 if kind == "cliques" else GROUP_SIZES)
    data = make_grouped_data(A, groups, model)
    fit = pn.fit_sar(GROUPED_FORMULA, data, A, model=model, normalize=normalize)
    W = make_lag_matrix(A, normalize).toarray()
    params, std_errors, loglik = fit_transformed_model(data, W, model)
    assert_allclose(fit.params, params, atol=1e-6)
    assert_allclose(fit.bse, std_errors, 1e-5)
    assert fit.llf == pytest.approx(loglik, rel=1e-10)
    assert fit.df_resid == len(data) - data["g"].nunique() - len(params)


@pytest.mark.parametrize("model", MODEL_TYPES)
def test_intervals_cover_with_many_small_groups(model):
    A, groups = make_grouped_network(sizes=[6] * 50)
    A = sp.csr_array(A)
    z_scores = []
    for seed in range(100):
        fit = pn.fit_sar(GROUPED_FORMULA, make_grouped_data(A, groups, model, seed), A, model=model)
        z_scores.append((fit.params.iloc[-1] - 0.3) / fit.bse.iloc[-1])
    assert abs(np.mean(z_scores)) < 0.35
    assert np.mean(np.abs(z_scores) < 1.96) >= 0.89


@pytest.mark.parametrize("model", MODEL_TYPES)
@pytest.mark.parametrize(
    "term", ["factor(g)", "label", "ordered_label", pytest.param(DUMMY_TERMS, id="dummies")]
)
def test_factor_of_many_small_groups_raises(model, term):
    A, groups = make_grouped_network(sizes=[8] * 30)
    data = make_grouped_data(A, groups, model).assign(label=groups.astype(str))
    data["ordered_label"] = pd.Categorical(groups, ordered=True)
    with pytest.raises(ValueError, match=r"underestimate .* \| g.*allow_bias=True"):
        pn.fit_sar(f"y ~ x + z + {term}", data, A, model=model)


@pytest.mark.parametrize("model", MODEL_TYPES)
def test_factor_of_large_or_unrelated_groups_is_accepted(model):
    A, groups = make_grouped_network(sizes=[100] * 6)
    data = make_grouped_data(A, groups, model).assign(job=np.arange(600) % 30)
    fit = pn.fit_sar("y ~ x + z + factor(job) + factor(g)", data, A, model=model)
    absorbed_fit = pn.fit_sar("y ~ x + z + factor(job) | g", data, A, model=model)
    assert abs(fit.params.iloc[-1] - absorbed_fit.params.iloc[-1]) < fit.bse.iloc[-1]


@pytest.mark.parametrize("kind", ["directed", "weighted"])
@pytest.mark.parametrize("model", ["lag", "error"])
def test_stochastic_fit_is_close_to_exact(monkeypatch, kind, model):
    A, groups = make_grouped_network(kind, [200, 220, 8, 8])
    data = make_grouped_data(A, groups, model)
    exact_fit = pn.fit_sar(GROUPED_FORMULA, data, A, model=model)
    monkeypatch.setattr(diagonal_blocks, "MAX_DENSE_SIZE", 0)
    fit = pn.fit_sar(GROUPED_FORMULA, data, A, model=model)
    assert not fit.bse.equals(exact_fit.bse)
    assert (abs(fit.params - exact_fit.params) < 0.1 * exact_fit.bse).all()
    assert_allclose(fit.bse, exact_fit.bse, 0.02)


@pytest.mark.parametrize("model", MODEL_TYPES)
def test_fit_is_invariant_to_group_shifts_and_node_order(model):
    A, groups = make_grouped_network()
    data = make_grouped_data(A, groups, model)
    order = np.random.default_rng(1).permutation(len(data))
    shifted_data = data.assign(y=data["y"] + 1e4 * groups, z=data["z"] - groups).iloc[order]
    fit = pn.fit_sar(GROUPED_FORMULA, shifted_data.to_dict("list"), A[order][:, order], model=model)
    assert_allclose(fit.tvalues, pn.fit_sar(GROUPED_FORMULA, data, A, model=model).tvalues, 1e-6)


@pytest.mark.parametrize("model", MODEL_TYPES)
def test_predictions_include_the_fixed_effects(model):
    A, groups = make_grouped_network()
    data = make_grouped_data(A, groups, model).assign(size=np.bincount(groups)[groups])
    fit = pn.fit_sar("y ~ x + size + offset(z) | g", data, A, model=model)
    assert fit.aliased[0] == "size"
    assert list(fit.fixed_effects["g"].index) == list(range(len(GROUP_SIZES)))
    noise = data["y"] - fit.predict()
    assert_allclose(noise - fit.params.iloc[-1] * make_lag_matrix(A) @ noise, fit.resid, atol=1e-8)
    change = fit.predict(data.assign(x=data["x"] + 1).iloc[::-1]) - fit.predict()
    assert change.mean() == pytest.approx(fit.compute_impacts().loc[("x", "total"), "estimate"])
    with pytest.raises(ValueError, match="not estimable"):
        fit.predict(data.assign(size=1))
    with pytest.raises(ValueError, match="changes 'g'"):
        fit.predict(data.assign(g=groups[::-1]))


def test_likelihoods_are_compared_only_under_the_same_fixed_effect():
    A, groups = make_grouped_network()
    data = make_grouped_data(A, groups)
    lag, error, durbin = (pn.fit_sar(GROUPED_FORMULA, data, A, model=m) for m in MODEL_TYPES)
    assert pn.anova(lag, durbin)["Chisq"].iloc[1] == 2 * (durbin.llf - lag.llf)
    assert pn.anova(error, durbin)["Df"].iloc[1] == 2
    pooled = pn.fit_sar("y ~ x + z", data, A)
    for other_fit in pooled, pn.network_lm("y ~ x + z - centrality() | g", data, A):
        with pytest.raises(ValueError, match="within-group contrasts"):
            pn.anova(other_fit, lag)
    assert "AIC within groups" in repr(pn.regression_table([pooled, lag]))
    assert "Log-likelihood within groups" in repr(pickle.loads(pickle.dumps(lag)))
    assert lag.dependence_test().statistic < 3


@pytest.mark.parametrize(("names", "layer"), [(["a", "b"], "a"), (["a", "b"], None), ([1, 2], 1)])
def test_suggested_subset_excludes_the_isolates_of_the_chosen_layers(names, layer):
    A, groups = make_grouped_network("weighted")
    data = make_grouped_data(A, groups)
    expected = pn.fit_sar(GROUPED_FORMULA, data, A)
    data.loc[len(data)] = [1, 2, 3, 0]
    layers = dict.fromkeys(names, block_diag(A, 0))
    with pytest.raises(ValueError, match="no neighbours") as error:
        pn.fit_sar(GROUPED_FORMULA, data, layers, layer=layer)
    subset = str(error.value).split('subset="')[1].split('"')[0]
    fit = pn.fit_sar(GROUPED_FORMULA, data, layers, layer=layer, subset=subset)
    assert_allclose(fit.bse, expected.bse, rtol=1e-6)


def test_isolates_must_be_excluded_or_have_their_own_level():
    A, groups = make_grouped_network("weighted")
    data = make_grouped_data(A, groups)
    expected = pn.fit_sar(GROUPED_FORMULA, data, A)
    A = block_diag(A, 0)
    data.loc[len(data)] = [1, 2, 3, 0]
    with pytest.raises(ValueError, match=r'1 node.* no neighbours: 126.*subset="degree\(\) > 0"'):
        pn.fit_sar(GROUPED_FORMULA, data, A)
    assert_allclose(pn.fit_sar(GROUPED_FORMULA, data, A, subset="degree() > 0").bse, expected.bse)
    data.loc[126, "g"] = 99
    assert_allclose(pn.fit_sar(GROUPED_FORMULA, data, A).bse, expected.bse)


@pytest.mark.parametrize(
    ("formula", "kind", "options", "message"),
    [
        ("y ~ x | I(z > 0)", "directed", {}, "groups that no edge leaves"),
        ("y ~ x | g + I(z > 0)", "directed", {}, "one fixed effect, not 2"),
        ("y ~ x | g", "weighted", {"normalize": False}, "Use the row-normalised W"),
        ("y ~ x | g", "directed", {"direction": "in"}, "no neighbours.*symmetrize"),
        *[("y ~ x | g", "cliques", {"model": m}, "reflection problem") for m in MODEL_TYPES],
    ],
)
def test_unsupported_fixed_effects_raise(formula, kind, options, message):
    A, groups = make_grouped_network(kind, [10] * 8)
    with pytest.raises(ValueError, match=message):
        pn.fit_sar(formula, make_grouped_data(A, groups), A, **options)
