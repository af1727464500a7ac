import tracemalloc
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.metrics import adjusted_rand_score

from pynetreg import PynetregWarning, RRandom, detect_communities, simulate
from tests.studies import accuracy, situations
from tests.studies.situations import DEVELOPMENT_SCENARIOS, draw_gaussian, simulate_planted


def compute_ari(first_labels, second_labels):
    """The adjusted Rand index of two labellings of any type."""
    return adjusted_rand_score(
        *(pd.factorize(np.asarray(labels))[0] for labels in (first_labels, second_labels))
    )


@pytest.fixture(scope="module")
def fitted_example():
    (A,), X, true_labels = simulate_planted(np.random.default_rng(0), n=300, odds=3)
    return A, X, true_labels, detect_communities(A, X, 3)


@pytest.mark.parametrize(
    "name",
    [
        "covariates cluster otherwise",
        "network is noise",
        "network is noise, words",
        "categories",
        "unlike link, noise covariates",
        "hubs, network is noise",
        "isolates",
        "many components",
        "dense and weak",
        "Hu and Wang, 500 nodes",
        "no covariates, two kinds of degree",
    ],
)
@pytest.mark.filterwarnings("ignore:Eigenvalues 3 and 4 are tied")  # by a spectral competitor
def test_ari_matches_best_spectral_method_in_scenarios(name):
    scores = accuracy.compare_methods(DEVELOPMENT_SCENARIOS[name], seed=7)
    assert scores.pop("pynetreg") >= max(scores.values()) - 0.05


@pytest.mark.parametrize("seed", range(8))
def test_ari_matches_best_spectral_method_on_random_designs(seed):
    # The designs are drawn, so none is among those on which the method was tuned.
    rng = np.random.default_rng([2024, seed])
    covariates = [
        partial(draw_gaussian, distance=rng.uniform(1, 4), p=int(rng.integers(6, 40))),
        partial(situations.draw_word_counts, p=300, contrast=rng.uniform(0.3, 0.9)),
        partial(situations.draw_categories, agreement=rng.uniform(0, 0.6, 5)),
    ]
    simulate_scenario = partial(
        simulate_planted,
        n=int(rng.integers(300, 700)),
        K=int(rng.integers(2, 6)),
        odds=rng.choice([0.15, 4, 7]),
        degree=rng.uniform(8, 20),
        tail=rng.choice([None, 2.0]),
        covariates=covariates[seed % 3],
    )
    scores = accuracy.compare_methods(simulate_scenario, seed)
    assert len(scores) == 6
    assert scores.pop("pynetreg") >= max(scores.values()) - 0.05


@pytest.mark.parametrize(
    "name", ["layers disagree", "only the weights inform", "complementary sources", "mixed scales"]
)
def test_detection_recovers_communities_that_spectral_methods_miss(name):
    layers, X, true_labels = DEVELOPMENT_SCENARIOS[name](np.random.default_rng(7))
    assert compute_ari(detect_communities(layers, X, true_labels.max() + 1), true_labels) > 0.85


def test_labels_are_a_factor_in_order_of_appearance(fitted_example):
    labels = fitted_example[-1]
    assert labels.cat.categories.tolist() == labels.unique().tolist() == [1, 2, 3]


def test_labels_are_invariant_to_affine_covariate_transforms(fitted_example):
    A, X, _, labels = fitted_example
    scales = 10.0 ** np.linspace(-150, 150, 20) * (-1) ** np.arange(20)
    pd.testing.assert_series_equal(detect_communities(A, (X + 1000) * scales, 3), labels)
    with_constant_column = np.column_stack([X, np.full(300, 0.1)])
    pd.testing.assert_series_equal(
        detect_communities(A, sp.csr_array(with_constant_column), 3), labels
    )


def test_labels_are_invariant_to_weight_scale():
    (W,), X, _ = situations.simulate_weighted(np.random.default_rng(0), 1, n=300, odds=2)
    labels = detect_communities(W, X, 3)
    for scale in (1e-200, 7, 1e200):
        pd.testing.assert_series_equal(detect_communities(W * scale, X, 3), labels)


def test_directions_and_loops_are_dropped(fitted_example):
    A, X, _, labels = fitted_example
    pd.testing.assert_series_equal(detect_communities(sp.triu(A) + sp.eye_array(300), X, 3), labels)


def test_labels_are_stable_under_node_permutation(fitted_example):
    A, X, _, labels = fitted_example
    order = np.random.default_rng(0).permutation(300)
    assert compute_ari(detect_communities(A[order][:, order], X[order], 3), labels[order]) > 0.95


def test_text_covariates_are_aligned_by_node_name():
    graph = nx.relabel_nodes(nx.caveman_graph(2, 6), "n{}".format)
    graph.add_nodes_from(["left", "right"])
    table = pd.DataFrame({"side": list("aaaaaabbbbbbab")}, index=list(graph))
    labels = detect_communities(graph, table[::-1])
    assert labels.to_dict() == table["side"].map({"a": 1, "b": 2}).to_dict()


def test_node_without_links_or_covariates_has_no_label():
    graph = nx.caveman_graph(2, 3)
    graph.add_nodes_from([6, 7])
    X = np.array([[1, 0]] * 3 + [[0, 1]] * 3 + [[1, 0], [0, 0]])
    assert detect_communities(graph, K=2).cat.codes.tolist() == [0, 0, 0, 1, 1, 1, -1, -1]
    assert detect_communities(graph, X, 2).cat.codes.tolist() == [0, 0, 0, 1, 1, 1, 0, -1]


@pytest.mark.parametrize(("K", "p", "distance"), [(1, 10, 0), (2, 1, 8), (3, 20, 3.5), (6, 200, 6)])
def test_K_is_estimated_from_covariates_on_random_graph(K, p, distance):
    rng = np.random.default_rng(0)
    true_labels = rng.integers(K, size=600)
    X = (
        draw_gaussian(rng, true_labels, distance, p)
        if p > 1
        else distance * true_labels + rng.normal(size=600)
    )
    labels = detect_communities(simulate.erdos_renyi(600, 0.02), X)
    assert len(labels.cat.categories) == K
    assert compute_ari(labels, true_labels) > 0.7


def test_inputs_and_global_state_are_not_modified(fitted_example):
    A, X, _, _ = fitted_example
    S = sp.csr_array(X * (X > 0))
    state_before = A.copy(), X.copy(), S.copy(), np.random.get_state()[1]  # noqa: NPY002
    detect_communities(A, X, rng=RRandom(1))
    detect_communities(sp.csr_array(A.shape), S)
    state_after = A, X, S, np.random.get_state()[1]  # noqa: NPY002
    assert all((a != b).sum() == 0 for a, b in zip(state_before, state_after))


def test_wide_sparse_covariates_stay_sparse(fitted_example):
    detect_communities(fitted_example[0], sp.csr_array(fitted_example[1]), 3)  # compile first
    rng, n = np.random.default_rng(0), 4000
    net, true_labels = simulate.block_model(n, [[0.006, 0.001], [0.001, 0.006]])
    X = sp.random_array((n, 20_000), density=5e-4, rng=rng, format="csr")
    tracemalloc.start()
    labels = detect_communities(net, X, 2)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert compute_ari(labels, true_labels) > 0.9
    assert peak_bytes < n * 20_000  # an eighth of the dense matrix


def test_warns_if_K_exceeds_the_distinct_nodes():
    with pytest.warns(PynetregWarning, match="only 2 of the K = 3"):
        labels = detect_communities(nx.empty_graph(9), [0] * 4 + [5] * 5, K=3)
    assert labels.tolist() == [1] * 4 + [2] * 5


@pytest.mark.parametrize("sizes", [(4, 5), (10, 3), (30, 40)])
def test_complete_bipartite_graph_splits_into_its_modes(sizes):
    graph = nx.complete_bipartite_graph(*sizes)
    modes = np.repeat([1, 2], sizes).tolist()
    assert detect_communities(graph, K=2).tolist() == modes
    with pytest.warns(PynetregWarning, match="only 2 of the K = 3"):
        assert detect_communities(graph, K=3).tolist() == modes


@pytest.mark.parametrize(
    ("Adj", "X", "K", "message"),
    [
        (nx.empty_graph(5), None, 2, "nothing to find"),
        (nx.empty_graph(5), np.ones(5), None, "nothing to find"),
        (nx.path_graph(5), None, 5, "K must"),
        (nx.path_graph(500), None, 201, "limit is 200"),
        (nx.path_graph(3), [1, np.inf, 2], 2, "infinite"),
    ],
)
def test_invalid_input_raises(Adj, X, K, message):
    with pytest.raises(ValueError, match=message):
        detect_communities(Adj, X, K)


@pytest.mark.parametrize("clique_size", [3, 4, 5])
def test_barbell_graph_splits_into_its_cliques(clique_size):
    labels = detect_communities(nx.barbell_graph(clique_size, 0), K=2)
    assert labels.tolist() == [1] * clique_size + [2] * clique_size
