"""Estimation of the number of clusters from the covariates alone."""

import numpy as np
import pandas as pd
import scipy.sparse as sp
from numpy import ndarray as Array
from numpy.random import Generator
from scipy.cluster.hierarchy import fcluster, ward
from scipy.special import entr, logsumexp, ndtri

from pynetreg.communities.sbm import tuning
from pynetreg.communities.sbm.discriminant import CovariateModel
from pynetreg.communities.sbm.embedding import cluster_embedding, count_leading_signals
from pynetreg.communities.sbm.standardization import select_columns

VARIANCE_FLOOR = 0.01  # within clusters; categorical variables may have variance 0


def estimate_cluster_count(covariates: CovariateModel, rng: Generator) -> int:
    """Return the larger of the estimates for separated and for overlapping clusters."""
    X = covariates.X
    if covariates.n > tuning.SAMPLE_SIZE:  # at large n, any non-normality is significant
        X = select_columns(X[rng.permutation(covariates.n)[: tuning.SAMPLE_SIZE]])
        if X is None:
            return 1
        covariates = CovariateModel(X)
    if sp.issparse(X) or covariates.is_text:
        return max(
            _count_separated_clusters(covariates, rng), _count_overlapping_clusters(covariates, rng)
        )
    # Transform first: heavy tails mimic separated clusters, and skewness overlapping ones.
    table = pd.DataFrame(X)
    deviations = table - table.median()
    median_deviations = deviations.abs().median()
    is_continuous = ((table.nunique() > table.count() / 2) & (median_deviations > 0)).to_numpy()
    compressed = np.arcsinh(deviations / median_deviations.where(is_continuous) / 2)
    normal_scores = ndtri(table.rank() / (table.count() + 1))
    return max(
        _count_separated_clusters(CovariateModel(np.where(is_continuous, compressed, X)), rng),
        _count_overlapping_clusters(CovariateModel(np.where(is_continuous, normal_scores, X)), rng),
    )


def _count_separated_clusters(covariates: CovariateModel, rng: Generator) -> int:
    """Select K among the widest gaps in Ward's dendrogram, by classification likelihood."""
    n, dimension = covariates.U.shape
    max_count = min(tuning.MAX_COMMUNITIES, n // 3)
    if max_count < 2:
        return 1
    tree = ward(covariates.get_components())
    heights = tree[::-1, 2][:max_count] + 1e-6 * tree[-1, 2]
    gains = {1: 0.0}
    for K in np.argsort(heights[1:] / heights[:-1])[:3] + 2:
        labels = fcluster(tree, K, "maxclust") - 1
        proportions, _, within_covariance = _estimate_mixture(
            covariates.U * np.sqrt(n), _encode_one_hot(labels)
        )
        gain = -entr(proportions).sum() - np.linalg.slogdet(within_covariance)[1] / 2
        gain = n * (gain - tuning.MIN_CLUSTER_GAIN * np.log(K))
        gain -= (K - 1) * (dimension + 1) * np.log(n) / 2
        # The permutation null rejects spurious clusters from independent or skewed variables.
        is_one_variable = covariates.variables[-1] == 0
        if gain > 0 and (is_one_variable or _is_tighter_than_null(covariates, K, rng)):
            gains[len(proportions)] = gain
    return max(gains, key=gains.__getitem__)


def _is_tighter_than_null(covariates: CovariateModel, K: int, rng: Generator) -> bool:
    """Return whether the k-means residual variance is well below that of permuted variables."""
    residual_fractions = []
    for model in covariates, covariates.permuted:
        memberships = _encode_one_hot(cluster_embedding(model.get_embedding(K), K, rng))
        total_variance = np.square(model.singular_values).sum()
        residual_fractions.append(1 - model.compute_between_variance(memberships) / total_variance)
    observed, expected = residual_fractions
    return bool(expected - observed > tuning.MIN_CLUSTER_GAIN * (expected + VARIANCE_FLOOR))


def _count_overlapping_clusters(covariates: CovariateModel, rng: Generator) -> int:
    """Use Horn's parallel analysis, if a mixture fits those components better than one Gaussian."""
    n = covariates.n
    null_model = covariates.permuted
    rank = min(covariates.component_count, null_model.component_count)
    null_values = null_model.singular_values[:rank] * (1 + 2 * n ** (-2 / 3))
    excess = np.minimum.accumulate(covariates.singular_values[:rank] ** 2 - null_values**2)
    for K in range(min(count_leading_signals(excess) + 1, n // 3), 1, -1):
        labels = cluster_embedding(covariates.get_embedding(K), K, rng)
        gain = _compute_mixture_gain(covariates.U[:, : K - 1] * np.sqrt(n), labels)
        if gain > (K - 1) * np.log(n) / 2 + (K - 1) ** 2:
            return K
    return 1


def _encode_one_hot(labels: Array) -> Array:
    """Return the n x K membership matrix, with unlabelled rows in the first cluster."""
    return np.eye(max(labels.max(), 0) + 1)[np.maximum(labels, 0)]


def _estimate_mixture(points: Array, memberships: Array) -> tuple[Array, Array, Array]:
    """Return the mixing proportions, the cluster means and the pooled covariance."""
    sizes = memberships.sum(axis=0) + 1e-9
    means = memberships.T @ points / sizes[:, None]
    within_covariance = (points.T @ points - (means.T * sizes) @ means) / len(points)
    return (
        sizes / len(points),
        means,
        within_covariance + VARIANCE_FLOOR * np.eye(len(within_covariance)),
    )


def _compute_mixture_gain(whitened: Array, labels: Array) -> float:
    """Return the log-likelihood ratio of a tied-covariance Gaussian mixture to one Gaussian."""
    memberships = _encode_one_hot(labels)
    for _ in range(25):
        proportions, means, within_covariance = _estimate_mixture(whitened, memberships)
        precision = np.linalg.inv(within_covariance)
        slopes = precision @ means.T
        scores = whitened @ slopes - (means.T * slopes).sum(axis=0) / 2 + np.log(proportions)
        log_totals = logsumexp(scores, axis=1, keepdims=True)
        memberships = np.exp(scores - log_totals)
    quadratic_terms = len(precision) - precision.trace() - np.linalg.slogdet(within_covariance)[1]
    return float(log_totals.sum() + len(whitened) * quadratic_terms / 2)
