"""Centrality against SciPy and igraph, and its scaling with the node and layer counts."""

from functools import partial

import igraph
import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.linalg import eigs

import pynetreg
from pynetreg.centrality.betweenness import compute_betweenness
from pynetreg.centrality.shortest_paths import compute_closeness
from pynetreg.centrality.transitivity import compute_transitivity
from tests.benchmarks import baselines
from tests.benchmarks.cases import check_close, make_multilayer_data
from tests.benchmarks.measure import (
    Case,
    format_bytes,
    format_duration,
    make_growth_row,
    measure_peak_memory,
    time_call,
)
from tests.generators import make_heavy_tailed_graph, make_path_graph, make_road_graph


def iter_cases(scale):
    """Yield the comparisons, and then the rows that have no peer."""
    n = round(100_000 * scale)
    layers = make_multilayer_data(n, 5, 10, 0)[0]
    description = f"n {n:,}, 5 layers, degree 10"
    yield make_undirected_case(layers, description)
    yield make_pagerank_case(layers, description)
    layers = make_multilayer_data(n, 3, 12, 31, graph=make_heavy_tailed_graph)[0]
    yield make_undirected_case(layers, f"n {n:,}, 3 layers, heavy tails")
    yield make_directed_case(3 * n, 8, 1.2, 0, weighted=False)
    yield make_directed_case(3 * n, 15, 1.6, 32, weighted=True)
    # These two inputs were held out from tuning.
    yield make_directed_case(2 * n, 6, 1.4, 71, weighted=True, direction="out")
    yield make_directed_case(10 * n, 12, 2.0, 72, weighted=False)
    yield from iter_igraph_cases(scale)
    yield from iter_node_growth_rows(n)
    yield measure_layer_growth(max(1500, round(5000 * scale)), max(10, round(500 * scale)))
    for L in (25, 100, 200):
        yield measure_noise_correction(2000, max(2, round(L * scale)))


def make_undirected_case(layers, description):
    run_pynetreg = partial(pynetreg.eigenvector_centrality, layers)
    run_reference = partial(baselines.centrality, layers)
    return Case("eigenvector_centrality", description, run_pynetreg, run_reference, check_close)


def convert_to_igraph(A):
    """Convert ``A`` to an igraph graph. The conversion is excluded from the timing."""
    return igraph.Graph(A.shape[0], np.column_stack(sp.triu(A).coords).tolist())


def check_equals_igraph(actual, igraph_values):
    """Compare ``actual`` with igraph's flat list, which is in layer-major order."""
    expected = np.reshape(igraph_values, actual.shape, order="F")
    return check_close(np.nan_to_num(actual), np.nan_to_num(expected))


def make_pagerank_case(layers, description):
    graph = convert_to_igraph(pynetreg.Network(layers).supra())
    run_pynetreg = partial(pynetreg.pagerank, layers)
    return Case(
        "pagerank", description, run_pynetreg, graph.pagerank, check_equals_igraph, "igraph"
    )


def make_directed_case(n, degree, tail_index, seed, weighted, direction="in"):
    """Build a case whose arcs have uniform sources and Pareto-weighted targets."""
    rng = np.random.default_rng(seed)
    node_weights = rng.pareto(tail_index, n) + 1
    sources = rng.integers(n, size=n * degree)
    targets = rng.choice(n, n * degree, p=node_weights / node_weights.sum())
    A = sp.csr_array((np.ones(n * degree), np.array([sources, targets], np.int32)), (n, n))
    A.data = rng.gamma(2, size=A.nnz) if weighted else np.ones(A.nnz)

    def run_script():
        matrix = A.T if direction == "in" else A
        return np.abs(eigs(matrix, 1, which="LR", tol=baselines.TOL, v0=np.ones(n))[1])

    description = f"n {n:,}, degree {degree}, heavy-tailed in-degrees, {direction}"
    if weighted:
        description += ", weighted"
    run_pynetreg = partial(pynetreg.eigenvector_centrality, A, direction=direction)
    return Case("directed centrality", description, run_pynetreg, run_script, check_close)


def iter_igraph_cases(scale):
    """Yield the measures that come from NetworKit and SciPy."""
    for name, measure, igraph_method, node_count in [
        ("betweenness", compute_betweenness, igraph.Graph.betweenness, 3000),
        (
            "closeness",
            compute_closeness,
            partial(igraph.Graph.harmonic_centrality, normalized=False),
            3000,
        ),
        ("transitivity", compute_transitivity, igraph.Graph.transitivity_local_undirected, 100_000),
    ]:
        n = max(100, round(node_count * scale))
        A = make_heavy_tailed_graph(n, 3, 1, 10, seed=0)[0]
        run_pynetreg = partial(measure, pynetreg.Network(A))
        run_reference = partial(igraph_method, convert_to_igraph(A))
        yield Case(
            name,
            f"n {n:,}, heavy tails",
            run_pynetreg,
            run_reference,
            check_equals_igraph,
            "igraph",
        )


def make_ring_graph(n):
    return sp.diags_array([1.0] * 4, offsets=[1, -1, n - 1, 1 - n], shape=(n, n), format="csr")


def iter_node_growth_rows(n):
    """Measure graphs of large diameter on n nodes, and relative to one tenth of that size."""
    for graph_name, make_graph in [
        ("path", make_path_graph),
        ("ring", make_ring_graph),
        ("grid with 70% of its edges", make_road_graph),
        ("full grid", partial(make_road_graph, retention=1)),
    ]:
        graphs = [make_graph(n // 10), make_graph(n)]
        for name, function in [
            ("eigenvector_centrality", pynetreg.eigenvector_centrality),
            ("katz_centrality", pynetreg.katz_centrality),
            ("normalize", lambda A: pynetreg.Network(A).normalize()),
        ]:
            calls = (partial(function, A) for A in graphs)
            yield make_growth_row(name, f"{graph_name}, n {n // 10:,} to {n:,}", *calls)


def measure_layer_growth(n, L):
    """Measure the network terms on L layers, and relative to one tenth of that size."""
    layers, X, y = make_multilayer_data(n, L, 10, 0)
    data = pd.DataFrame({"x": X[:, 0], "y": y})
    terms = "degree() + pagerank() + peer(x, fill=0)"
    calls = (
        partial(pynetreg.network_frame, f"y ~ {terms}", data, layers[:layer_count])
        for layer_count in (L // 10, L)
    )
    return make_growth_row("network_frame", f"{terms}, n {n:,}, {L // 10} to {L} layers", *calls)


def measure_noise_correction(n, L):
    """Measure a regression with ``noise_sd``, and the memory of one without."""
    layers, X, y = make_multilayer_data(n, L, 10, 0)
    fit = partial(pynetreg.centrality_regression, layers, X, y)
    fit()  # warm-up for JIT compilation
    uncorrected_memory, _ = measure_peak_memory(fit)
    memory, (seconds, _) = measure_peak_memory(lambda: time_call(partial(fit, noise_sd=0.02)))
    return {
        "call": "noise_sd",
        "input": f"n {n:,}, {L} layers, degree 10",
        "time": format_duration(seconds),
        "memory": format_bytes(memory),
        "memory without noise_sd": format_bytes(uncorrected_memory),
    }
