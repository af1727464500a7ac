"""Lag, error and Durbin models by maximum likelihood (Ord 1975; Anselin 1988, chapter 6).

    lag:     y = ρWy + Xβ + ε
    error:   y = Xβ + u,  u = λWu + ε
    Durbin:  y = ρWy + Xβ + WXθ + ε

The code calls the autoregressive parameter ρ in all three, and G is W (I - ρW)⁻¹. With
fixed effects, the likelihood is that of the within-group contrasts; see `sar_fixed_effects`.
"""

from collections import Counter
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy.linalg import solve_triangular

from pynetreg.linalg.quadratic_forms import differentiate_log, dot_columns
from pynetreg.linalg.resolvent import BlockResolvent
from pynetreg.regression.design.design import Design
from pynetreg.regression.estimators.absorption import sum_level_effects
from pynetreg.regression.estimators.base import Estimate
from pynetreg.regression.estimators.lag_matrix import LagMatrix, compute_node_keys
from pynetreg.regression.estimators.least_squares import ALIASING_TOLERANCE, solve_least_squares
from pynetreg.regression.estimators.ols import LinearEstimate, fit_ols
from pynetreg.regression.estimators.sar_fixed_effects import (
    WithinLogDeterminant,
    compute_group_eigenvalues,
)
from pynetreg.regression.estimators.sar_likelihood import (
    MAX_INFORMATION_ERROR,
    LikelihoodMaximum,
    ResidualProfile,
    maximize_likelihood,
)

type SARModel = Literal["lag", "error", "durbin"]

PARAMETER_NAMES = {"lag": "rho", "error": "lambda", "durbin": "rho"}
ESTIMABILITY_TOLERANCE = 1e-5
# Above this ratio of ρ's standard errors from the observed and the expected information, the
# asymptotics of the latter are invalid. They require W's column sums to be bounded.
MAX_STD_ERROR_RATIO = 2
OBSERVED_INFORMATION_NOTE = (
    "The standard errors come from the observed information. The expected information, which "
    "spatialreg uses, gives less than half the standard error of the autoregressive parameter, as "
    "when a few hubs are the neighbours of most nodes."
)
NOT_IDENTIFIED_ADVICE = (
    "This happens where a node's neighbours are its whole group, as in a complete graph or in "
    "cliques of equal size with an effect for each (the reflection problem), and where the "
    "response has no noise. Drop the group effects, or use a network with intransitive triads."
)


class SAREstimate(Estimate):
    """The parameters are the design's coefficients, and then ρ.

    The inverse bread is a triangular factor of their expected information, with σ² concentrated
    out.
    """

    def __init__(
        self,
        kind: SARModel,
        design: Design,
        lagged_columns: dict[int, int],
        lag_matrix: LagMatrix,
        maximum: LikelihoodMaximum,
        least_squares: LinearEstimate,
    ) -> None:
        self.kind = kind
        self.design = design
        self.lagged_columns = lagged_columns  # each column of WX, with its column of X
        self.lag_matrix = lag_matrix
        self.maximum = maximum
        self.least_squares = least_squares  # the fit at ρ = 0
        self.conditional = fit_ols(self._filter_design())  # the fit at the estimate of ρ
        self.resolvent = lag_matrix.build_resolvent(maximum.rho)
        self.kept = np.append(least_squares.kept, len(design.names))
        self.params = np.append(self.conditional.params, maximum.rho / lag_matrix.unit)
        self.contrast_count = self.row_count - least_squares.absorbed_count  # the likelihood's n
        self.df_resid = self.contrast_count - self.rank
        self.scale = self.conditional.solution.residual_norm / self.contrast_count**0.5
        information_factor = self._compute_information_factor()
        if maximum.std_error * information_factor[-1, -1] > MAX_STD_ERROR_RATIO:
            information_factor[:, -1] = self._compute_observed_column()
            self.notes = (OBSERVED_INFORMATION_NOTE,)
        information_factor[:, -1] *= self.scale * lag_matrix.unit
        self._information_factor = information_factor
        self.bread = solve_triangular(self._information_factor, np.eye(self.rank))

    @property
    def names(self) -> list[str]:
        return [*self.design.names, PARAMETER_NAMES[self.kind]]

    @property
    def terms(self) -> list[str]:
        return [*self.design.terms, PARAMETER_NAMES[self.kind]]

    @property
    def inverse_bread(self) -> np.ndarray:
        return self._information_factor

    @property
    def scores(self) -> np.ndarray:
        raise TypeError(
            "The likelihood of fit_sar is not a sum over rows, so it has no row scores."
        )

    @cached_property
    def residuals(self) -> np.ndarray:
        """The innovations ε, divided by `scale`."""
        return self.conditional.residuals * (self.conditional.scale / self.scale)

    @property
    def fitted_values(self) -> np.ndarray:
        """y - ε, which uses the neighbours' observed responses."""
        return self.design.y - self.scale * self.residuals

    @property
    def leverage(self) -> np.ndarray:
        return self.conditional.leverage

    @property
    def deviance(self) -> float:
        return self.conditional.deviance

    @cached_property
    def level_effects(self) -> list[np.ndarray]:
        """The estimates of the fixed effect, by level; an empty list if the model has none."""
        absorber = self.least_squares.transform.absorber
        if absorber is None:
            return []
        y = self.design.y
        partial_residuals = (
            y - self.design.offset_or_zeros - self.least_squares.W @ self.params[:-1]
        )
        feedback = self.maximum.rho * self.lag_matrix.scaled
        if self.kind == "error":  # I - ρW also multiplies the effects, by a constant in each level
            partial_residuals -= feedback @ partial_residuals
            partial_residuals /= 1 - feedback.sum(axis=1)
        else:
            partial_residuals -= feedback @ y
        return absorber.compute_level_effects(partial_residuals)

    def compute_expected_response(self, X: np.ndarray, offset: np.ndarray) -> np.ndarray:
        """Compute E y from the reduced form, for a row of the formula's columns for each node."""
        if self.lagged_columns:
            source_columns = list(self.lagged_columns.values())
            X = np.column_stack([X, self.lag_matrix.compute_lags(X[:, source_columns])])
        null_vectors = self.least_squares.compute_null_vectors()
        magnitudes = (np.abs(X) + np.abs(self.design.W).max(axis=0)) @ np.abs(null_vectors)
        departures = np.abs((X - self.design.W) @ null_vectors)
        if (departures > ESTIMABILITY_TOLERANCE * magnitudes).any():
            raise ValueError(
                "Predictions are not estimable: in newdata, an aliased term departs from its "
                "linear dependence on the others. Refit without the aliased terms."
            )
        mean = X[:, self.least_squares.kept] @ self.params[:-1] + offset
        mean += sum_level_effects(self.design.fixed_effects, self.level_effects)
        return mean if self.kind == "error" else self.resolvent.solve_system(mean[:, None])[:, 0]

    def estimate_relative_bias(self, is_included: np.ndarray | None = None) -> float:
        """Estimate the first-order bias of ρ from estimating β, in standard errors of ρ.

        The score has the mean (k tr G - n tr Q'GQ) / (n - k), for an orthonormal basis Q of the
        k columns. That grows with k where they indicate groups of neighbours (Lee, Liu and Lin
        2010). W then nearly preserves their span, so Q'GQ follows from Q'WQ without a solve.
        The mask ``is_included`` restricts the bias to that from some of the estimated columns.
        """
        rho = self.maximum.rho
        basis = self.conditional.basis
        if is_included is not None:
            basis = basis @ np.linalg.qr(self.conditional.solution.R[:, is_included]).Q
        column_count = basis.shape[1]
        eigenvalues = np.linalg.eigvals(basis.T @ (self.lag_matrix.scaled @ basis))
        projected_trace = -differentiate_log(eigenvalues, rho, 1).sum()
        trace = -self.maximum.log_determinant.compute_derivative(rho, 1)
        mean_score = (column_count * trace - self.contrast_count * projected_trace) / (
            self.contrast_count - column_count
        )
        std_error = self.scale * self.lag_matrix.unit / self._information_factor[-1, -1]
        return float(mean_score * std_error)

    def _filter_design(self) -> Design:
        """Apply I - ρW, after which the errors are independent."""
        values, lags = _compute_lags(self.kind, self.least_squares, self.lag_matrix)
        filtered = np.zeros_like(self.design.Wy)  # aliased columns are 0, and so stay aliased
        columns = np.append(self.least_squares.kept, -1)
        filtered[:, columns] = values
        filtered[:, columns[-lags.shape[1] :]] -= self.maximum.rho * lags
        return replace(self.design, Wy=filtered, offset=None)

    def _compute_information_factor(self) -> np.ndarray:
        """Compute R, for which R'R / σ² is the expected information of β and ρ / σ.

        It is [X, GXβ]'[X, GXβ] / σ², plus tr G² + tr G'G - 2 (tr G)² / n in ρ's diagonal entry. The
        error model has the filtered X, and 0 for GXβ.
        """
        W = self.lag_matrix.scaled
        rho = self.maximum.rho
        # The solver's error is its residual divided by the smallest eigenvalue of I - ρW.
        interval_bounds = np.array(self.maximum.log_determinant.feasible_interval)
        tolerance = MAX_INFORMATION_ERROR * np.min(1 - rho / interval_bounds)
        information_factor = np.zeros((self.rank, self.rank))
        information_factor[:-1, :-1] = self.conditional.solution.R
        information = 0.0
        if self.kind != "error":
            # GXβ = W (y - (I - ρW)⁻¹ε): the error of the solve doesn't grow with the mean of y.
            noise = self.resolvent.solve_system(self.residuals[:, None], tolerance)[:, 0]
            lagged_mean = W @ (self.design.y / self.scale - noise)
            information_factor[:-1, -1] = lagged_mean @ self.conditional.basis
            information = np.sum(self.conditional.compute_residuals(lagged_mean) ** 2)

        trace = -self.maximum.log_determinant.compute_derivative(rho, 1)
        trace_of_square = -self.maximum.log_determinant.compute_derivative(rho, 2)
        information += trace_of_square - 2 * trace**2 / self.contrast_count
        information += W.data @ W.data  # tr W'W, the leading term of tr G'G, needs no probes
        information -= self._compute_absorbed_square()
        information += self.resolvent.compute_traces(
            _compute_remainder_forms,
            [W],
            compute_node_keys(W, self.design.y),
            lambda traces, errors: errors[0] <= MAX_INFORMATION_ERROR * (information + traces[0]),
            tolerance,
        )[0]
        information_factor[-1, -1] = np.sqrt(information)
        return information_factor

    def _compute_absorbed_square(self) -> float:
        """Compute the part of tr G'G in the fixed effect: |G'D|², for orthonormal indicators D."""
        absorber = self.least_squares.transform.absorber
        if absorber is None:
            return 0.0
        # No edge leaves a group, so the columns of G'D have disjoint supports, and can be summed.
        transposed = self.lag_matrix.scaled.T.tocsr()
        resolvent = BlockResolvent(self.maximum.rho * transposed, self.lag_matrix.components)
        lagged = transposed @ absorber.primary.sum(axis=1)
        return float(np.sum(resolvent.solve_system(lagged[:, None]) ** 2))

    def _compute_observed_column(self) -> np.ndarray:
        """Compute ρ's column of R from the observed Wy and the curvature of the likelihood."""
        column = np.zeros(self.rank)
        if self.kind != "error":
            lag = self.lag_matrix.scaled @ (self.design.y / self.scale)
            column[:-1] = lag @ self.conditional.basis
        column[-1] = 1 / self.maximum.std_error
        return column


def _compute_remainder_forms(solver: Any, matrices: list[Any], probes: np.ndarray) -> np.ndarray:
    """Compute z'(GG' - WW')z for each probe z."""
    (W,) = matrices
    lagged = (W.T if W.ndim == 2 else W.mT) @ probes
    solved = solver.solve_system(lagged, transpose=True)
    return (dot_columns(solved, solved) - dot_columns(lagged, lagged))[None]


def fit_sar_design(design: Design, lag_matrix: LagMatrix, kind: SARModel) -> SAREstimate:
    """Fit the model to a design that has a row for each node of ``lag_matrix``."""
    lagged_columns: dict[int, int] = {}
    if kind == "durbin":
        design, lagged_columns = _append_lagged_columns(design, lag_matrix)
    name = PARAMETER_NAMES[kind]
    most_common_name, name_count = Counter([*design.names, name]).most_common(1)[0]
    if name_count > 1:
        raise ValueError(
            f"Two parameters would be named {most_common_name!r}. Rename that covariate."
        )
    group_eigenvalues = np.empty(0)
    if design.fixed_effects:
        group_eigenvalues = compute_group_eigenvalues(design, lag_matrix)
    contrast_count = len(design.Wy) - len(group_eigenvalues)
    if contrast_count < len(design.names) + 2:
        raise ValueError(
            f"{len(design.names) + len(group_eigenvalues):,} coefficients and {name} leave no "
            f"residual degree of freedom in {len(design.Wy)} nodes. Use fewer terms."
        )
    least_squares = fit_ols(design)
    _check_residual_variation(kind, least_squares, lag_matrix)

    profile = ResidualProfile(*_compute_lags(kind, least_squares, lag_matrix), contrast_count)
    node_keys = compute_node_keys(lag_matrix.scaled, design.y)
    log_determinant = lag_matrix.build_log_determinant(node_keys)
    if design.fixed_effects:
        log_determinant = WithinLogDeterminant.from_log_determinant(
            log_determinant, group_eigenvalues
        )
    maximum = maximize_likelihood(profile, log_determinant)
    if maximum.is_at_boundary:
        raise ValueError(_describe_boundary(name, maximum, lag_matrix))
    return SAREstimate(kind, design, lagged_columns, lag_matrix, maximum, least_squares)


def _describe_boundary(name: str, maximum: LikelihoodMaximum, lag_matrix: LagMatrix) -> str:
    """Build the error message for a maximum at a bound of the feasible interval."""
    lower, upper = np.divide(maximum.log_determinant.feasible_interval, lag_matrix.unit)
    message = (
        f"The likelihood has no maximum for {name} in ({lower:.4g}, {upper:.4g}): it rises towards "
        f"the {'upper' if maximum.rho > 0 else 'lower'} end."
    )
    if maximum.log_determinant.sampler is None or lag_matrix.is_symmetric:
        return f"{message} {NOT_IDENTIFIED_ADVICE}"
    return (
        f"{message} On a large directed network, that is the interval in which the power series "
        "of the log-determinant converges. Use Network.symmetrize, or network_lm with instruments."
    )


def _append_lagged_columns(design: Design, lag_matrix: LagMatrix) -> tuple[Design, dict[int, int]]:
    """Add WX, under spatialreg's names. The intercept is not lagged if W is row-normalised."""
    column_count = len(design.names)
    source_columns = [
        column
        for column in range(column_count)
        if column != design.intercept_index or not lag_matrix.is_normalized
    ]
    lags = lag_matrix.compute_lags(design.W[:, source_columns])
    lagged_columns = dict(enumerate(source_columns, column_count))
    extended = replace(
        design,
        Wy=np.asfortranarray(np.column_stack([design.W, lags, design.y])),
        names=design.names + [f"lag.{design.names[column]}" for column in source_columns],
        terms=design.terms + [f"lag.{design.terms[column]}" for column in source_columns],
        network_columns=[*design.network_columns, *lagged_columns],
    )
    return extended, lagged_columns


def _compute_lags(
    kind: SARModel, least_squares: LinearEstimate, lag_matrix: LagMatrix
) -> tuple[np.ndarray, np.ndarray]:
    """Return (X, y - offset), and the lags that ρ multiplies: of all columns, or of y alone."""
    values = least_squares.transformed[:, np.append(least_squares.kept, -1)]
    lagged = values if kind == "error" else least_squares.design.y[:, None]
    return values, least_squares.transform.absorb_effects(lag_matrix.scaled @ lagged)


def _check_residual_variation(
    kind: SARModel, least_squares: LinearEstimate, lag_matrix: LagMatrix
) -> None:
    """Raise if the terms, alone or with Wy, fit y exactly, which makes the likelihood infinite."""
    if least_squares.is_perfect_fit:
        raise ValueError(
            "The terms fit the response exactly, so the likelihood has no maximum. Check that "
            "the response is not constant, or a copy of the covariates."
        )
    # Within equal cliques, W is a multiple of I, which makes the error model's likelihood flat.
    if kind == "error" and not least_squares.design.fixed_effects:
        return
    residuals = least_squares.residuals
    lag = lag_matrix.scaled @ (least_squares.design.y / least_squares.scale)
    columns = np.column_stack([least_squares.compute_residuals(lag), residuals])
    if columns[:, 0].any() and (
        solve_least_squares(columns).residual_norm <= ALIASING_TOLERANCE * np.linalg.norm(residuals)
    ):
        raise ValueError(
            "The terms and Wy fit the response exactly, so the likelihood has no maximum. "
            f"{NOT_IDENTIFIED_ADVICE}"
        )
