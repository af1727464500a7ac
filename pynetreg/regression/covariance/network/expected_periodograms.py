"""Each variance component's contribution to the residual periodogram and to the meat."""

import numpy as np

from pynetreg.regression.covariance.network.error_processes import (
    PRIOR_PROBE_COUNT,
    ErrorProcess,
    compute_process_meats,
    simulate_processes,
)
from pynetreg.regression.covariance.network.hutchinson import draw_probes
from pynetreg.regression.covariance.network.periodogram import GraphPeriodogram
from pynetreg.regression.covariance.network.random_intercept import (
    RandomIntercept,
    compute_relative_sqrt_weights,
)
from pynetreg.regression.covariance.network.spatial_weights import SpatialWeights, is_identity
from pynetreg.regression.estimators.projection import ProjectionEstimate

MIN_POSITIVE_FLOAT = np.finfo(float).tiny


class ExpectedPeriodograms:
    """The expected periodogram of the residuals under each component, at variance 1.

    White noise comes first, then any random intercept, and then the error processes. Those act on
    the whole network, on the scale of the linear predictor: a node outside the fit transmits
    dependence, and is set to 0 in the periodogram. With a random intercept, the periodogram is of
    the residuals within the groups, and a last bin holds the sum of squares between them.
    """

    def __init__(
        self,
        weights: SpatialWeights,
        estimate: ProjectionEstimate,
        intercept: RandomIntercept | None,
    ) -> None:
        self.weights = weights
        self.intercept = intercept
        self.unpenalized_count = 2 if intercept else 1
        self._periodogram = GraphPeriodogram(weights)
        self._node_positions = estimate.design.node_positions
        self._has_all_nodes = is_identity(self._node_positions, len(weights.degrees))
        self._sqrt_weights = compute_relative_sqrt_weights(estimate)[:, None]
        self._basis = estimate.basis
        self._absorber = estimate.transform.absorber

        leverage = np.sum(self._basis**2, axis=1, keepdims=True)
        probes = draw_probes(weights, self._expand_to_nodes(leverage)[:, 0])
        self._probe_count = probes.shape[1]
        moments = [self._compute_residual_moments(probes[self._node_positions])]
        if intercept:
            moments.append(self._compute_moments(*intercept.compute_residual_pattern()))
        self._processes: list[ErrorProcess] = []
        error_squares = []
        is_weighted = self._sqrt_weights.min() < 1 - 1e-9
        for index, (process, errors) in enumerate(simulate_processes(weights, probes)):
            if index > 0 or is_weighted:  # without weights, the first process is the white noise
                weighted_errors = self._sqrt_weights * errors[self._node_positions]
                moments.append(self._compute_residual_moments(weighted_errors))
                error_squares.append(np.sum(weighted_errors**2))
                self._processes.append(process)
        bins, self._row_variances = zip(*moments)

        # The errors' sum of squares that each component implies, on the scale of the residuals'.
        self.implied_squares = np.sum(bins, axis=1)
        residual_df_fraction = estimate.df_resid / estimate.row_count
        self.implied_squares[self.unpenalized_count :] = residual_df_fraction * np.array(
            error_squares
        )

        class_count = self._periodogram.degree_classes.level_count
        within_bins = np.transpose(bins)[: -1 if intercept else None]
        self._class_bins = within_bins.reshape(class_count, -1, len(bins))
        df = bins[0] * estimate.df_resid / bins[0].sum()
        if intercept:
            df[-1] = intercept.df
        self._is_used_bin = df > 1e-8
        self.expected = np.transpose(bins)[self._is_used_bin]  # bins x components
        self.bin_df = df[self._is_used_bin]

    @property
    def row_df(self) -> np.ndarray:
        """The residual degrees of freedom of each row: one minus its leverage."""
        return self._row_variances[0]

    def split_residuals(self, residuals: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the residuals within the groups, and their sum of squares between the groups."""
        if not self.intercept:
            return residuals, 0.0
        within_residuals = self.intercept.remove_group_means(residuals)
        return within_residuals, float(np.sum((residuals - within_residuals) ** 2))

    def compute_observed(self, within_residuals: np.ndarray, between_ss: float) -> np.ndarray:
        """Compute the observed periodogram bins from the output of `split_residuals`."""
        return self._compute_bins(within_residuals[:, None], between_ss)[self._is_used_bin]

    def compute_error_variances(self, variances: np.ndarray) -> np.ndarray:
        """Compute each row's expected squared residual divided by `row_df`, given ``variances``.

        Per-row estimates are noisy with few probes, so they are shrunk to the degree-class mean.
        """
        expected_squares = np.zeros(len(self.row_df))
        for component in np.flatnonzero(variances):
            expected_squares += variances[component] * self._row_variances[component]
        degree_classes = self._periodogram.degree_classes.select_rows(self._node_positions)
        # A pseudo-row keeps the variance positive in a class whose rows have leverage 1.
        mean_variance = np.sum(expected_squares) / self.row_df.sum()
        class_variances = (degree_classes.sum_by_level(expected_squares) + mean_variance) / (
            degree_classes.sum_by_level(self.row_df) + 1
        )
        prior_weight = PRIOR_PROBE_COUNT / self._probe_count
        prior_squares = prior_weight * class_variances[degree_classes.codes]
        return (expected_squares + prior_squares) / (self.row_df + prior_weight)

    def compute_design_effect(self, variances: np.ndarray) -> float:
        """Compute the factor by which dependence inflates the variance of a sum of squares.

        That is the mean of Σ_j ρ_ij², or the mean square of the spectrum within a degree class.
        """
        fitted_bins = self._class_bins @ variances
        white_noise = self._class_bins[:, :, 0]
        fitted_fractions = fitted_bins / np.maximum(
            fitted_bins.sum(axis=1, keepdims=True), MIN_POSITIVE_FLOAT
        )
        class_df = white_noise.sum(axis=1, keepdims=True)
        squared_spectrum_terms = (fitted_fractions * class_df) ** 2 / np.maximum(white_noise, 1e-8)
        return max(float(squared_spectrum_terms.sum() / class_df.sum()), 1.0)

    def compute_meats(
        self, components: np.ndarray, loadings: np.ndarray, error_scales: np.ndarray
    ) -> np.ndarray:
        """Compute L'ΩL for each index in ``components``, which must be sorted."""
        scaled_loadings = loadings * error_scales[:, None]
        meats = []
        if 0 in components:
            meats.append(scaled_loadings.T @ scaled_loadings)
        if self.intercept and 1 in components:
            meats.append(self.intercept.compute_meat(loadings))
        first_process_index = self.unpenalized_count
        processes = [
            self._processes[k - first_process_index] for k in components if k >= first_process_index
        ]
        node_loadings = self._expand_to_nodes(self._sqrt_weights * scaled_loadings)
        meats.extend(compute_process_meats(self.weights, processes, node_loadings))
        return np.array(meats)

    def _compute_residual_moments(self, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Residualise the weighted ``errors`` on the design, and compute their moments."""
        if self._absorber:
            errors = self._absorber.absorb_block(errors)
        residuals = errors - self._basis @ (self._basis.T @ errors)
        return self._compute_moments(*self.split_residuals(residuals))

    def _compute_moments(
        self, within_residuals: np.ndarray, between_ss: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Compute the sum of squares in each bin, and in each row."""
        row_squares = np.einsum("ij,ij->i", within_residuals, within_residuals)
        return self._compute_bins(within_residuals, between_ss), row_squares

    def _compute_bins(self, within_residuals: np.ndarray, between_ss: float) -> np.ndarray:
        """Compute the periodogram, and append ``between_ss`` if there is a random intercept."""
        bins = self._periodogram.compute_bins(self._expand_to_nodes(within_residuals))
        return np.append(bins, between_ss) if self.intercept else bins

    def _expand_to_nodes(self, rows: np.ndarray) -> np.ndarray:
        """Scatter ``rows`` to node order, with zeros for nodes outside the fit."""
        if self._has_all_nodes:
            return rows
        expanded = np.zeros((len(self.weights.degrees), rows.shape[1]))
        expanded[self._node_positions] = rows
        return expanded
