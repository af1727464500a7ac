"""The parts of the block model, against dense or exhaustive computations."""

from itertools import product

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import softmax

from pynetreg import Network
from pynetreg.communities.sbm.affinity import compute_null_counts, sum_planted_counts
from pynetreg.communities.sbm.agglomeration import merge_communities
from pynetreg.communities.sbm.belief_propagation import BeliefState
from pynetreg.communities.sbm.bethe_hessian import BetheOperator
from pynetreg.communities.sbm.criterion import compute_criterion
from pynetreg.communities.sbm.discriminant import CovariateModel
from pynetreg.communities.sbm.graph import LayeredGraph
from pynetreg.communities.sbm.layers import build_binary_layers, compute_dispersions
from pynetreg.communities.sbm.model import ModelData, fit_block_model
from tests.studies.situations import draw_layer, draw_word_counts


def make_graph(Adj):
    """Convert ``Adj`` to a LayeredGraph."""
    net = Network(Adj)
    return LayeredGraph(build_binary_layers(net), net.n_nodes)


def test_marginals_and_likelihood_are_exact_on_a_tree():
    # By symmetry the community proportions are equal, and the non-edges favour neither.
    edges = [(0, 1), (0, 2), (2, 3), (1, 4), (4, 5)]
    first_block_prior = np.array([0.7, 0.3, 0.4, 0.9, 0.6, 0.1])
    prior = np.column_stack([first_block_prior, 1 - first_block_prior])
    affinities = np.array([[1.6, 0.4], [0.4, 1.6]])
    graph = make_graph(nx.Graph(edges))
    graph.layer_weights[:] = 1
    state = BeliefState(graph, prior.argmax(axis=1), 2)
    for _ in range(60):
        log_likelihood, _ = state.update_messages(
            affinities[None], np.log(prior), np.arange(6), np.ones(6), np.ones(6, bool)
        )

    states = np.array(list(product([0, 1], repeat=6)))
    joint = prior[np.arange(6), states].prod(axis=1)
    for i, j in edges:
        joint *= affinities[states[:, i], states[:, j]]
    np.testing.assert_allclose(state.posterior[:, 1], joint @ states / joint.sum(), atol=1e-3)
    assert log_likelihood == pytest.approx(np.log(joint.sum()), abs=1e-3)


def test_em_recovers_the_affinities_from_a_noisy_start():
    rng = np.random.default_rng(0)
    true_labels = np.arange(1200) % 3
    odds = np.array([[6, 1, 1], [1, 1, 6], [1, 6, 1]])
    initial_labels = np.where(rng.random(1200) < 0.5, true_labels, rng.permutation(true_labels))
    fit = fit_block_model(
        ModelData(make_graph(draw_layer(rng, true_labels, odds, 25))), initial_labels
    )
    np.testing.assert_allclose(fit.parameters.affinities[0], odds / odds.mean(), rtol=0.1)


@pytest.mark.parametrize(("odds", "is_positive"), [(1, False), (12, True)])
def test_criterion_is_positive_only_for_planted_communities(odds, is_positive):
    rng = np.random.default_rng(0)
    true_labels = rng.integers(4, size=500)
    fit = fit_block_model(ModelData(make_graph(draw_layer(rng, true_labels, odds, 8))), true_labels)
    assert (compute_criterion(fit) > 0) == is_positive


def test_merge_path_matches_direct_computation_at_every_level():
    graph = make_graph(nx.les_miserables_graph())
    path = merge_communities(graph, np.arange(77, dtype=np.int32) // 7, linked_only=False)
    assert path.community_counts.tolist() == list(range(11, 0, -1))
    for level, K in enumerate(path.community_counts):
        counts = graph.count_block_arcs(path.get_labels(level), K)
        np.testing.assert_allclose(
            path.planted_counts[level],
            sum_planted_counts(counts, compute_null_counts(counts)),
            atol=1e-6,
        )


def test_hard_and_soft_evidence_agree_where_labels_are_certain():
    graph = make_graph(nx.ring_of_cliques(6, 12))
    labels = np.arange(72, dtype=np.int32) // 12
    hard_evidence = merge_communities(graph, labels, linked_only=True).evidence[0]
    assert compute_criterion(fit_block_model(ModelData(graph), labels)) == pytest.approx(
        hard_evidence, 0.01
    )


def test_operator_counts_the_negative_eigenvalues_of_both_hessians():
    rng = np.random.default_rng(0)
    A = draw_layer(rng, rng.integers(3, size=400), [[9, 1, 1], [1, 1, 9], [1, 9, 1]], 12)
    degrees = A.sum(axis=1)
    rows, columns = A.nonzero()
    r = np.mean((degrees[rows] - 1) * (degrees[columns] - 1)) ** 0.25
    hessians = [np.diag(r * r - 1 + degrees) - sign * r * A.toarray() for sign in (1, -1)]
    assert [(np.linalg.eigvalsh(H) < 0).sum() for H in hessians] == [2, 1]
    operator = BetheOperator(A)
    assert operator.find_outliers().shape[1] == 3
    scaled = r * A.toarray() / np.sqrt(np.outer(*[r * r - 1 + degrees] * 2))
    expected = np.sort(np.abs(np.linalg.eigvalsh(scaled) + operator.shift))[::-1][:3]
    np.testing.assert_allclose(np.abs(operator.compute_eigenpairs(3)[0]), expected, rtol=1e-3)


@pytest.mark.parametrize(
    "graph",
    [nx.cycle_graph(8), nx.cycle_graph(9), nx.petersen_graph(), nx.davis_southern_women_graph()],
)
def test_modes_match_networkx(graph):
    layered_graph = make_graph(graph)
    assert (layered_graph.modes is not None) == nx.is_bipartite(graph)
    if layered_graph.modes is not None:
        rows, columns = layered_graph.union.nonzero()
        assert (layered_graph.modes[rows] != layered_graph.modes[columns]).all()


def test_weights_split_by_median_and_sign():
    W = sp.coo_array(([1, 2, 30, 40, -5.0], ([0, 1, 2, 3, 4], [1, 2, 3, 4, 5])), shape=(6, 6))
    rows = [sp.triu(A).tocoo().row.tolist() for A in make_graph(W + W.T).matrices]
    assert rows == [[2, 3], [0, 1], [4]]


def test_dispersion_scales_with_duplicate_layer_count():
    rng = np.random.default_rng(0)
    A, B = (draw_layer(rng, np.zeros(300, int), 1, 10) for _ in range(2))
    single_layer_dispersions = [compute_dispersions([layer])[0] for layer in (A, A, A, B)]
    np.testing.assert_allclose(
        compute_dispersions([A, A, A, B]) / single_layer_dispersions, [3, 3, 3, 1], rtol=0.01
    )


def test_correlated_layers_have_the_design_effect_of_their_sum():
    rng = np.random.default_rng(0)
    pairs = np.triu(rng.random((400, 400)) < 0.03, 1)
    subsampled_masks = [pairs & (rng.random(pairs.shape) < 0.5) for _ in range(3)]
    layers = [sp.csr_array(1.0 * (A | A.T)) for A in subsampled_masks]
    design_effect = np.var(sum(subsampled_masks)) / sum(map(np.var, subsampled_masks))
    ratios = compute_dispersions(layers) / compute_dispersions(layers[:1])
    np.testing.assert_allclose(ratios, design_effect, rtol=0.05)


def test_sparse_and_dense_covariates_give_equal_likelihood():
    rng = np.random.default_rng(0)
    true_labels = rng.integers(3, size=300)
    X = np.column_stack(
        [draw_word_counts(rng, true_labels, p=80).toarray(), rng.normal(2000, 5, 300)]
    )
    posterior = softmax(2 * np.eye(3)[true_labels], axis=1)
    dense, sparse = (
        CovariateModel(convert_matrix(X)).compute_log_likelihood(posterior)
        for convert_matrix in (np.array, sp.csr_array)
    )
    np.testing.assert_allclose(dense, sparse, atol=1e-4)


@pytest.mark.parametrize("p", [1, 20, 2000])
def test_noise_does_not_predict_the_held_out_node(p):
    rng = np.random.default_rng(p)
    true_labels = rng.integers(4, size=400)
    scores = CovariateModel(rng.normal(size=(400, p))).compute_log_likelihood(
        np.eye(4)[true_labels]
    )
    assert scores[np.arange(400), true_labels].mean() - scores.mean() < 0.25
