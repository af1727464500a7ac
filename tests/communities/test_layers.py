"""Community detection on multilayer and weighted networks."""

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.metrics import adjusted_rand_score

import pynetreg as pn
from pynetreg.datasets import download
from tests.datasets.published import require_published
from tests.support import PUBLISHED_DATA_DIRECTORY


@pytest.mark.parametrize("rng", range(3))
def test_every_node_has_a_neighbour_in_its_community(rng):
    graph = nx.les_miserables_graph()
    labels = pn.detect_communities(graph, rng=rng)
    assert [i for i in graph if labels[i] not in {labels[j] for j in graph[i]}] == []


def test_communities_with_separate_layers_are_recovered():
    rng, region = np.random.default_rng(0), np.arange(300) // 100
    layers = []
    for region_index in [0, 1, 2] * 8:  # each layer has three hubs, linked mostly within one region
        hubs = rng.choice(np.flatnonzero(region == region_index), 3)
        destination_weights = np.where(region == region_index, 30, 1)
        endpoints = (
            rng.choice(hubs, 60),
            rng.choice(300, 60, p=destination_weights / destination_weights.sum()),
        )
        layers.append(sp.coo_array((np.ones(60), endpoints), shape=(300, 300)).tocsr().sign())
    assert adjusted_rand_score(region, pn.detect_communities(layers).cat.codes) > 0.8


def test_physicians_community_count_is_stable_and_bounded(monkeypatch):
    for name in download.read_registry():
        require_published(name)
    monkeypatch.setenv("PYNETREG_DATA", str(PUBLISHED_DATA_DIRECTORY))
    data = pn.datasets.fetch_physicians()
    table = data.nodes.drop(columns="town")
    community_counts = [
        pn.detect_communities(data.network, table, rng=r).nunique() for r in range(3)
    ]
    assert 4 <= min(community_counts) == max(community_counts) <= 10
