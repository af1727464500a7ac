"""The layers of a network in the form that all fits share."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp
from numpy import ndarray as Array
from scipy.sparse.csgraph import connected_components

from pynetreg.cluster.louvain import aggregate_graph
from pynetreg.communities.sbm import tuning
from pynetreg.communities.sbm.layers import BinaryLayer, compute_dispersions
from pynetreg.network.transforms import mask_entries


class LayeredGraph:
    """Binary layers on n nodes, with their arcs numbered in one sequence, layer by layer."""

    def __init__(self, layers: Sequence[BinaryLayer], n: int) -> None:
        self.layers = layers
        self.n = n
        self.matrices = [layer.adjacency for layer in layers]
        self.layer_weights = 1 / compute_dispersions(self.matrices)  # of the quasi-likelihood
        offsets = np.cumsum([0, *(A.nnz for A in self.matrices)])
        self.arc_count = int(offsets[-1])
        layer_indptrs = [A.indptr + offset for A, offset in zip(self.matrices, offsets)]
        self.indptr = np.array(layer_indptrs, np.int64).reshape(-1, n + 1)
        self.layer_degrees = np.diff(self.indptr).astype(np.float32)
        self.degrees = self.layer_degrees.sum(axis=0)
        self.is_large = self.arc_count > 2 * tuning.LARGE_EDGE_COUNT
        self.arc_counts = np.diff(offsets).astype(float)  # by layer
        self.effective_edge_count = float(self.layer_weights @ self.arc_counts) / 2
        self.decisive_evidence = tuning.DECISIVE_EVIDENCE_PER_EDGE * self.effective_edge_count
        # The nodes on which scalar parameters are estimated.
        self.sample = slice(None, None, max(n // tuning.SAMPLE_SIZE, 1))

    @cached_property
    def neighbors(self) -> Array:
        """The target node of each arc."""
        indices = [np.empty(0, np.uint32), *(A.indices for A in self.matrices)]
        return np.concatenate(indices, dtype=np.uint32, casting="unsafe")

    @cached_property
    def reverse_arcs(self) -> Array:
        """The index of the arc j -> i, for each arc i -> j."""
        reverse_by_layer = [np.empty(0, np.uint32)]
        for A, indptr in zip(self.matrices, self.indptr):
            arc_indices = np.arange(indptr[0], indptr[-1], dtype=np.uint32)
            reverse_by_layer.append(
                sp.csr_array((arc_indices, A.indices, A.indptr), A.shape).tocsc().data
            )
        return np.concatenate(reverse_by_layer)

    @cached_property
    def union(self) -> sp.csr_array:
        """The 0/1 matrix of the pairs that any layer links."""
        if len(self.matrices) == 1:
            return self.matrices[0]
        return sum(self.matrices, sp.csr_array((self.n, self.n))).sign()

    @cached_property
    def weighted_sum(self) -> sp.csr_array:
        """The sum of the layers, each times its strength."""
        if len(self.matrices) == 1:
            return self.matrices[0]
        terms = (layer.adjacency * layer.strength for layer in self.layers)
        return sum(terms, sp.csr_array((self.n, self.n)))

    @cached_property
    def degree_bins(self) -> Array:
        """Each node's log degree, in thirds of an octave."""
        return (3 * np.log2(self.degrees / 2 + 1)).astype(np.intp)

    @cached_property
    def degree_mixing(self) -> Array:
        """Each layer's number of arcs between each two degree bins."""
        return self.count_block_arcs(self.degree_bins, self.degree_bins.max() + 1)

    @cached_property
    def components(self) -> Array:
        """Each node's connected component."""
        return _label_components(self.union)

    @cached_property
    def fragments(self) -> Array:
        """Which nodes are in small components that are trees, or too many to be communities.

        A component is small below the square root of the size of the average node's component.
        """
        sizes = np.bincount(self.components).astype(float)
        has_edges = sizes > 1
        is_small = has_edges & (
            sizes**2 < sizes[has_edges] @ sizes[has_edges] / max(sizes[has_edges].sum(), 1)
        )
        is_tree = np.bincount(self.components, np.diff(self.union.indptr)) < 2 * sizes
        if np.count_nonzero(is_small & ~is_tree) <= tuning.MAX_SMALL_COMPONENTS:
            is_small &= is_tree
        return is_small[self.components]

    @cached_property
    def modes(self) -> Array | None:
        """Each node's side (0 or 1) of the bipartition, or None if the graph is not bipartite."""
        A = self.union
        hub = self.degrees.argmax()
        neighbors = A.indices[A.indptr[hub] : A.indptr[hub + 1]]
        if np.isin(A[neighbors].indices, neighbors).any():  # early exit, for a triangle
            return None
        double_cover = _label_components(sp.block_array([[None, A], [A, None]], format="csr"))
        first_copy, second_copy = double_cover.reshape(2, self.n)
        return (
            None
            if (first_copy == second_copy).any()
            else (first_copy < second_copy).astype(np.int32)
        )

    def count_block_arcs(self, labels: Array, K: int) -> Array:
        """Count each layer's arcs between the communities, as an L x K x K array."""
        groups = np.where(labels < 0, K, labels)
        counts = [aggregate_graph(A, groups, K + 1).toarray()[:K, :K] for A in self.matrices]
        return np.array(counts, float).reshape(-1, K, K)

    def merge_layers(self) -> Self:
        """Return the graph whose only layer is the union."""
        return type(self)([BinaryLayer(self.union, 1.0)], self.n)

    def remove_fragments(self) -> Self:
        """Return the graph in which the nodes of fragments are isolates."""
        if not self.fragments.any():
            return self
        masks = [np.repeat(~self.fragments, np.diff(A.indptr)) for A in self.matrices]
        core = self._replace_matrices(list(map(mask_entries, self.matrices, masks)))
        core.components = np.where(self.fragments, self.n + np.arange(self.n), self.components)
        return core

    def drop_edges(self, fraction: float, rng: np.random.Generator) -> Self:
        """Return the graph without a random ``fraction`` of its linked pairs, in every layer."""
        pairs = sp.triu(self.union, format="csr")
        retained_pairs = mask_entries(
            pairs, rng.permutation(pairs.nnz) >= round(fraction * pairs.nnz)
        )
        retained_pairs += retained_pairs.T
        return self._replace_matrices([A * retained_pairs for A in self.matrices])

    def _replace_matrices(self, matrices: list[sp.csr_array]) -> Self:
        """Return a graph with ``matrices`` as its layers, omitting empty ones."""
        pairs = zip(matrices, self.layers)
        return type(self)([BinaryLayer(A, layer.strength) for A, layer in pairs if A.nnz], self.n)


def _label_components(A: sp.csr_array) -> Array:
    """Label the components of symmetric A. ``connection="strong"`` avoids a transpose."""
    return connected_components(A, connection="strong")[1]
