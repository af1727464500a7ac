"""Inputs that have broken other network libraries, or earlier versions of this one."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.linalg import block_diag
from sklearn.metrics import adjusted_rand_score

import pynetreg as pn
from tests.generators import make_equal_components
from tests.hard_cases import TRIANGLE_ADJACENCY
from tests.studies.accuracy import compute_ami, load_survey_network
from tests.studies.situations import simulate_houses, simulate_planted


def test_isolate_is_assigned_by_its_covariates():
    A, X = block_diag(TRIANGLE_ADJACENCY, TRIANGLE_ADJACENCY, 0), np.eye(2)[[0, 0, 0, 1, 1, 1, 0]]
    assert pn.detect_communities(A, X, 2).tolist() == [1, 1, 1, 2, 2, 2, 1]
    assert pd.isna(pn.detect_communities(A, None, 2)[6])


def test_select_K_counts_equal_components():
    assert pn.select_K(make_equal_components()[0]) == 12


@pytest.mark.parametrize("K", [None, 8])
@pytest.mark.parametrize("year_type", [float, "category"])
def test_homophilous_covariate_does_not_replace_the_communities(K, year_type):
    layers, table, houses = simulate_houses(np.random.default_rng(5))
    fit = pn.fit_communities(layers, table.astype({"year": year_type}), K)
    assert compute_ami(houses, fit.labels) > 0.9


@pytest.mark.parametrize("K", [None, 8])
def test_redundant_covariates_do_not_override_communities(K):
    rng = np.random.default_rng(6)
    layers, table, houses = simulate_houses(rng)
    table = table.assign(
        age=18 + table["year"] + rng.normal(0, 0.5, len(table)),
        credits=30 * table["year"] + rng.normal(0, 8, len(table)),
        is_senior=table["year"] > 2,
        major=rng.choice(list("abcdefghij"), len(table)),
    )
    assert compute_ami(houses, pn.detect_communities(layers, table, K)) > 0.9


def test_summary_lists_assortative_covariates():
    layers, table, _ = simulate_houses(np.random.default_rng(5), n=400)
    (note,) = [
        note for note in pn.fit_communities(layers, table).summary().notes if "follow" in note
    ]
    assert note.startswith("Ties also follow year")
    assert "sex" not in note


@pytest.mark.parametrize(
    ("name", "min_ami"),
    [("high_school", 0.95), ("football", 0.88), ("email_eu", 0.62), ("korea_villages", 0.95)],
)
def test_default_K_reaches_min_ami_on_survey_networks(name, min_ami):
    net, table, classes = load_survey_network(name)
    assert compute_ami(classes, pn.detect_communities(net, table)) > min_ami


@pytest.mark.parametrize("seed", range(4))
def test_labels_are_the_posterior_modes_if_K_is_estimated(seed):
    fit = pn.fit_communities(load_survey_network("agencies")[0], rng=seed)
    assert fit.probabilities.idxmax(axis=1).tolist() == fit.labels.tolist()


def test_agencies_have_a_finer_default_and_finer_levels():
    net, _, classes = load_survey_network("agencies")
    fit = pn.fit_communities(net)
    assert compute_ami(classes, fit.labels) > 0.4
    assert max(compute_ami(classes, fit.get_level(K).labels) for K in fit.levels.index) > 0.45


@pytest.mark.parametrize("K", [3, None])
@pytest.mark.parametrize("seed", range(3))
def test_two_mode_communities_contain_both_modes(seed, K):
    row_labels, column_labels = np.arange(60) // 20, np.arange(30) // 10
    P = np.where(row_labels[:, None] == column_labels, 0.6, 0.05)
    net = pn.Network.from_incidence(np.random.default_rng(seed).random(P.shape) < P)
    assert (
        adjusted_rand_score(np.append(row_labels, column_labels), pn.detect_communities(net, K=K))
        > 0.95
    )


def test_southern_women_share_communities_with_their_events():
    graph = nx.davis_southern_women_graph()
    labels = pn.detect_communities(graph, K=2)
    assert set(labels[graph.graph["top"]]) == set(labels[graph.graph["bottom"]]) == {1, 2}


@pytest.mark.parametrize("K", [3, 5])
@pytest.mark.parametrize(
    "graph", [nx.davis_southern_women_graph(), nx.random_labeled_tree(200, seed=1)]
)
def test_bipartite_graph_has_K_assortative_communities(graph, K):
    fit = pn.fit_communities(graph, K=K)
    assert fit.labels.nunique() == K
    assert fit.modularity > 0


def test_senators_are_grouped_by_party():
    net, _, parties = load_survey_network("senate")
    assert compute_ami(parties, pn.detect_communities(net, K=3)) >= 0.66


def test_every_level_of_a_two_mode_network_follows_the_edges():
    net, _, _ = load_survey_network("senate")
    assert (pn.fit_communities(net).levels["modularity"] > 0.1).all()


def test_pubmed_partition_has_high_modularity():
    net, _, _ = load_survey_network("pubmed")
    assert pn.fit_communities(net, K=3).modularity > 0.4


def test_joint_view_is_not_dominated_by_noise_covariate():
    rng = np.random.default_rng(0)
    layers, _, true_labels = simulate_planted(rng, odds=6, K=2, n=400)
    fit = pn.fit_communities(layers, pd.DataFrame({"sex": rng.choice(["m", "f"], 400)}), 2)
    assert fit.source == "links"
    assert adjusted_rand_score(true_labels, fit.views["both"]) > 0.9


def test_profile_omits_noise_covariates():
    graph = nx.ring_of_cliques(20, 15)
    rng = np.random.default_rng(0)
    fits = [pn.fit_communities(graph, rng.normal(size=(300, 6))) for _ in range(20)]
    assert sum(fit.profile().empty for fit in fits) >= 19
    summary = fits[0].summary()
    assert set(summary.table["set apart by"]) == {""}
    assert "did not help" in summary.notes[0]


def test_fitted_noise_covariates_have_no_p_value():
    X = np.random.default_rng(0).normal(size=(300, 6))
    profile = pn.fit_communities(pn.simulate.erdos_renyi(300, 0.04), X, 3).profile()
    assert len(profile) and profile["descriptive"].all() and profile["p_value"].isna().all()


@pytest.mark.parametrize("seed", range(3))
def test_random_graph_has_an_uninformative_posterior(seed):
    fit = pn.fit_communities(pn.simulate.erdos_renyi(300, 0.04, rng=seed), K=2)
    assert fit.probabilities.max(axis=1).mean() < 0.6
    assert "no community structure" in repr(fit.summary())


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("p", "correlation"), [(1, 0), (2, 0), (2, 0.6)])
def test_skewed_covariates_are_not_clusters(seed, p, correlation):
    covariance = correlation + (1 - correlation) * np.eye(p)
    X = np.exp(np.random.default_rng(seed).multivariate_normal(np.zeros(p), covariance, 500))
    assert pn.detect_communities(pn.simulate.erdos_renyi(500, 0.02, rng=seed), X).nunique() == 1


@pytest.mark.parametrize("odds", [1, 3])
def test_labels_are_invariant_to_binary_covariate_coding(odds):
    rng = np.random.default_rng(odds)
    layers, _, true_labels = simulate_planted(rng, odds, n=300)
    is_male = rng.random(300) < 0.3 + 0.2 * true_labels
    age = rng.normal(40, 10, 300)
    codings = 1 * is_male, 1 * ~is_male, 1 + is_male, np.where(is_male, "m", "f")
    labels_by_coding = [
        pn.detect_communities(layers, pd.DataFrame({"sex": sex, "age": age})).tolist()
        for sex in codings
    ]
    assert labels_by_coding == labels_by_coding[:1] * len(codings)


def test_summary_reports_unstable_labels():
    net, table, _ = load_survey_network("addhealth")
    fit = pn.fit_communities(net, table)
    stable_fraction = (fit.compute_stability().dropna() == 1).mean()
    assert stable_fraction < (fit.probabilities.max(axis=1) > 0.9).mean() - 0.1
    assert f"{stable_fraction:.0%} of the nodes keep their community" in repr(fit.summary())


def test_summary_reports_dropped_direction():
    group = np.arange(150) // 50
    P = np.where((group[:, None] + 1) % 3 == group, 0.1, 0) + 0.05 * (group[:, None] == group)
    A = sp.csr_array(1.0 * (np.random.default_rng(0).random(P.shape) < P))
    assert "direction of ties was dropped" in repr(pn.fit_communities(A).summary())
    assert "direction" not in repr(pn.fit_communities(A + A.T).summary())


@pytest.mark.parametrize("table", [pd.DataFrame(index=range(10)), np.empty((10, 0))])
def test_empty_covariate_table_gives_links_only_fit(table):
    fit = pn.fit_communities(nx.barbell_graph(5, 0), table)
    assert fit.labels.tolist() == [1] * 5 + [2] * 5
    assert "set apart by" not in fit.summary().table
