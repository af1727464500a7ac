"""detect_communities against Leiden and PLM, and with covariates against a spectral script.

The first call in a new process is in the suite "start".
"""

import random
from functools import partial

import numpy as np
import scipy.sparse as sp
from sklearn.metrics import adjusted_mutual_info_score
lazy import igraph
lazy import networkit

import pynetreg as pn
from tests.benchmarks import baselines
from tests.benchmarks.cases import make_accuracy_check
from tests.benchmarks.measure import Case
from tests.generators import make_heavy_tailed_graph
from tests.support import TABLE_DATA_DIRECTORY, load_attributed_network

REAL_NETWORKS = [
    "lastfm_small",
    "lastfm_large",
    "cora",
    "polblogs",
    "lastfm_asia",
    "pubmed",
    "blogcatalog",
    "facebook_pages",
]


def prepare_leiden(A):
    """Build igraph's graph, and return a call of Leiden with its default of two iterations."""
    graph = igraph.Graph(A.shape[0], np.column_stack(sp.triu(A).tocoo().coords))

    def run_leiden():
        random.seed(0)
        return np.array(graph.community_leiden("modularity").membership)

    return run_leiden


def prepare_plm(A):
    """Build NetworKit's graph, and return a call of its parallel Louvain method."""
    upper = sp.triu(A).tocoo()
    endpoints = tuple(index.astype(np.uint64) for index in upper.coords)
    graph = networkit.GraphFromCoo((upper.data, endpoints), n=A.shape[0])
    return lambda: np.array(networkit.community.PLM(graph).run().getPartition().getVector())


PEER_FACTORIES = {"igraph's Leiden": prepare_leiden, "NetworKit's PLM": prepare_plm}


def make_links_case(call, description, A, true_labels, peer_name):
    """Build a case without covariates; AMI on non-isolates must be within 0.02 of the peer's."""
    linked_nodes = np.flatnonzero(np.diff(A.indptr))[:50_000]

    def check_ami(labels, reference_labels):
        actual = adjusted_mutual_info_score(
            true_labels[linked_nodes], labels.cat.codes.to_numpy()[linked_nodes]
        )
        expected = adjusted_mutual_info_score(
            true_labels[linked_nodes], reference_labels[linked_nodes]
        )
        return actual >= expected - 0.02, f"AMI {actual:.2f}, peer {expected:.2f}"

    run_pynetreg = partial(pn.detect_communities, A)
    return Case(call, description, run_pynetreg, PEER_FACTORIES[peer_name](A), check_ami, peer_name)


def iter_cases(scale):
    """Yield the real networks, large simulated ones, and one with covariates."""
    for name in REAL_NETWORKS if TABLE_DATA_DIRECTORY.exists() else ():
        A, _, classes = load_attributed_network(name)
        description = f"{name}, n {A.shape[0]:,}"
        yield make_links_case("detect, real links", description, A, classes, "igraph's Leiden")
        yield make_links_case("detect, real links, PLM", description, A, classes, "NetworKit's PLM")
    for kind, make_graph, base_node_count, K, degree in [
        ("block model", baselines.attributed_graph, 300_000, 5, 20),
        ("heavy tails", make_heavy_tailed_graph, 300_000, 40, 20),
        ("heavy tails", make_heavy_tailed_graph, 1_000_000, 8, 10),
    ]:
        n = max(int(base_node_count * scale), 50 * K)
        A, _, true_labels = make_graph(n, K, 1, degree, 0)
        description = f"{kind}, n {n:,}, K {K}, degree {degree}"
        yield make_links_case("detect, links", description, A, true_labels, "igraph's Leiden")
    n = max(int(50_000 * scale), 1000)
    A, X, true_labels = baselines.attributed_graph(n, 5, 50, 20, 0)
    yield Case(
        "detect, covariates",
        f"n {n:,}, K 5, p 50, degree 20",
        partial(pn.detect_communities, A, X, 5),
        partial(baselines.ca_clustering, A, X, 5),
        make_accuracy_check(true_labels),
        "CAclustering script",
    )
