"""The result of `fit_sar`."""

from typing import Any, cast

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from pynetreg._utils.parallel import limit_blas_threads
from pynetreg.regression.covariance.network.moran import MoranTest, compute_residual_moran
from pynetreg.regression.estimators.base import compute_normal_loglik
from pynetreg.regression.estimators.sar import SAREstimate
from pynetreg.regression.fitted_model import FTest
from pynetreg.regression.report.formatting import format_number, format_p_value
from pynetreg.regression.report.notes import list_model_notes
from pynetreg.regression.results.base import ModelResult
from pynetreg.regression.results.instrument_diagnostics import ChiSquaredTest

MODEL_TITLES = {"lag": "Lag model", "error": "Error model", "durbin": "Durbin model"}
# In standard errors. At this bias, a 95% interval covers 89% of the time.
MIN_REPORTED_BIAS = 0.75


class SARResult(ModelResult):
    """A fitted lag, error or Durbin model, with all that `ModelResult` has.

    Tests and intervals use the normal distribution. As in spatialreg, `resid` holds the
    innovations ε, and `fittedvalues` the response minus ε. `leverage` takes ρ as known.
    """

    @property
    def model_type(self) -> str:
        """``"lag"``, ``"error"`` or ``"durbin"``."""
        return self._estimate.kind

    @property
    def resid(self) -> pd.Series:
        """The estimated innovations ε."""
        return self._label_by_row(self.sigma * self._estimate.residuals, "residual")

    @property
    def sigma(self) -> float:
        """The maximum-likelihood estimate of the innovations' standard deviation."""
        return self._estimate.scale

    @property
    def llf(self) -> float:
        """The log-likelihood; with a fixed effect, that of the within-group contrasts.

        Like a restricted likelihood, it and `aic` then compare only fits with that fixed effect.
        """
        return self._estimate.maximum.loglik

    @property
    def feasible_interval(self) -> tuple[float, float]:
        """The range of ρ or λ: the reciprocals of the extreme real parts of W's eigenvalues."""
        lower, upper = self._estimate.maximum.log_determinant.feasible_interval
        unit = self._estimate.lag_matrix.unit
        return float(lower / unit), float(upper / unit)

    @property
    def design(self) -> pd.DataFrame:
        """X for the nodes in the fit and, in the Durbin model, WX."""
        return pd.DataFrame(self.model.design.W, self._row_index, self._terms[:-1], copy=True)

    @property
    def network_terms(self) -> list[str]:
        """The names of the terms that come from the network, ρ or λ included."""
        return [*super().network_terms, self._terms[-1]]

    @limit_blas_threads
    def predict(self, newdata: Any = None) -> pd.Series:
        r"""Compute the expected response of each node in the fit, from the covariates alone.

        .. math:: (I - \rho W)^{-1} (X\beta + WX\theta)

        Unlike `fittedvalues`, it doesn't use the neighbours' observed responses. The difference of
        two predictions is the effect of an intervention, with all of its spillovers.

        Parameters
        ----------
        newdata : table, optional
            One complete row for each node in the fit. By default, the data of the fit.
        """
        estimate = self._estimate
        design = estimate.design
        if newdata is None:
            X = design.W[:, : len(design.names) - len(estimate.lagged_columns)]
            offset = design.offset_or_zeros
        else:
            X, offset = self._encode_all_nodes(newdata)
        return self._label_by_row(estimate.compute_expected_response(X, offset), "fit")

    def network_test(self) -> FTest:
        """Test all `network_terms` at once by Wald's test, as `test_coefficients` does."""
        is_tested = self.model.is_network_param
        is_tested[-1] = True
        return self.model.test_no_effect(is_tested)

    def dependence_test(self) -> MoranTest:
        """Compute Moran's I of the innovations, as `ModelResult.dependence_test` does.

        It takes ρ as known, so it is conservative: a small p-value still shows that the model
        leaves dependence unexplained.
        """
        return limit_blas_threads(compute_residual_moran)(self._estimate.conditional)

    @property
    def _estimate(self) -> SAREstimate:
        return cast("SAREstimate", self.model.estimate)

    def _encode_all_nodes(self, newdata: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the formula's columns and its offset in ``newdata``, in the order of the fit."""
        assert self.model.encoder is not None
        rows = self.model.encoder.encode_new_rows(newdata, None, None)
        if rows.index.is_unique and (order := rows.index.get_indexer(self._row_index)).min() >= 0:
            for new_effect, effect in zip(rows.fixed_effects, self.model.design.fixed_effects):
                if (new_effect.recode_to(effect.levels)[order] != effect.codes).any():
                    raise ValueError(
                        f"newdata changes {effect.name!r}, but a node's group must stay that of "
                        "its neighbours. Keep the values of the fit."
                    )
            X = rows.W[order]
            offset = np.zeros(self.nobs) if rows.offset is None else rows.offset[order]
            if np.isfinite(X).all() and np.isfinite(offset).all():
                return X, offset
        raise ValueError(
            f"newdata must have exactly one complete row for each of the {self.nobs:,} nodes in "
            "the fit, since each response depends on the covariates of the others."
        )

    def _test_against_least_squares(self) -> ChiSquaredTest:
        """Test ρ = 0 by the likelihood ratio."""
        residual_norm = self._estimate.least_squares.solution.residual_norm
        null_loglik = compute_normal_loglik(residual_norm, self._estimate.contrast_count, None)
        statistic = max(2 * (self.llf - null_loglik), 0)
        return ChiSquaredTest(statistic, 1, float(chdtrc(1, statistic)))

    def _get_title(self) -> str:
        return f"{MODEL_TITLES[self.model_type]} by maximum likelihood"

    def _describe_fit(self) -> list[str]:
        qualifier = " within groups" if self.model.design.fixed_effects else ""
        return [
            f"W: {self._estimate.lag_matrix.description}",
            f"Residual standard error (ML): {self.sigma:.4g} on {self.nobs:,} nodes",
            f"Log-likelihood{qualifier}: {self.llf:.2f},  AIC: {self.aic:.2f}",
        ]

    def _describe_inference(self) -> list[str]:
        name = self._terms[-1]
        test = self._test_against_least_squares()
        lines = [
            f"Likelihood-ratio test of {name} = 0: {format_number(test.statistic)} on 1 DF,  "
            f"p-value: {format_p_value(test.pvalue)}"
        ]
        maximum = self._estimate.maximum
        if maximum.log_determinant.sampler is not None:
            lines.append(
                f"Log-determinant: stochastic; its error in {name} is about "
                f"{maximum.sampling_error:.2g} standard errors"
            )
        return lines

    def _list_notes(self) -> list[str]:
        notes = list_model_notes(self.model)
        if self.model_type != "error":
            notes.append(
                "A change in a covariate also propagates through the neighbours' responses, so its "
                "coefficient is not its effect. compute_impacts() gives the effects."
            )
        return notes + self._list_bias_notes() + self._list_isolate_notes()

    def _list_bias_notes(self) -> list[str]:
        """List a note on incidental-parameter bias, as from a factor with many small levels."""
        bias = self._estimate.estimate_relative_bias()
        if bias > -MIN_REPORTED_BIAS:
            return []
        return [
            f"Maximum likelihood underestimates {self._terms[-1]} here by about {-bias:.1f} "
            "standard errors, so its interval is not valid. The usual cause is many terms that "
            "neighbours share, such as factor(g). Absorbing g, as in "
            '"y ~ x | g", has no such bias.'
        ]

    def _list_isolate_notes(self) -> list[str]:
        """List a note on isolates, whose zero lag makes ρ depend on the location of y."""
        estimate = self._estimate
        is_isolate = np.diff(estimate.lag_matrix.adjacency.indptr) == 0
        if self.model_type == "error" or not estimate.lag_matrix.is_normalized:
            return []
        if np.allclose(estimate.least_squares.compute_residuals(is_isolate * 1.0), 0):
            return []
        return [
            f"{is_isolate.sum():,} node(s) have no neighbours, and so a lag of 0. rho then also "
            "measures how their mean differs from the others'. A term such as I(degree() == 0) "
            "separates the two."
        ]
