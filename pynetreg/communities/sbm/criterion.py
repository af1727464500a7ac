"""The one criterion that chooses among starts, numbers of communities and uses of covariates.

It is in nats, and 0 for a model in which the edges ignore the communities.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy import ndarray as Array
from scipy.special import gammaln, xlogy

from pynetreg.communities.sbm import tuning
from pynetreg.communities.sbm.affinity import (
    compute_null_counts,
    estimate_planted_affinities,
    sum_planted_counts,
)
from pynetreg.communities.sbm.discriminant import CovariateModel
from pynetreg.communities.sbm.graph import LayeredGraph
from pynetreg.communities.sbm.model import BlockModelFit
from pynetreg.communities.sbm.partitions import count_communities


class CovariateWeights(NamedTuple):
    """The factors of the covariates' terms, which all fits in one comparison share."""

    breadth: float = 0.0  # the fraction of the shared information beyond the strongest variables
    links_strength: float = 0.0  # the evidence of the edges alone: 0 for none, 1 if decisive


ZERO_WEIGHTS = CovariateWeights()


class ScoredFit(NamedTuple):
    """A fit and its criterion."""

    fit: BlockModelFit
    criterion: float


def select_best_fit(
    fits: Iterable[BlockModelFit], K: int | None, weights: CovariateWeights = ZERO_WEIGHTS
) -> ScoredFit:
    """Return the fit with the highest criterion, or with K given the first within the tolerance.

    If K is given and no criterion is positive, only informative fits compete. Without one, the
    least confident fit is returned, since the data support no other.
    """
    scored_fits = [ScoredFit(fit, compute_criterion(fit, weights)) for fit in fits]
    best = max(scored_fits, key=lambda scored: scored.criterion)
    if K is None:
        return best
    if best.criterion > 0:
        min_criterion = max(best.criterion - tuning.LIKELIHOOD_TOLERANCE, 0)
        return next(scored for scored in scored_fits if scored.criterion > min_criterion)
    if informative_fits := [scored for scored in scored_fits if scored.fit.is_informative]:
        return max(informative_fits, key=lambda scored: scored.criterion)
    return min(scored_fits, key=lambda scored: scored.fit.confidence)


def estimate_covariate_weights(
    covariates: CovariateModel, joint_fits: list[BlockModelFit], links_evidence: float
) -> CovariateWeights:
    """Return the weights for comparing ``joint_fits``, with each other and with other sources.

    The breadth is that of the fit with the most shared information. If each fit had its own, a
    noisier partition would seem broader.
    """
    fit = max(joint_fits, key=lambda fit: fit.shared_information)
    return CovariateWeights(
        covariates.compute_breadth(fit.posterior, tuning.NARROW_VARIABLE_COUNT),
        float(np.clip(links_evidence / fit.data.graph.decisive_evidence, 0, 1)),
    )


def compute_criterion(fit: BlockModelFit, weights: CovariateWeights = ZERO_WEIGHTS) -> float:
    """Return the evidence of the edges, plus the terms of the covariates if the fit has any."""
    if count_communities(fit.labels) < 2:
        return 0.0
    criterion = compute_edge_evidence(fit)
    covariates = fit.data.covariates
    if covariates is not None:
        criterion += weights.breadth * _weigh_shared_information(fit, covariates, criterion)
        # The levels of any one factor are perfectly separated, and ties may follow it directly.
        beyond_one_variable = covariates.compute_breadth(fit.posterior, 1)
        separation = fit.data.graph.n * covariates.compute_separation(fit.posterior)
        criterion += beyond_one_variable * tuning.SEPARATION_WEIGHT * separation
        single_variable_information = (1 - beyond_one_variable) * max(fit.shared_information, 0)
        criterion -= weights.links_strength * single_variable_information
    # Penalise empty communities, so that a coarser fit is not selected when K is fixed.
    return float(min(criterion, criterion * fit.occupancy))


def _weigh_shared_information(
    fit: BlockModelFit, covariates: CovariateModel, edge_evidence: float
) -> float:
    """Return the shared information less Schwarz's penalty, on the scale of the edges' evidence."""
    graph = fit.data.graph
    contrast_count = count_communities(fit.labels) - 1
    parameter_count = contrast_count * min(contrast_count, covariates.component_count)
    schwarz_penalty = parameter_count * np.log(graph.n) / 2
    # Agreement beyond the evidence of the edges and degrees may be overfitting.
    max_information = edge_evidence + fit.degree_information
    significant_information = max(min(fit.shared_information - schwarz_penalty, max_information), 0)
    # Finer communities always increase it, so subtract a per-community cost (penalty included).
    cost = tuning.SHARED_COST_PER_NODE * graph.n * contrast_count
    information = max(
        min(fit.shared_information, max_information) - cost,
        tuning.MIN_SHARED_FRACTION * significant_information,
    )
    information = min(information, significant_information)
    return tuning.SHARED_INFORMATION_WEIGHT * information * graph.effective_edge_count / graph.n


def compute_edge_evidence(fit: BlockModelFit) -> float:
    """Return the penalised log-likelihood ratio of the edges, under the better model for ω."""
    graph = fit.data.graph
    if not graph.arc_count:
        return 0.0
    K = count_communities(fit.labels)
    counts = fit.block_counts
    null_counts = compute_null_counts(counts)
    affinities = fit.parameters.affinities
    gains = counts * np.log(affinities) - null_counts * (affinities - 1)
    # The objective is the expected gain of the edges, less the cost of the labels.
    label_cost = graph.layer_weights @ gains.sum(axis=(1, 2)) / 2 - fit.log_likelihood
    # Only distinguishable communities can be permuted. The confusion matrix's trace counts them.
    sizes = fit.posterior.sum(axis=0, dtype=float) + 1e-9
    distinct_count = (
        np.einsum("ik,ik->k", fit.posterior, fit.posterior, dtype=float) / sizes
    ).sum()
    if fit.data.covariates is not None:
        label_cost += (K - 1) * fit.data.covariates.component_count  # Akaike's penalty
    cost = compute_partition_cost(label_cost, graph.n, K, distinct_count)
    if fit.data.modes is not None:
        return _compute_two_mode_evidence(graph, counts, cost)
    tier_counts = null_counts * _compute_degree_affinities(fit)
    # Communities in an assortative layer keep their evidence, even if they differ in degree.
    is_assortative = np.einsum("laa->l", counts - null_counts) > 0
    planted_counts = sum_planted_counts(
        counts, np.where(is_assortative[:, None, None], null_counts, tier_counts)
    )
    planted_evidence = float(compute_planted_gain(graph, planted_counts) - cost)
    general_evidence = _compute_general_gain(graph, counts, tier_counts) - cost
    weighted_evidence = min(general_evidence, tuning.GENERAL_MODEL_WEIGHT * general_evidence)
    return max(planted_evidence, weighted_evidence)


def _compute_degree_affinities(fit: BlockModelFit) -> Array:
    """Return the ω that labels drawn from the degree prior alone would have.

    That is no evidence of communities: hubs link less to each other than the configuration model
    expects, if only because a simple graph has no parallel edges.
    """
    prior = np.exp(fit.parameters.degree_log_prior, dtype=float)
    counts = prior.T @ fit.data.graph.degree_mixing @ prior + 1e-9
    return counts / compute_null_counts(counts)


def _compute_two_mode_evidence(graph: LayeredGraph, block_counts: Array, cost: float) -> float:
    """Return the planted evidence of communities of two blocks, which must be assortative."""
    layer_count, block_count, _ = block_counts.shape
    counts = block_counts.reshape(layer_count, -1, 2, block_count // 2, 2).sum(axis=(2, 4))
    planted_counts = sum_planted_counts(counts, compute_null_counts(counts))
    evidence = float(compute_planted_gain(graph, planted_counts) - cost)
    within, between = estimate_planted_affinities(planted_counts.sum(axis=0))
    return evidence if within > between else min(evidence, 0)


def compute_planted_gain(graph: LayeredGraph, planted_counts: Array) -> Array:
    """Return the planted partition's log-likelihood ratio, less Schwarz's penalty for ω.

    ``planted_counts`` may have a leading axis, for several partitions.
    """
    observed = planted_counts[..., 0, :]
    expected = planted_counts[..., 1, :] + 1e-9
    gains = graph.layer_weights * xlogy(observed, observed / expected).sum(axis=-1) / 2
    schwarz_penalties = np.log1p(observed).sum(axis=-1) / 2
    # A layer whose gain is below its penalty is modelled with ω = 1.
    return np.maximum(gains - schwarz_penalties, 0).sum(axis=-1)


def _compute_general_gain(graph: LayeredGraph, counts: Array, null_counts: Array) -> float:
    """Return the general SBM's log Bayes factor, with an Exp(1) prior on each affinity."""
    rows, columns = np.triu_indices(counts.shape[1])
    scale = graph.layer_weights[:, None] / (1 + (rows == columns))  # from arcs to edges
    observed = scale * counts[:, rows, columns]
    expected = scale * null_counts[:, rows, columns]
    gains = gammaln(observed + 1) - (observed + 1) * np.log1p(expected) + expected
    return float(np.maximum(gains.sum(axis=1), 0).sum())


def compute_partition_cost[T: (float, Array)](label_cost: T, n: int, K: T, distinct_count: T) -> T:
    """Return the labels' cost up to their permutations, plus Schwarz's penalty for the sizes."""
    return np.maximum(label_cost - gammaln(distinct_count + 1), 0) + (K - 1) * np.log(n / K) / 2
