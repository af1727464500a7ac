import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy import stats
from statsmodels.stats.multitest import multipletests

import pynetreg as pn
from tests.studies.situations import simulate_planted


@pytest.fixture(scope="module")
def fitted_example():
    (A,), X, true_labels = simulate_planted(np.random.default_rng(0), n=400, odds=4)
    return (
        pd.DataFrame(X).add_prefix("item"),
        true_labels,
        pn.fit_communities(A, pd.DataFrame(X).add_prefix("item"), 3),
    )


@pytest.fixture(scope="module")
def cliques_fit():
    return pn.fit_communities(nx.ring_of_cliques(20, 15))


@pytest.mark.parametrize("convert_matrix", [np.array, sp.csr_array])
def test_effects_and_standard_errors_match_pandas(fitted_example, convert_matrix):
    table, _, fit = fitted_example
    table = table.clip(lower=0).mask(np.random.default_rng(0).random(table.shape) < 0.1)
    table.columns = [f"x{k + 1}" for k in range(table.shape[1])]
    inside, outside = table[fit.labels == 2], table[fit.labels != 2]
    effects = (inside.mean() - outside.mean()) / table.std(ddof=0)
    standard_errors = np.hypot(inside.sem(), outside.sem()) / table.std(ddof=0)
    top_columns = effects.abs().nlargest(4).index
    profile = fit.profile(convert_matrix(table.to_numpy()), top=4, alpha=1).loc[2]
    assert profile.index.tolist() == top_columns.tolist()
    np.testing.assert_allclose(profile["effect"], effects[top_columns])
    np.testing.assert_allclose(profile["std_error"], standard_errors[top_columns])
    np.testing.assert_allclose(profile["mean"], inside.mean()[top_columns])


def test_p_values_match_scipy_and_statsmodels(fitted_example):
    _, true_labels, fit = fitted_example
    rng = np.random.default_rng(1)
    income = np.exp(0.3 * true_labels + rng.normal(size=400)).round(1)
    smoker = rng.random(400) < 0.1 + 0.08 * true_labels
    expected = {}
    for k in 1, 2, 3:
        inside = (fit.labels == k).to_numpy()
        expected[k, "income"] = stats.mannwhitneyu(
            income[inside], income[~inside], use_continuity=False
        ).pvalue
        counts = pd.crosstab(inside, smoker)
        one_sided_p_values = [
            stats.fisher_exact(counts, side).pvalue for side in ("less", "greater")
        ]
        expected[k, "smoker"] = min(2 * min(one_sided_p_values), 1)
    profile = fit.profile(pd.DataFrame({"income": income, "smoker": smoker}), alpha=1)
    adjusted_p_values = multipletests(list(expected.values()), method="holm")[1]
    np.testing.assert_allclose(profile.loc[list(expected), "p_value"], adjusted_p_values)


def test_fitted_columns_are_descriptive_under_any_name_or_unit(fitted_example):
    table, true_labels, fit = fitted_example
    data = pd.DataFrame(
        {"item0": np.exp(table["item0"]), "copy": 5 - 3 * table["item1"], "held_out": true_labels}
    )
    profile = fit.profile(data, alpha=1).loc[1]
    assert profile["descriptive"].to_dict() == {"item0": True, "copy": True, "held_out": False}
    assert profile["p_value"].isna().equals(profile["descriptive"])


@pytest.mark.parametrize(
    "draw_column",
    [
        lambda rng, shape: rng.normal(size=shape),
        lambda rng, shape: rng.lognormal(0, 2, shape),
        lambda rng, shape: 1.0 * (rng.random(shape) < 0.03),
    ],
    ids=["normal", "skewed", "rare"],
)
def test_noise_columns_are_rarely_listed(cliques_fit, draw_column):
    rng = np.random.default_rng(0)
    is_listed = [len(cliques_fit.profile(draw_column(rng, (300, 6)))) > 0 for _ in range(100)]
    assert np.mean(is_listed) <= 0.05


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({}, ValueError, "no columns to profile"),
        ({"data": 3}, TypeError, "top=3"),
        ({"data": np.arange(300), "alpha": 0}, ValueError, "alpha must"),
        ({"data": np.arange(7)}, ValueError, "data"),
    ],
)
def test_invalid_arguments_raise(cliques_fit, arguments, error, message):
    with pytest.raises(error, match=message):
        cliques_fit.profile(**arguments)


def test_profile_uses_the_same_nodes_whichever_columns_are_given():
    graph = nx.disjoint_union(nx.barbell_graph(15, 0), nx.empty_graph(6))
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(36, 2)), columns=["fitted", "other"])
    fit = pn.fit_communities(graph, table[["fitted"]])
    for columns in ["other"], ["other", "fitted"]:
        means = fit.profile(table[columns], alpha=1).xs("other", level=1)["mean"].sort_index()
        np.testing.assert_allclose(
            means, [table["other"][:15].mean(), table["other"][15:30].mean()]
        )
    assert "only place 6 node(s)" in repr(fit.summary())
