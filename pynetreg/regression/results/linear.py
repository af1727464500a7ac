"""The result of a linear model."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.linalg.blas import dnrm2

from pynetreg._utils.parallel import limit_blas_threads
from pynetreg.regression.covariance.registry import compute_covariance
from pynetreg.regression.estimators.base import compute_normal_loglik
from pynetreg.regression.estimators.ols import LinearEstimate
from pynetreg.regression.fitted_model import FittedModel
from pynetreg.regression.report.formatting import format_number, format_test
from pynetreg.regression.results.base import ModelResult
from pynetreg.regression.results.prediction import LinearPredictionMixin
lazy from pynetreg.regression.estimators.iv import InstrumentalEstimate
lazy from pynetreg.regression.results.first_stage import FirstStages
lazy from pynetreg.regression.results.instrument_diagnostics import (
    ChiSquaredTest,
    compute_overidentification_test,
    describe_instruments,
    list_overidentification_notes,
    list_weak_instrument_notes,
    tabulate_first_stages,
)


class RegressionResult(LinearPredictionMixin, ModelResult):
    """A fitted linear model, with all that `ModelResult` has.

    With a correction for error in the network, the coefficients and their covariance are
    corrected. Fitted values, predictions, R² and F tests stay those of least squares, which
    predicts best from the network as it was observed.

    Examples
    --------
    >>> from pynetreg import centrality_regression, simulate
    >>> net = simulate.erdos_renyi(50, 0.3, n_layers=2)
    >>> fit = centrality_regression(net, None, range(50))
    >>> fit.params.index.tolist(), fit.nobs, fit.df_resid
    (['Intercept', 'C[0]', 'C[1]'], 50, 47)
    """

    @property
    def resid(self) -> pd.Series:
        """The response minus the fitted values."""
        return self._label_by_row(
            self.model.design.y - self.model.estimate.fitted_values, "residual"
        )

    @property
    def noise_sd(self) -> float | None:
        """The standard deviation of the network's noise, if the fit was corrected for it."""
        return self.model.options.noise_sd

    @property
    def missing_edges(self) -> float | None:
        """The probability with which an edge was missed, if the fit was corrected for it."""
        return self.model.options.missing_edges

    @property
    def signal_share(self) -> pd.Series | None:
        """With a correction, the signal fraction of each network term's partial variance."""
        return self._get_signal_shares()

    @property
    def unidentified(self) -> list[str]:
        """With a correction, the terms whose coefficients are not identified."""
        if self.model.correction is None:
            return []
        return self._terms[self.model.estimate.kept[self.model.correction.unidentified]].tolist()

    @property
    def sigma(self) -> float:
        """The residual standard error."""
        return self.model.estimate.scale

    @property
    def rsquared(self) -> float:
        """R², about the mean if the model has an intercept and about 0 if not."""
        estimate = self._estimate
        design = estimate.design
        if not estimate.follows_fixest:
            return self._compute_explained_fraction()
        deviations = estimate.transform.apply_weights(design.y - design.offset_or_zeros)
        if design.fixed_effects or design.intercept_index is not None:
            constant = estimate.transform.apply_weights(np.ones(self.nobs))
            constant = constant / dnrm2(constant)
            deviations = deviations - constant * (constant @ deviations)
        return self._compute_residual_complement(deviations)

    @property
    def rsquared_adj(self) -> float:
        """R², adjusted for the number of terms and fixed-effect levels."""
        design = self.model.design
        df_total = self.nobs - (bool(design.fixed_effects) or design.intercept_index is not None)
        return 1 - (1 - self.rsquared) * df_total / self.df_resid

    @property
    def rsquared_within(self) -> float | None:
        """With fixed effects, R² after the within transformation."""
        if not self.model.design.fixed_effects:
            return None
        return self._compute_residual_complement(self._estimate.transformed[:, -1])

    @cached_property
    def first_stage(self) -> FirstStages | None:
        """After two-stage least squares, the fit of each endogenous column, by its name.

        It prints as ``first_stage.table``: the Wald test of the excluded instruments under the
        fit's covariance and, with several endogenous columns, the conditional F of Sanderson and
        Windmeijer (2016).
        """
        instruments = self.model.design.instruments
        if instruments is None:
            return None
        assert isinstance(self._estimate, InstrumentalEstimate)
        options = self.model.options
        stages = {
            name: FittedModel(
                None, stage, options, compute_covariance(stage, self.cov_type), None, None
            )
            for name, stage in self._estimate.first_stages.items()
        }
        table = tabulate_first_stages(stages, len(instruments.names))
        return FirstStages({name: FirstStageResult(stage) for name, stage in stages.items()}, table)

    @limit_blas_threads
    def test_overidentification(self) -> ChiSquaredTest:
        """After two-stage least squares, test the overidentifying restrictions.

        This is Sargan's test or, under a robust covariance, Hansen's. It needs more instruments
        than endogenous columns, and is NaN on 0 degrees of freedom otherwise.

        Returns
        -------
        ChiSquaredTest
            ``(statistic, df, pvalue)``.
        """
        if not isinstance(self._estimate, InstrumentalEstimate):
            raise ValueError(
                "test_overidentification needs a fit with instruments, such as "
                '"y ~ x | peer(y) ~ peer(x) + peer(peer(x))".'
            )
        return compute_overidentification_test(self._estimate, self.cov_type)

    @property
    def fvalue(self) -> float:
        """The F statistic for all terms but the intercept and absorbed fixed effects."""
        return self.model.test_no_effect(self.model.is_slope).statistic

    @property
    def f_pvalue(self) -> float:
        """The p-value of ``fvalue``."""
        return self.model.test_no_effect(self.model.is_slope).pvalue

    @property
    def llf(self) -> float:
        """The Gaussian log-likelihood; NaN for two-stage least squares, which maximises none."""
        if self.model.design.instruments is not None:
            return np.nan
        return compute_normal_loglik(
            self._estimate.solution.residual_norm, self.nobs, self.model.design.weights
        )

    @property
    def _estimate(self) -> LinearEstimate:
        assert isinstance(self.model.estimate, LinearEstimate)
        return self.model.estimate

    def _compute_explained_fraction(self) -> float:
        """Compute least squares' ESS / (ESS + RSS), which is accurate even near 0."""
        estimate = self._estimate
        effects = estimate.solution.effects @ estimate.compute_test_directions(self.model.is_slope)
        explained_norm = np.hypot.reduce(effects, initial=0)
        total_norm = np.hypot(explained_norm, estimate.solution.residual_norm)
        if total_norm <= estimate.rounding_error:
            return np.nan
        return float(explained_norm / total_norm) ** 2

    def _compute_residual_complement(self, deviations: np.ndarray) -> float:
        """Compute 1 - RSS / TSS, with TSS from ``deviations``; NaN if TSS is numerically 0."""
        total_norm = dnrm2(deviations)
        if total_norm <= self._estimate.rounding_error:
            return np.nan
        return 1 - (self._estimate.solution.residual_norm / total_norm) ** 2

    def _get_title(self) -> str:
        design = self.model.design
        if not self.formula:
            return f"{'Centrality' if self.communities is None else 'Community'} regression"
        name = "linear model" if design.instruments is None else "two-stage least squares"
        return name.capitalize() if design.weights is None else f"Weighted {name}"

    def _get_summary_residuals(self) -> pd.Series:
        return self._estimate.transform.apply_weights(self.resid)

    def _describe_fit(self) -> list[str]:
        lines = [
            f"Residual standard error: {self.sigma:.4g} on {self.df_resid} degrees of freedom",
            *self._describe_missing_rows(),
            f"Multiple R-squared: {format_number(self.rsquared)},  "
            f"Adjusted R-squared: {format_number(self.rsquared_adj)}",
        ]
        if self.rsquared_within is not None:
            lines.append(f"Within R-squared: {format_number(self.rsquared_within)}")
        overall_test = self.model.test_no_effect(self.model.is_slope)
        if overall_test.df_num:
            lines.append(f"F-statistic: {format_test(overall_test, with_name=False)}")
        if self.first_stage is not None:
            test = self.test_overidentification()
            lines += describe_instruments(self.first_stage.table, test, self.cov_type)
        return lines

    def _list_notes(self) -> list[str]:
        if self.first_stage is None:
            return super()._list_notes()
        return [
            *list_weak_instrument_notes(self.first_stage.table),
            *list_overidentification_notes(self.test_overidentification(), self.cov_type),
            *super()._list_notes(),
        ]


class FirstStageResult(RegressionResult):
    """The regression of an endogenous column on the exogenous ones and the instruments."""

    def _get_title(self) -> str:
        return "First stage of two-stage least squares"
