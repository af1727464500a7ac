"""The search for the best fit to the edges and the covariates together."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy import ndarray as Array

from pynetreg.cluster.louvain import renumber_labels
from pynetreg.communities.sbm import tuning
from pynetreg.communities.sbm.criterion import (
    ScoredFit,
    estimate_covariate_weights,
    select_best_fit,
)
from pynetreg.communities.sbm.discriminant import CovariateModel
from pynetreg.communities.sbm.graph import LayeredGraph
from pynetreg.communities.sbm.initialization import JointEmbedding
from pynetreg.communities.sbm.model import BlockModelFit, ModelData, fit_block_model
from pynetreg.communities.sbm.partitions import count_communities, is_duplicate


class JointSearch:
    """One search, with K communities or an estimated number, given the best fit to the edges."""

    def __init__(
        self,
        graph: LayeredGraph,
        covariates: CovariateModel,
        links: ScoredFit,
        K: int | None,
        rng: np.random.Generator,
    ) -> None:
        self._data = ModelData(graph, covariates, modes=links.fit.data.modes)
        self._covariates = covariates
        self._embedding = JointEmbedding(graph, covariates)
        self._links = links
        self._K = K
        self._rng = rng

    def select_fit(self, covariate_labels: Array) -> ScoredFit:
        """Fit from each source's partition and from joint embeddings, and return the best."""
        is_in_core = self._links.fit.data.graph.degrees > 0
        links_start = renumber_labels(np.where(is_in_core, self._links.fit.labels, -1))
        fits = [fit_block_model(self._data, links_start)]
        seen_partitions = [fits[0].labels]
        for start in self._propose_starts(covariate_labels):
            fits += self._fit_from(start, seen_partitions)
            if len(seen_partitions) == 1:  # two independent starts agree
                break
        is_ambiguous = len(seen_partitions) > 1
        weights = estimate_covariate_weights(self._covariates, fits, self._links.criterion)
        best = select_best_fit(fits, self._K, weights)
        if not (is_ambiguous and self._K and self._K > 2 and self._embedding.correlations.size):
            return best
        start = self._embedding.propose_split_merge(best.fit.posterior)
        if count_communities(start) < self._K:  # its fit would avoid the penalty for occupancy
            return best
        return select_best_fit([best.fit, fit_block_model(self._data, start)], self._K, weights)

    def _propose_starts(self, covariate_labels: Array) -> Iterator[Array]:
        """Yield initial labels from the joint embedding and from the covariates."""
        embedding = self._embedding
        K = self._K or embedding.estimate_count()
        if K > 1 and embedding.correlations.size:
            yield embedding.propose_canonical_start(K, self._rng)
        if count_communities(covariate_labels) > 1:
            yield renumber_labels(covariate_labels)
        if K > 1:
            yield embedding.propose_smoothed_start(K, self._rng)
        if self._K:
            yield embedding.propose_concatenated_start(K, self._rng)

    def _fit_from(self, start: Array, seen_partitions: list[Array]) -> Iterator[BlockModelFit]:
        """Fit with tempered edges, so that they don't override the start, and then without.

        A partition in ``seen_partitions`` is not fitted again, and a new one is appended.
        """
        if is_duplicate(start, seen_partitions):
            return
        fit = fit_block_model(replace(self._data, edge_correlation=tuning.EDGE_CORRELATION), start)
        # Keep the tempered fit only if tempering increases the shared information.
        if fit.shared_information > fit.untempered_information + tuning.LIKELIHOOD_TOLERANCE:
            yield fit
        if not is_duplicate(fit.labels, seen_partitions):
            seen_partitions.append(fit.labels)
            yield fit_block_model(self._data, fit.labels)
