"""The variance function of the covariates: multiplicative heteroskedasticity (Harvey 1976).

The log variance is linear in features of the covariates, and is fitted to the squared residuals by
gamma quasi-likelihood. Each coefficient has a Student-t prior, which shrinks noise towards equal
variances and barely shrinks a large effect. The levels of fixed effects, communities and
clusters get moderated variances (Smyth 2004).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from pynetreg.regression.design.groups import GroupVariable
from pynetreg.regression.estimators.projection import ProjectionEstimate

NEWTON_ITERATIONS = 8
BACKFITTING_SWEEPS = 3
PRIOR_DF = 1
# Prior scales of the change in log variance, for an indicator and for one standard deviation. A
# network measure's is smaller, since the error processes already let the variance follow degree.
INDICATOR_PRIOR_SCALE = 0.8
NUMERIC_PRIOR_SCALE = 0.45
MEASURE_PRIOR_SCALE = 0.1
MIN_LEVEL_PRIOR_DF = 4.0
MAX_SCORE = 4.0
# Quantisation merges values within solver tolerance. A prime keeps rationals off bin boundaries.
VALUE_RESOLUTION = 999_983
MAX_STEP = 2.0  # in any row's log variance, in one iteration
MIN_RELATIVE_VARIANCE = 0.02  # a floor, since each residual includes other rows' errors
NORMAL_DISPERSION = 2.0  # the variance of a squared standard normal


class VarianceFunction(NamedTuple):
    """The errors' relative standard deviations, and their uncertainty."""

    scales: np.ndarray  # for each row
    features: np.ndarray  # rows x features, centred
    covariance: np.ndarray  # of the features' coefficients
    level_variances: list[tuple[GroupVariable, np.ndarray]]  # of each level's log variance

    def compute_log_variance_error(self, row_weights: np.ndarray) -> np.ndarray:
        """Compute the delta-method variance of log Σ row_weights_i scales_i², for each column."""
        gradients = self.features.T @ row_weights
        error_variances = np.sum(gradients * (self.covariance @ gradients), axis=0)
        for groups, variances in self.level_variances:
            level_gradients = groups.build_indicators().T @ (row_weights - 1 / len(row_weights))
            error_variances += variances @ level_gradients**2
        return error_variances


def build_variance_features(estimate: ProjectionEstimate) -> np.ndarray:
    """Build centred features of the exogenous columns, in units of their prior scales."""
    design = estimate.design
    endogenous = design.instruments.endogenous_columns if design.instruments else []
    features = []
    for column_index in estimate.kept:
        if column_index not in endogenous:
            is_measure = column_index in design.network_columns
            scale = MEASURE_PRIOR_SCALE if is_measure else NUMERIC_PRIOR_SCALE
            features += _build_column_features(design.W[:, column_index], scale)
    auxiliary_columns = list(design.instruments.values.T) if design.instruments else []
    if design.weights is not None:
        # The weights need not be inverse variances.
        auxiliary_columns.append(np.log(design.weights))
    for column in auxiliary_columns:
        features += _build_column_features(column, NUMERIC_PRIOR_SCALE)
    feature_matrix = np.reshape(features, (len(features), estimate.row_count)).T
    return feature_matrix - feature_matrix.mean(axis=0)


def _build_column_features(column: np.ndarray, numeric_scale: float) -> list[np.ndarray]:
    """Return the indicator of a two-valued column, or else three numeric features.

    They are its z-scores, its normal scores and their absolute values, which describe a monotone
    or a U-shaped variance whatever the column's skew.
    """
    unit_values = (column - column.min()) / (np.ptp(column) or 1)
    quantized_values = np.round(unit_values * VALUE_RESOLUTION)
    _, codes, counts = np.unique(quantized_values, return_inverse=True, return_counts=True)
    if len(counts) == 1:
        return []
    if len(counts) == 2:
        return [INDICATOR_PRIOR_SCALE * codes]
    z_scores = (unit_values - unit_values.mean()) / unit_values.std()
    normal_scores = ndtri((counts.cumsum() - counts / 2) / len(column))[codes]
    features = z_scores, normal_scores, np.abs(normal_scores)
    return [numeric_scale * feature.clip(-MAX_SCORE, MAX_SCORE) for feature in features]


def fit_variance_function(
    squared_residuals: np.ndarray,
    row_df: np.ndarray,
    features: np.ndarray,
    factors: Sequence[GroupVariable],
    design_effect: float,
) -> VarianceFunction:
    """Fit E[squared_residuals] = row_df · scales², up to a constant factor.

    ``design_effect`` is the factor by which dependence reduces their Fisher information.
    """
    # Backfitting: the features are fitted before and after the levels, which they may overlap.
    level_ratios = np.ones(len(squared_residuals))
    level_variances: list[tuple[GroupVariable, np.ndarray]] = []
    variances, covariance = _fit_log_linear_variances(
        squared_residuals, row_df, features, design_effect
    )
    for _ in range(BACKFITTING_SWEEPS if factors else 0):
        level_ratios = np.ones(len(squared_residuals))
        level_variances = []
        for groups in factors:
            ratios, posterior_variances = _moderate_level_variances(
                squared_residuals / (variances * level_ratios), row_df, groups, design_effect
            )
            level_ratios *= ratios[groups.codes]
            level_variances.append((groups, posterior_variances))
        variances, covariance = _fit_log_linear_variances(
            squared_residuals / level_ratios, row_df, features, design_effect
        )
    variances *= level_ratios
    variances = variances / variances.mean() + MIN_RELATIVE_VARIANCE
    scales = np.sqrt(variances / variances.mean())
    return VarianceFunction(scales, features, covariance, level_variances)


def _fit_log_linear_variances(
    squared_residuals: np.ndarray, row_df: np.ndarray, features: np.ndarray, design_effect: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the posterior mean of the relative variances, and the coefficients' covariance.

    Each iteration takes one Newton step, and one EM step for the priors' variances.
    """
    coefficients = np.zeros(features.shape[1])
    prior_variances = np.ones(features.shape[1])
    information = features.T * row_df @ features
    for _ in range(NEWTON_ITERATIONS):
        ratios = squared_residuals * np.exp(-features @ coefficients)
        ratios *= row_df.sum() / ratios.sum()
        dispersion = design_effect * _estimate_dispersion(ratios, row_df)
        prior_precision = np.diag(1 / prior_variances)
        covariance = np.linalg.inv(information / dispersion + prior_precision)
        gradient = features.T @ (ratios - row_df) / dispersion - coefficients / prior_variances
        # Fisher scoring overshoots where squares exceed their means, and Newton's method elsewhere.
        curvature = features.T * np.maximum(ratios, row_df) @ features / dispersion
        step = np.linalg.solve(curvature + prior_precision, gradient)
        coefficients += step * MAX_STEP / max(MAX_STEP, np.abs(features @ step).max())
        prior_variances = (PRIOR_DF + coefficients**2 + covariance.diagonal()) / (PRIOR_DF + 1)
    posterior_variances = np.sum(features @ covariance * features, axis=1)
    return np.exp(features @ coefficients + posterior_variances / 2), covariance


def _moderate_level_variances(
    squared_residuals: np.ndarray, row_df: np.ndarray, groups: GroupVariable, design_effect: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return each level's relative variance by empirical Bayes, and the variance of its log."""
    ratios = squared_residuals * row_df.sum() / squared_residuals.sum()
    level_df = groups.sum_by_level(row_df) + 1e-9
    level_ratios = groups.sum_by_level(ratios) / level_df
    fitted = np.maximum(level_ratios, MIN_RELATIVE_VARIANCE)[groups.codes]
    dispersion = design_effect * _estimate_dispersion(ratios / fitted, row_df)
    # The method of moments, for the variance of the levels' true ratios.
    excess_ss = level_df @ (level_ratios - 1) ** 2 - dispersion * (groups.level_count - 1)
    prior_variance = np.clip(excess_ss / level_df.sum(), 0, dispersion / MIN_LEVEL_PRIOR_DF)
    posterior_variances = prior_variance * dispersion / (prior_variance * level_df + dispersion)
    reliability = posterior_variances * level_df / dispersion
    return 1 + reliability * (level_ratios - 1), posterior_variances


def _estimate_dispersion(ratios: np.ndarray, row_df: np.ndarray) -> float:
    """Estimate the variance of a standardised squared error; at least that of normal errors."""
    return max(NORMAL_DISPERSION, np.sum((ratios - row_df) ** 2) / np.sum(row_df**2))
