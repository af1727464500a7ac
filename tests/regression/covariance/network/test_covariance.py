"""cov_type="network". tests/r/test_dependence.py compares it with a dense version in R."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy import stats

import pynetreg as pn
from pynetreg.regression.covariance.network import hutchinson
from pynetreg.regression.covariance.network.covariance import (
    NetworkErrorModel,
    compute_network_covariance,
)
from pynetreg.regression.covariance.network.layer_selection import select_spatial_weights
from tests.generators import (
    make_autoregressive_filter,
    make_community_graph,
    make_field_study,
    make_filtered_noise,
)
from tests.support import TABLE_DATA_DIRECTORY

NODE_COUNT = 200
GROUP_LABELS = np.arange(NODE_COUNT) % 5
A = make_community_graph()
DIRECTED_GRAPH = make_community_graph(3, directed=True)
AR_FILTER = make_autoregressive_filter(A)
DEPENDENT_DATA = make_filtered_noise(AR_FILTER)
NODE_SIGNS = np.where(np.arange(NODE_COUNT) % 3, 1, -1)
SIGNED_GRAPH = A * np.outer(NODE_SIGNS, NODE_SIGNS)


def fit_network(data, adjacency, formula="y ~ x", **options):
    return pn.network_lm(formula, data, adjacency, cov_type="network", **options)


def compute_true_std_errors(fit, R):
    """The standard errors of an unweighted linear fit under the errors R u."""
    estimate = fit.model.estimate
    std_errors = np.linalg.norm(estimate.bread @ estimate.basis.T @ R, axis=1)
    return pd.Series(std_errors, fit.params.dropna().index)


@pytest.mark.parametrize(
    ("network", "error_graph", "options"),
    [
        (A, A, {}),
        ([make_community_graph(1), A, make_community_graph(2)], A, {}),
        (DIRECTED_GRAPH, DIRECTED_GRAPH, {"direction": "in"}),
        (SIGNED_GRAPH, SIGNED_GRAPH, {}),
    ],
    ids=["one layer", "one layer of three", "directed", "signed"],
)
def test_std_error_is_near_true_value(network, error_graph, options):
    R = make_autoregressive_filter(error_graph)
    ratios = []
    for seed in range(6):
        data = make_filtered_noise(R, seed)
        fit = fit_network(data, network, "y ~ x + degree()", **options)
        default_fit = pn.network_lm("y ~ x + degree()", data, network, **options)
        assert fit.params.equals(default_fit.params)
        ratios.append([fit.bse["x"], default_fit.bse["x"]] / compute_true_std_errors(fit, R)["x"])
    network_ratio, default_ratio = np.mean(ratios, axis=0)
    assert default_ratio < 0.85 < network_ratio < 1.2


@pytest.mark.parametrize("is_dependent", [False, True], ids=["independent", "dependent"])
@pytest.mark.parametrize(
    ("formula", "term", "get_scales"),
    [
        ("y ~ x + rare", "rare", lambda data: 1 + 3 * data.rare),
        ("y ~ x + rare", "rare", lambda data: 1 - 0.7 * data.rare),
        ("y ~ x + rare", "x", lambda data: np.exp(0.6 * data.x)),
        ("y ~ x + rare", "x", lambda data: 0.3 + np.abs(data.x)),
        ("y ~ exp(x)", "exp(x)", lambda data: np.exp(data.x) ** 0.5),
        ("y ~ dose | town", "dose", lambda data: 1 + 3 * (data.town == 0)),
    ],
    ids=["high-variance", "low-variance", "monotone", "U-shaped", "skewed", "absorbed level"],
)
def test_interval_width_is_calibrated_under_heteroskedasticity(
    formula, term, get_scales, is_dependent
):
    ratios = []
    for seed in range(7):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame(
            {"x": rng.normal(size=NODE_COUNT), "town": rng.permutation(GROUP_LABELS)}
        )
        data["rare"] = 1.0 * (rng.permutation(NODE_COUNT) < NODE_COUNT / 10)
        data["dose"] = data.x * np.where(data.town == 0, 1, 0.2)
        R = get_scales(data).to_numpy()[:, None] * (
            AR_FILTER if is_dependent else np.eye(NODE_COUNT)
        )
        data["y"] = R @ rng.normal(size=NODE_COUNT)
        fit = fit_network(data, A, f"{formula.replace('~', '~ degree() +')}")
        margin = fit.conf_int().loc[term, 1] - fit.params[term]
        ratios.append(margin / (1.96 * compute_true_std_errors(fit, R)[term]))
    assert 0.8 < np.median(ratios) < 1.35


def test_congress_nchair_std_error_exceeds_hc3():
    directory = TABLE_DATA_DIRECTORY.parent / "studies" / "congress"
    if not directory.exists():
        pytest.skip("needs the directory studies/congress beside PYNETREG_DATA")
    nodes = pd.read_csv(directory / "nodes.csv.gz", index_col="node")
    edges = pd.read_csv(directory / "edges.csv.gz")
    network = pn.Network.from_edges(edges, nodes=nodes.index, directed=True)
    formula = "les ~ gender + party + nchair + katz()"
    robust_fit, fit = (
        pn.network_lm(formula, nodes, network, direction="out", cov_type=cov_type)
        for cov_type in ("HC3", "network")
    )
    assert robust_fit.bse["nchair"] == pytest.approx(0.67, abs=0.01)
    assert fit.dependence_test().pvalue < 1e-4  # so the standard error should exceed HC3's
    assert 1 < fit.bse["nchair"] / robust_fit.bse["nchair"] < 1.5


def test_interval_inflation_is_bounded_for_independent_errors():
    tables = [make_filtered_noise(np.eye(NODE_COUNT), seed) for seed in range(8)]
    ratios = [fit_network(data, A).bse / pn.network_lm("y ~ x", data, A).bse for data in tables]
    assert np.mean(ratios, axis=0)[1:] == pytest.approx(1, abs=0.12)


def test_probes_approximate_exact_periodograms(monkeypatch):
    estimate = pn.network_lm("y ~ x", DEPENDENT_DATA, A).model.estimate
    weights = select_spatial_weights(estimate)
    approximate_bins = NetworkErrorModel(estimate, weights).periodograms.expected
    monkeypatch.setattr(hutchinson, "MAX_PROBES", NODE_COUNT)
    exact_bins = NetworkErrorModel(estimate, weights).periodograms.expected
    assert 0 < np.max(abs(approximate_bins - exact_bins).sum(axis=0) / exact_bins.sum(axis=0)) < 0.1


def test_intervals_are_invariant_to_node_order_and_units():
    permutation = np.random.default_rng(0).permutation(NODE_COUNT)
    fit = fit_network(DEPENDENT_DATA, A)
    permuted_fit = fit_network(
        DEPENDENT_DATA.iloc[permutation].reset_index(drop=True), A[permutation][:, permutation]
    )
    rescaled_fit = fit_network(DEPENDENT_DATA.assign(y=DEPENDENT_DATA.y * 1e-170), A * 1e9)
    for transformed_fit, scale_factor in (permuted_fit, 1), (rescaled_fit, 1e-170):
        assert_allclose(transformed_fit.conf_int() / scale_factor, fit.conf_int(), rtol=1e-6)
        assert transformed_fit.dependence_test() == pytest.approx(fit.dependence_test())


@pytest.mark.parametrize(
    ("graph", "formula"),
    [
        (nx.barabasi_albert_graph(500, 2, seed=0), "y ~ x + centrality()"),
        (nx.barabasi_albert_graph(500, 2, seed=1), "y ~ degree()"),
        (nx.barabasi_albert_graph(300, 1, seed=2), "y ~ I(x > 0) + pagerank()"),
        (nx.grid_2d_graph(18, 18), "y ~ degree()"),
        (nx.circulant_graph(300, [1, 2]), "y ~ I(x > 0) - centrality()"),
    ],
    ids=["hubs", "tied leverage", "tree", "lattice", "ring"],
)
def test_std_errors_are_stable_under_node_permutations(graph, formula):
    adjacency = nx.to_numpy_array(graph)
    data = make_filtered_noise(make_autoregressive_filter(adjacency, 0.6))
    std_errors = []
    for seed in range(4):
        permutation = np.random.default_rng(seed).permutation(len(data))
        permuted_data = data.iloc[permutation].reset_index(drop=True)
        std_errors.append(
            fit_network(permuted_data, adjacency[permutation][:, permutation], formula).bse
        )
    assert (np.max(std_errors, axis=0) < 1.05 * np.min(std_errors, axis=0)).all()


def test_std_errors_are_continuous_in_the_response():
    """Between independent and dependent errors, the best subset of components changes often."""
    adjacency = A[:100, :100]
    dependent_data = make_filtered_noise(make_autoregressive_filter(adjacency))
    noise = np.random.default_rng(1).normal(size=100)
    std_errors = [
        fit_network(
            dependent_data.assign(y=noise + mixing_weight * dependent_data.y),
            adjacency,
            "y ~ x + degree()",
        ).bse
        for mixing_weight in np.linspace(0, 1, 26)
    ]
    assert np.abs(np.diff(np.log(std_errors), 2, axis=0)).max() < 0.05


def test_z_has_the_degrees_of_freedom_of_the_communities():
    fit = fit_network(DEPENDENT_DATA, A, communities=GROUP_LABELS)
    quantiles = (fit.conf_int()[1] - fit.params) / fit.bse
    assert quantiles["Z"] == pytest.approx(stats.t.ppf(0.975, 5 - 2))
    assert quantiles["x"] < quantiles["Z"]


@pytest.mark.parametrize(
    ("formula", "labels"),
    [("y ~ x", GROUP_LABELS % 2), ("y ~ x + centrality() + community()", GROUP_LABELS)],
)
def test_std_error_is_nan_without_between_community_df(formula, labels):
    fit = fit_network(DEPENDENT_DATA, A, formula, communities=labels)
    assert len(fit.bse.dropna()) == 2 and "x" in fit.bse.dropna()
    assert fit.params.notna().all()
    assert any("No standard error" in note for note in fit.notes)


def test_random_intercept_widens_intervals_of_group_level_terms():
    data = make_filtered_noise(np.eye(NODE_COUNT))
    data["y"] += 2 * np.array([1, -1, 0, 1, -1])[GROUP_LABELS]
    data["town"] = np.array([3, 1, 4, 1, 5])[GROUP_LABELS]
    default_fit = pn.network_lm("y ~ x", data, A, communities=GROUP_LABELS)
    assert fit_network(data, A, communities=GROUP_LABELS).bse["Z"] > 4 * default_fit.bse["Z"]
    # With groups, a group-level covariate has approximately the between-estimator standard error.
    means = data.groupby(GROUP_LABELS).mean()
    between_std_error = stats.linregress(means.town, means.y).stderr
    fit = fit_network(data, A, "y ~ town - centrality()", groups=GROUP_LABELS)
    assert fit.bse["town"] == pytest.approx(between_std_error, rel=0.25)
    with pytest.raises(ValueError, match="Omit groups"):
        fit_network(data, A, groups=GROUP_LABELS, K=3)


@pytest.mark.parametrize("effects", ["town", "block", "town + wave"])
def test_absorbed_effects_give_true_std_errors(effects):
    labels = {
        "town": GROUP_LABELS,
        "block": np.arange(NODE_COUNT) % 40,
        "wave": np.arange(NODE_COUNT) // 25,
    }
    ratios = []
    for seed in range(6):
        data = make_filtered_noise(AR_FILTER, seed).assign(**labels)
        data["y"] += 10 * np.sin(GROUP_LABELS)
        fit = fit_network(data, A, f"y ~ x + degree() | {effects}")
        ratios.append(fit.bse / compute_true_std_errors(fit, AR_FILTER))
    assert_allclose(np.mean(ratios, axis=0), 1, atol=0.15)


def test_std_errors_are_correct_for_groups_nested_in_absorbed_effects():
    classroom = np.arange(NODE_COUNT) % 20
    rng = np.random.default_rng(0)
    data = make_filtered_noise(np.eye(NODE_COUNT)).assign(
        town=GROUP_LABELS, size=rng.normal(size=20)[classroom]
    )
    data["y"] += 2 * rng.normal(size=20)[classroom]
    formula = "y ~ x + size + degree() | town"
    fit = fit_network(data, A, formula, groups=classroom)
    R = np.hstack([np.eye(NODE_COUNT), 2 * np.eye(20)[classroom]])
    assert_allclose(fit.bse, compute_true_std_errors(fit, R), rtol=0.35)
    assert fit.model.df[1] == 20 - 5 - 1
    assert_allclose(
        fit_network(data, A, formula, groups=GROUP_LABELS).bse, fit_network(data, A, formula).bse
    )


def test_two_stage_least_squares_gives_true_std_errors():
    ratios = []
    for seed in range(6):
        instrument = make_filtered_noise(AR_FILTER, seed + 10).x
        data = make_filtered_noise(AR_FILTER, seed).assign(z=instrument)
        data["x"] = data.z + (data.x + data.y) / 2
        fit = fit_network(data, A, "y ~ degree() | x ~ z")
        ratios.append(fit.bse / compute_true_std_errors(fit, AR_FILTER))
    assert_allclose(np.mean(ratios, axis=0)[1:], 1, atol=0.15)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + degree()", {}),
        ("y ~ x + degree() | town", {"groups": GROUP_LABELS}),
        ("y ~ x", {"communities": GROUP_LABELS}),
    ],
)
def test_meat_is_bilinear_in_replaced_loadings(formula, options):
    fit = fit_network(DEPENDENT_DATA.assign(town=GROUP_LABELS), A, formula, **options)
    estimate = fit.model.estimate
    extra_columns = np.random.default_rng(0).normal(size=(NODE_COUNT, 2))
    loadings = np.linalg.qr(np.column_stack([estimate.basis, extra_columns])).Q
    covariance = compute_network_covariance(estimate.replace_scores(loadings=loadings))
    rotation = loadings.T @ estimate.basis
    assert_allclose(rotation.T @ covariance.meat @ rotation, fit.model.covariance.meat, atol=1e-10)
    assert covariance.df.shape == (estimate.rank + 2,) and (covariance.df > 0).all()
    single_column_covariance = compute_network_covariance(
        estimate.replace_scores(loadings=loadings[:, -1:])
    )
    assert_allclose(
        [single_column_covariance.meat.item(), *single_column_covariance.df],
        [covariance.meat[-1, -1], covariance.df[-1]],
    )


@pytest.mark.parametrize("scale_factor", [1e-153, 1e120])
def test_meat_is_quadratic_in_replaced_residuals(scale_factor):
    model = fit_network(DEPENDENT_DATA, A, groups=GROUP_LABELS).model
    rescaled_estimate = model.estimate.replace_scores(
        residuals=scale_factor * model.estimate.residuals
    )
    covariance = compute_network_covariance(rescaled_estimate)
    assert_allclose(covariance.meat / scale_factor**2, model.covariance.meat, atol=1e-6)
    assert_allclose(covariance.df, model.covariance.df)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_glm_with_absorbed_effects_matches_dummies(family):
    """The Poisson variance function treats dummies and levels differently; a logit has none."""
    network, data = make_field_study(300)
    response = "adopted" if family == "binomial" else "count"
    absorbed_bse, dummy_bse = (
        pn.network_glm(
            f"{response} ~ x + degree() {effects}", data, network, family, cov_type="network"
        ).bse
        for effects in ("| year + caste", "+ factor(year) + factor(caste)")
    )
    assert_allclose(
        absorbed_bse, dummy_bse[absorbed_bse.index], rtol=0.02 if family == "binomial" else 0.1
    )


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_glm_std_error_exceeds_hc0_under_dependence(family):
    y = DEPENDENT_DATA.y > 0 if family == "binomial" else np.exp(DEPENDENT_DATA.y / 2).round()
    robust_fit, fit = (
        pn.network_glm("y ~ x", DEPENDENT_DATA.assign(y=y), A, family, cov_type=cov_type)
        for cov_type in ("HC0", "network")
    )
    assert robust_fit.dependence_test().pvalue < 1e-4
    assert fit.params.equals(robust_fit.params) and fit.bse["x"] > 1.15 * robust_fit.bse["x"]


@pytest.mark.parametrize("n", [5, 40])
@pytest.mark.parametrize("graph_type", ["empty", "complete", "ring", "star", "loops", "pairs"])
def test_degenerate_graphs_give_finite_intervals(graph_type, n):
    identity = np.eye(n)
    half_adjacency = {
        "empty": 0 * identity,
        "complete": np.triu(1 - identity),
        "ring": np.roll(identity, 1, axis=0),
        "star": np.outer(identity[0], 1 - identity[0]),
        "loops": identity,
        "pairs": np.diag(np.arange(1, n) % 2, 1),
    }[graph_type]
    data = make_filtered_noise(identity, 1)
    formula = "y ~ x - centrality()"
    fit = fit_network(data, half_adjacency + half_adjacency.T, formula)
    default_fit = pn.network_lm(formula, data, half_adjacency + half_adjacency.T)
    assert 0.5 < fit.bse["x"] / default_fit.bse["x"] < 2
    assert np.isfinite(fit.conf_int()).all(axis=None)
    assert np.isnan(fit.dependence_test().pvalue) == (graph_type in ("empty", "complete", "loops"))


@pytest.mark.parametrize("formula", ["y ~ 1 - centrality()", "y ~ factor(id) + x + degree()"])
def test_no_features_and_unit_leverage_give_finite_std_errors(formula):
    fit = fit_network(DEPENDENT_DATA.assign(id=np.minimum(np.arange(NODE_COUNT), 3)), A, formula)
    assert np.isfinite(fit.conf_int()).all(axis=None)


def test_perfect_fit_has_zero_std_errors():
    with pytest.warns(pn.PynetregWarning, match="perfect"):
        fit = fit_network(DEPENDENT_DATA.assign(y=0.0), [A, make_community_graph(1)])
    assert np.isnan(fit.dependence_test().pvalue) and not fit.bse.any()


def test_fit_can_be_pickled():
    fit = fit_network(DEPENDENT_DATA, A, communities=GROUP_LABELS)
    assert pickle.loads(pickle.dumps(fit)).bse.equals(fit.bse)


def test_std_errors_are_accurate_on_large_network_with_few_probes():
    n = 30_000
    rng = np.random.default_rng(0)
    arcs = sp.coo_array((np.ones(3 * n), rng.integers(n, size=(2, 3 * n))), (n, n))
    adjacency = (arcs + arcs.T).tocsr()
    inverse_sqrt_degrees = sp.diags_array(np.maximum(adjacency.sum(axis=1), 1) ** -0.5)
    R = sp.eye_array(n) + 0.6 * inverse_sqrt_degrees @ adjacency
    x = R @ rng.normal(size=n)
    R = sp.diags_array(np.exp(x / 4)) @ R
    fit = fit_network({"x": x, "y": R @ rng.normal(size=n)}, adjacency, "y ~ x + degree()")
    assert_allclose(fit.bse, compute_true_std_errors(fit, R), rtol=0.1)
