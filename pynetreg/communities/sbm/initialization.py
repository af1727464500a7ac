"""Spectral initialisation, from the edges alone and from the edges with the covariates."""

from collections.abc import Iterator

import numpy as np
from numpy import ndarray as Array
from numpy.random import Generator

from pynetreg.cluster.louvain import renumber_labels
from pynetreg.communities.sbm import tuning
from pynetreg.communities.sbm.bethe_hessian import BetheOperator, compute_joint_eigenvectors
from pynetreg.communities.sbm.discriminant import CovariateModel
from pynetreg.communities.sbm.embedding import (
    cluster_embedding,
    count_leading_signals,
    normalize_embedding,
)
from pynetreg.communities.sbm.graph import LayeredGraph


def propose_spectral_starts(graph: LayeredGraph, K: int | None, rng: Generator) -> Iterator[Array]:
    """Yield partitions from the Bethe Hessian. Without K, its outlying eigenvalues are counted."""
    operator = BetheOperator(graph.union)
    separate_layers = graph.matrices if len(graph.matrices) > 1 else []
    # With two modes the spectrum is symmetric, and its negative half only separates the modes.
    which = "LM" if graph.modes is None else "LA"
    if K is None:
        vectors = operator.find_outliers(which)
        outlier_counts = [BetheOperator(A).find_outliers(which).shape[1] for A in separate_layers]
        K = max([vectors.shape[1], *outlier_counts])
    else:
        vectors = operator.compute_eigenpairs(K, which)[1]
    if K < 2:
        return
    yield cluster_embedding(_normalize_eigenvector_rows(graph, vectors), K, rng)
    if separate_layers and graph.modes is None:
        joint_vectors = compute_joint_eigenvectors(separate_layers, K)
        yield cluster_embedding(_normalize_eigenvector_rows(graph, joint_vectors), K, rng)
    # A community that differs in its degrees needs no eigenvector.
    directions = _normalize_eigenvector_rows(graph, vectors[:, : K - 1])
    is_embedded = directions.any(axis=1)
    if is_embedded.any():
        log_degrees = np.log1p(graph.degrees)
        log_degrees = (log_degrees - log_degrees[is_embedded].mean()) * is_embedded
        yield cluster_embedding(np.column_stack([directions, 2 * log_degrees]), K, rng)


def _normalize_eigenvector_rows(graph: LayeredGraph, vectors: Array) -> Array:
    """Return the eigenvectors' unit rows, with zeros for isolates."""
    return normalize_embedding(vectors * (graph.degrees > 0)[:, None])


class JointEmbedding:
    """The canonical correlations of a node's principal components with its neighbours' sum."""

    def __init__(self, graph: LayeredGraph, covariates: CovariateModel) -> None:
        self.graph = graph
        self.covariates = covariates
        neighbor_sums = normalize_embedding(graph.union @ covariates.get_components())
        neighbor_sums -= neighbor_sums.mean(axis=0)
        variances, axes = np.linalg.eigh(neighbor_sums.T @ neighbor_sums)
        has_variance = variances > 1e-10 * variances[-1]
        whitened = neighbor_sums @ (axes[:, has_variance] / np.sqrt(variances[has_variance]))
        left_vectors, self.correlations, right_vectors = np.linalg.svd(
            covariates.U.T @ whitened, False
        )
        self.variates = self.correlations * (
            covariates.U @ left_vectors + whitened @ right_vectors.T
        )

    def estimate_count(self) -> int:
        """Return one more than the number of strong canonical correlations."""
        squared_correlations = np.minimum(self.correlations**2, 0.99)
        null_bound = min(
            6 * len(squared_correlations) / self.graph.n, 0.99
        )  # above the null maximum
        return (
            count_leading_signals(
                squared_correlations / (1 - squared_correlations) - null_bound / (1 - null_bound)
            )
            + 1
        )

    def propose_canonical_start(self, K: int, rng: Generator) -> Array:
        """Cluster the leading canonical variates."""
        variates = self.variates[:, : K - 1]
        points = normalize_embedding(variates) if variates.shape[1] > 1 else variates
        return cluster_embedding(points, K, rng)

    def propose_smoothed_start(self, K: int, rng: Generator) -> Array:
        """Cluster the principal components, smoothed over the edges by personalised PageRank."""
        A = self.graph.union
        scale = (np.diff(A.indptr)[:, None] + 1.0) ** -0.5
        components = normalize_embedding(self.covariates.get_components(4 * K))
        smoothed = components
        teleport = 1 / tuning.SMOOTHING_STEPS
        for _ in range(tuning.SMOOTHING_STEPS):
            scaled = scale * smoothed
            smoothed = teleport * components + (1 - teleport) * scale * (A @ scaled + scaled)
        return cluster_embedding(normalize_embedding(smoothed), K, rng)

    def propose_concatenated_start(self, K: int, rng: Generator) -> Array:
        """Cluster the concatenated eigenvectors and principal components."""
        vectors = BetheOperator(self.graph.union).compute_eigenpairs(K)[1]
        components = normalize_embedding(self.covariates.get_components(K))
        return cluster_embedding(
            np.hstack([_normalize_eigenvector_rows(self.graph, vectors), components]), K, rng
        )

    def propose_split_merge(self, posterior: Array) -> Array:
        """Merge the two communities whose posteriors overlap most, and bisect the most dispersed.

        EM can't make this move (Ueda and others 2000), which k-means needs with unequal sizes.
        """
        K = posterior.shape[1]
        directions = normalize_embedding(posterior.T)
        target_label, freed_label = divmod(np.triu(directions @ directions.T + 1, 1).argmax(), K)
        labels = posterior.argmax(axis=1)
        labels[labels == freed_label] = target_label
        splits = [
            self._bisect_community(np.flatnonzero(labels == label), K)
            for label in np.unique(labels)
        ]
        _, moved_nodes = max(splits, key=lambda split: split[0])
        labels[moved_nodes] = freed_label
        return renumber_labels(labels)

    def _bisect_community(self, nodes: Array, dimension: int) -> tuple[float, Array]:
        """Return the variance along the principal axis of ``nodes``, and those on its one side."""
        points = self.variates[nodes, :dimension]
        deviations = points - points.mean(axis=0)
        sums_of_squares, axes = np.linalg.eigh(deviations.T @ deviations)
        variance = sums_of_squares[-1] / (len(nodes) + 20)  # shrunk, since few nodes vary by chance
        return variance, nodes[deviations @ axes[:, -1] > 0]
