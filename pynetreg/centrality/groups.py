"""The argument ``by``: a measure within each group of nodes, from its internal edges only.

Every ``compute_`` function of this package takes ``groups``, an integer code for each node. The
code -1 denotes a node without a label, whose measure is NaN.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pynetreg.centrality.direction import to_layer_frame
from pynetreg.data.names import format_names
from pynetreg.exceptions import warn_user
from pynetreg.linalg.connected_components import find_connected_components
from pynetreg.linalg.csr import CSRMatrix
from pynetreg.network.convert.api import as_network
from pynetreg.network.network import Network
from pynetreg.network.transforms import keep_edges_within

MAX_UNDERSIZED_GROUP_SIZE = 2  # up to this size, no node of a group is more central than another


def compute_measure_frame(Adj: Any, by: Any, measure: Callable[..., np.ndarray]) -> pd.DataFrame:
    """Return ``measure(net, groups=...)`` as a DataFrame of nodes by layers."""
    net = as_network(Adj).with_names_from(by)
    groups = None if by is None else encode_groups(net, by)
    return to_layer_frame(measure(net, groups=groups), net)


def encode_groups(net: Network, by: Any) -> np.ndarray:
    """Return the argument ``by`` as a code for each node, -1 for a node without a label."""
    if not isinstance(by, str):
        return net.node_index.align_labels(by, "by").array.codes.astype(np.intp)
    if by != "component":
        raise ValueError(
            f'by must be "component" or a label for each node, such as data[{by!r}], not {by!r}.'
        )
    return compute_component_codes(net)


def compute_component_codes(net: Network) -> np.ndarray:
    """Return a code for each set of nodes that arcs of any layer and either direction connect."""
    if net.directed or net.inter_layer is not None:
        net = net.simplify().flatten()
    return np.unique_inverse(find_connected_components(net.matrices)).inverse_indices


def restrict_to_groups(net: Network, groups: np.ndarray | None) -> Network:
    """Return the network without the edges that join two groups or touch an unlabelled node."""
    if groups is None:
        return net
    layers = [CSRMatrix(keep_edges_within(A.csr, groups)) for A in net.matrices]
    inter_layer = net.inter_layer
    if inter_layer is not None:
        inter_layer = CSRMatrix(keep_edges_within(inter_layer.csr, np.tile(groups, net.n_layers)))
    return Network.from_matrices(layers, like=net, inter_layer=inter_layer)


def mask_unlabelled(values: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Set the rows of the nodes without a group to NaN in place, and return ``values``."""
    if groups is not None:
        values[groups < 0] = np.nan
    return values


def map_groups(
    net: Network, groups: np.ndarray, measure: Callable[[Network], np.ndarray], fill_value: float
) -> np.ndarray:
    """Return the N x L ``measure`` of each group's subnetwork, or ``fill_value`` without edges."""
    values = np.full((net.n_nodes, net.n_layers), fill_value, dtype=float, order="F")
    for member_indices, subnetwork in _iterate_subnetworks(net, groups):
        try:
            values[member_indices] = measure(subnetwork)
        except ValueError as error:
            raise ValueError(
                f"In the group of the nodes {format_names(subnetwork.nodes, 3)}: {error}"
            ) from None
    return mask_unlabelled(values, groups)


def warn_of_undersized_groups(restricted_net: Network, groups: np.ndarray) -> None:
    """Warn if a group of one or two nodes has an edge in ``restricted_net``."""
    has_edges = np.any([np.diff(A.indptr) > 0 for A in restricted_net.matrices], axis=0)
    group_sizes = np.bincount(groups[groups >= 0])[np.unique(groups[has_edges & (groups >= 0)])]
    if undersized_count := np.count_nonzero(group_sizes <= MAX_UNDERSIZED_GROUP_SIZE):
        warn_user(
            f"{undersized_count:,} of the groups have only one or two nodes, so their values carry "
            "almost no information on a node's position. To omit them, set their labels to missing."
        )


def _iterate_subnetworks(net: Network, groups: np.ndarray) -> Iterator[tuple[np.ndarray, Network]]:
    """Yield the node indices and the subnetwork of each group that has an edge.

    Once the nodes are sorted by group, each subnetwork is a diagonal block, and cheap to slice.
    """
    L = net.n_layers
    order = np.argsort(groups, kind="stable")
    group_offsets = np.r_[0, np.flatnonzero(np.diff(groups[order])) + 1, net.n_nodes]
    layers = [_sort_by_group(A, groups) for A in net.matrices]
    edge_counts = np.sum([np.diff(A.indptr[group_offsets]) for A in layers], axis=0)
    inter_layer = None
    if net.inter_layer is not None:
        inter_layer = _sort_by_group(net.inter_layer, np.tile(groups, L))
        edge_counts += np.diff(inter_layer.indptr[L * group_offsets])
    for (start, stop), edge_count in zip(pairwise(group_offsets.tolist()), edge_counts):
        if not edge_count:
            continue
        member_indices = order[start:stop]
        supra_span = slice(L * start, L * stop)
        stack = net.stack._replace(
            matrices=tuple(CSRMatrix(A[start:stop, start:stop]) for A in layers),
            nodes=net.nodes[member_indices],
            inter_layer=None
            if inter_layer is None
            else CSRMatrix(inter_layer[supra_span, supra_span]),
        )
        yield member_indices, Network.from_stack(stack, net.coupling)


def _sort_by_group(A: CSRMatrix, groups: np.ndarray) -> sp.csr_array:
    """Return the edges within groups, with the rows and columns sorted by group."""
    order = np.argsort(groups, kind="stable")
    return keep_edges_within(A.csr, groups)[order][:, order]
