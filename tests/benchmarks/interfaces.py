"""The same tasks through each interface. The script includes a typical input conversion."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import formulaic
import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse as sp

import pynetreg
from tests.benchmarks import baselines
from tests.benchmarks.cases import check_same_fit, make_accuracy_check, make_multilayer_data
from tests.benchmarks.measure import Case
from tests.support import REPOSITORY_ROOT

PEER_SCRIPT = """
import sys
import numpy as np, pandas as pd, scipy.sparse as sp
from tests.benchmarks import baselines
edges, nodes = pd.read_csv(sys.argv[1]), pd.read_csv(sys.argv[2], index_col=0)
i, j = (nodes.index.get_indexer(edges[end]) for end in ("source", "target"))
A = sp.csr_array((np.ones(len(i)), (i, j)), shape=(len(nodes),) * 2)
pd.Series(baselines.nac(A + A.T, nodes.to_numpy(), 5), nodes.index).to_csv(sys.argv[3])
"""


def iter_nac_cases(n):
    """Yield NAC on each form of input, and through the command line."""
    A, X, true_labels = baselines.attributed_graph(n, 5, 50, 20, 1)
    names = pd.Index([f"node{i}" for i in range(n)], name="node")
    table = pd.DataFrame(X, names).add_prefix("x").sample(frac=1, random_state=0)
    named_network = pynetreg.Network(A, nodes=names)
    graph = nx.from_scipy_sparse_array(A)
    input_forms = {
        "shuffled DataFrame": ((named_network, table), lambda: (A, table.loc[names].to_numpy())),
        "networkx": ((graph, X), lambda: (nx.to_scipy_sparse_array(graph, dtype=float), X)),
    }
    if n <= 10_000:
        dense_adjacency = A.toarray()
        input_forms["dense array"] = (
            (dense_adjacency, X),
            lambda: (sp.csr_array(dense_adjacency), X),
        )
    for form_name, (arguments, convert_inputs) in input_forms.items():
        run_pynetreg = partial(pynetreg.NAC, *arguments, 5)
        run_reference = partial(
            lambda convert_inputs: baselines.nac(*convert_inputs(), 5), convert_inputs
        )
        yield Case(
            "NAC, other inputs",
            f"n {n:,}, {form_name}",
            run_pynetreg,
            run_reference,
            make_accuracy_check(true_labels),
        )

    with tempfile.TemporaryDirectory() as directory:
        edges_path, nodes_path, output_path = (
            Path(directory, f"{name}.csv") for name in ("edges", "nodes", "out")
        )
        i, j = sp.triu(A).coords
        pd.DataFrame({"source": names[i], "target": names[j]}).to_csv(edges_path, index=False)
        table.round(4).to_csv(nodes_path)

        def run_python(*arguments):
            subprocess.run(
                [sys.executable, *arguments], check=True, cwd=REPOSITORY_ROOT, capture_output=True
            )
            return pd.read_csv(output_path, index_col=0).loc[names].iloc[:, -1]

        options = "-K", "5", "--method", "NAC", "-o", output_path
        run_pynetreg = partial(
            run_python, "-m", "pynetreg", "communities", edges_path, nodes_path, *options
        )
        run_reference = partial(run_python, "-c", PEER_SCRIPT, edges_path, nodes_path, output_path)
        yield Case(
            "command line",
            f"NAC, n {n:,}",
            run_pynetreg,
            run_reference,
            make_accuracy_check(true_labels),
            "Python script",
        )


def iter_formula_cases(n):
    """Yield network_lm against formulaic and the regression script."""
    layers, X, y = make_multilayer_data(n, 5, 10, 1)
    data = pd.DataFrame(X, columns=["a", "b", "c"]).assign(y=y)

    def run_script():
        response, design = formulaic.model_matrix("y ~ a + b + c - 1", data, output="numpy")
        return baselines.centrality_regression(layers, np.asarray(design), np.ravel(response))

    run_pynetreg = partial(pynetreg.network_lm, "y ~ a + b + c", data, layers)
    yield Case("network_lm", f"n {n:,}, 5 layers", run_pynetreg, run_script, check_same_fit)


def iter_cases(scale):
    for n in (200, int(100_000 * scale)):
        yield from iter_nac_cases(n)
        yield from iter_formula_cases(n)
