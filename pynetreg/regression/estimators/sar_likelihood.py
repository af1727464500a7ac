"""The concentrated log-likelihood of a simultaneous autoregressive model (Ord 1975).

For a given ρ the other parameters follow by least squares, which gives

    L(ρ) = log|I - ρW| - n/2 log RSS(ρ) + constant.

Throughout, ρ is in the units of `LagMatrix.scaled`.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import brentq

from pynetreg.linalg.log_determinant import LogDeterminant
from pynetreg.regression.estimators.base import compute_normal_loglik

GRID_SIZE = 25
BOUNDARY_MARGIN = 1e-8  # relative distance from a bound of the feasible interval
MAX_ABS_RHO = 1e6  # replaces an infinite interval bound

# The standard deviation of ρ over draws of the probes, in standard errors.
MAX_SAMPLING_ERROR = 0.025
# The relative standard deviation, over probes, of ρ's information; twice that of its SE.
MAX_INFORMATION_ERROR = 0.005
# For the log-likelihood, for ρ in standard errors, and for its relative information.
TRUNCATION_TOLERANCES = (0.05, 0.01, MAX_INFORMATION_ERROR)
# One probe's error is at most about one standard error, so the bound needs up to 1,600 of them.
MAX_BLOCK_COUNT = 128


class ResidualProfile:
    """RSS(ρ), from regressing the last column of ``values - ρ * lags`` on the others.

    One QR decomposition of both matrices makes the cost of each ρ independent of n.
    """

    def __init__(self, values: np.ndarray, lags: np.ndarray, contrast_count: int) -> None:
        """Factorise both matrices. ``lags`` holds the lags of the last columns of ``values``.

        ``contrast_count`` is n, the number of rows minus the number of absorbed levels.
        """
        self.contrast_count = contrast_count
        column_count = values.shape[1]
        scales = np.abs(values).max(axis=0)
        self._response_scale = scales[-1]
        stacked = np.vstack([(values / scales).T, (lags / scales[-lags.shape[1] :]).T]).T
        triangular_factor = np.linalg.qr(stacked, mode="r")
        self._values = triangular_factor[:, :column_count]
        self._lags = np.zeros_like(self._values)
        self._lags[:, -lags.shape[1] :] = triangular_factor[:, column_count:]

    def compute_loglik(self, rho: float) -> float:
        """Compute the Gaussian log-likelihood of the residuals, without the log-determinant."""
        R = np.linalg.qr(self._values - rho * self._lags, mode="r")
        return compute_normal_loglik(
            self._response_scale * abs(R[-1, -1]), self.contrast_count, None
        )

    def compute_score(self, rho: float) -> float:
        """Differentiate `compute_loglik`; by the envelope theorem, at fixed coefficients."""
        Q, R = np.linalg.qr(self._values - rho * self._lags)
        coefficients = lapack.dtrtrs(R[:-1, :-1], R[:-1, -1])[0]
        # The residuals are Q's last column times R's last entry, and so orthogonal to X to
        # working precision. A difference y - Xβ would lose that orthogonality if the mean of y is
        # large.
        projected_lags = Q[:, -1] @ self._lags
        slope = projected_lags[-1] - projected_lags[:-1] @ coefficients
        return self.contrast_count * float(slope / (R[-1, -1] or np.finfo(float).eps))


class ConcentratedLikelihood(NamedTuple):
    """L(ρ), for one approximation of the log-determinant."""

    profile: ResidualProfile
    log_determinant: LogDeterminant

    def compute_loglik(self, rho: float) -> float:
        """Compute L(ρ)."""
        return self.profile.compute_loglik(rho) + self.log_determinant.compute_derivative(rho, 0)

    def compute_score(self, rho: float) -> float:
        """Compute L'(ρ)."""
        return self.profile.compute_score(rho) + self.log_determinant.compute_derivative(rho, 1)

    def compute_std_error(self, rho: float) -> float:
        """Compute the standard error of ρ from the curvature; 0 if L is not concave there."""
        step = 1e-4 * min(1, self.compute_boundary_distance(rho))
        curvature = (self.compute_score(rho - step) - self.compute_score(rho + step)) / (2 * step)
        return curvature**-0.5 if curvature > 0 else 0.0

    def compute_boundary_distance(self, rho: float) -> float:
        """Compute the distance to the nearer bound of the feasible interval."""
        return min(abs(bound - rho) for bound in self.log_determinant.feasible_interval)

    def find_maximum(self) -> tuple[float, bool]:
        """Return the global maximiser, and whether it is a bound of the feasible interval."""
        interval_bounds = np.clip(self.log_determinant.feasible_interval, -MAX_ABS_RHO, MAX_ABS_RHO)
        interval_bounds *= 1 - BOUNDARY_MARGIN
        grid = np.tan(
            np.linspace(np.arctan(interval_bounds[0]), np.arctan(interval_bounds[1]), GRID_SIZE)
        )
        grid[[0, -1]] = interval_bounds
        has_positive_score = [self.compute_score(rho) > 0 for rho in grid]
        candidates = [
            (brentq(self.compute_score, left, right, xtol=1e-14), False)
            for (left, right), score_signs in zip(pairwise(grid), pairwise(has_positive_score))
            if score_signs == (True, False)
        ]
        if not has_positive_score[0]:
            candidates.append((grid[0], True))
        if has_positive_score[-1]:
            candidates.append((grid[-1], True))
        return max(candidates, key=lambda candidate: self.compute_loglik(candidate[0]))


class LikelihoodMaximum(NamedTuple):
    """The estimate of ρ, with the log-determinant that is accurate there."""

    rho: float
    is_at_boundary: bool
    loglik: float
    std_error: float  # from the observed information; 0 if L is not concave
    log_determinant: LogDeterminant
    sampling_error: float = 0.0  # the standard deviation over probes, in standard errors of ρ


def maximize_likelihood(
    profile: ResidualProfile, log_determinant: LogDeterminant
) -> LikelihoodMaximum:
    """Maximise L(ρ), refining an approximate log-determinant until its error is negligible."""
    while True:
        likelihood = ConcentratedLikelihood(profile, log_determinant)
        rho, is_at_boundary = likelihood.find_maximum()
        # The log-likelihood uses only the first block of probes. All fits of this response on this
        # W share it, so its error cancels from likelihood ratios and differences in AIC.
        loglik = likelihood.compute_loglik(rho)
        std_error = likelihood.compute_std_error(rho)
        maximum = LikelihoodMaximum(rho, is_at_boundary, loglik, std_error, log_determinant)
        if log_determinant.sampler is None:
            return maximum
        if _has_enough_steps(maximum):
            return maximum if is_at_boundary else _add_probes(likelihood, maximum)
        step_count = log_determinant.step_count
        if step_count < log_determinant.sampler.max_step_count:
            log_determinant = log_determinant.resample_probes(1, 2 * step_count)
        elif is_at_boundary:
            return maximum
        else:
            raise ValueError(
                f"The log-determinant did not converge in {step_count:,} products with W: the "
                "estimate is close to a bound of its feasible interval (a unit root). Add the "
                "omitted terms that vary smoothly over the network, or use network_lm with "
                "instruments."
            )


def _has_enough_steps(maximum: LikelihoodMaximum) -> bool:
    """Return whether L and its two derivatives have a negligible truncation error at ρ."""
    estimate_error = maximum.log_determinant.estimate_truncation_error
    return all(
        estimate_error(maximum.rho, order) * maximum.std_error**order <= tolerance
        for order, tolerance in enumerate(TRUNCATION_TOLERANCES)
    )


def _add_probes(
    likelihood: ConcentratedLikelihood, maximum: LikelihoodMaximum
) -> LikelihoodMaximum:
    """Add blocks of probes until the sampling errors of ρ and its information are negligible."""
    rho = maximum.rho
    log_determinant = maximum.log_determinant
    std_error = maximum.std_error
    while True:
        sampling_error = log_determinant.estimate_sampling_error(rho, 1) * std_error
        # Near a pole the information is about 1 / distance², so an error in ρ propagates to it.
        information_error = np.hypot(
            log_determinant.estimate_sampling_error(rho, 2) * std_error**2,
            2 * sampling_error * std_error / likelihood.compute_boundary_distance(rho),
        )
        error_ratio = max(
            sampling_error / MAX_SAMPLING_ERROR, information_error / MAX_INFORMATION_ERROR
        )
        block_count = len(log_determinant.blocks)
        if error_ratio <= 1 or block_count == MAX_BLOCK_COUNT:
            break
        # The error is itself an estimate, so the count at most doubles before the next check.
        required_count = min(
            int(block_count * error_ratio**2) + 1, 2 * block_count, MAX_BLOCK_COUNT
        )
        log_determinant = log_determinant.resample_probes(
            required_count, log_determinant.step_count
        )
    is_at_boundary = False
    if block_count > 1:
        refined_likelihood = likelihood._replace(log_determinant=log_determinant)
        rho, is_at_boundary = refined_likelihood.find_maximum()
    return LikelihoodMaximum(
        rho, is_at_boundary, maximum.loglik, std_error, log_determinant, sampling_error
    )
