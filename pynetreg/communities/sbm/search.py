"""Fit the block model from every start, and keep the best fit of each source by the criterion."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy import ndarray as Array

from pynetreg.communities.sbm import tuning
from pynetreg.communities.sbm.agglomeration import (
    find_modular_partition,
    merge_to_count,
    propose_modular_starts,
)
from pynetreg.communities.sbm.criterion import (
    ScoredFit,
    compute_criterion,
    select_best_fit,
)
from pynetreg.communities.sbm.discriminant import CovariateModel
from pynetreg.communities.sbm.embedding import cluster_embedding
from pynetreg.communities.sbm.graph import LayeredGraph
from pynetreg.communities.sbm.initialization import propose_spectral_starts
from pynetreg.communities.sbm.joint_search import JointSearch
from pynetreg.communities.sbm.model import BlockModelFit, ModelData, fit_block_model
from pynetreg.communities.sbm.partitions import (
    is_duplicate,
    keep_largest_communities,
)
from pynetreg.exceptions import warn_user
lazy from pynetreg.communities.sbm.cluster_count import estimate_cluster_count


class Selection(NamedTuple):
    """The best fit to the "links", to the "covariates" and to "both", and which of them wins."""

    fits: dict[str, BlockModelFit]
    criteria: dict[str, float]
    source: str

    @property
    def best(self) -> BlockModelFit:
        """The fit with the highest criterion."""
        return self.fits[self.source]


class ModelSelector:
    """The search's data, with the precomputed results shared across values of K."""

    def __init__(self, graph: LayeredGraph, covariates: CovariateModel | None, seed: int) -> None:
        self.graph = graph
        self.covariates = covariates
        self.seed = seed
        if not graph.arc_count:
            return
        # Any grouping of fragments explains their edges, so links-only fits exclude them.
        self.core = graph.remove_fragments()
        self.modular = find_modular_partition(self.core, np.random.default_rng(seed))
        if len(graph.layers) > 1 and self.modular.evidence <= 0:
            # If each layer is confined to one community, per-layer degrees absorb the structure.
            merged = self.core.merge_layers()
            modular = find_modular_partition(merged, np.random.default_rng(seed))
            if modular.evidence > 0:
                self.graph = graph.merge_layers()
                self.core = merged
                self.modular = modular

    def select_fits(self, K: int | None, *, allow_modes: bool = True) -> Selection:
        """Fit each source with K communities (estimated if None), and select a source.

        With ``allow_modes``, a two-mode network without communities is split into its modes.
        """
        rng = np.random.default_rng([self.seed, 1])
        scored_fits = {}
        if self.graph.arc_count:
            best = select_best_fit(self._fit_links(K, rng), K)
            scored_fits["links"] = self._fall_back_to_modes(best, K) if allow_modes else best
        if self.covariates is not None:
            fit = _fit_covariates(self.covariates, K, rng)
            scored_fits["covariates"] = ScoredFit(fit, compute_criterion(fit))
            if self.graph.arc_count:
                search = JointSearch(self.graph, self.covariates, scored_fits["links"], K, rng)
                scored_fits["both"] = search.select_fit(fit.labels)
        fits = {source: scored.fit for source, scored in scored_fits.items()}
        if K is None:  # no count has to be met, so emptied communities are not restored
            fits = {
                source: replace(fit, labels=fit.posterior.argmax(axis=1).astype(np.int32))
                for source, fit in fits.items()
            }
        criteria = {source: scored.criterion for source, scored in scored_fits.items()}
        # If no criterion exceeds the tolerance, default to the covariates.
        sources = [source for source in ("covariates", "links", "both") if source in fits]
        source = max(sources, key=criteria.__getitem__)
        if criteria[source] <= tuning.LIKELIHOOD_TOLERANCE:
            source = sources[0]
        if "links" in fits:
            fits["links"] = self._complete_links_fit(fits["links"], K, source)
        return Selection(fits, criteria, source)

    def _complete_links_fit(self, fit: BlockModelFit, K: int | None, source: str) -> BlockModelFit:
        """Label non-core nodes by their covariates, or assign all fragments to one community."""
        is_outside = self.core.degrees == 0
        if source == "links" and self.covariates is not None and is_outside.any():
            data = ModelData(self.graph, self.covariates)
            extended_fit = fit_block_model(
                data, np.where(is_outside, -1, fit.labels), fixed=~is_outside
            )
            posterior = fit.posterior * ~is_outside[:, None]
            posterior[is_outside, : extended_fit.posterior.shape[1]] = extended_fit.posterior[
                is_outside
            ]
            return replace(fit, posterior=posterior, labels=extended_fit.labels)
        fragments = self.graph.fragments
        if K is None and fragments.any():
            posterior = np.column_stack([fit.posterior * ~fragments[:, None], fragments])
            labels = np.where(fragments, fit.posterior.shape[1], fit.labels)
            return replace(fit, posterior=posterior, labels=labels)
        return fit

    def _fall_back_to_modes(self, best: ScoredFit, K: int | None) -> ScoredFit:
        """Return ``best``, or the two modes if K is given and ``best`` shows no communities."""
        modes = self.core.modes
        if K is None or K < 2 or modes is None or best.criterion > 0:
            return best
        mode_sizes = np.bincount(modes[self.core.degrees > 0])
        is_complete = self.core.union.nnz == 2 * mode_sizes.prod()
        if K > 2 and not is_complete:
            return best
        is_clear = best.fit.occupancy == 1 and best.fit.confidence > tuning.MIN_AGREEMENT
        if is_clear or best.fit.is_informative:
            return best
        fit = fit_block_model(ModelData(self.core), np.where(self.core.degrees > 0, modes, -1))
        return ScoredFit(fit, compute_criterion(fit))

    def _fit_links(self, K: int | None, rng: np.random.Generator) -> Iterator[BlockModelFit]:
        """Yield fits to the edges alone."""
        graph = self.core
        modular = self.modular
        data = ModelData(graph, modes=graph.modes)
        is_decisive = modular.evidence > (0 if graph.is_large else graph.decisive_evidence)
        if K is None and is_decisive:
            yield fit_block_model(
                data, self._split_by_component(modular.labels), tolerance=tuning.DECISIVE_TOLERANCE
            )
            return
        starts = propose_modular_starts(graph, modular, K, rng)
        if not (is_decisive and (K == modular.K or graph.is_large)):
            starts = chain(starts, propose_spectral_starts(graph, K, rng))
        seen_partitions: list[Array] = []
        for initial_labels in starts:
            if not is_duplicate(initial_labels, seen_partitions):
                fit = fit_block_model(
                    data, initial_labels if K else self._split_by_component(initial_labels)
                )
                seen_partitions += [initial_labels, fit.labels]
                yield fit

    def _split_by_component(self, labels: Array) -> Array:
        """Split communities by connected component, up to MAX_COMMUNITIES."""
        is_linked = self.core.degrees > 0
        component_label_keys = self.core.components.astype(np.int64) * (labels.max() + 2) + labels
        labels = np.full(len(labels), -1, np.int32)
        labels[is_linked] = pd.factorize(component_label_keys[is_linked])[0]
        max_community_count = tuning.MAX_COMMUNITIES - int(self.graph.fragments.any())
        if labels.max() >= max_community_count:
            warn_user(
                f"The links show more than the limit of {tuning.MAX_COMMUNITIES} communities, "
                "so some were merged."
            )
            labels = keep_largest_communities(labels, 2 * max_community_count)
            labels = next(merge_to_count(self.core, labels, max_community_count))
        return labels


def _fit_covariates(
    covariates: CovariateModel, K: int | None, rng: np.random.Generator
) -> BlockModelFit:
    """Return the fit without edges, from k-means on the principal components."""
    K = K or estimate_cluster_count(covariates, rng)
    initial_labels = cluster_embedding(covariates.get_embedding(K), K, rng)
    data = ModelData(LayeredGraph([], covariates.n), covariates)
    return fit_block_model(data, initial_labels, max_iterations=tuning.MIN_ITERATIONS)
