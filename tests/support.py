"""Where the tests find third-party data, and how they handle a missing requirement."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp

REPOSITORY_ROOT = Path(__file__).parents[1]
PUBLISHED_DATA_DIRECTORY = Path(
    os.environ.get("PYNETREG_DATA", REPOSITORY_ROOT.parent / "shared" / "data" / "published")
)
TABLE_DATA_DIRECTORY = PUBLISHED_DATA_DIRECTORY.parent / "tables"


def skip_or_fail(reason):
    """Skip, except in CI, where a missing requirement fails the test."""
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason, allow_module_level=True)


def load_table(name, table_name):
    """Load the table `table_name` (such as "edges" or "nodes") of the real network `name`."""
    path = TABLE_DATA_DIRECTORY / name / f"{table_name}.csv.gz"
    if not path.exists():
        pytest.skip(
            f"needs the table {name}/{path.name} in a directory 'tables' beside PYNETREG_DATA"
        )
    return pd.read_csv(path)


def load_attributed_network(name):
    """Load a real network as (simple CSR adjacency, CSR covariates or None, known classes)."""
    nodes, edges = load_table(name, "nodes"), load_table(name, "edges")
    node_index = pd.Index(nodes["node"])
    i, j = node_index.get_indexer(edges["source"]), node_index.get_indexer(edges["target"])
    A = sp.coo_array(
        (np.ones((i != j).sum()), (i[i != j], j[i != j])), shape=(len(node_index),) * 2
    )
    features_path = TABLE_DATA_DIRECTORY / name / "features.mtx.gz"
    X = scipy.io.mmread(features_path, spmatrix=False).tocsr() if features_path.exists() else None
    return ((A + A.T) > 0).astype(float).tocsr(), X, nodes["label"].to_numpy()
