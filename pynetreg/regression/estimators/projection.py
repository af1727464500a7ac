"""Estimates whose last step is a weighted least-squares projection: OLS, 2SLS and IRLS."""

import copy
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import solve_triangular

from pynetreg.data.names import format_names
from pynetreg.regression.design.design import Design
from pynetreg.regression.estimators.absorption import FixedEffectsAbsorber
from pynetreg.regression.estimators.base import Estimate
from pynetreg.regression.estimators.least_squares import LeastSquaresSolution


class RowTransform(NamedTuple):
    """The transform that reduces a weighted regression with fixed effects to OLS."""

    root_weights: np.ndarray | None
    absorber: FixedEffectsAbsorber | None

    @classmethod
    def from_design(cls, design: Design, root_weights: np.ndarray | None) -> Self:
        """Build the transform from ``root_weights`` and the fixed effects of ``design``."""
        if not design.fixed_effects:
            return cls(root_weights, None)
        return cls(root_weights, FixedEffectsAbsorber(design.fixed_effects, root_weights))

    def apply_weights(self, values: np.ndarray) -> np.ndarray:
        """Multiply each row of a vector or matrix by the square root of its weight."""
        return values if self.root_weights is None else (values.T * self.root_weights).T

    def absorb_effects(self, weighted: np.ndarray) -> np.ndarray:
        """Remove the fixed effects from values that are already weighted."""
        return weighted if self.absorber is None else self.absorber.absorb_columns(weighted)

    def transform_rows(self, values: np.ndarray) -> np.ndarray:
        """Apply the weights, and then remove the fixed effects."""
        return self.absorb_effects(self.apply_weights(values))


class ProjectionEstimate(Estimate):
    """With the transformed regressors QR, the scores are Q times the residuals, row by row."""

    is_linear = True

    def __init__(
        self, design: Design, solution: LeastSquaresSolution, transform: RowTransform
    ) -> None:
        self.design = design
        self.complete_design = design  # with any rows that the fixed effects fit exactly
        self.solution = solution
        self.transform = transform
        self.kept = solution.kept
        self.params = solution.params
        self.bread = solution.R_inverse
        self.df_resid = self.row_count - self.rank - self.absorbed_count
        if self.df_resid < 1:
            raise ValueError(
                f"{self.rank} coefficients and {self.absorbed_count:,} fixed-effect levels leave "
                f"no residual degree of freedom in {self.row_count:,} rows. Use fewer of either."
            )
        self.scale = solution.residual_norm / self.df_resid**0.5
        if self.has_known_dispersion:
            self.scale = 1.0
        # A formula with | uses fixest's small-sample factors; all others use sandwich's.
        self.follows_fixest = bool(design.fixed_effects) or design.instruments is not None
        self.dispersion_ratio = 1.0  # the residuals' mean square; see `replace_scores`

    @property
    def W(self) -> np.ndarray:
        """The columns of the design that are not aliased."""
        return self.design.W if self.rank == len(self.design.names) else self.design.W[:, self.kept]

    @property
    def absorbed_count(self) -> int:
        """The number of parameters in the fixed effects."""
        absorber = self.transform.absorber
        return 0 if absorber is None else absorber.parameter_count

    @property
    def inverse_bread(self) -> np.ndarray:
        return self.solution.R

    @cached_property
    def regressors(self) -> np.ndarray:
        """The matrix QR of the last least-squares step."""
        return self.transform.transform_rows(self.W)

    @cached_property
    def basis(self) -> np.ndarray:
        """Q, whose columns are orthonormal."""
        R = self.solution.R
        return solve_triangular(R, self.regressors.T, trans="T", check_finite=False).T

    @cached_property
    def loadings(self) -> np.ndarray:
        """The orthonormal columns that multiply the residuals in the scores; by default Q."""
        return self.basis

    @property
    def scores(self) -> np.ndarray:
        return self.loadings * self.residuals[:, None]

    @cached_property
    def leverage(self) -> np.ndarray:
        """The diagonal of the hat matrix, fixed effects included."""
        leverage = np.einsum("ij,ij->i", self.basis, self.basis)
        absorber = self.transform.absorber
        return leverage if absorber is None else leverage + absorber.compute_leverage()

    @property
    def is_perfect_fit(self) -> bool:
        return not self.has_known_dispersion and self.solution.residual_norm <= self.rounding_error

    @property
    def rounding_error(self) -> float:
        """The residual norm attributable to floating-point rounding."""
        return 1e-13 * np.hypot.reduce(np.abs(self.solution.R @ self.params))

    def compute_residuals(self, weighted: np.ndarray) -> np.ndarray:
        """Compute the residuals of ``weighted`` on the fixed effects and the regressors."""
        within = self.transform.absorb_effects(weighted)
        return within - self.basis @ (self.basis.T @ within)

    def replace_scores(
        self, *, loadings: np.ndarray | None = None, residuals: np.ndarray | None = None
    ) -> Self:
        """Return a copy with new loadings or residuals, for use with any registered covariance.

        The ``loadings`` L give the covariance of L'e, for the weighted errors e. The bread
        becomes the identity, so the meat and the degrees of freedom refer to the columns of L.
        """
        estimate_copy = copy.copy(self)
        if loadings is not None:
            estimate_copy.loadings = loadings
            estimate_copy.directions = np.eye(loadings.shape[1])
        if residuals is not None:
            vars(estimate_copy)["residuals"] = residuals
            estimate_copy.dispersion_ratio = float(residuals @ residuals) / self.df_resid
        return estimate_copy

    def compute_null_vectors(self) -> np.ndarray:
        """Compute a vector v for each aliased column, such that the fixed effects absorb Wv."""
        aliased = np.delete(np.arange(len(self.design.names)), self.kept)
        vectors = np.zeros((len(self.design.names), len(aliased)))
        if len(aliased):
            within = self.transform.transform_rows(self.design.W[:, aliased])
            vectors[self.kept] = -self.bread @ (self.basis.T @ within)
            vectors[aliased] = np.eye(len(aliased))
        return vectors

    def find_absorbed_names(self) -> list[str]:
        """List the aliased columns that lie in the span of the fixed effects."""
        aliased = np.delete(np.arange(len(self.design.names)), self.kept)
        if self.transform.absorber is None or not len(aliased):
            return []
        within = self.transform.transform_rows(self.design.W[:, aliased])
        return [self.design.names[k] for k in aliased[~within.any(axis=0)]]


def check_not_all_absorbed(design: Design, within: np.ndarray) -> None:
    """Raise if ``within``, which is W after absorption of the fixed effects, is all zero."""
    if design.fixed_effects and not any(column.any() for column in within.T):
        effects = format_names([effect.name for effect in design.fixed_effects])
        raise ValueError(
            f"The fixed effects {effects} absorb every term: {format_names(design.names)}. Add a "
            "term that varies within their levels, or drop a fixed effect."
        )
