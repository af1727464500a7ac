import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp

from pynetreg import PynetregWarning, select_K, simulate
from tests.studies.situations import DEVELOPMENT_SCENARIOS, RING_ODDS, draw_layer


@pytest.mark.parametrize("K", [1, 2, 5, 10])
def test_select_k_recovers_K_with_heterogeneous_degrees(K):
    rng = np.random.default_rng(K)
    theta, P = rng.pareto(2, 3000) + 1, 1 + 9 * np.eye(K)
    net, _ = simulate.block_model(3000, P / P.mean() / 150, theta=theta / theta.mean(), rng=rng)
    estimated_K = select_K(net)
    assert estimated_K == K
    assert type(estimated_K) is int


@pytest.mark.parametrize(
    ("n", "p", "L"), [(100, 0.5, 5), (100, 0.9, 1), (300, 0.01, 1), (30, 0.2, 1), (50, 0.1, 1)]
)
def test_random_graphs_have_one_community(n, p, L):
    estimates = [select_K(simulate.erdos_renyi(n, p, L, rng=seed)) for seed in range(20)]
    assert estimates.count(1) >= 19
    assert max(estimates) <= 2


@pytest.mark.parametrize(("n", "m"), [(50, 2), (300, 5), (2000, 2), (2000, 5)])
def test_tiers_of_degree_are_not_communities(n, m):
    assert select_K(nx.barabasi_albert_graph(n, m, seed=1)) == 1


@pytest.mark.parametrize(
    ("name", "K"),
    [
        ("unlike link", 3),
        ("layers disagree", 3),
        ("six thin layers", 3),
        ("only the weights inform", 3),
        ("many components", 3),
        ("a layer of noise, repeated", 1),
        ("hubs, network is noise", 1),
    ],
)
def test_select_k_recovers_K_in_scenarios(name, K):
    layers, _, _ = DEVELOPMENT_SCENARIOS[name](np.random.default_rng(7))
    assert select_K(layers) == K


@pytest.mark.parametrize(
    ("graph", "K"),
    [
        (nx.karate_club_graph(), 2),
        (nx.caveman_graph(12, 6), 12),
        (nx.ring_of_cliques(6, 5), 6),
        (nx.complete_graph(20), 1),
        (nx.path_graph(50), 1),
        (nx.empty_graph(4), 1),
    ],
)
def test_select_k_recovers_K_of_known_graphs(graph, K):
    assert select_K(graph) == K


def test_select_k_counts_eigenvalues_of_both_signs_outside_the_bulk():
    # A ring's eigenvalues are 1, 0.23 twice and -0.6 twice, and noise reaches 1 / sqrt(degree).
    rng = np.random.default_rng(0)
    true_labels = rng.integers(5, size=900)
    assert [select_K(draw_layer(rng, true_labels, RING_ODDS, degree)) for degree in (10, 50)] == [
        3,
        5,
    ]


def test_directions_loops_and_scale_are_ignored():
    (A,), _, _ = DEVELOPMENT_SCENARIOS["both informative"](np.random.default_rng(0))
    assert select_K(1e-200 * (sp.triu(A) + sp.eye_array(900))) == 3


def test_select_k_respects_k_max():
    with pytest.warns(PynetregWarning, match="more than 3"):
        assert select_K(nx.caveman_graph(5, 6), 3) == 3
    with pytest.raises(ValueError, match="K_max"):
        select_K(nx.path_graph(5), 0)
