"""Transformations of adjacency matrices: masking, symmetrizing, subsetting and scaling."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pynetreg.data.alignment import NodeIndex
from pynetreg.data.foreign_objects import convert_foreign
from pynetreg.data.names import as_names, find_positions, format_names
from pynetreg.linalg.csr import CSRMatrix
from pynetreg.linalg.perron.solver import compute_top_eigenvalue
from pynetreg.linalg.supra_adjacency import SupraAdjacency
from pynetreg.network.stack import LayerStack


def remove_diagonal(A: sp.csr_array) -> sp.csr_array:
    """Return `A` without its loops."""
    return A - sp.diags_array(A.diagonal(), format="csr")


def simplify_matrix(A: sp.csr_array) -> sp.csr_array:
    """Return the symmetric 0/1 pattern of `A`, with a zero diagonal."""
    is_linked = A.astype(bool)
    is_linked = is_linked + is_linked.T
    return (is_linked > sp.eye_array(A.shape[0], dtype=bool, format="csr")).astype(float)


def flatten_layers(stack: LayerStack) -> LayerStack:
    """Sum all edges into one layer, except those between a node's own copies."""
    n = len(stack.nodes)
    arcs = [(*A.coords, A.data) for A in (layer.csr.tocoo() for layer in stack.matrices)]
    if stack.inter_layer is not None:
        B = stack.inter_layer.csr.tocoo()
        i = B.row % n
        j = B.col % n
        arcs.append((i[i != j], j[i != j], B.data[i != j]))
    i, j, weight = map(np.concatenate, zip(*arcs))
    summed_matrix = CSRMatrix(sp.coo_array((weight, (i, j)), (n, n)))
    return stack._replace(
        matrices=(summed_matrix,), layers=pd.RangeIndex(1), inter_layer=None, shares_memory=False
    )


def _is_mask(selection: Any) -> bool:
    """Return whether `selection` is a sequence of Booleans."""
    return hasattr(selection, "__len__") and pd.api.types.infer_dtype(selection) == "boolean"


def is_unordered(selection: Any) -> bool:
    """Return whether `selection` is a set or a mask, which keeps the network's order."""
    return isinstance(selection, set | frozenset) or _is_mask(convert_foreign(selection))


def resolve_selection(selection: Any, node_index: NodeIndex, keyword: str) -> np.ndarray:
    """Return the positions of the selected names, or of the True entries of a mask."""
    if selection is None:
        return np.arange(len(node_index.names))
    selection = convert_foreign([selection] if np.isscalar(selection) else selection)
    if isinstance(selection, Iterator):
        selection = list(selection)
    if isinstance(selection, set | frozenset):
        return np.sort(resolve_selection(list(selection), node_index, keyword))
    if _is_mask(selection):
        mask = pd.Series(node_index.align_rows(selection, keyword))
        if mask.hasnans:
            raise ValueError(f"{keyword} has missing values. Make each entry True or False.")
        positions = np.flatnonzero(mask)
    else:
        names = as_names(selection, keyword)
        positions = find_positions(names, node_index.names)
        if (positions < 0).any():
            raise ValueError(
                f"The network has no such {keyword}: {format_names(names[positions < 0])}."
            )
    if not len(positions):
        raise ValueError(f"{keyword} is an empty selection; at least one entry is required.")
    return positions


def select_substack(stack: LayerStack, nodes: np.ndarray, layers: np.ndarray) -> LayerStack:
    """Return the nodes and layers at these positions, with the edges among them."""
    inter_layer = None
    if stack.inter_layer is not None:
        supra_indices = np.add.outer(len(stack.nodes) * layers, nodes).ravel()
        if (B := stack.inter_layer.csr[supra_indices][:, supra_indices]).nnz:
            inter_layer = CSRMatrix(B)
    matrices = tuple(CSRMatrix(stack.matrices[k].csr[nodes][:, nodes]) for k in layers)
    return LayerStack(matrices, stack.nodes[nodes], stack.layers[layers], inter_layer)


def normalize_layers(stack: LayerStack) -> LayerStack:
    """Divide each layer by its leading eigenvalue."""
    matrices = []
    for layer, A in zip(stack.layers.tolist(), stack.matrices):
        if A.nnz:
            A = CSRMatrix(A.csr / np.abs(A.data).max())
            if (eigenvalue := compute_top_eigenvalue(SupraAdjacency.from_layer(A))) <= 1e-12:
                raise ValueError(
                    f"Layer {layer!r} has no positive eigenvalue to divide by, as when its arcs "
                    'form no cycle. Exclude it with subnetwork, or use symmetrize("sum") first.'
                )
            A = CSRMatrix(A.csr / eigenvalue)
        matrices.append(A)
    return stack._replace(matrices=tuple(matrices))


def mask_entries(A: sp.csr_array, mask: np.ndarray) -> sp.csr_array:
    """Return a copy of `A` with the stored entries for which `mask`, of length nnz, is True."""
    entry_indices = np.flatnonzero(mask)
    indptr = entry_indices.searchsorted(A.indptr).astype(A.indptr.dtype)
    return sp.csr_array((A.data[entry_indices], A.indices[entry_indices], indptr), A.shape)


def keep_edges_within(A: sp.csr_array, groups: np.ndarray) -> sp.csr_array:
    """Return the entries of `A` whose row and column have the same non-negative group code."""
    row_groups = np.repeat(groups, np.diff(A.indptr))
    return mask_entries(A, (row_groups == groups[A.indices]) & (row_groups >= 0))


def normalize_rows(A: sp.csr_array, degrees: np.ndarray | None = None) -> sp.csr_array:
    """Return W = D⁻¹A, for the `degrees` D, by default the row sums. A degree of 0 gives zeros."""
    divisors = np.repeat(A.sum(axis=1) if degrees is None else degrees, np.diff(A.indptr))
    data = np.divide(A.data, divisors, out=np.zeros(len(divisors)), where=divisors != 0)
    return sp.csr_array((data, A.indices.copy(), A.indptr.copy()), A.shape)


def normalize_symmetrically(A: sp.csr_array, degrees: np.ndarray) -> sp.csr_array:
    """Return D^-½ A D^-½, which has the eigenvalues of D⁻¹A. It shares the index arrays of `A`."""
    roots = np.sqrt(np.where(degrees > 0, degrees, 1))
    divisors = roots.repeat(np.diff(A.indptr)) * roots[A.indices]
    return sp.csr_array((A.data / divisors, A.indices, A.indptr), A.shape)


def split_supra(
    B: sp.csr_array, n: int, has_inter_layer: bool
) -> tuple[tuple[CSRMatrix, ...], Any]:
    """Return the diagonal blocks of a canonical supra-matrix, and the other entries or None.

    The blocks share B's arrays. `has_inter_layer` indicates whether B may have inter-layer entries.
    """
    inter_layer = None
    if has_inter_layer:
        layer_of_row = np.repeat(np.arange(B.shape[0] // n), np.diff(B.indptr[::n]))
        is_inter_layer = B.indices // n != layer_of_row
        if is_inter_layer.any():
            inter_layer = CSRMatrix(mask_entries(B, is_inter_layer))
            B = mask_entries(B, ~is_inter_layer)
    blocks = []
    for offset in range(0, B.shape[0], n):
        indptr = B.indptr[offset : offset + n + 1]
        span = slice(indptr[0], indptr[-1])
        columns = B.indices[span] - offset if offset else B.indices[span]
        blocks.append(CSRMatrix(sp.csr_array((B.data[span], columns, indptr - indptr[0]), (n, n))))
    return tuple(blocks), inter_layer


def symmetrize_matrix(A: sp.csr_array, how: str) -> sp.csr_array:
    """Return A + A', (A + A') / 2 or the maximum of each pair's arcs, according to `how`."""
    if how not in ("sum", "mean", "max"):
        raise ValueError(f'symmetrize must be "sum", "mean" or "max", not {how!r}.')
    transposed = A.T.tocsr()
    if how != "max":
        return A + transposed if how == "sum" else (A + transposed) / 2
    max_weights = A.maximum(transposed)
    if A.nnz and A.data.min() < 0:
        # An absent arc must not count as the weight 0, which would replace a negative one.
        is_unidirectional = (A != 0) != (transposed != 0)
        max_weights = max_weights + A.minimum(transposed).multiply(is_unidirectional)
    return max_weights
