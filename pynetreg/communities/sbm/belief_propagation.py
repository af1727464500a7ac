"""Belief propagation for a degree-corrected block model (Decelle and others 2011).

A message lists only its sender's four most probable communities, and the remaining mass has
affinity 1. A node with one probable community is certain: its messages are not stored.
"""

from math import exp, log

import numpy as np
from numpy import ndarray as Array

from pynetreg._utils.intrinsics import PREFETCH_MIN_NODES, prefetch_row
from pynetreg._utils.parallel import compile_vector_kernel
from pynetreg.communities.sbm.graph import LayeredGraph
from pynetreg.communities.sbm.partitions import get_sizes

MESSAGE_WIDTH = 4  # the kernel is unrolled for this width
MIN_MESSAGE_PROBABILITY = 1e-3
MIN_PROBABILITY = 1e-9
MIN_LOG_RATIO = -14  # to the most probable community, below which a probability is the minimum
MIN_FACTOR = 1e-6
FACTORS_PER_LOG = 32  # a product of this many factors can't underflow
PREFETCH_DISTANCE = 16  # arcs


class BeliefState:
    """The nodes' marginals and the arcs' messages, initialised from labels.

    Attributes
    ----------
    posterior : n x K array
    edge_log_likelihood : array with K columns
        Of the edges of each node in ``graph.sample`` given its community, with the neighbours'
        cavity marginals.
    block_counts : L x K x K array
        The expected number of arcs between communities.
    """

    def __init__(self, graph: LayeredGraph, labels: Array, K: int) -> None:
        self.graph = graph
        sizes = get_sizes(labels, K) + MIN_PROBABILITY
        unlabelled_posterior = sizes / sizes.sum()
        posterior_by_label = np.vstack([np.eye(K) + MIN_PROBABILITY, unlabelled_posterior])
        self.posterior = posterior_by_label.astype(np.float32).take(labels, axis=0)
        self.edge_log_likelihood = np.zeros_like(self.posterior[graph.sample])
        self.block_counts = graph.count_block_arcs(labels, K)
        # The label K pads the lists, and stands for an unlabelled node. Its affinities are 1.
        self._top_labels = np.full((graph.n, MESSAGE_WIDTH), K, np.uint16)
        self._top_labels[:, 0] = labels % (K + 1)
        self._messages = np.zeros((graph.arc_count, MESSAGE_WIDTH), np.float32)
        self._degree_fractions = self._compute_degree_fractions()

    def _compute_degree_fractions(self) -> Array:
        """Return each community's expected fraction of each layer's arcs."""
        return self.graph.layer_degrees @ self.posterior / self.graph.arc_counts[:, None]

    def update_messages(
        self, affinities: Array, log_prior: Array, prior_rows: Array, powers: Array, free: Array
    ) -> tuple[float, float]:
        """Update every node once, in place.

        Node i has the prior ``log_prior[prior_rows[i]]``, and its edges' likelihood is raised to
        ``powers[i]``. A node that is not ``free`` keeps its posterior. Returns the Bethe
        approximation of the log-likelihood ratio against ω = 1, and the mean change of a posterior.
        """
        graph = self.graph
        layer_count, K, _ = affinities.shape
        padded = np.ones((layer_count, K + 1, K + 1), np.float32)
        padded[:, :K, :K] = affinities
        pair_weights, certain_counts = np.zeros((2, *padded.shape))
        log_likelihood, total_change = _sweep_nodes(
            graph.indptr,
            graph.neighbors,
            graph.reverse_arcs,
            graph.layer_weights,
            graph.arc_counts,
            padded - 1,
            np.log(padded),
            1 - np.einsum("lab,lb->la", affinities, self._degree_fractions),
            np.ascontiguousarray(log_prior, np.float32),
            prior_rows,
            powers,
            free,
            graph.sample.step,
            self.posterior,
            self.edge_log_likelihood,
            self._top_labels,
            self._messages,
            pair_weights,
            certain_counts,
            np.empty(K, np.float32),
            np.empty(K),
            np.empty(MESSAGE_WIDTH + 1, np.uint16),
        )
        counts = (padded * pair_weights + certain_counts)[:, :K, :K]
        self.block_counts = (counts + counts.swapaxes(1, 2)) / 2
        # The nodes' terms count each edge and each non-edge twice.
        fractions = self._degree_fractions = self._compute_degree_fractions()
        excess = np.einsum("la,lab,lb->l", fractions, affinities, fractions) - 1
        certain_terms = (certain_counts * np.log(padded)).sum(axis=(1, 2))
        log_likelihood += graph.layer_weights @ (graph.arc_counts * excess - certain_terms) / 2
        return float(log_likelihood), total_change / max(np.count_nonzero(free), 1)


@compile_vector_kernel
def _sweep_nodes(
    indptr: Array,
    neighbors: Array,
    reverse_arcs: Array,
    layer_weights: Array,
    arc_counts: Array,
    excess_affinities: Array,
    log_affinities: Array,
    external_field: Array,
    log_prior: Array,
    prior_rows: Array,
    powers: Array,
    free: Array,
    sample_step: int,
    posterior: Array,
    edge_log_likelihood: Array,
    top_labels: Array,
    messages: Array,
    pair_weights: Array,
    certain_counts: Array,
    field: Array,
    product: Array,
    ranking: Array,
) -> tuple[float, float]:
    """Run one asynchronous sweep.

    ``messages[arc]`` holds the cavity probabilities of the ``top_labels`` of the arc's source.
    ``external_field`` is the term of the non-edges for each unit of degree. Arcs between certain
    nodes are only counted, in ``certain_counts``. The last three arrays are work space.
    """
    n, K = posterior.shape
    layer_count = len(indptr)
    prefetch_stop = len(neighbors) - 2 * PREFETCH_DISTANCE if n >= PREFETCH_MIN_NODES else 0
    one = np.float32(1)
    min_factor = np.float32(MIN_FACTOR)
    log_likelihood = 0.0
    total_change = 0.0
    for i in range(n):
        # Step 1: the log-likelihood of i's edges and non-edges, for each community.
        for k in range(K):
            field[k] = 0
            product[k] = 1
        for layer in range(layer_count):
            weight = np.float32(layer_weights[layer])
            start, stop = np.uint64(indptr[layer, i]), np.uint64(indptr[layer, i + 1])
            factor_count = 0
            for arc in range(start, stop):
                if np.int64(arc) < prefetch_stop:
                    ahead = np.uint64(arc + np.uint64(PREFETCH_DISTANCE))
                    prefetch_row(top_labels, neighbors[ahead + np.uint64(PREFETCH_DISTANCE)])
                    is_uncertain = top_labels[neighbors[ahead], 1] < K
                    prefetch_row(messages, reverse_arcs[ahead] * is_uncertain)
                j = neighbors[arc]
                b0, b1 = top_labels[j, 0], top_labels[j, 1]
                if b1 == K:
                    for k in range(K):
                        field[k] += weight * log_affinities[layer, b0, k]
                else:
                    b2, b3 = top_labels[j, 2], top_labels[j, 3]
                    source = reverse_arcs[arc]
                    p0, p1 = messages[source, 0], messages[source, 1]
                    p2, p3 = messages[source, 2], messages[source, 3]
                    for k in range(K):
                        factor = one + (
                            p0 * excess_affinities[layer, b0, k]
                            + p1 * excess_affinities[layer, b1, k]
                            + p2 * excess_affinities[layer, b2, k]
                            + p3 * excess_affinities[layer, b3, k]
                        )
                        product[k] *= factor if factor > min_factor else min_factor
                    factor_count += 1
                if factor_count == FACTORS_PER_LOG or (factor_count and stop - arc == 1):
                    for k in range(K):
                        field[k] += weight * log(product[k])
                        product[k] = 1
                    factor_count = 0
            weighted_degree = weight * np.float32(stop - start)
            for k in range(K):
                field[k] += weighted_degree * external_field[layer, k]
        if i % sample_step == 0:
            for k in range(K):
                edge_log_likelihood[i // sample_step, k] = field[k]

        # Step 2: its marginal, and that marginal's effect on the external field.
        prior_row = prior_rows[i]
        power = powers[i]
        if free[i]:
            marginal = product
            max_log_marginal = -np.inf
            for k in range(K):
                marginal[k] = power * field[k] + log_prior[prior_row, k]
                if marginal[k] > max_log_marginal:
                    max_log_marginal = marginal[k]
            normalizer = 0.0
            for k in range(K):
                difference = np.float32(marginal[k] - max_log_marginal)
                marginal[k] = exp(difference) if difference > MIN_LOG_RATIO else MIN_PROBABILITY
                normalizer += marginal[k]
            log_likelihood += max_log_marginal + log(normalizer)
            scale = 1 / normalizer
            for b in range(K):
                probability = marginal[b] * scale
                log_likelihood += (1 - power) * probability * field[b]
                change = probability - posterior[i, b]
                posterior[i, b] = probability
                if abs(change) > MIN_MESSAGE_PROBABILITY:
                    total_change += abs(change) / 2
                    for layer in range(layer_count):
                        degree = indptr[layer, i + 1] - indptr[layer, i]
                        fraction_change = change * degree / arc_counts[layer]
                        for k in range(K):
                            external_field[layer, k] -= fraction_change * (
                                1 + excess_affinities[layer, b, k]
                            )
        else:
            for k in range(K):
                prior_term = log_prior[prior_row, k] if log_prior[prior_row, k] > -20 else -20
                log_likelihood += posterior[i, k] * (field[k] + prior_term)

        # Step 3: its most probable communities, by insertion sort.
        top_count = 0
        for k in range(K):
            if posterior[i, k] > MIN_MESSAGE_PROBABILITY:
                position = top_count
                top_count += top_count < MESSAGE_WIDTH
                while position and posterior[i, ranking[position - 1]] < posterior[i, k]:
                    ranking[position] = ranking[position - 1]
                    position -= 1
                ranking[position] = k
        for s in range(MESSAGE_WIDTH):
            top_labels[i, s] = ranking[s] if s < top_count else K
        total_mass = 0.0
        for s in range(top_count):
            total_mass += posterior[i, ranking[s]]
        remaining_mass = np.float32(1 - total_mass if total_mass < 1 else 0)

        # Step 4: its message along each edge, which is the marginal without that edge's factor.
        for layer in range(layer_count):
            edge_terms = 1.0
            for arc in range(np.uint64(indptr[layer, i]), np.uint64(indptr[layer, i + 1])):
                j = neighbors[arc]
                b0, b1 = top_labels[j, 0], top_labels[j, 1]
                if top_count == 1 and b1 == K:
                    certain_counts[layer, ranking[0], b0] += 1
                    continue
                b2, b3 = top_labels[j, 2], top_labels[j, 3]
                if b1 < K:
                    source = reverse_arcs[arc]
                    p0, p1 = messages[source, 0], messages[source, 1]
                    p2, p3 = messages[source, 2], messages[source, 3]
                else:
                    p0 = one
                    p1 = p2 = p3 = np.float32(0)
                cavity_total = edge_term = remaining_mass
                for s in range(top_count):
                    a = ranking[s]
                    excess = (
                        p0 * excess_affinities[layer, a, b0]
                        + p1 * excess_affinities[layer, a, b1]
                        + p2 * excess_affinities[layer, a, b2]
                        + p3 * excess_affinities[layer, a, b3]
                    )
                    excess = excess if excess > min_factor - one else min_factor - one
                    pair_weight = posterior[i, a] / (one + excess)
                    edge_term += pair_weight
                    pair_weights[layer, a, b0] += pair_weight * p0
                    pair_weights[layer, a, b1] += pair_weight * p1
                    pair_weights[layer, a, b2] += pair_weight * p2
                    pair_weights[layer, a, b3] += pair_weight * p3
                    field[s] = posterior[i, a] / (one + np.float32(power) * excess)
                    cavity_total += field[s]
                if top_count > 1:
                    for s in range(top_count):
                        messages[arc, s] = field[s] / cavity_total
                edge_terms *= float(edge_term)
                if not 1e-200 < edge_terms < 1e200:
                    log_likelihood += layer_weights[layer] * log(edge_terms) / 2
                    edge_terms = 1.0
            log_likelihood += layer_weights[layer] * log(edge_terms) / 2
    return log_likelihood, total_change
