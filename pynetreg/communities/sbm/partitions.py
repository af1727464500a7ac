"""Operations on partitions, held as integer labels from 0, with -1 for an unlabelled node."""

import numpy as np
from numpy import ndarray as Array

from pynetreg.cluster.louvain import renumber_labels
from pynetreg.communities.sbm import tuning


def get_sizes(labels: Array, K: int = 0) -> Array:
    """Return the number of nodes with each label, for at least K labels."""
    return np.bincount(labels + 1, minlength=K + 1)[1:]


def count_communities(labels: Array) -> int:
    """Count the labels in use."""
    return int(np.count_nonzero(get_sizes(labels)))


def keep_largest_communities(labels: Array, max_count: int) -> Array:
    """Renumber the ``max_count`` largest communities from 0, and label all other nodes -1."""
    sizes = get_sizes(labels)
    is_kept = np.zeros(len(sizes) + 1, bool)
    is_kept[np.argsort(-sizes, kind="stable")[:max_count]] = True
    return renumber_labels(np.where(is_kept[labels], labels, -1))


def build_contingency_table(first_labels: Array, second_labels: Array) -> Array:
    """Count the nodes with each pair of labels, among those labelled in both partitions."""
    is_labelled = (first_labels >= 0) & (second_labels >= 0)
    shape = max(int(first_labels.max()), 0) + 1, max(int(second_labels.max()), 0) + 1
    cell_indices = np.ravel_multi_index(
        (first_labels[is_labelled], second_labels[is_labelled]), shape
    )
    return np.bincount(cell_indices, minlength=shape[0] * shape[1]).reshape(shape)


def compute_overlap(first_labels: Array, second_labels: Array) -> float:
    """Return the smaller of the two partitions' purities with respect to each other."""
    table = build_contingency_table(first_labels, second_labels)
    matched_count = min(table.max(axis=0).sum(), table.max(axis=1).sum())
    return float(matched_count / max(table.sum(), 1))


def is_duplicate(labels: Array, seen_partitions: list[Array]) -> bool:
    """Return whether a partition nearly equals an earlier one with as many communities."""
    return any(
        seen_labels.max() == labels.max()
        and compute_overlap(labels, seen_labels) > tuning.MIN_AGREEMENT
        for seen_labels in seen_partitions
    )
