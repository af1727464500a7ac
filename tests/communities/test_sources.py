"""Source selection, the estimated number of communities, and missing covariates."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from pynetreg import NAC, detect_communities, fit_communities, select_K, simulate
from pynetreg.communities.select_k import select_regression_K
from pynetreg.network.convert.api import as_network
from tests.generators import make_heavy_tailed_graph
from tests.studies.situations import (
    DEVELOPMENT_SCENARIOS,
    REALISTIC_SCENARIOS,
    draw_categories,
    draw_gaussian,
    draw_layer,
    draw_noise,
    draw_word_counts,
    simulate_planted,
)
from tests.support import load_attributed_network


def compute_ari(labels, true_labels):
    """The adjusted Rand index of a factor of labels."""
    return adjusted_rand_score(true_labels, labels.cat.codes)


@pytest.mark.parametrize("K", [4, None])
@pytest.mark.parametrize("seed", range(3))
def test_informative_covariates_override_random_hubs(seed, K):
    rng = np.random.default_rng(seed)
    graph, true_labels = nx.empty_graph(200), rng.integers(4, size=200)
    graph.add_edges_from((i, int(rng.integers(6))) for i in range(6, 200))
    graph.add_edges_from(rng.integers(200, size=(100, 2)).tolist())
    for X in np.eye(4)[true_labels], draw_gaussian(rng, true_labels, 12):
        assert compute_ari(detect_communities(graph, X, K), true_labels) == 1


@pytest.mark.parametrize("clique_sizes", [(8, 4, 3), (10, 6, 5, 4, 3, 3)])
@pytest.mark.parametrize("is_K_given", [True, False])
def test_components_are_neither_split_nor_merged(clique_sizes, is_K_given):
    components = [nx.gnp_random_graph(100, 0.1, 0), *map(nx.complete_graph, clique_sizes)]
    true_labels = np.repeat(range(len(components)), [100, *clique_sizes])
    for X in None, draw_noise(np.random.default_rng(0), true_labels):
        labels = detect_communities(
            nx.disjoint_union_all(components), X, len(components) if is_K_given else None
        )
        assert compute_ari(labels, true_labels) == 1


def test_isolated_pair_is_not_one_of_K_communities():
    (A,), _, true_labels = simulate_planted(np.random.default_rng(0), 0, 5, K=2, tail=1.5)
    labels = detect_communities(sp.block_diag([A, [[0, 1], [1, 0]]]), K=2)
    assert compute_ari(labels[:900], true_labels) > 0.8


def test_small_components_are_pooled_in_one_community():
    graph = nx.disjoint_union_all([nx.barbell_graph(60, 0), *[nx.complete_graph(2)] * 20])
    assert detect_communities(graph).tolist() == [1] * 60 + [2] * 60 + [3] * 40
    assert select_K(graph) == 2


@pytest.mark.parametrize("K", [50, 150])
def test_large_planted_K_is_recovered(K):
    net, true_labels = simulate.block_model(40 * K, 0.05 / K + 0.3 * np.eye(K))
    labels = detect_communities(net)
    assert labels.nunique() == select_K(net) == K
    assert compute_ari(labels, true_labels) > 0.99
    assert select_regression_K(net) == 20


def test_communities_stay_separate_in_a_large_graph():
    A, _, _ = make_heavy_tailed_graph(100_000, 40, 1, 14, 0)
    assert select_K(A) == 40


def test_covariate_with_zero_median_absolute_deviation_is_accepted():
    graph = nx.ring_of_cliques(3, 11)
    values = np.random.default_rng(0).normal(size=len(graph))
    censored = np.maximum(values - np.median(values), 0)
    labels = detect_communities(graph, censored)
    assert compute_ari(labels, np.arange(len(graph)) // 11) == 1


@pytest.mark.parametrize("K", [6, 9])
@pytest.mark.parametrize("seed", range(3))
def test_joint_fit_has_K_communities_if_K_exceeds_the_planted_count(seed, K):
    rng = np.random.default_rng(seed)
    true_labels = np.arange(150) % 3
    modes = np.arange(150) < 90
    probabilities = np.where(true_labels[:, None] == true_labels, 0.4, 0.04)
    A = np.triu(rng.random((150, 150)) < probabilities * (modes[:, None] != modes), 1)
    X = rng.normal(size=(150, 5)) + 2 * np.eye(5)[true_labels]
    assert detect_communities(A | A.T, X, K).nunique() == K


def test_thirty_covariate_clusters_are_recovered():
    rng = np.random.default_rng(0)
    true_labels = rng.integers(30, size=900)
    X = 5 * rng.normal(size=(30, 10))[true_labels] + draw_noise(rng, true_labels, 10)
    assert compute_ari(detect_communities(simulate.erdos_renyi(900, 0.01), X), true_labels) == 1


@pytest.mark.parametrize(("K", "clique_size"), [(12, 4), (30, 5), (100, 5), (100, 4)])
def test_select_k_counts_cliques_in_a_ring(K, clique_size):
    assert select_K(nx.ring_of_cliques(K, clique_size)) == K


def test_densely_connected_subgroups_are_merged():
    true_labels = np.arange(15) // 3
    net, subgroup_labels = simulate.block_model(
        1500, 0.0003 + 0.02 * (true_labels[:, None] == true_labels) + 0.1 * np.eye(15)
    )
    assert compute_ari(detect_communities(net), true_labels[subgroup_labels.cat.codes]) > 0.99


def test_regression_K_excludes_small_communities():
    graph = nx.disjoint_union_all([nx.barbell_graph(100, 0), nx.complete_graph(3)])
    assert (select_K(graph), select_regression_K(as_network(graph))) == (3, 2)


@pytest.mark.parametrize(
    "covariates",
    [
        draw_noise,
        lambda rng, true_labels: np.exp(draw_noise(rng, true_labels, 2)),
        lambda rng, true_labels: draw_categories(rng, true_labels, [0]),
        lambda rng, true_labels: draw_categories(rng, true_labels, [0] * 4),
        lambda rng, true_labels: draw_word_counts(rng, true_labels, contrast=0),
    ],
)
@pytest.mark.parametrize("K", [3, None])
def test_noise_covariates_do_not_reduce_ari(covariates, K):
    layers, X, true_labels = simulate_planted(
        np.random.default_rng(1), odds=3, covariates=covariates
    )
    ari_with_noise, ari_without_covariates = (
        compute_ari(detect_communities(layers, x, K), true_labels) for x in (X, None)
    )
    assert ari_with_noise >= ari_without_covariates - 0.02 > 0.5


@pytest.mark.parametrize(("odds", "source"), [(8, "links"), (2.8, "covariates")])
def test_conflicting_sources_select_stronger_signal(odds, source):
    rng = np.random.default_rng(0)
    layers, _, true_labels = simulate_planted(rng, odds)
    covariate_labels = rng.permutation(true_labels)
    fit = fit_communities(layers, draw_gaussian(rng, covariate_labels, 10, 6), 3)
    assert fit.source == source
    assert fit.labels.tolist() == fit.views[source].tolist()
    assert compute_ari(fit.views["covariates"], covariate_labels) == 1
    assert compute_ari(fit.views["links"], true_labels) > 0.3
    assert f"{source} decide" in repr(fit.summary())


@pytest.mark.parametrize("name", list(REALISTIC_SCENARIOS)[:3])
def test_realistic_scenarios_are_recovered_without_K(name):
    layers, X, true_labels = REALISTIC_SCENARIOS[name](np.random.default_rng(7))
    assert compute_ari(detect_communities(layers, X), true_labels) > 0.8


@pytest.mark.parametrize(("name", "draw_count"), [("lastfm_medium", 4), ("cora", 4), ("texas", 16)])
def test_nmi_exceeds_nac_and_is_robust_to_missing_values(name, draw_count):
    A, X, true_labels = load_attributed_network(name)
    K = len(set(true_labels))

    def compute_nmi(labels):
        return normalized_mutual_info_score(true_labels, labels.cat.codes)

    # Local optima move one fit's score by up to 0.1 on Texas, so the comparison is of means.
    complete_scores, incomplete_scores = [], []
    for seed in range(draw_count):
        incomplete = np.where(
            np.random.default_rng(seed).random(X.shape) < 0.2, np.nan, X.toarray()
        )
        complete_scores.append(compute_nmi(detect_communities(A, X, K, rng=seed)))
        incomplete_scores.append(compute_nmi(detect_communities(A, incomplete, K, rng=seed)))
    assert min(complete_scores) > compute_nmi(NAC(A, X, K))
    assert np.mean(incomplete_scores) > np.mean(complete_scores) - 0.05


def test_node_without_covariates_is_assigned_by_its_edges():
    (A,), X, true_labels = simulate_planted(np.random.default_rng(0), odds=6)
    X[:300] = np.nan
    table = pd.DataFrame(X).assign(side=np.where(np.arange(900) % 2, true_labels.astype(str), None))
    for covariate_input in X, sp.csr_array(X), table:
        labels = detect_communities(A, covariate_input, 3)
        assert labels.notna().all()
        assert compute_ari(labels[:300], true_labels[:300]) > 0.85
    with pytest.raises(ValueError, match="missing"):
        NAC(A, X, 3)


@pytest.mark.parametrize("seed", [300, 301, 302])
@pytest.mark.parametrize(
    ("name", "min_ari"), [("unequal sizes", 0.85), ("unequal sizes, no covariates", 0.55)]
)
def test_unbalanced_communities_are_recovered_from_weak_signal(name, min_ari, seed):
    layers, X, true_labels = DEVELOPMENT_SCENARIOS[name](np.random.default_rng(seed))
    assert compute_ari(detect_communities(layers, X, true_labels.max() + 1), true_labels) > min_ari


@pytest.mark.parametrize("K", [6, None])
@pytest.mark.parametrize("seed", range(3))
def test_one_homophilous_column_leaves_clear_communities_unchanged(seed, K):
    rng = np.random.default_rng(seed)
    grade, sex = rng.integers(6, size=300), rng.integers(2, size=300)
    odds = np.kron(1 + 29 * np.eye(6), 1 + 2 * np.eye(2))
    A = draw_layer(rng, 2 * grade + sex, odds, 6)
    fit = fit_communities(A, pd.DataFrame({"sex": sex}), K)
    is_linked = A.sum(axis=1) > 0
    assert fit.source == "links"
    assert compute_ari(fit.labels[is_linked], grade[is_linked]) > 0.8
