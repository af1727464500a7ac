"""Louvain's method (Blondel and others 2008), with a queue of nodes and multilevel refinement."""

import numpy as np
import scipy.sparse as sp
from numpy import ndarray as Array

from pynetreg._utils.intrinsics import PREFETCH_MIN_NODES, prefetch_row
from pynetreg._utils.parallel import compile_kernel

MAX_VISITS_PER_NODE = 4  # at one level of a large graph, where the next level gains more
EXTRA_VISITS = 100_000  # which let a small graph converge


def run_louvain(
    A: sp.csr_array, rng: np.random.Generator, resolution: float = 1.0, max_count: int | None = None
) -> Array:
    """Label the nodes of a symmetric, nonnegative matrix by communities of high modularity.

    The resolution is halved for as long as more than ``max_count`` communities have neighbours.
    """
    A = _as_kernel_matrix(A)
    degrees = A.sum(axis=1).astype(float)
    penalty = resolution / max(degrees.sum(), 1e-300)
    levels = []
    while True:
        n = A.shape[0]
        labels = np.arange(n, dtype=np.int32)
        _move_nodes(A.indptr, A.indices, A.data, degrees, penalty, rng.permutation(n), labels)
        labels = renumber_labels(labels)
        group_count = labels.max() + 1
        if group_count < n:
            levels.append((A, degrees, labels))
            A = aggregate_graph(A, labels, group_count)
            degrees = np.bincount(labels, degrees)
        elif max_count and np.count_nonzero(np.diff(A.indptr) > 1) > max_count:
            penalty /= 2
        else:
            break
    for A, degrees, coarse_nodes in reversed(levels):
        labels = labels[coarse_nodes]
        _move_nodes(A.indptr, A.indices, A.data, degrees, penalty, np.arange(len(labels)), labels)
    return renumber_labels(labels)


def renumber_labels(labels: Array) -> Array:
    """Number the labels in use 0, 1, 2... in ascending order, preserving -1."""
    is_used = np.bincount(labels + 1)[1:] > 0
    return np.append(is_used.cumsum() - 1, -1).astype(np.int32)[labels]


def aggregate_graph(A: sp.csr_array, labels: Array, group_count: int) -> sp.csr_array:
    """Return the square matrix of the summed weights between the labelled groups."""
    A = _as_kernel_matrix(A)
    capacity = min(A.nnz, int(group_count) ** 2)
    indptr = np.zeros(group_count + 1, np.int32)
    indices = np.empty(capacity, np.int32)
    weights = np.empty(capacity, np.float64)
    nodes_by_group = np.argsort(labels.astype(np.min_scalar_type(group_count)), kind="stable")
    labels = labels.astype(np.int32)
    _sum_group_weights(
        A.indptr, A.indices, A.data, labels, nodes_by_group, indptr, indices, weights
    )
    indptr = np.maximum.accumulate(indptr)  # for empty groups
    return sp.csr_array(
        (weights[: indptr[-1]], indices[: indptr[-1]], indptr), (group_count, group_count)
    )


def _as_kernel_matrix(A: sp.csr_array) -> sp.csr_array:
    """Return A with the one set of array types for which the kernels are compiled."""
    data = np.require(A.data, np.float64, ["C", "W"])
    indices, indptr = (np.require(array, np.int32, ["C", "W"]) for array in (A.indices, A.indptr))
    if data is A.data and indices is A.indices and indptr is A.indptr:
        return A
    return sp.csr_array((data, indices, indptr), A.shape)


@compile_kernel
def _move_nodes(
    indptr: Array,
    indices: Array,
    weights: Array,
    degrees: Array,
    penalty: float,
    queue: Array,
    labels: Array,
) -> None:
    """Move each queued node to its best adjacent community, and requeue affected neighbours."""
    n = len(labels)
    totals = np.zeros((n, 2))  # each community's weight to the node, and its summed degrees
    is_queued = np.empty(n, np.bool_)
    for i in range(n):
        totals[labels[i], 1] += degrees[i]
        is_queued[i] = True
    neighbor_labels = np.empty(n, np.int32)
    head = 0
    tail = 0
    queued_count = n
    for _ in range(MAX_VISITS_PER_NODE * n + EXTRA_VISITS):
        if not queued_count:
            break
        i = queue[head]
        head = head + 1 if head + 1 < n else 0
        queued_count -= 1
        is_queued[i] = False
        if n >= PREFETCH_MIN_NODES and head + 12 < n:
            # Memory-bound: prefetch row pointers, then rows, then the neighbours' labels.
            prefetch_row(indptr, queue[head + 12])
            prefetch_row(degrees, queue[head + 12])
            j = queue[head + 6]
            for arc in range(indptr[j], min(indptr[j + 1] + 7, indptr[j] + 64), 8):
                prefetch_row(indices, arc)
                prefetch_row(weights, arc)
            j = queue[head + 2]
            for arc in range(indptr[j], min(indptr[j + 1], indptr[j] + 32)):
                prefetch_row(labels, indices[arc])

        start = np.uint64(indptr[i])
        length = np.uint64(indptr[i + 1]) - start
        for offset in range(length):
            j = np.uint32(indices[start + offset])
            neighbor_labels[offset] = labels[j]
            totals[np.uint32(labels[j]), 0] += weights[start + offset] if j != i else 0.0
        old_label = labels[i]
        new_label = old_label
        cost = penalty * degrees[i]
        totals[old_label, 1] -= degrees[i]
        best_gain = totals[old_label, 0] - cost * totals[old_label, 1] + 1e-9
        for offset in range(length):
            label = np.uint32(neighbor_labels[offset])
            gain = totals[label, 0] - cost * totals[label, 1]
            if gain > best_gain:
                best_gain = gain
                new_label = np.int32(label)
            totals[label, 0] = 0
        totals[new_label, 1] += degrees[i]
        if new_label == old_label:
            continue
        labels[i] = new_label
        for offset in range(length):
            j = np.uint32(indices[start + offset])
            if neighbor_labels[offset] != new_label and not is_queued[j]:
                is_queued[j] = True
                queue[tail] = j
                tail = tail + 1 if tail + 1 < n else 0
                queued_count += 1


@compile_kernel
def _sum_group_weights(
    indptr: Array,
    indices: Array,
    weights: Array,
    labels: Array,
    nodes_by_group: Array,
    new_indptr: Array,
    new_indices: Array,
    new_weights: Array,
) -> None:
    """Fill the CSR arrays of the groups' graph. ``nodes_by_group`` is sorted by label."""
    positions = np.zeros(len(new_indptr), np.int32)  # one past each group's latest entry
    end = 0
    row_start = 0
    row = -1
    for i in nodes_by_group:
        if labels[i] != row:
            row = labels[i]
            row_start = end
        for arc in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            column = np.uint32(labels[np.uint32(indices[arc])])
            if positions[column] <= row_start:
                new_indices[end] = column
                new_weights[end] = 0
                end += 1
                positions[column] = end
            new_weights[np.uint32(positions[column] - 1)] += weights[arc]
        new_indptr[row + 1] = end
