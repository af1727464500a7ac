"""Initial partitions from modularity: Louvain's communities, merged greedily two at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array
from scipy.special import entr

from pynetreg.cluster.louvain import renumber_labels, run_louvain
from pynetreg.communities.sbm import tuning
from pynetreg.communities.sbm.affinity import (
    compute_null_counts,
    estimate_resolution,
    sum_planted_counts,
)
from pynetreg.communities.sbm.criterion import compute_partition_cost, compute_planted_gain
from pynetreg.communities.sbm.graph import LayeredGraph
from pynetreg.communities.sbm.partitions import get_sizes, keep_largest_communities


class MergePath(NamedTuple):
    """A partition and its merges. Level t is the partition after t merges."""

    fine_labels: Array
    merges: list[tuple[int, int]]  # (target label, source label) of each merge
    planted_counts: Array  # by level, as from `sum_planted_counts`
    evidence: Array  # by level, under the planted partition model

    @property
    def community_counts(self) -> Array:
        """The number of communities at each level."""
        return self.fine_labels.max() + 1 - np.arange(len(self.evidence))

    def get_labels(self, level: int) -> Array:
        """Return each node's community after ``level`` merges."""
        label_map = np.append(np.arange(self.fine_labels.max() + 1), -1)
        for target_label, source_label in reversed(self.merges[:level]):
            label_map[source_label] = label_map[target_label]
        return renumber_labels(label_map)[self.fine_labels]


class ModularPartition(NamedTuple):
    """The level of a path that has the most evidence."""

    labels: Array
    K: int
    evidence: float
    resolution: float  # at which modularity is this partition's planted likelihood
    fine_labels: Array  # the partition before merging


def find_modular_partition(graph: LayeredGraph, rng: np.random.Generator) -> ModularPartition:
    """Run Louvain's method and merge, raising the resolution while the evidence increases."""
    resolution = 1.0
    best_partition = _select_level(graph, _find_largest_communities(graph, resolution, rng))
    # A level far below Louvain's own would not gain from a finer run.
    while (
        best_partition.resolution > resolution
        and tuning.MIN_AGREEMENT * best_partition.fine_labels.max() < best_partition.K
    ):
        resolution = max(best_partition.resolution, tuning.RESOLUTION_STEP * resolution)
        finer_partition = _select_level(graph, _find_largest_communities(graph, resolution, rng))
        if finer_partition.evidence <= best_partition.evidence:
            break
        best_partition = finer_partition
    return best_partition


def _get_max_count(graph: LayeredGraph) -> int:
    """Return the limit on an estimated K: singletons have no loops, and so seem disassortative."""
    return int(np.count_nonzero(graph.degrees)) // 2


def _select_level(graph: LayeredGraph, labels: Array) -> ModularPartition:
    """Merge linked communities, and return the level with the most evidence."""
    path = merge_communities(graph, labels, linked_only=True)
    is_allowed = path.community_counts <= _get_max_count(graph)
    level = int(np.where(is_allowed, path.evidence, -np.inf).argmax())
    return ModularPartition(
        path.get_labels(level),
        int(path.community_counts[level]),
        float(path.evidence[level]),
        estimate_resolution(path.planted_counts[level].sum(axis=0)),
        labels,
    )


def propose_modular_starts(
    graph: LayeredGraph, best_partition: ModularPartition, K: int | None, rng: np.random.Generator
) -> Iterator[Array]:
    """Yield initial labels from ``best_partition`` and a new Louvain run, merged to K if given."""
    if K is None:
        yield best_partition.labels
        yield best_partition.fine_labels
        labels = _find_largest_communities(graph, tuning.RESOLUTION_STEP, rng)
        if labels.max() < _get_max_count(graph):
            yield labels
        return
    resolution = max(best_partition.resolution, 1.0)
    if best_partition.fine_labels.max() + 1 >= K:
        yield from merge_to_count(
            graph, best_partition.labels if best_partition.K >= K else best_partition.fine_labels, K
        )
        if best_partition.K == K or graph.is_large:
            return
        resolution *= min(K / best_partition.K, 1) / 2
    labels = _find_largest_communities(graph, resolution, rng)
    while (
        labels.max() + 1 < min(K, np.count_nonzero(graph.degrees)) and resolution < graph.arc_count
    ):
        resolution *= tuning.RESOLUTION_STEP
        labels = _find_largest_communities(graph, resolution, rng)
    # Resolution 1 favours communities of unequal size, and the run's own resolution equal ones.
    yield from merge_to_count(graph, labels, K)
    if resolution > 1 and labels.max() + 1 > K:
        yield from merge_to_count(graph, labels, K, resolution)


def merge_to_count(
    graph: LayeredGraph, labels: Array, K: int, resolution: float = 1.0
) -> Iterator[Array]:
    """Yield ``labels`` merged to K communities, also without merging across components."""
    level = max(labels.max() + 1 - K, 0)
    yield merge_communities(graph, labels, resolution, linked_only=False).get_labels(level)
    if 1 < np.count_nonzero(np.bincount(graph.components[labels >= 0])) <= K:
        yield merge_communities(graph, labels, resolution, linked_only=True).get_labels(level)


def _find_largest_communities(
    graph: LayeredGraph, resolution: float, rng: np.random.Generator
) -> Array:
    """Return Louvain's largest communities. Isolates and all other nodes get -1."""
    max_community_count = 2 * tuning.MAX_COMMUNITIES
    labels = run_louvain(graph.weighted_sum, rng, resolution, max_community_count)
    labels[graph.degrees == 0] = -1
    return keep_largest_communities(labels, max_community_count)


def merge_communities(
    graph: LayeredGraph, labels: Array, resolution: float = 1.0, *, linked_only: bool
) -> MergePath:
    """Merge the pair that gains the most modularity, repeatedly (Clauset and others 2004).

    With ``linked_only``, only pairs joined by an edge are merged.
    """
    sizes = get_sizes(labels, 1).astype(float)
    K = len(sizes)
    node_count = sizes.sum()
    counts = graph.count_block_arcs(labels, K)
    null_counts = compute_null_counts(counts)
    blocks = np.stack([counts, null_counts], axis=1)  # L x 2 x K x K
    strengths = np.array([layer.strength for layer in graph.layers])
    modularity = np.tensordot(strengths, counts - resolution * null_counts, 1)
    is_candidate = counts.any(axis=0) if linked_only else np.ones((K, K), bool)
    np.fill_diagonal(is_candidate, False)

    merges = []
    planted_counts = [sum_planted_counts(counts, null_counts)]
    label_costs = [node_count * entr(sizes / node_count).sum()]
    while is_candidate.any():
        gains = np.where(is_candidate, modularity, -np.inf)
        target_label, source_label = divmod(int(gains.argmax()), K)
        merges.append((target_label, source_label))
        merged_pair_counts = 2 * blocks[:, :, target_label, source_label, None]
        planted_counts.append(planted_counts[-1] + merged_pair_counts * np.array([1, -1]))
        pair_sizes = sizes[[target_label, source_label]]
        label_costs.append(label_costs[-1] + pair_sizes @ np.log(pair_sizes / pair_sizes.sum()))

        sizes[target_label] += sizes[source_label]
        for matrices in blocks, modularity, is_candidate:
            matrices[..., target_label, :] += matrices[..., source_label, :]
            matrices[..., target_label] += matrices[..., source_label]
        is_candidate[source_label] = is_candidate[:, source_label] = is_candidate[
            target_label, target_label
        ] = False

    counts_by_level = np.maximum(planted_counts, 0)
    community_counts = K - np.arange(len(counts_by_level))
    costs = compute_partition_cost(
        np.array(label_costs), graph.n, community_counts, community_counts
    )
    evidence = (compute_planted_gain(graph, counts_by_level) - costs) * (community_counts > 1)
    return MergePath(labels, merges, counts_by_level, evidence)
