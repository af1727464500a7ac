"""The base class of regression results. Labelled tables are built lazily."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import stdtr

from pynetreg._utils.parallel import limit_blas_threads
from pynetreg.centrality.direction import Direction, to_layer_frame
from pynetreg.regression.covariance.network.moran import MoranTest
from pynetreg.regression.fitted_model import FittedModel, FTest, compute_critical_value
from pynetreg.regression.report.notes import list_model_notes
from pynetreg.regression.report.summary import (
    Summary,
    build_coefficient_table,
    build_quartile_table,
    describe_design,
    describe_inference,
)
from pynetreg.regression.results.term_selection import select_params
lazy from pynetreg.regression.covariance.network.advice import list_dependence_advice
lazy from pynetreg.regression.results.autocorrelation import compute_lm_tests
lazy from pynetreg.regression.results.impacts import tabulate_impacts
lazy from pynetreg.regression.results.marginal_effects import compute_marginal_effects


@dataclass(frozen=True, repr=False, eq=False)
class ModelResult(ABC):
    """The base class of `RegressionResult` and `GLMResult`, with statsmodels' attribute names.

    A result is read-only. An aliased term is NaN throughout.
    """

    #: :meta private:
    model: FittedModel
    _RESIDUALS_CAPTION: ClassVar[str] = "Residuals:"

    @property
    def params(self) -> pd.Series:
        """The estimated coefficients."""
        return self._label_by_term(self.model.params, "estimate")

    @property
    def bse(self) -> pd.Series:
        """The standard errors of the coefficients."""
        return self._label_by_term(self.model.std_errors, "std_error")

    @property
    def tvalues(self) -> pd.Series:
        """The estimates divided by their standard errors."""
        return (self.params / self.bse).rename("statistic")

    @property
    def pvalues(self) -> pd.Series:
        """Two-sided, from Student's t, or from the normal if the dispersion is known."""
        df = self.model.insert_aliased(self.model.df)
        return (2 * stdtr(df, -self.tvalues.abs())).rename("p_value")

    @property
    def df_tests(self) -> pd.Series:
        """The degrees of freedom of each coefficient's test and interval; infinite for a z test."""
        return self._label_by_term(self.model.df, "df")

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Wald intervals of level 1 - ``alpha``: lower limits in column 0, upper in column 1."""
        return pd.DataFrame([row[3:] for row in self.iterate_intervals(alpha)], self._terms)

    def iterate_intervals(self, alpha: float) -> Iterator[tuple[str, float, float, float, float]]:
        """Iterate over (term, estimate, standard error, lower, upper) tuples, bypassing pandas.

        :meta private:
        """
        model = self.model
        estimates = model.insert_aliased(model.params)
        std_errors = model.insert_aliased(model.std_errors)
        margins = std_errors * model.insert_aliased(compute_critical_value(model.df, alpha))
        names = model.estimate.names
        return zip(names, estimates, std_errors, estimates - margins, estimates + margins)

    def cov_params(self) -> pd.DataFrame:
        """The covariance of the estimates."""
        scales, scaled = self.model.scaled_covariance
        kept = self.model.estimate.kept
        cov = np.full((len(self._terms),) * 2, np.nan)
        cov[np.ix_(kept, kept)] = scales[:, None] * scaled * scales
        return pd.DataFrame(cov, self._terms, self._terms)

    def tidy(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return a table with a row for each term, like R's ``broom::tidy(conf.int = TRUE)``."""
        limits = self.conf_int(alpha).set_axis(["conf_low", "conf_high"], axis=1)
        table = pd.concat([self.params, self.bse, self.tvalues, self.pvalues, limits], axis=1)
        return table.reset_index(names="term")

    def network_test(self) -> FTest:
        """Test all network terms at once, as ``(statistic, df_num, df_denom, pvalue)``.

        This is `anova`'s test against the model without them, or Wald's test for a robust
        covariance. If the dispersion is known, ``df_denom`` is infinite and ``statistic * df_num``
        is chi-squared. Error in the network lowers its power, but does not affect its level.
        """
        return limit_blas_threads(self.model.test_no_effect)(self.model.is_network_param)

    @limit_blas_threads
    def test_coefficients(self, *terms: str | Iterable[str]) -> FTest:
        r"""Test that the coefficients of ``terms`` are all zero, under the fit's covariance.

        .. math:: F = \hat\beta_S' V_{SS}^{-1} \hat\beta_S / |S|

        This is Wald's test. With ``cov_type="CR2"`` it is the approximate Hotelling test (HTZ) of
        Pustejovsky and Tipton (2018).

        Parameters
        ----------
        *terms : str or list of str
            Terms of the formula, such as ``"religion"`` or ``"degree()"``, which expand to all of
            their coefficients, or single coefficients, such as ``"degree[advice]"``.

        Returns
        -------
        FTest
            ``(statistic, df_num, df_denom, pvalue)``. Where ``df_denom`` is infinite,
            ``statistic * df_num`` is chi-squared.

        Examples
        --------
        >>> from pynetreg import network_lm, simulate
        >>> data = {"y": range(60), "region": ["north", "south", "west"] * 20}
        >>> fit = network_lm("y ~ region + degree()", data, simulate.erdos_renyi(60, 0.2))
        >>> fit.test_coefficients("region")[1:3]
        (2, 56)
        """
        names = [
            name
            for item in terms
            for name in (
                item if isinstance(item, Iterable) and not isinstance(item, str) else [item]
            )
        ]
        if not names:
            raise TypeError('test_coefficients needs a term, as in test_coefficients("age").')
        estimate = self.model.estimate
        directions = estimate.compute_test_directions(select_params(estimate, names))
        return self.model.test_directions(directions)

    @limit_blas_threads
    def compute_marginal_effects(
        self, variables: str | Sequence[str] | None = None, *, alpha: float = 0.05
    ) -> pd.DataFrame:
        r"""Average each variable's effect on the response, as R's ``marginaleffects::avg_slopes``.

        .. math:: \frac{1}{n} \sum_i \frac{\partial \operatorname{E} y_i}{\partial x}

        A factor, a logical or a 0/1 variable gets the average contrast with its first level. The
        standard errors come from the delta method under the fit's covariance, and include the
        uncertainty of absorbed fixed effects. The average is unweighted. An effect that the fit
        doesn't determine, as with an empty cell of an interaction, is NaN. A model with
        ``peer(y)`` has ``compute_impacts`` instead.

        Parameters
        ----------
        variables : str or list of str, optional
            Columns of the data, or network columns such as ``"degree[advice]"``. By default, all.
        alpha : float, default 0.05
            The intervals have the level 1 - ``alpha``.

        Returns
        -------
        DataFrame
            The columns of `tidy`, with ``contrast`` and ``effect``. The effect ``"own"`` changes
            a node's own value. A variable inside ``peer()`` also has ``"peer"``, which changes the
            values of all its neighbours, and ``"total"``, which changes both.

        Examples
        --------
        >>> import numpy as np
        >>> from pynetreg import network_glm, simulate
        >>> rng = np.random.default_rng(0)
        >>> data = {"x": rng.normal(size=200), "took": rng.random(200) < 0.5}
        >>> net = simulate.erdos_renyi(200, 0.1)
        >>> fit = network_glm("took ~ x + peer(x)", data, net, "binomial")
        >>> fit.compute_marginal_effects("x")["effect"].tolist()
        ['own', 'peer', 'total']
        """
        return compute_marginal_effects(self.model, variables, alpha)

    def dependence_test(self) -> MoranTest:
        """Test whether linked nodes have similar residuals, by Moran's I.

        This is the one-sided ``lm.morantest`` of R's spdep, on the row-normalised, symmetrised
        sum of the layers among the nodes in the fit, without loops. For a generalised model it is
        approximate, and uses Pearson's residuals. If the p-value is small, the summary
        recommends a covariance.

        Returns
        -------
        MoranTest
            ``(moran_i, expectation, variance, statistic, pvalue)``. NaN where the statistic is
            undefined, as without links or in a complete graph.

        Examples
        --------
        >>> import numpy as np
        >>> from pynetreg import network_lm
        >>> chain = np.eye(40, k=1) + np.eye(40, k=-1)
        >>> wave = {"y": np.sin(np.arange(40) / 2)}
        >>> test = network_lm("y ~ degree()", wave, chain).dependence_test()
        >>> round(test.moran_i, 1), test.pvalue < 0.001
        (0.9, True)
        """
        return limit_blas_threads(lambda: self.model.moran_test)()

    @limit_blas_threads
    def test_autocorrelation(
        self, *, layer: Any = None, normalize: bool = True, direction: Direction = None
    ) -> pd.DataFrame:
        """After least squares, test for a lag of the response and for autoregressive errors.

        These are Anselin's Lagrange multiplier tests, as in ``lm.RStests`` of R's spdep. Each
        robust test allows for the other kind of dependence, so they help to select a model of
        `fit_sar`. They take the fit's weights and one absorbed fixed effect. Whatever its
        ``cov_type``, they assume equal variances.

        Parameters
        ----------
        layer, normalize, direction : optional
            They define W as in `fit_sar`, on the edges among the nodes in the fit. With
            ``normalize``, a node whose neighbours were all dropped gets the mean lag.

        Returns
        -------
        DataFrame
            ``statistic``, ``df`` and ``p_value`` of the tests ``LMerr`` and ``LMlag``, their robust
            forms ``RLMerr`` and ``RLMlag``, and the joint ``SARMA``. The last three are NaN where
            the terms can't distinguish the two models, as with an intercept alone.
        """
        return compute_lm_tests(self.model, layer, normalize, direction)

    @limit_blas_threads
    def compute_impacts(self, alpha: float = 0.05) -> pd.DataFrame:
        r"""Compute each covariate's average effects, after `fit_sar` or 2SLS with ``peer(y)``.

        .. math:: \partial \operatorname{E} y / \partial x = (I - \rho W)^{-1} (\beta I + \theta W)

        The direct impact, on a node's own response, is the mean diagonal entry. The total impact,
        of raising x by 1 for all nodes, is the mean row sum. The indirect one is the difference.
        With a peer effect in each layer, ρW and θW are sums over the layers. Nodes outside the fit
        keep their covariates and responses.

        Parameters
        ----------
        alpha : float, default 0.05
            The intervals have the level 1 - ``alpha``.

        Returns
        -------
        DataFrame
            The columns of `tidy`, by ``term`` and ``impact``, with delta-method standard errors
            under the fit's covariance. As in spatialreg, each column of the design is one term.
        """
        return tabulate_impacts(self.model, alpha)

    @limit_blas_threads
    def summary(self) -> Summary:
        """Build the table that R's ``summary`` prints, with any notes on the network."""
        title = self._get_title() + (f": {self.formula}" if self.formula else "")
        caption = "Coefficients:"
        if self.aliased:
            caption += f" ({len(self.aliased)} not defined because of singularities)"
        df = self.model.covariance.df
        statistic_name = "t" if np.isfinite(df).any() or np.isnan(df).all() else "z"
        return Summary(
            [title, *describe_design(self.model.design)],
            self._RESIDUALS_CAPTION,
            build_quartile_table(self._get_summary_residuals()),
            caption,
            build_coefficient_table(self.tidy(), statistic_name, self._get_signal_shares()),
            self._describe_fit() + self._describe_inference(),
            self.notes,
        )

    @property
    def formula(self) -> str | None:
        """The formula as fitted, with any ``centrality()`` that was added to it."""
        return self.model.formula

    @property
    def notes(self) -> list[str]:
        """The summary's diagnostic notes on this fit; empty if there are none."""
        return list(self._notes)

    @property
    def fittedvalues(self) -> pd.Series:
        """The fitted response of the nodes in the fit."""
        return self._label_by_row(self.model.estimate.fitted_values, "fitted")

    @property
    @abstractmethod
    def resid(self) -> pd.Series:
        """The residuals, as R's ``resid`` gives them."""

    @property
    def leverage(self) -> pd.Series:
        """The diagonal of the hat matrix."""
        return self._label_by_row(self.model.estimate.leverage, "leverage")

    @property
    def response(self) -> pd.Series:
        """y, for the nodes in the fit."""
        return self._label_by_row(self.model.design.y, "response")

    @property
    def design(self) -> pd.DataFrame:
        """W for the nodes in the fit, like R's ``model.matrix``."""
        return pd.DataFrame(self.model.design.W, self._row_index, self._terms, copy=True)

    @property
    def centrality(self) -> pd.DataFrame | None:
        """The eigenvector centrality C of all nodes, if the model uses it."""
        measures = self.model.design.measures
        for centrality in measures.eigenvectors.values():
            return centrality.to_frame()
        per_group_centralities = (
            C for measure, C in measures.computed.items() if measure.kind == "centrality"
        )
        return next(
            (to_layer_frame(C.copy(), measures.network) for C in per_group_centralities), None
        )

    @property
    def eigenvalue(self) -> float | None:
        """The leading eigenvalue of the supra-adjacency matrix, if the model uses its vector."""
        eigenvectors = self.model.design.measures.eigenvectors.values()
        return next((centrality.leading.value for centrality in eigenvectors), None)

    @property
    def communities(self) -> pd.Series | None:
        """Each node's community, if the model has communities."""
        labels = self.model.design.measures.communities
        return None if labels is None else labels.copy()

    @property
    def fixed_effects(self) -> dict[str, pd.Series]:
        """The estimates of each absorbed fixed effect, by level; empty if the model has none.

        With several, only their sums are identified. Each but the first has the mean 0.
        """
        effects = self.model.design.fixed_effects
        if not effects:
            return {}
        first_effects, *remaining_effects = self.model.estimate.level_effects
        centered = [
            first_effects + sum(level_values.mean() for level_values in remaining_effects),
            *(level_values - level_values.mean() for level_values in remaining_effects),
        ]
        estimates = {}
        for effect, values in zip(effects, centered):
            ranks = pd.factorize(effect.levels, sort=True)[0]  # sorts numbers mixed with text too
            series = pd.Series(values, effect.levels, name=effect.name)
            estimates[effect.name] = series.iloc[np.argsort(ranks)]
        return estimates

    @property
    def network_terms(self) -> list[str]:
        """The names of the terms that come from the network."""
        return [self.model.estimate.names[k] for k in self.model.design.network_columns]

    @property
    def aliased(self) -> list[str]:
        """The terms that are linear combinations of those before them, or of the fixed effects."""
        return self._terms.delete(self.model.estimate.kept).tolist()

    @property
    def cov_type(self) -> str:
        """The name of the covariance estimator."""
        return self.model.options.cov_type

    @property
    def nobs(self) -> int:
        """The number of rows in the fit."""
        return self.model.estimate.row_count

    @property
    def n_missing(self) -> int:
        """The number of rows excluded from the fit because of missing values."""
        return self.model.design.missing_count

    @property
    def df_resid(self) -> int:
        """The number of rows minus the number of estimated coefficients and fixed-effect levels."""
        return self.model.estimate.df_resid

    @property
    def df_model(self) -> int:
        """The number of estimated coefficients, excluding the intercept and fixed effects."""
        return int(self.model.is_slope.sum())

    @property
    def deviance(self) -> float:
        """The residual deviance: in a linear model, the residual sum of squares."""
        return self.model.estimate.deviance

    @property
    @abstractmethod
    def llf(self) -> float:
        """The log-likelihood."""

    @property
    def aic(self) -> float:
        """Akaike's criterion. As in ``lm`` and ``glm``, an estimated dispersion is a parameter.

        Absorbed fixed effects are counted as dummy variables, so that fits with and without them
        are comparable.
        """
        return -2 * self.llf + 2 * self._parameter_count

    @property
    def bic(self) -> float:
        """Schwarz's criterion. As in R, an estimated dispersion counts as a parameter."""
        return float(-2 * self.llf + np.log(self.nobs) * self._parameter_count)

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary().to_html()

    @abstractmethod
    def _get_title(self) -> str:
        """Return the kind of model, for the first line of the summary."""

    @abstractmethod
    def _describe_fit(self) -> list[str]:
        """Return the summary's lines on goodness of fit."""

    def _describe_inference(self) -> list[str]:
        """Return the summary's lines on tests and on the covariance."""
        return describe_inference(self.model)

    def _list_notes(self) -> list[str]:
        """Return the notes on the model, and any advice on dependence."""
        return list_model_notes(self.model) + list_dependence_advice(self.model)

    def _get_summary_residuals(self) -> pd.Series:
        """Return the residuals whose quartiles the summary shows."""
        return self.resid

    def _get_signal_shares(self) -> pd.Series | None:
        """Return the signal share of each corrected network term, if there is a correction."""
        if self.model.correction is None:
            return None
        signal_shares = self._label_by_term(self.model.correction.signal, "signal_share")
        return signal_shares.iloc[list(self.model.design.measure_columns)]

    def _describe_missing_rows(self) -> list[str]:
        """Return R's line on the rows deleted for missing values, if there are any."""
        if not self.n_missing:
            return []
        noun = "observations" if self.n_missing > 1 else "observation"
        return [f"  ({self.n_missing} {noun} deleted due to missingness)"]

    @property
    def _parameter_count(self) -> int:
        """The number of coefficients and absorbed levels, plus 1 for an estimated dispersion."""
        return self.nobs - self.df_resid + (not self.model.estimate.has_known_dispersion)

    @cached_property
    def _notes(self) -> list[str]:
        return limit_blas_threads(self._list_notes)()

    @cached_property
    def _terms(self) -> pd.Index:
        return pd.Index(self.model.estimate.names)

    @cached_property
    def _row_index(self) -> pd.Index:
        return self.model.design.index

    def _label_by_term(self, values: np.ndarray, name: str) -> pd.Series:
        """Wrap ``values`` in a Series indexed by term, with NaN for aliased terms."""
        return pd.Series(
            self.model.insert_aliased(values), self._terms.view(), name=name, copy=False
        )

    def _label_by_row(self, values: np.ndarray, name: str) -> pd.Series:
        """Copy ``values`` into a Series indexed by the rows of the fit."""
        return pd.Series(values, self._row_index.view(), name=name, copy=True)


def check_result(fit: object, name: str) -> ModelResult:
    """Return ``fit``, or raise TypeError if it is not a `ModelResult`."""
    if not isinstance(fit, ModelResult):
        raise TypeError(
            f"{name} must be the result of network_lm, network_glm, fit_sar, centrality_regression "
            f"or community_regression, not {type(fit).__name__}."
        )
    return fit
