"""CRAN's methods against the scripts in baselines.py."""

from functools import partial

import numpy as np
from scipy.sparse.csgraph import connected_components

import pynetreg
from tests.benchmarks import baselines
from tests.benchmarks.baselines import attributed_graph
from tests.benchmarks.cases import make_accuracy_check
from tests.benchmarks.measure import Case
from tests.generators import make_heavy_tailed_graph
from tests.support import TABLE_DATA_DIRECTORY, load_attributed_network

# Each value is (pynetreg function, reference script, slice of the arguments (A, X)).
METHODS_AND_SCRIPTS = {
    "NAC": (pynetreg.NAC, baselines.nac, slice(2)),
    "NAC with beta": (partial(pynetreg.NAC, beta=1), partial(baselines.nac, beta=1), slice(2)),
    "Net_based": (pynetreg.Net_based, baselines.net_based, slice(1)),
    "SCORE": (pynetreg.SCORE, baselines.score, slice(1)),
    "Cov_based": (pynetreg.Cov_based, baselines.cov_based, slice(1, 2)),
    "CAclustering": (pynetreg.CAclustering, baselines.ca_clustering, slice(2)),
}
MAIN_METHODS = ["NAC", "NAC with beta", "Net_based", "SCORE"]


def iter_method_cases(graph, description, methods=METHODS_AND_SCRIPTS, K=None):
    """Yield a case for each method on ``graph``. SCORE runs on the largest component."""
    for name in methods:
        A, X, true_labels = graph
        if name == "SCORE":
            component = connected_components(A)[1]
            is_in_largest_component = component == np.bincount(component).argmax()
            A, true_labels = (
                A[is_in_largest_component][:, is_in_largest_component],
                true_labels[is_in_largest_component],
            )
        *functions, argument_slice = METHODS_AND_SCRIPTS[name]
        run_pynetreg, run_reference = (
            partial(function, *(A, X)[argument_slice], K or len(set(true_labels)))
            for function in functions
        )
        call = f"{name}, K of 40 to 200" if K and K >= 40 else name
        yield Case(
            call,
            description,
            run_pynetreg,
            run_reference,
            make_accuracy_check(true_labels, run_reference),
        )


def load_dense_network(name):
    """Load a real network, with its covariates as a dense array."""
    A, X, classes = load_attributed_network(name)
    return A, X if X is None else X.toarray().astype(float), classes


def iter_large_cases(scale):
    """Yield cases on 100,000 nodes, times ``scale``."""
    n = int(100_000 * scale)
    yield from iter_method_cases(attributed_graph(n, 5, 50, 20, 0), f"n {n:,}, K 5, p 50")
    # These two were not used in tuning.
    yield from iter_method_cases(
        make_heavy_tailed_graph(n, 7, 30, 16, 31), f"n {n:,}, K 7, p 30, heavy-tailed", MAIN_METHODS
    )
    weak_signal_graph = attributed_graph(n, 4, 25, 8, 13, odds=4, signal=0.4)
    yield from iter_method_cases(weak_signal_graph, f"n {n:,}, K 4, p 25, faint", MAIN_METHODS)


def iter_large_k_cases(scale):
    """Yield cases with large K. The heavy-tailed input and BlogCatalog are held-out inputs."""
    methods = ["NAC", "Net_based"]
    for n, K, signal_label, odds, signal in [
        (10_000, 40, "clear", 100, 2),
        (10_000, 40, "faint", 10, 0.7),
        (5000, 100, "faint", 20, 0.7),
        (8000, 200, "clear", 400, 3),
    ]:
        n = max(int(n * scale), 10 * K)
        graph = attributed_graph(n, K, K + 20, 20, 1, odds, signal)
        yield from iter_method_cases(graph, f"n {n:,}, K {K}, {signal_label}", methods, K)
    n = max(int(20_000 * scale), 600)
    yield from iter_method_cases(
        make_heavy_tailed_graph(n, 60, 80, 16, 32), f"n {n:,}, K 60, heavy-tailed", methods, 60
    )
    if TABLE_DATA_DIRECTORY.exists():
        yield from iter_method_cases(
            load_dense_network("lastfm_giant"), "lastfm_giant, K 50", ["NAC"], 50
        )
        yield from iter_method_cases(
            load_dense_network("lastfm_asia"), "lastfm_asia, K 60", ["Net_based"], 60
        )
        yield from iter_method_cases(
            load_attributed_network("blogcatalog"), "blogcatalog, K 40", ["Net_based"], 40
        )


def iter_small_cases(scale):
    """Yield cases on small and real networks, with the covariates as a dense array."""
    for n in (100, 1000):
        yield from iter_method_cases(attributed_graph(n, 3, 20, 15, 0), f"n {n:,}, K 3, p 20")
    if TABLE_DATA_DIRECTORY.exists():
        for name in ("lastfm_small", "lastfm_giant", "cora"):
            yield from iter_method_cases(load_dense_network(name), name)
        yield from iter_method_cases(
            load_dense_network("lastfm_asia"), "lastfm_asia", ["Net_based", "SCORE"]
        )
