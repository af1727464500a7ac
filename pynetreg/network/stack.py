"""The layers that every converter returns, and the naming and reordering of their nodes."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pynetreg.data.names import as_names, locate_names
from pynetreg.data.size_limits import check_size
from pynetreg.linalg.csr import CSRMatrix


class LayerStack(NamedTuple):
    """The layers and names of a network, with a default for its coupling."""

    matrices: tuple[CSRMatrix, ...]
    nodes: pd.Index
    layers: pd.Index = pd.RangeIndex(1)
    inter_layer: CSRMatrix | None = None
    named: bool = True  # False for an unlabeled matrix, whose nodes are only numbered
    ordered: bool = True  # False for an edge table, which defines no node order
    coupling: Any = 1.0  # the default, which is 0 where inter-layer edges are data
    shares_memory: bool = False  # a layer may share its arrays with the input matrix
    note: str = ""  # what unknown="drop" omitted, for the network's summary

    def copy_if_borrowed(self) -> LayerStack:
        """Return the stack, with its matrices copied if they share memory with the input."""
        if not self.shares_memory:
            return self
        return self._replace(
            matrices=tuple(map(CSRMatrix.copy, self.matrices)), shares_memory=False
        )


def permute_nodes(matrix: CSRMatrix, positions: np.ndarray, n: int) -> CSRMatrix:
    """Return the n x n matrix in which node i has become node `positions[i]`."""
    if len(positions) == n and np.array_equal(positions, np.arange(n)):
        return matrix
    A = matrix.csr.tocoo()
    positions = positions.astype(np.int32)
    return CSRMatrix(sp.coo_array((A.data, (positions[A.row], positions[A.col])), (n, n)))


def with_nodes(stack: LayerStack, nodes: Any) -> LayerStack:
    """Name the nodes of an unnamed matrix. For named nodes, set their order and add isolates."""
    nodes = as_names(nodes, "nodes")
    n = len(nodes)
    n_layers = len(stack.layers)
    check_size(n, n_layers)
    if not stack.named:
        if n != len(stack.nodes):
            raise ValueError(f"nodes has {n:,} names for a matrix of {len(stack.nodes):,} rows.")
        return stack._replace(nodes=nodes, named=True)
    positions = locate_names(stack.nodes, nodes, "nodes")
    inter_layer = stack.inter_layer
    if inter_layer is not None:
        inter_layer = permute_nodes(
            inter_layer, np.add.outer(n * np.arange(n_layers), positions).ravel(), n * n_layers
        )
    matrices = tuple(permute_nodes(A, positions, n) for A in stack.matrices)
    return stack._replace(matrices=matrices, nodes=nodes, inter_layer=inter_layer, ordered=True)
