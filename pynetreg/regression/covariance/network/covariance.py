"""The sandwich covariance for errors that depend along edges and have unequal variances.

The errors' covariance is Ω = S (Σ w_k R_k R_k') S, plus any random intercept. The diagonal S is a
function of the covariates (`variance_function`), each R_k is a graph filter (`error_processes`),
and the variance components w are fitted to the periodogram of the standardised residuals
(`variance_components`). The meat is L'ΩL for the estimate's loadings L, and the degrees of freedom
are Satterthwaite's (1946).
"""

import numpy as np

from pynetreg.data.names import format_names
from pynetreg.regression.covariance.base import Covariance
from pynetreg.regression.covariance.cluster import check_cluster_counts
from pynetreg.regression.covariance.network.expected_periodograms import ExpectedPeriodograms
from pynetreg.regression.covariance.network.layer_selection import select_spatial_weights
from pynetreg.regression.covariance.network.random_intercept import (
    RandomIntercept,
    compute_relative_sqrt_weights,
)
from pynetreg.regression.covariance.network.spatial_weights import (
    SpatialWeights,
    has_repeated_nodes,
)
from pynetreg.regression.covariance.network.variance_components import (
    MIN_DF,
    average_subsets,
    fit_whittle,
)
from pynetreg.regression.covariance.network.variance_function import (
    VarianceFunction,
    build_variance_features,
    fit_variance_function,
)
from pynetreg.regression.design.design import Design
from pynetreg.regression.design.groups import GroupVariable
from pynetreg.regression.estimators.absorption import FixedEffectsAbsorber
from pynetreg.regression.estimators.projection import ProjectionEstimate

FGLS_ITERATIONS = 2
CACHE_ATTRIBUTE = "network_error_model"


def compute_network_covariance(estimate: ProjectionEstimate) -> Covariance:
    """Compute the covariance under network dependence, heteroskedasticity and group effects."""
    # Cached on the estimate, so that `replace_scores` passes it to its copies.
    if CACHE_ATTRIBUTE not in vars(estimate):
        check_network_design(estimate.design)
        weights = select_spatial_weights(estimate)
        vars(estimate)[CACHE_ATTRIBUTE] = NetworkErrorModel(estimate, weights)
    error_model = vars(estimate)[CACHE_ATTRIBUTE]
    meat, df = error_model.compute_meat(estimate)

    description = "allow for unequal variances and dependence along links"
    group_noun = "groups" if estimate.design.clusters else "communities"
    if error_model.intercept:
        description += f", and within {group_noun}"
    notes: tuple[str, ...] = ()
    if estimate.loadings is estimate.basis and np.isnan(df).any():
        names = [estimate.names[k] for k in estimate.kept[np.isnan(df)]]
        notes = (
            f"No standard error for {format_names(names, 8)}: such a term compares whole "
            f"{group_noun}, and the model has as many of these terms as there are {group_noun}, "
            f"which leaves no degree of freedom for the variance between {group_noun}.",
        )
    return Covariance(meat, df, "network", description, notes)


def check_network_design(design: Design) -> None:
    """Raise if the network covariance does not apply to this design."""
    check_cluster_counts(design.clusters)
    if has_repeated_nodes(design):
        raise ValueError(
            'cov_type="network" needs one row for each node, but the rows in this fit repeat '
            'nodes. Use cov_type="cluster", with the node or its village as groups=, or fit one '
            "period with subset=."
        )
    if design.clusters and design.community_codes is not None:
        raise ValueError(
            'cov_type="network" includes a random intercept for the communities, and cannot '
            "include a second for groups. Omit groups=, or pass those labels as communities=."
        )


def get_intercept_groups(design: Design) -> GroupVariable | None:
    """Return the clusters, else the communities if there are at least two, else None."""
    if design.clusters:
        return design.clusters[0]
    if design.community_codes is None:
        return None
    communities = GroupVariable.from_labels("community", design.community_codes)
    return communities if communities.level_count > 1 else None


class NetworkErrorModel:
    """Precomputed design and graph quantities, reusable for any residuals and loadings."""

    def __init__(self, estimate: ProjectionEstimate, weights: SpatialWeights) -> None:
        design = estimate.design
        groups = get_intercept_groups(design)
        self.intercept = None if groups is None else RandomIntercept(groups, estimate)
        # The indicators that are projected out of the residuals before the periodogram is taken.
        self._absorbed_groups = design.fixed_effects
        estimable_intercept = None
        if self.intercept and self.intercept.df:
            estimable_intercept = self.intercept
            self._absorbed_groups += (self.intercept.groups,)
        self.periodograms = ExpectedPeriodograms(weights, estimate, estimable_intercept)
        self._leverage = estimate.leverage
        # The mean of a binary response determines its variance.
        is_binary = not estimate.is_linear and np.isin(design.y, (0, 1)).all()
        self._features = None if is_binary else build_variance_features(estimate)

    def compute_meat(self, estimate: ProjectionEstimate) -> tuple[np.ndarray, np.ndarray]:
        """Compute L'ΩL, and the degrees of freedom of each direction: NaN if there are none."""
        direction_count = estimate.loadings.shape[1]
        meat = np.zeros((direction_count, direction_count))
        df = np.full(len(estimate.directions), float(estimate.df_resid))
        # Replaced residuals can be of any magnitude, and the fit takes their fourth powers.
        if residual_scale := np.abs(estimate.residuals).max():
            rescaled_estimate = estimate.replace_scores(
                residuals=estimate.residuals / residual_scale
            )
            meat, satterthwaite_df = self._fit_meat(rescaled_estimate)
            meat *= residual_scale**2
            df = np.fmin(np.maximum(satterthwaite_df, MIN_DF), df)
        if self.intercept:
            df[self.intercept.find_between_contrasts(estimate)] = self.intercept.df or np.nan
        return meat, df

    def _fit_meat(self, estimate: ProjectionEstimate) -> tuple[np.ndarray, np.ndarray]:
        """Fit the variance function and the components; return the meat and Satterthwaite's df."""
        periodograms = self.periodograms
        within_residuals, between_ss = periodograms.split_residuals(estimate.residuals)
        observed_bins = periodograms.compute_observed(within_residuals, between_ss)
        whittle_fit = fit_whittle(periodograms.expected, observed_bins, periodograms.bin_df)

        variance_function = None
        scales = np.ones(estimate.row_count)
        row_df = periodograms.row_df
        for _ in range(FGLS_ITERATIONS):
            if self._features is None or not within_residuals.any():
                break
            # Dependence itself induces heteroskedasticity, so divide by the fitted variances.
            error_variances = periodograms.compute_error_variances(whittle_fit.variances)
            squared_terms = (scales * within_residuals) ** 2 / error_variances
            design_effect = periodograms.compute_design_effect(whittle_fit.variances)
            variance_function = fit_variance_function(
                squared_terms, row_df, self._features, self._absorbed_groups, design_effect
            )
            scales = variance_function.scales
            within_residuals, leverage = self._standardize_residuals(estimate, scales)
            row_df = periodograms.row_df * (1 - leverage) / np.maximum(1 - self._leverage, 1e-9)
            observed_bins = periodograms.compute_observed(within_residuals, between_ss)
            whittle_fit = fit_whittle(periodograms.expected, observed_bins, periodograms.bin_df)

        components = average_subsets(whittle_fit, periodograms)
        meats = periodograms.compute_meats(components.indices, estimate.loadings, scales)
        directions = estimate.directions
        inverse_df = components.compute_inverse_df(np.sum(directions @ meats * directions, axis=2))
        if variance_function is not None:
            inverse_df += _compute_scale_errors(estimate, variance_function, error_variances) / 2
        return np.tensordot(components.variances, meats, 1), 1 / inverse_df

    def _standardize_residuals(
        self, estimate: ProjectionEstimate, scales: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the feasible GLS residuals divided by ``scales``, and the GLS leverage."""
        columns = np.column_stack([estimate.basis, estimate.residuals]) / scales[:, None]
        sqrt_weights = compute_relative_sqrt_weights(estimate) / scales
        leverage = np.zeros(len(scales))
        if fixed_effects := estimate.design.fixed_effects:
            absorber = FixedEffectsAbsorber(fixed_effects, sqrt_weights)
            columns = absorber.absorb_block(columns)
            leverage += absorber.compute_leverage()
        basis = np.linalg.qr(columns[:, :-1]).Q
        leverage += np.einsum("ij,ij->i", basis, basis)
        residuals = columns[:, -1] - basis @ (basis.T @ columns[:, -1])
        if self.periodograms.intercept:
            absorber = FixedEffectsAbsorber(self._absorbed_groups, sqrt_weights)
            residuals = absorber.absorb_block(residuals)
        return residuals, leverage.clip(0, 1)


def _compute_scale_errors(
    estimate: ProjectionEstimate, variance_function: VarianceFunction, error_variances: np.ndarray
) -> np.ndarray:
    """Compute the variance that the fitted scales add to the log variance of each direction."""
    squared_terms = (
        estimate.loadings @ estimate.directions.T * variance_function.scales[:, None]
    ) ** 2
    squared_terms *= error_variances[:, None]
    return variance_function.compute_log_variance_error(squared_terms / squared_terms.sum(axis=0))
