"""Differences of average predictions, and their standard errors by the delta method.

A difference depends on the coefficients and, in a nonlinear model, on the absorbed fixed effects.
To first order it is a'e for a vector a over the weighted errors e, so any registered covariance
gives its variance.
"""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pynetreg.regression.covariance.registry import compute_covariance
from pynetreg.regression.estimators.absorption import sum_level_effects
from pynetreg.regression.estimators.perfect_fit import drop_perfectly_fitted_rows
from pynetreg.regression.estimators.projection import ProjectionEstimate
from pynetreg.regression.fitted_model import FittedModel
lazy from pynetreg.regression.estimators.glm import GeneralizedEstimate

ESTIMABILITY_TOLERANCE = 1e-5  # relative to the change in the columns that make up an aliased one
ROUNDING_TOLERANCE = 1e-13  # relative to those columns themselves


class MeanDifference(NamedTuple):
    """A difference of two average predictions, with its derivatives."""

    value: float
    gradient: np.ndarray  # with respect to the estimated coefficients
    row_gradient: np.ndarray | None  # with respect to each row's fixed effects, if it has any
    is_changed: np.ndarray  # the estimated coefficients whose columns differ in the two designs


class AveragePrediction:
    """The mean response over all complete rows, for any counterfactual design.

    Rows that a fixed effect fits exactly are included, as with ``factor(g)``. If a level has
    the constant response 0 or 1, its prediction is constant and contributes 0 to a difference.
    """

    def __init__(self, model: FittedModel, estimate: ProjectionEstimate) -> None:
        self.model = model
        self.estimate = estimate
        self.params = model.params
        self.covariance = model.params_covariance
        complete_design = self.estimate.complete_design
        self.row_count = len(complete_design.y)
        design = complete_design
        self.absorbed_predictor: np.ndarray | float = 0.0
        self.depends_on_effects = (
            bool(complete_design.fixed_effects) and not self.estimate.is_linear
        )
        if self.depends_on_effects:
            assert isinstance(estimate, GeneralizedEstimate)
            design = drop_perfectly_fitted_rows(
                complete_design, estimate.family.response_bounds, drop_singletons=False
            )
            if len(design.y) > estimate.row_count:
                self.estimate = GeneralizedEstimate(design, estimate.family)
            self.absorbed_predictor = sum_level_effects(
                design.fixed_effects, self.estimate.level_effects
            )
        self.rows = design.rows
        self.observed = np.column_stack([design.W, design.offset_or_zeros])
        self.null_vectors = self.estimate.compute_null_vectors()

    def compute_difference(self, low: np.ndarray, high: np.ndarray, width: float) -> MeanDifference:
        """Compute (mean prediction at ``high`` - at ``low``) / ``width``; each is (W, offset)."""
        kept = self.estimate.kept
        is_changed = (low != high).any(axis=0)[:-1]
        divisor = width * self.row_count
        if self.estimate.is_linear:
            change = (high - low).sum(axis=0) / divisor
            value = change[kept] @ self.params + change[-1]
            gradient = change[kept]
            row_gradient = None
        else:
            low_mean, low_slope = self._predict_means(low)
            high_mean, high_slope = self._predict_means(high)
            value = np.sum(high_mean - low_mean) / divisor
            gradient = (high_slope @ high - low_slope @ low)[kept] / divisor
            row_gradient = (high_slope - low_slope) / divisor if self.depends_on_effects else None
        if not self._is_estimable(low[:, :-1], high[:, :-1]):
            value = np.nan
        return MeanDifference(float(value), gradient, row_gradient, is_changed[kept])

    def compute_std_errors(
        self, differences: Sequence[MeanDifference]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Compute each difference's standard error and degrees of freedom."""
        estimate = self.estimate
        covariance = self.covariance
        is_defined = [
            np.isfinite(difference.value)
            and not self.model.lacks_std_error[difference.is_changed].any()
            for difference in differences
        ]
        std_errors = np.full(len(differences), np.nan)
        dfs = np.full(len(differences), np.nan)
        indexes = np.flatnonzero(is_defined).tolist()
        if not indexes:
            return std_errors, dfs
        coordinates = estimate.bread.T @ np.array([differences[k].gradient for k in indexes]).T
        if self.depends_on_effects:
            row_gradients = np.array([differences[k].row_gradient for k in indexes]).T
            loadings, coordinates = np.linalg.qr(
                self._compute_influence(coordinates, row_gradients)
            )
            # fixest's small-sample factors exclude the fixed effects; use those of factor(g).
            estimate = copy.copy(estimate)
            estimate.follows_fixest = False
            estimate = estimate.replace_scores(loadings=loadings)
            covariance = compute_covariance(estimate, self.model.options.cov_type)

        for k, vector in zip(indexes, coordinates.T):
            norm = np.hypot.reduce(np.abs(vector))
            direction = vector / (norm or 1)
            variance = direction @ covariance.meat @ direction
            if variance >= 0:  # a two-way covariance can be indefinite
                std_errors[k] = estimate.scale * norm * np.sqrt(variance)
            involved_params = slice(None) if self.depends_on_effects else differences[k].is_changed
            dfs[k] = np.fmin.reduce(covariance.df[involved_params], initial=np.inf)
            if covariance.compute_wald_reference is not None and np.isfinite(dfs[k]) and norm:
                dfs[k] = covariance.compute_wald_reference(direction[:, None]).df
        return std_errors, dfs

    def _is_estimable(self, low: np.ndarray, high: np.ndarray) -> bool:
        """Return whether the difference is the same for any choice of the aliased columns."""
        if not self.null_vectors.size:
            return True
        observed = self.observed[:, :-1]
        null_magnitudes = np.abs(self.null_vectors)
        rounding_error = ROUNDING_TOLERANCE * np.abs(observed).max(axis=0) @ null_magnitudes
        # A nonlinear difference also depends on the linear predictor at which it is taken.
        references = [high] if self.estimate.is_linear else [high, observed]
        for reference in references:
            change = reference - low
            bounds = (
                rounding_error
                + ESTIMABILITY_TOLERANCE * np.abs(change).max(axis=0) @ null_magnitudes
            )
            if (np.abs(change @ self.null_vectors) > bounds).any():
                return False
        return True

    def _predict_means(self, design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Compute each row's mean, and its derivative with respect to the linear predictor."""
        assert isinstance(self.estimate, GeneralizedEstimate)
        family = self.estimate.family
        W = design[:, self.estimate.kept] if self.null_vectors.size else design[:, :-1]
        predictor = W @ self.params + design[:, -1]
        mean = family.compute_mean(predictor + self.absorbed_predictor)
        return mean, 1 / family.compute_link_derivative(mean)

    def _compute_influence(self, coordinates: np.ndarray, row_gradients: np.ndarray) -> np.ndarray:
        """Compute the influence vectors a, summing the coefficient and fixed-effect components.

        The fixed effects' estimates depend directly on the errors, and indirectly on the
        coefficients through the projection of W on the fixed effects.
        """
        estimate = self.estimate
        assert estimate.transform.root_weights is not None
        weighted = row_gradients / estimate.transform.root_weights[:, None]
        indirect_gradient = estimate.W.T @ row_gradients - estimate.regressors.T @ weighted
        direct_influence = weighted - estimate.transform.absorb_effects(weighted)
        return (
            estimate.basis @ (coordinates - estimate.bread.T @ indirect_gradient) + direct_influence
        )
