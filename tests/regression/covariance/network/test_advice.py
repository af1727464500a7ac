"""The summary's notes on dependence."""

import numpy as np
import pytest
from scipy.linalg import block_diag

import pynetreg as pn
from tests.generators import make_autoregressive_filter, make_community_graph, make_filtered_noise

NODE_COUNT = 200
GROUP_LABELS = np.arange(NODE_COUNT) % 5
A = make_community_graph()
DEPENDENT_DATA = make_filtered_noise(make_autoregressive_filter(A))
REFIT_ADVICE = 'Refit with cov_type="network"'
DEGREE_FORMULA = "y ~ x + degree()"


def join_notes(fit):
    return " ".join(fit.notes)


def compute_interval_widths(fit):
    limits = fit.conf_int()
    return limits[1] - limits[0]


def test_default_fit_recommends_refit_only_for_significant_autocorrelation():
    dependent_fit = pn.network_lm("y ~ x", DEPENDENT_DATA, A)
    assert f"Moran's I = {dependent_fit.dependence_test().moran_i:.3f}" in repr(dependent_fit)
    for expected_text in REFIT_ADVICE, "test_autocorrelation()", "fit_sar()", "2SLS with peer(y)":
        assert expected_text in join_notes(dependent_fit)
    independent_fit = pn.network_lm(
        "y ~ x", make_filtered_noise(np.eye(NODE_COUNT)), A, communities=GROUP_LABELS
    )
    assert "fit_sar" not in join_notes(independent_fit)
    for fit in independent_fit, pn.network_lm("y ~ x", DEPENDENT_DATA, A, cov_type="network"):
        assert "Moran" in fit._repr_html_() and REFIT_ADVICE not in join_notes(fit)


def test_glm_notes_do_not_recommend_fit_sar():
    notes = join_notes(pn.network_glm("y > 0 ~ x", DEPENDENT_DATA, A, "binomial"))
    assert REFIT_ADVICE in notes and "fit_sar" not in notes


@pytest.mark.parametrize("cov_type", ["cluster", "CR2"])
def test_no_refit_advice_where_clusters_contain_all_edges(cov_type):
    village_adjacency = block_diag(*(make_community_graph(seed, 20) for seed in range(10)))
    data = make_filtered_noise(make_autoregressive_filter(village_adjacency))
    fit = pn.network_lm(
        DEGREE_FORMULA,
        data,
        village_adjacency,
        cov_type=cov_type,
        groups=np.arange(NODE_COUNT) // 20,
    )
    assert fit.dependence_test().pvalue < 1e-6
    assert REFIT_ADVICE not in join_notes(fit)


@pytest.mark.parametrize("groups", [None, np.arange(NODE_COUNT) // 4], ids=["HC3", "cluster"])
def test_robust_fit_gets_refit_advice_only_if_no_std_error_shrinks(groups):
    advised_count = 0
    for seed in range(8):
        data = make_filtered_noise(make_autoregressive_filter(A), seed)
        if seed % 2:
            data["x"] = np.random.default_rng(seed).normal(size=NODE_COUNT)
        formula = "y ~ x - centrality()"
        cov_type = "HC3" if groups is None else "cluster"
        robust_fit = pn.network_lm(formula, data, A, cov_type=cov_type, groups=groups)
        network_fit = pn.network_lm(formula, data, A, cov_type="network", groups=groups)
        is_advised = REFIT_ADVICE in join_notes(robust_fit)
        ratios = (
            network_fit.bse / robust_fit.bse,
            compute_interval_widths(network_fit) / compute_interval_widths(robust_fit),
        )
        assert is_advised == all(ratio["x"] > 1.2 for ratio in ratios)
        advised_count += is_advised
    assert 2 <= advised_count <= 5


def test_no_refit_advice_where_more_df_would_narrow_the_interval():
    """Three clusters have 2 df, so a larger standard error may still give a smaller p-value."""
    narrower_count = 0
    for seed in range(8):
        data = make_filtered_noise(make_autoregressive_filter(A), seed)
        robust_fit, network_fit = (
            pn.network_lm(
                "y ~ x - centrality()", data, A, cov_type=name, groups=np.arange(NODE_COUNT) % 3
            )
            for name in ("cluster", "network")
        )
        if compute_interval_widths(network_fit)["x"] < compute_interval_widths(robust_fit)["x"]:
            assert REFIT_ADVICE not in join_notes(robust_fit)
            narrower_count += network_fit.bse["x"] > 1.2 * robust_fit.bse["x"]
    assert narrower_count > 0


def test_no_refit_advice_where_the_refit_would_raise():
    clusters = np.arange(NODE_COUNT) // 4
    for options in (
        {"groups": [clusters, GROUP_LABELS]},
        {"groups": clusters, "communities": GROUP_LABELS},
    ):
        assert REFIT_ADVICE not in join_notes(
            pn.network_lm("y ~ x", DEPENDENT_DATA, A, cov_type="cluster", **options)
        )


def test_community_effects_get_advice_unless_absorbed():
    data = make_filtered_noise(np.eye(NODE_COUNT)).assign(town=GROUP_LABELS)
    data["y"] += 2 * np.array([1, -1, 0, 1, -1])[GROUP_LABELS]
    assert "communities differ" in join_notes(
        pn.network_lm("y ~ x", data, A, communities=GROUP_LABELS)
    )
    assert REFIT_ADVICE not in join_notes(
        pn.network_lm("y ~ x | town", data, A, communities=GROUP_LABELS)
    )
