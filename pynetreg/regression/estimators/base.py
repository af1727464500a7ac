"""The interface between estimators and covariances, as in R's sandwich (Zeileis 2006).

An estimator supplies ``params``, ``scores``, ``bread`` and ``df_resid``. A covariance estimator
computes a meat M from the scores, and the covariance of ``params`` is

    scale² · bread · M · bread'.

The scores are whitened: under the model's own assumptions M is the identity. For least squares
with W = QR, the scores are the rows of Q times the residuals and the bread is R⁻¹, so no step
squares the condition number of W.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pynetreg.regression.design.design import Design


class Estimate(ABC):
    """Estimates of the parameters that are not aliased, as unlabelled arrays."""

    design: Design
    kept: np.ndarray  # the index of each estimated parameter in `names`
    params: np.ndarray
    bread: np.ndarray  # parameters x parameters
    df_resid: int
    scale: float  # the square root of the dispersion, which itself could underflow
    notes: tuple[str, ...] = ()

    has_known_dispersion = False  # if true, tests use the normal distribution
    has_deviance_test = False  # whether `compute_deviance_increases` is available

    @property
    @abstractmethod
    def scores(self) -> np.ndarray:
        """Rows x parameters: each row's term in the whitened estimating equations."""

    @property
    @abstractmethod
    def fitted_values(self) -> np.ndarray:
        """The fitted mean of each row."""

    @property
    @abstractmethod
    def residuals(self) -> np.ndarray:
        """Pearson residuals, divided by `scale`."""

    @property
    @abstractmethod
    def deviance(self) -> float:
        """The residual deviance; for least squares, the residual sum of squares."""

    @property
    @abstractmethod
    def leverage(self) -> np.ndarray:
        """The diagonal of the hat matrix."""

    @property
    @abstractmethod
    def level_effects(self) -> list[np.ndarray]:
        """The estimates of each fixed effect, by level."""

    @property
    def names(self) -> list[str]:
        """The names of all parameters, aliased ones included."""
        return self.design.names

    @property
    def terms(self) -> list[str]:
        """The formula term of each name."""
        return self.design.terms

    @property
    def row_count(self) -> int:
        """The number of rows in the fit."""
        return len(self.design.Wy)

    @property
    def rank(self) -> int:
        """The number of estimated parameters, without absorbed fixed effects."""
        return len(self.kept)

    @property
    def is_infinite(self) -> np.ndarray:
        """Whether each parameter has no finite estimate, as under separation."""
        return np.zeros(self.rank, bool)

    @property
    def is_perfect_fit(self) -> bool:
        """Whether the residuals are only rounding error."""
        return False

    @property
    def inverse_bread(self) -> np.ndarray:
        """The map from the parameters to the coordinates of the scores."""
        return np.linalg.inv(self.bread)

    @cached_property
    def bread_norms(self) -> np.ndarray:
        """The row norms of the bread: model-based standard errors divided by `scale`."""
        return np.hypot.reduce(np.abs(self.bread), axis=1)

    @cached_property
    def directions(self) -> np.ndarray:
        """The rows of the bread, normalised: each parameter's direction in score space."""
        return self.bread / self.bread_norms[:, None]

    def compute_test_directions(self, is_tested: np.ndarray) -> np.ndarray:
        """Compute an orthonormal basis of the score directions that the tested parameters add."""
        untested_columns = self.inverse_bread[:, ~is_tested]
        if not untested_columns.size:
            return np.eye(self.rank)
        return np.linalg.qr(untested_columns, mode="complete").Q[:, untested_columns.shape[1] :]

    def compute_deviance_increases(self, masks: Sequence[np.ndarray]) -> list[float]:
        """Compute the increase in scaled deviance from dropping the parameters in each mask.

        Each mask must be a subset of the one before it.
        """
        raise TypeError(f"{type(self).__name__} has no deviance test.")

    def compute_scaled_deviance(self, scale: float) -> float:
        """Divide the deviance by the square of ``scale``."""
        return self.deviance / scale**2


def compute_normal_loglik(
    residual_norm: float, row_count: int, weights: np.ndarray | None
) -> float:
    """Compute the Gaussian log-likelihood at the maximum-likelihood variance."""
    with np.errstate(divide="ignore"):
        log_variance = 2 * np.log(residual_norm) - np.log(row_count)
    loglik = -row_count / 2 * (np.log(2 * np.pi) + log_variance + 1)
    return float(loglik if weights is None else loglik + np.log(weights).sum() / 2)
