"""Moran's I of regression residuals (Cliff and Ord 1981; for 2SLS, Anselin and Kelejian 1997).

I = e'Ue / e'e for U = (W + W') / 2. Its moments are traces of U and the residual projection I - H.
"""

from itertools import chain
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import ndtr

from pynetreg.linalg.csr import CSRMatrix
from pynetreg.regression.covariance.network.spatial_weights import (
    SpatialWeights,
    has_repeated_nodes,
)
from pynetreg.regression.estimators.absorption import FixedEffectsAbsorber, has_explicit_basis
from pynetreg.regression.estimators.projection import ProjectionEstimate
lazy from pynetreg.regression.estimators.iv import InstrumentalEstimate


class MoranTest(NamedTuple):
    """Moran's I of the residuals along the links, against the alternative that it is greater.

    Attributes
    ----------
    moran_i : float
        Approximately the slope of the neighbours' mean residual on the node's residual.
    expectation, variance : float
        The moments of `moran_i` under independent normal errors.
    statistic : float
        The standard deviate, z.
    pvalue : float
        One-sided.
    """

    moran_i: float
    expectation: float
    variance: float
    statistic: float
    pvalue: float


UNDEFINED_TEST = MoranTest(np.nan, np.nan, np.nan, np.nan, np.nan)


def compute_residual_moran(
    estimate: ProjectionEstimate, layer: CSRMatrix | None = None
) -> MoranTest:
    """Compute Moran's test of the residuals on ``layer`` (default: the sum of all layers)."""
    design = estimate.design
    residuals = estimate.residuals
    has_residuals = residuals.any() and not estimate.is_perfect_fit
    if (
        has_repeated_nodes(design)
        or not has_explicit_basis(design.fixed_effects)
        or not has_residuals
    ):
        return UNDEFINED_TEST
    if layer is None:
        layer = design.network.flatten().matrices[0]
    weights = SpatialWeights(layer, design.node_positions)
    absorber = estimate.transform.absorber
    df = int(np.count_nonzero(weights.degrees)) - estimate.rank  # spdep doesn't count isolates
    if absorber:
        df -= absorber.compute_rank()
    if df < 1:
        return UNDEFINED_TEST

    U = _build_symmetrized_lag_matrix(weights)
    lag = U @ residuals
    residual_ss = residuals @ residuals
    moran_i = float(residuals @ lag / residual_ss)
    trace, trace_of_square = _compute_traces(U, estimate.basis, absorber)
    expectation = trace / df
    second_moment = (2 * trace_of_square + trace**2) / (df * (df + 2))
    variance = second_moment - expectation**2
    if design.instruments is not None:
        assert isinstance(estimate, InstrumentalEstimate)
        # Estimation error in the endogenous coefficients adds to the variance of I.
        gradient = 2 * lag @ (estimate.transformed_W - estimate.regressors) @ estimate.bread
        variance += float(gradient @ gradient / (residual_ss * estimate.df_resid))
    # In a complete graph, I is the same for any residuals.
    is_constant = not variance > 1e-9 * second_moment > 0
    statistic = np.nan if is_constant else (moran_i - expectation) / variance**0.5
    return MoranTest(moran_i, expectation, variance, statistic, float(ndtr(-statistic)))


def _build_symmetrized_lag_matrix(weights: SpatialWeights) -> sp.csr_array:
    """Build U = (W + W') / 2. A is symmetric, so W' = AD⁻¹ has the sparsity pattern of W."""
    A = weights.A.csr
    U = weights.build_lag_matrix()
    U.data = (U.data + A.data * weights.inverse_degrees[A.indices, 0]) / 2
    return U


def _compute_traces(
    U: sp.csr_array, basis: np.ndarray, absorber: FixedEffectsAbsorber | None
) -> tuple[float, float]:
    """Compute tr((I - H)U) and tr(((I - H)U)²) = |U|² - 2|UH|² + |HUH|², in Frobenius norms.

    H has an orthonormal basis of a sparse part, for the largest fixed effect, and dense blocks.
    """
    trace = 0.0
    trace_of_square = U.data @ U.data
    if absorber:
        product = U @ absorber.primary
        sparse_block = absorber.primary.T @ product
        trace -= sparse_block.trace()
        trace_of_square += (sparse_block**2).sum() - 2 * (product**2).sum()
    for block in chain([basis], absorber.iterate_secondary_columns() if absorber else []):
        product = U @ block
        trace -= np.sum(block * product)
        trace_of_square += np.sum((basis.T @ product) ** 2) - 2 * np.sum(product**2)
        if absorber:
            # HUH is symmetric, so the off-diagonal (sparse, dense) block is added twice.
            trace_of_square += absorber.compute_projected_square(product)
            trace_of_square += np.sum((absorber.primary.T @ product) ** 2)
    return float(trace), float(trace_of_square)
