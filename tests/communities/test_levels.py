from unittest.mock import Mock

import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import pynetreg as pn


@pytest.fixture(scope="module")
def hierarchical_fit():
    """Three groups of three subgroups each: the fit, and each node's subgroup."""
    group = np.arange(9) // 3
    P = 0.002 + 0.06 * (group[:, None] == group) + 0.2 * np.eye(9)
    net, subgroups = pn.simulate.block_model(450, P)
    return pn.fit_communities(net), subgroups.cat.codes.to_numpy()


def test_levels_recover_both_scales_of_a_hierarchy(hierarchical_fit):
    fit, subgroups = hierarchical_fit
    assert adjusted_rand_score(subgroups // 3, fit.get_level(3).labels) == 1
    assert adjusted_rand_score(subgroups, fit.get_level(9).labels) > 0.9


def test_level_rows_are_sorted_and_match_their_fits(hierarchical_fit):
    fit, _ = hierarchical_fit
    table = fit.levels
    assert len(table) <= 10
    assert table.index.is_monotonic_increasing
    assert table.index[table["chosen"]].tolist() == [fit.labels.nunique()]
    assert table["criterion"].idxmax() == fit.labels.nunique()
    for K, row in table.iterrows():
        level = fit.get_level(K)
        assert level.labels.nunique() == K
        assert (level.criterion, level.modularity) == (row["criterion"], row["modularity"])


def test_level_equals_the_fit_with_that_K():
    graph = nx.karate_club_graph()
    expected = pn.detect_communities(graph, K=5, rng=3)
    assert pn.fit_communities(graph, rng=3).get_level(5).labels.equals(expected)


def test_random_graph_has_no_positive_criterion():
    table = pn.fit_communities(pn.simulate.erdos_renyi(200, 0.05)).levels
    assert table.index[0] == 1
    assert table["criterion"].max() == 0


def test_absent_level_raises(hierarchical_fit):
    with pytest.raises(ValueError, match="K=150"):
        hierarchical_fit[0].get_level(150)


def test_get_level_fits_only_the_requested_level_and_only_once(monkeypatch):
    fit = pn.fit_communities(nx.ring_of_cliques(6, 5))
    select_fits = Mock(wraps=fit._problem.selector.select_fits)
    monkeypatch.setattr(fit._problem.selector, "select_fits", select_fits)
    assert fit.get_level(3) is fit.get_level(3)
    assert fit.get_level(6) is fit
    select_fits.assert_called_once_with(3, allow_modes=False)


@pytest.mark.parametrize("seed", range(2))
def test_levels_of_a_random_two_mode_network_have_no_evidence(seed):
    net = pn.Network.from_incidence(np.random.default_rng(seed).random((50, 12)) < 0.4)
    fit = pn.fit_communities(net)
    assert fit.labels.nunique() == 1
    assert (fit.levels["criterion"] <= 0).all()
    assert "two modes: it shows no communities" in repr(pn.fit_communities(net, K=2).summary())
