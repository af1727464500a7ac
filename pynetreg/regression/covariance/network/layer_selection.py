"""Selection of the layer and direction of the error dependence, by restricted likelihood."""

from collections.abc import Iterable, Iterator

import numpy as np

from pynetreg.linalg.csr import CSRMatrix
from pynetreg.regression.covariance.network.spatial_weights import SpatialWeights
from pynetreg.regression.design.design import Design
from pynetreg.regression.estimators.projection import ProjectionEstimate

MIN_LOGLIK_GAIN = 3.0  # required to replace the symmetrised sum of the layers
RHO_GRID = np.linspace(0.05, 0.95, 10)


class CandidateGraph:
    """One layer or the sum of all layers, with a direction, restricted to the nodes in the fit."""

    def __init__(self, layer: CSRMatrix, direction: str | None, design: Design) -> None:
        self.layer = layer
        self.direction = direction
        self._W = SpatialWeights(layer, design.node_positions, direction).build_lag_matrix()
        self._trace_of_square = self._W.multiply(self._W.T).sum()

    def build_weights(self) -> SpatialWeights:
        """Build the spatial weights among all nodes."""
        return SpatialWeights(self.layer, direction=self.direction)

    def compute_loglik(self, columns: np.ndarray) -> float:
        """Maximise the restricted log-likelihood of errors (I - ρW)⁻¹u, for the columns (Q, e)."""
        row_count, rank = columns[:, :-1].shape
        rho = RHO_GRID[:, None, None]
        lag = self._W @ columns
        cross_product = columns.T @ lag
        gram = (
            columns.T @ columns - rho * (cross_product + cross_product.T) + rho**2 * (lag.T @ lag)
        )
        design_logdet = np.linalg.slogdet(gram[:, :rank, :rank])[1]
        log_rss = np.linalg.slogdet(gram)[1] - design_logdet
        jacobian = self._trace_of_square * np.log1p(-(RHO_GRID**2))  # 2 log|I - ρW|, to order 2
        return float(np.max(jacobian - design_logdet - (row_count - rank) * log_rss)) / 2


def iterate_candidates(design: Design) -> Iterator[CandidateGraph]:
    """Yield the symmetrised sum of the layers, and then every other layer and direction."""
    network = design.network
    layers = network.flatten().matrices + (network.matrices if network.n_layers > 1 else ())
    for layer in layers:
        for direction in [None] if layer.symmetric else [None, "out", "in"]:
            yield CandidateGraph(layer, direction, design)


def select_candidate(
    candidates: Iterable[CandidateGraph], estimate: ProjectionEstimate
) -> CandidateGraph:
    """Return the candidate of maximum log-likelihood, with MIN_LOGLIK_GAIN added to the first."""
    columns = np.column_stack([estimate.basis, estimate.residuals])

    def compute_score(indexed_candidate: tuple[int, CandidateGraph]) -> float:
        index, candidate = indexed_candidate
        return candidate.compute_loglik(columns) + (MIN_LOGLIK_GAIN if index == 0 else 0)

    return max(enumerate(candidates), key=compute_score)[1]


def select_spatial_weights(estimate: ProjectionEstimate) -> SpatialWeights:
    """Select the spatial weights that best fit the residuals of ``estimate``."""
    network = estimate.design.network
    has_one_candidate = network.n_layers == 1 and network.matrices[0].symmetric
    if has_one_candidate or estimate.is_perfect_fit:
        return SpatialWeights(network.flatten().matrices[0])
    return select_candidate(iterate_candidates(estimate.design), estimate).build_weights()
