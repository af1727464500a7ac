"""The matrix W of an autoregressive model, from one layer of a network or the sum of all."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pynetreg.centrality.direction import Direction
from pynetreg.data.names import find_positions, format_names, to_flat_index
from pynetreg.linalg.diagonal_blocks import ComponentPartition
from pynetreg.linalg.log_determinant import LogDeterminant
from pynetreg.linalg.resolvent import BlockResolvent
from pynetreg.network.network import Network
from pynetreg.network.transforms import (
    keep_edges_within,
    normalize_rows,
    normalize_symmetrically,
    remove_diagonal,
)


@dataclass(frozen=True, eq=False)
class LagMatrix:
    """Row i of W holds the weights of node i's neighbours. It is 0 if the node has none."""

    adjacency: sp.csr_array  # without loops
    is_symmetric: bool  # whether `adjacency` equals its transpose
    is_normalized: bool
    description: str  # for a summary
    degree_term: str = "degree()"  # the formula term for its row sums, for error messages

    @classmethod
    def from_network(
        cls, network: Network, layer: Any, normalize: bool, direction: Direction
    ) -> Self:
        """Check the arguments that define W, and select its edges."""
        if not isinstance(normalize, bool | np.bool_):
            raise TypeError(f"normalize must be True or False, not {normalize!r}.")
        if direction not in (None, "in", "out"):
            raise ValueError(f'direction must be "in" or "out", not {direction!r}.')
        descriptors = ["row-normalised" if normalize else "not normalised"]
        if layer is not None:
            index = _find_layer(network, layer)
            matrix = network.matrices[index]
            descriptors.append(f"layer {network.layers[index]}")
            degree_term = f"degree({str(network.layers[index])!r})"
        elif network.n_layers == 1:
            matrix = network.matrices[0]
            degree_term = "degree()"
        else:
            matrix = network.flatten().matrices[0]
            descriptors.append("sum of the layers")
            degree_term = "degree(pool=TRUE)"
        adjacency = remove_diagonal(matrix.csr) if matrix.loop_count else matrix.csr
        if not matrix.symmetric:
            descriptors.append(f'direction "{direction or "out"}"')
            if direction == "in":
                adjacency = adjacency.T.tocsr()
        if normalize and adjacency.data.min(initial=0) < 0:
            raise ValueError(
                "The network has negative weights, so a row-normalised W would not be a mean over "
                "the neighbours. Pass normalize=False to use the raw weights."
            )
        return cls(
            adjacency, matrix.symmetric, bool(normalize), ", ".join(descriptors), degree_term
        )

    def select_nodes(self, positions: np.ndarray) -> Self:
        """Return the renormalised submatrix at ``positions``. Raise if it has no edges."""
        adjacency = self.adjacency
        if len(positions) < adjacency.shape[0]:
            adjacency = adjacency[positions][:, positions]
        if not adjacency.nnz:
            raise ValueError(
                f"No edge joins two of the {len(positions):,} nodes in the fit, so W is 0. "
                "Check Adj, layer and subset."
            )
        return replace(self, adjacency=adjacency)

    @cached_property
    def unit(self) -> float:
        """The mean absolute row sum of W, or 1 if it is normalised."""
        if self.is_normalized:
            return 1.0
        nonempty_row_count = np.count_nonzero(np.diff(self.adjacency.indptr))
        return float(np.sum(np.abs(self.adjacency.data) / nonempty_row_count))

    @cached_property
    def scaled(self) -> sp.csr_array:
        """W divided by `unit`, so that tolerances are invariant to the scale of the weights."""
        return normalize_rows(self.adjacency) if self.is_normalized else self.adjacency / self.unit

    @cached_property
    def components(self) -> ComponentPartition:
        """The weakly connected components."""
        # On a symmetric matrix the strong components are identical, and need no transpose.
        return ComponentPartition(self.adjacency, "strong" if self.is_symmetric else "weak")

    def compute_lags(self, values: np.ndarray) -> np.ndarray:
        """Return W times ``values``."""
        return self.unit * (self.scaled @ values)

    def build_resolvent(self, scaled_rho: float) -> BlockResolvent:
        """Return (I - ρW)⁻¹, for ``scaled_rho`` equal to ρ times `unit`."""
        W = self.scaled
        M = sp.csr_array((scaled_rho * W.data, W.indices, W.indptr), W.shape)
        return BlockResolvent(M, self.components)

    def build_log_determinant(self, node_keys: np.ndarray) -> LogDeterminant:
        """Return log|I - ρW| as a function of ρ times `unit`."""
        W = self.scaled
        initial_perron_vector = np.ones(W.shape[0])
        components = self.components
        if not self.is_symmetric:
            components = ComponentPartition(W, "strong")
            W = keep_edges_within(W, components.labels)
        elif self.is_normalized:
            degrees = self.adjacency.sum(axis=1)
            W = normalize_symmetrically(self.adjacency, degrees)
            initial_perron_vector = np.sqrt(degrees / degrees.max())
        return LogDeterminant.from_matrix(W, components, initial_perron_vector, node_keys)


def compute_node_keys(W: sp.csr_array, y: np.ndarray) -> np.ndarray:
    """Combine a node's response and its neighbours' into a key for `RademacherProbes`.

    Fits of one response on one W thus share their probes, in any order of the nodes.
    """
    keys = y / (np.abs(y).max() or 1) + np.sqrt(np.diff(W.indptr))
    # Irrational weights make ties between different neighbourhoods unlikely.
    return keys + W @ (keys + W @ keys / np.pi) / np.e


def _find_layer(network: Network, layer: Any) -> int:
    """Return the index of the layer with this name."""
    index = -1
    if not pd.api.types.is_list_like(layer) or isinstance(layer, tuple):
        index = find_positions(to_flat_index(pd.Index([layer])), network.layers)[0]
    if index < 0:
        raise ValueError(
            f"layer must be one of {format_names(network.layers, 10)}, or None for their sum, "
            f"not {layer!r}. For a peer effect in each layer, use network_lm with instruments."
        )
    return int(index)
