"""The degree-corrected stochastic block model with covariates, fitted by EM."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from numpy import ndarray as Array
from scipy.special import log_softmax
lazy from scipy.optimize import linear_sum_assignment

from pynetreg._utils.progress import ProgressBar
from pynetreg.communities.sbm import tuning
from pynetreg.communities.sbm.affinity import compute_null_counts, estimate_affinities
from pynetreg.communities.sbm.belief_propagation import MIN_PROBABILITY, BeliefState
from pynetreg.communities.sbm.discriminant import CovariateModel
from pynetreg.communities.sbm.graph import LayeredGraph
from pynetreg.communities.sbm.partitions import count_communities, get_sizes

COVARIATE_POWER_GRID = np.append(1.5 ** -np.arange(8), 0)


@dataclass(frozen=True, eq=False)
class ModelData:
    """What a fit conditions on. A node's d edges count as d / (1 + edge_correlation (d - 1))."""

    graph: LayeredGraph
    covariates: CovariateModel | None = None
    edge_correlation: float = 0.0
    modes: Array | None = None  # 0 or 1 for each node of a two-mode network

    @cached_property
    def edge_powers(self) -> Array:
        """The power on the likelihood of each node's edges: one over Kish's design effect."""
        return 1 / (1 + self.edge_correlation * np.maximum(self.graph.degrees - 1, 0, dtype=float))

    @cached_property
    def degree_bins(self) -> Array:
        """Each node's bin of degree, or its mode in a two-mode network."""
        if self.modes is not None:
            return self.modes.astype(np.intp)
        return self.graph.degree_bins

    @cached_property
    def _bin_indicators(self) -> sp.csc_array:
        """The 0/1 matrix of degree bins by nodes."""
        n = self.graph.n
        return sp.csc_array((np.ones(n, np.float32), self.degree_bins, np.arange(n + 1)))

    def sum_by_degree_bin(self, posterior: Array) -> Array:
        """Return the expected number of nodes in each degree bin and community."""
        return (self._bin_indicators @ posterior).astype(float)


@dataclass(frozen=True, eq=False)
class BlockModelParameters:
    """The parameters of P(A | c), and of the prior P(c_i = k) ∝ π_k(d_i) f_k(x_i)^τ."""

    affinities: Array  # ω, L x K x K
    degree_log_prior: Array  # log π, degree bins x K
    covariate_log_likelihood: Array | None = None  # log f, n x K
    covariate_power: float = 0.0  # τ

    def permute_blocks(self, order: Array) -> BlockModelParameters:
        """Return the parameters in which block k is the former block ``order[k]``."""
        scores = self.covariate_log_likelihood
        return BlockModelParameters(
            self.affinities[:, order][:, :, order],
            self.degree_log_prior[:, order],
            None if scores is None else scores[:, order],
            self.covariate_power,
        )


@dataclass(frozen=True, eq=False)
class BlockModelFit:
    """The result of EM from one start."""

    data: ModelData
    parameters: BlockModelParameters
    posterior: Array  # n x K
    labels: Array
    occupancy: float  # the fraction of the initial communities that EM has not emptied
    block_counts: Array  # the expected arcs between communities, L x K x K
    log_likelihood: float  # the objective: log P(A | d, X), less its value at ω = 1
    degree_information: float  # information about the labels in the degrees, in nats
    shared_information: float  # information about the covariates in the edges, in nats
    untempered_information: float  # the same if the edges were independent

    @property
    def is_informative(self) -> bool:
        """Whether the labels explain more of the edges and degrees than a split of alike nodes."""
        graph = self.data.graph
        if self.data.modes is None:
            information = self.log_likelihood + self.degree_information
        else:  # the modes themselves explain one bit of each edge
            information = self.log_likelihood - graph.effective_edge_count * np.log(2)
        return information > tuning.MIN_CLUSTER_GAIN * graph.n * np.log(self.posterior.shape[1])

    @property
    def confidence(self) -> float:
        """The mean of the nodes' highest posterior probabilities."""
        return float(self.posterior.max(axis=1).mean())


def fit_block_model(
    data: ModelData,
    start: Array,
    max_iterations: int = tuning.MAX_ITERATIONS,
    fixed: Array | None = None,
    tolerance: float = tuning.CONVERGENCE_TOLERANCE,
) -> BlockModelFit:
    """Run EM from the labels ``start``, with one sweep of belief propagation as the E step.

    The ``fixed`` nodes keep their labels.
    With two modes, community k consists of the blocks 2k and 2k + 1 (Larremore and others 2014).
    """
    if data.modes is None:
        state = BeliefState(data.graph, start, max(start.max() + 1, 1))
    else:
        blocks = np.where(start < 0, -1, 2 * start + data.modes)
        state = BeliefState(data.graph, blocks, 2 * max(start.max() + 1, 1))
    free = np.ones(data.graph.n, bool) if fixed is None else ~fixed
    if data.covariates is not None:
        _initialize_edge_likelihood(data, state)
    objectives = []
    information = -np.inf
    iteration_budget = max(
        tuning.LARGE_EDGE_COUNT * 4 // (data.graph.arc_count + 1), tuning.MIN_ITERATIONS
    )
    max_iterations = min(max_iterations, iteration_budget)
    for iteration in ProgressBar(range(max_iterations), desc="Communities"):
        parameters = m_step(data, state, is_first=iteration == 0)
        objective, change = e_step(data, parameters, state, free)
        objectives.append(objective)
        if change < tolerance:
            break
        if data.edge_correlation:  # early stopping, before one source overrides the other
            previous_information = information
            information = _compute_shared_information(data, parameters, state)
            if information < previous_information:
                break
    if change >= tolerance:  # the Bethe formula holds only at a fixed point, and EM may oscillate
        objective = min(objectives[-2:])
    degree_information = _compute_degree_information(data, parameters, state.posterior)
    shared_information = _compute_shared_information(data, parameters, state)
    untempered_information = _compute_shared_information(
        replace(data, edge_correlation=0), parameters, state
    )
    posterior, block_counts = state.posterior, state.block_counts
    if data.modes is not None:
        order = _pair_blocks(block_counts)
        parameters = parameters.permute_blocks(order)
        block_counts = block_counts[:, order][:, :, order]
        posterior = posterior[:, order[::2]] + posterior[:, order[1::2]]
    labels = posterior.argmax(axis=1).astype(np.int32)
    return BlockModelFit(
        data,
        parameters,
        posterior,
        _restore_empty_communities(labels, start),
        count_communities(labels) / max(count_communities(start), 1),
        block_counts,
        objective,
        degree_information,
        shared_information,
        untempered_information,
    )


def e_step(
    data: ModelData, parameters: BlockModelParameters, state: BeliefState, free: Array
) -> tuple[float, float]:
    """Update the posterior of the ``free`` nodes. Return the objective and the mean change."""
    log_prior, prior_rows = parameters.degree_log_prior, data.degree_bins
    if parameters.covariate_log_likelihood is not None:
        scores = parameters.covariate_power * parameters.covariate_log_likelihood
        log_prior = log_softmax(log_prior[prior_rows] + scores, axis=1)
        # The discriminant is approximate, so its intercepts are matched to the communities' sizes.
        prior_sizes = np.exp(log_prior[data.graph.sample]).sum(axis=0) + MIN_PROBABILITY
        log_prior += np.log(state.posterior[data.graph.sample].sum(axis=0) / prior_sizes)
        log_prior = log_softmax(log_prior, axis=1)
        prior_rows = np.arange(data.graph.n)
    return state.update_messages(
        parameters.affinities, log_prior, prior_rows, data.edge_powers, free
    )


def m_step(data: ModelData, state: BeliefState, *, is_first: bool = False) -> BlockModelParameters:
    """Estimate ω, π, f and τ from the posterior."""
    posterior = state.posterior
    affinities = estimate_affinities(state.block_counts)
    counts = data.sum_by_degree_bin(posterior)
    if data.modes is None:
        degree_log_prior = _estimate_degree_log_prior(counts)
    else:
        counts *= np.arange(counts.shape[1]) % 2 == np.arange(2)[:, None]
        degree_log_prior = np.log(counts / counts.sum(axis=1, keepdims=True) + MIN_PROBABILITY)
    if data.covariates is None:
        return BlockModelParameters(affinities, degree_log_prior)
    if is_first:  # hard labels from the covariates would be a fixed point
        smoothing = tuning.START_SMOOTHING
        posterior = (1 - smoothing) * posterior + smoothing * posterior.mean(axis=0)
    scores = data.covariates.compute_log_likelihood(posterior).astype(np.float32)
    information = _profile_covariate_power(data, state, degree_log_prior, scores)
    # The largest τ within tolerance of the maximum, so that uninformative edges give τ = 1.
    is_accepted = information >= information.max() - tuning.LIKELIHOOD_TOLERANCE
    power = float(COVARIATE_POWER_GRID[is_accepted].max())
    return BlockModelParameters(affinities, degree_log_prior, scores, power)


def _pair_blocks(block_counts: Array) -> Array:
    """Return the order of a two-mode fit's blocks whose pairs have the highest modularity.

    The likelihood is the same for every order, so EM can leave unlinked blocks in one community.
    """
    # All arcs join the two modes, so twice as many are expected there as in a one-mode network.
    modularity = (block_counts - 2 * compute_null_counts(block_counts)).sum(axis=0)[::2, 1::2]
    first_mode, second_mode = linear_sum_assignment(modularity, maximize=True)
    return np.column_stack([2 * first_mode, 2 * second_mode + 1]).ravel()


def _initialize_edge_likelihood(data: ModelData, state: BeliefState) -> None:
    """Sweep with every posterior fixed, since the first estimate of τ needs the edges' terms."""
    counts = state.block_counts
    uniform_prior = np.zeros((data.degree_bins.max() + 1, counts.shape[1]), np.float32)
    parameters = BlockModelParameters(estimate_affinities(counts), uniform_prior)
    e_step(data, parameters, state, free=np.zeros(data.graph.n, bool))
    state.block_counts = counts


def _restore_empty_communities(labels: Array, start: Array) -> Array:
    """Return ``labels``, with the initial members restored to each community that EM emptied."""
    K = max(start.max() + 1, 1)
    while (is_emptied := (get_sizes(labels, K) == 0) & (get_sizes(start, K) > 0)).any():
        labels = np.where(np.append(is_emptied, False)[start], start, labels)
    return labels


def _estimate_degree_log_prior(counts: Array) -> Array:
    """Estimate log P(community | degree bin), with normal log degrees in each community.

    The rows are shrunk toward the community proportions, more so for a small Pearson's χ².
    """
    sizes = counts.sum(axis=0) + MIN_PROBABILITY
    proportions = sizes / sizes.sum()
    bins = np.arange(len(counts))[:, None]
    squared_deviations = np.square(bins - (bins * counts).sum(axis=0) / sizes)
    variances = (squared_deviations * counts).sum(axis=0) / sizes + 0.5
    normal_log_prior = log_softmax(
        np.log(proportions) - (squared_deviations / variances + np.log(variances)) / 2, axis=1
    )
    expected = counts.sum(axis=1, keepdims=True) * proportions
    chi_square = (np.square(counts - expected) / (expected + MIN_PROBABILITY)).sum()
    degrees_of_freedom = (np.count_nonzero(counts.sum(axis=1)) - 1) * (len(proportions) - 1)
    weight = np.clip(1 - (2 * degrees_of_freedom / (chi_square + MIN_PROBABILITY)) ** 2, 0, 0.999)
    return np.log(weight * np.exp(normal_log_prior) + (1 - weight) * proportions).astype(np.float32)


def _compute_degree_information(
    data: ModelData, parameters: BlockModelParameters, posterior: Array
) -> float:
    """Return the expectation of log P(labels | degrees) / P(labels)."""
    counts = data.sum_by_degree_bin(posterior)
    log_proportions = np.log(counts.sum(axis=0) / counts.sum() + MIN_PROBABILITY)
    return max(float((counts * (parameters.degree_log_prior - log_proportions)).sum()), 0.0)


def _profile_covariate_power(
    data: ModelData,
    state: BeliefState,
    degree_log_prior: Array,
    scores: Array,
    powers: Array = COVARIATE_POWER_GRID,
) -> Array:
    """Return the sum over nodes of log P(x_i | edges of i) / P(x_i), for each power τ."""
    if not data.graph.arc_count:
        return np.zeros(len(powers))
    sample = data.graph.sample
    log_prior = degree_log_prior[data.degree_bins[sample]]
    edge_terms = data.edge_powers[sample, None] * state.edge_log_likelihood
    posterior_given_edges = np.exp(log_softmax(log_prior + edge_terms, axis=1)) + MIN_PROBABILITY
    proportions = np.exp(log_prior).mean(axis=0) + MIN_PROBABILITY
    scores = scores[sample] - scores[sample].max(axis=1, keepdims=True)
    likelihoods = np.exp(powers.astype(np.float32)[:, None, None] * scores)
    ratios = np.einsum("tik,ik->ti", likelihoods, posterior_given_edges) / (
        likelihoods @ proportions
    )
    return data.graph.n * np.log(ratios).mean(axis=1)


def _compute_shared_information(
    data: ModelData, parameters: BlockModelParameters, state: BeliefState
) -> float:
    """Return the information shared by edges and covariates at the fitted τ (0 if none)."""
    scores = parameters.covariate_log_likelihood
    if scores is None:
        return 0.0
    power = np.array([parameters.covariate_power])
    return float(
        _profile_covariate_power(data, state, parameters.degree_log_prior, scores, power)[0]
    )
