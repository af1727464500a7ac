"""The covariates' model: a shrunken, leave-one-out linear discriminant on principal components."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp
from numpy import ndarray as Array

from pynetreg.communities.sbm import tuning
from pynetreg.communities.sbm.standardization import (
    Matrix,
    find_nonzero_cells,
    group_columns,
    impute_means,
    standardize_columns,
)


class CovariateModel:
    """The standardised covariates Z, as leading principal components and a remainder.

    The components are ``U * singular_values``. Z is centred only inside products, so sparse
    covariates stay sparse.
    """

    def __init__(self, X: Matrix, K: int = 1) -> None:
        self.X = X
        self.n, p = X.shape
        imputed, self._observed_fractions, column_observed_fractions = impute_means(X)
        self._empty_rows = np.flatnonzero(self._observed_fractions == 0)
        nonzero_fractions = find_nonzero_cells(X).sum(axis=0) / self.n / column_observed_fractions
        self._Z, self.is_text = standardize_columns(imputed, nonzero_fractions)
        # The weights of a multivariate t distribution bound outliers, and documents' lengths.
        squared_norms = _sum_row_squares(self._Z)
        self._scale_rows(
            (tuning.STUDENT_DEGREES_OF_FREEDOM + p * squared_norms / squared_norms.mean()) ** -0.5
        )

        rank = min(p, max(K, 2, min(tuning.COMPONENT_COUNT, self.n // 8)))
        if p <= 2 * rank:  # all components cost less than the iteration and a remainder
            rank = p
        V = np.eye(p) if rank == p else np.random.default_rng(0).standard_normal((p, rank))
        V = self._iterate_subspace(V, 4 if self.is_text else 8)
        if self.is_text:  # a document's length in the topic space is uninformative about its topic
            squared_norms = _sum_row_squares(self._Z @ V)
            self._scale_rows((squared_norms + squared_norms.mean() / 100) ** -0.5)
            V = self._iterate_subspace(V, 1)
        scores = self._multiply_centered(V)
        eigenvalues, rotation = np.linalg.eigh(scores.T @ scores)
        component_indices = np.flatnonzero(eigenvalues > 1e-10 * eigenvalues[-1])[::-1]
        self.component_count = len(component_indices)
        self.singular_values = np.sqrt(eigenvalues[component_indices])
        self.U = scores @ (rotation[:, component_indices] / self.singular_values)
        self._V = V @ rotation[:, component_indices]
        self._squared_U = np.square(self.U)

        self._remainder_squares: Array | None = None
        if len(component_indices) == rank < p:
            means = self._Z.mean(axis=0)
            squared_norms = _sum_row_squares(self._Z) - 2 * (self._Z @ means) + means @ means
            self._remainder_squares = np.maximum(
                squared_norms - self._squared_U @ eigenvalues[component_indices], 0
            )

    def _scale_rows(self, weights: Array) -> None:
        """Multiply each row of Z by its weight, in place."""
        if sp.issparse(self._Z):
            self._Z.data *= np.repeat(weights, np.diff(self._Z.indptr))
        else:
            self._Z *= weights[:, None]

    def _multiply_centered(self, V: Array) -> Array:
        """Return Z V with centred columns, and zeros in the rows without a known value."""
        product = self._Z @ V
        product[self._empty_rows] = 0
        product -= product.sum(axis=0) / (self.n - len(self._empty_rows))
        product[self._empty_rows] = 0
        return product

    def _iterate_subspace(self, V: Array, iteration_count: int) -> Array:
        """Run subspace iteration from V toward the leading right singular vectors of Z."""
        for _ in range(iteration_count if V.shape[0] > V.shape[1] else 0):
            V = np.linalg.qr(self._Z.T @ self._multiply_centered(V))[0]
        return V

    def get_components(self, component_count: int | None = None) -> Array:
        """Return the scores on the first ``component_count`` principal components."""
        return self.U[:, :component_count] * self.singular_values[:component_count]

    def get_embedding(self, K: int) -> Array:
        """Return the principal component scores used for k-means with K clusters."""
        return self.get_components(4 * K if self.is_text else K)

    @cached_property
    def variables(self) -> Array:
        """The variable index of each column."""
        return group_columns(self.X)

    @cached_property
    def permuted(self) -> CovariateModel:
        """The model of the same variables, made independent by cyclic shifts of their rows."""
        n, p = self.X.shape
        shifts = np.random.default_rng(0).integers(n, size=p)[self.variables]
        if not sp.issparse(self.X):
            return CovariateModel(np.array(list(map(np.roll, self.X.T, shifts))).T)
        cells = self.X.tocoo()
        rows = (cells.row + shifts[cells.col]) % n
        return CovariateModel(sp.csr_array((cells.data, (rows, cells.col)), (n, p)))

    def compute_between_variance(self, posterior: Array) -> float:
        """Return the components' sum of squares between the communities."""
        explained_fractions = ((self.U.T @ posterior) ** 2 / (posterior.sum(axis=0) + 1e-9)).sum(
            axis=1
        )
        return float(explained_fractions @ self.singular_values**2)

    def compute_separation(self, posterior: Array) -> float:
        """Return the between-community correlation ratio, net of its value under independence."""
        null_values = self.permuted.singular_values[: posterior.shape[1] - 1]
        # A split of a normal variable explains 2 / π of its variance.
        null_variance = 2 / np.pi * np.square(null_values).sum()
        between_variance = self.compute_between_variance(posterior)
        return (
            float(np.sqrt(1 - null_variance / between_variance))
            if between_variance > null_variance
            else 0.0
        )

    def compute_breadth(self, posterior: Array, excluded_count: int) -> float:
        """Return the fraction of the communities' signal outside the strongest variables.

        A column's signal is the square of its R² on the communities, which suppresses noise.
        """
        sizes = posterior.sum(axis=0, dtype=float) + 1e-9
        means, total_squares = self._column_moments
        deviations = self._Z.T @ posterior - np.outer(means, sizes)
        r_squared = (deviations**2 / sizes).sum(axis=1) / total_squares
        signals = np.sort(np.bincount(self.variables, r_squared**2))
        return float(signals[:-excluded_count].sum() / (signals.sum() + 1e-300))

    @cached_property
    def _column_moments(self) -> tuple[Array, Array]:
        """Each column's mean, and its sum of squares about that mean."""
        means = self._Z.mean(axis=0)
        return means, np.maximum(_sum_row_squares(self._Z.T) - self.n * means**2, 1e-12)

    def compute_log_likelihood(self, posterior: Array) -> Array:
        """Return log f_k(x_i) up to a constant in each row, with node i left out of its own fit."""
        is_known = self._observed_fractions[:, None] > 0
        posterior = posterior * is_known
        sizes = posterior.sum(axis=0, dtype=float) + 1e-9
        scores = self._predict_leave_one_out(posterior - is_known * sizes / sizes.sum())
        means = posterior.T @ scores / sizes[:, None]
        # The factor 0.98 keeps the covariance nonsingular under perfect separation.
        within_covariance = (scores.T @ scores - 0.98 * (means.T * sizes) @ means) / sizes.sum()
        slopes = np.linalg.pinv(within_covariance, 1e-8, hermitian=True) @ means.T
        # Mean imputation shrinks a row toward the centre, by its missing fraction.
        shrinkage = self._observed_fractions / self._observed_fractions[is_known[:, 0]].mean()
        return scores @ slopes - np.outer(shrinkage, (means.T * slopes).sum(axis=0) / 2)

    def _predict_leave_one_out(self, targets: Array) -> Array:
        """Regress centred memberships on Z, and return a basis of the leave-one-out predictions."""
        target_squares = _sum_row_squares(targets)
        coefficients = self.U.T @ targets
        factors = _compute_james_stein_factor(
            _sum_row_squares(coefficients), target_squares @ self._squared_U
        )
        predictions = self.U @ (factors[:, None] * coefficients)
        leverage = self._squared_U @ factors
        if self._remainder_squares is not None:
            coefficients = self._Z.T @ targets
            coefficients -= self._V @ (self._V.T @ coefficients)
            factor = _compute_james_stein_factor(
                np.square(coefficients).sum(), target_squares @ self._remainder_squares
            )
            factor /= self.singular_values[-1] ** 2
            predictions += self._multiply_centered(factor * coefficients)
            leverage += factor * self._remainder_squares
        predictions -= leverage[:, None] * targets
        predictions -= predictions.mean(axis=0)
        predictions[self._empty_rows] = 0
        # In a direction without signal, the leave-one-out prediction is minus the node's target.
        covariances, directions = np.linalg.eigh(targets.T @ predictions)
        return predictions @ directions[:, covariances > 1e-6 * max(covariances[-1], 1)]


def _compute_james_stein_factor(observed: Array, expected: Array) -> Array:
    """Return the positive-part shrinkage factor of a sum of squares with that null expectation."""
    return np.maximum(observed - expected, 0) / (observed + 1e-300)


def _sum_row_squares(Y: Matrix) -> Array:
    """Return the squared norm of each row."""
    return (Y * Y).sum(axis=1) if sp.issparse(Y) else np.einsum("ij,ij->i", Y, Y)
