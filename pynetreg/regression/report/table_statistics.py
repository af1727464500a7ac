"""The rows below a regression table's estimates: fixed effects, fit and kind of standard error."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import partial

import numpy as np

from pynetreg.regression.report.comparison import EstimateSet
from pynetreg.regression.report.formatting import format_number
from pynetreg.regression.report.table_formats import TableCell, TableRow
from pynetreg.regression.results.base import ModelResult
from pynetreg.regression.results.generalized import GLMResult
from pynetreg.regression.results.linear import RegressionResult
from pynetreg.regression.results.sar import SARResult


def build_indicator_rows(
    estimate_sets: Sequence[EstimateSet], omitted_rows: Collection[str]
) -> list[TableRow]:
    """Build a row for each absorbed effect, and for each factor that is entirely omitted.

    A cell indicates whether the fit has that variable's effects, absorbed or not, shown or not.
    """
    fits = [estimates.fit for estimates in estimate_sets]
    group_variables = [_map_group_variables(fit) for fit in fits]
    hidden_variables = dict.fromkeys(
        variable
        for variables in group_variables
        for variable, coefficient_names in variables.items()
        if all(name in omitted_rows for name in coefficient_names)
    )
    rows = []
    for variable in hidden_variables:
        cells = [
            TableCell() if fit is None else TableCell("Yes" if variable in variables else "No")
            for fit, variables in zip(fits, group_variables)
        ]
        rows.append(TableRow(f"{variable} fixed effects", cells))
    return rows


def build_statistic_rows(estimate_sets: Sequence[EstimateSet]) -> list[TableRow]:
    """Build a row for each statistic that at least one fit has, with the covariance last."""
    rows = []
    # A SAR fit has no R², so it is compared with the others by likelihood.
    has_sar_fit = any(isinstance(fit, SARResult) for _, fit in estimate_sets)
    sections: list[Callable[[ModelResult], dict[str, str]]] = [
        _describe_fit,
        _describe_first_stages,
        partial(_describe_likelihood, with_loglik=has_sar_fit),
        _describe_estimation,
        _describe_covariance,
    ]
    for describe_section in sections:
        columns = [{} if fit is None else describe_section(fit) for _, fit in estimate_sets]
        for label in dict.fromkeys(label for column in columns for label in column):
            rows.append(TableRow(label, [TableCell(column.get(label, "")) for column in columns]))
    return rows


def _map_group_variables(fit: ModelResult | None) -> dict[str, list[str]]:
    """Map each factor with a main effect to its coefficients, and each absorbed one to none."""
    if fit is None:
        return {}
    coefficients: dict[str, list[str]] = {
        effect.name: [] for effect in fit.model.design.fixed_effects
    }
    if (encoder := fit.model.encoder) is not None:
        for column in encoder.matrix_columns:
            if len(column.term) == 1 and encoder.prototypes[column.term[0]].levels:
                coefficients.setdefault(column.term[0], []).append(column.name)
    # A variable has one row, whether it is absorbed, a factor, or converted by factor().
    return {
        re.sub(r"^(?:as\.)?factor\(`?([^(),]+?)`?\)$", r"\1", variable): names
        for variable, names in coefficients.items()
    }


def _describe_fit(fit: ModelResult) -> dict[str, str]:
    """Format the sample size and the measures of fit."""
    statistics = {"Observations": f"{fit.nobs:,}"}
    if isinstance(fit, RegressionResult):
        statistics["R²"] = f"{fit.rsquared:.3f}"
        statistics["Adjusted R²"] = f"{fit.rsquared_adj:.3f}"
        if fit.rsquared_within is not None:
            statistics["Within R²"] = f"{fit.rsquared_within:.3f}"
    elif isinstance(fit, GLMResult):
        statistics["Family"] = f"{fit.family} ({fit.link})"
        statistics["Deviance"] = f"{fit.deviance:.1f}"
    elif isinstance(fit, SARResult):
        statistics["SAR model"] = fit.model_type
    return statistics


def _describe_first_stages(fit: ModelResult) -> dict[str, str]:
    """Format each endogenous column's first-stage F and, if there are several, conditional F."""
    if not isinstance(fit, RegressionResult) or fit.first_stage is None:
        return {}
    table = fit.first_stage.table
    return {
        f"{label}: {name}": format_number(value, ".1f")
        for column, label in (("F", "First-stage F"), ("conditional_F", "Conditional F"))
        if column in table
        for name, value in table[column].items()
    }


def _describe_likelihood(fit: ModelResult, with_loglik: bool) -> dict[str, str]:
    """Format the AIC and, on request, the log-likelihood, if the estimator has one."""
    if not np.isfinite(fit.aic):
        return {}
    # A likelihood of within-group contrasts is not comparable with the others, hence its label.
    is_within = isinstance(fit, SARResult) and fit.model.design.fixed_effects
    qualifier = " within groups" if is_within else ""
    statistics = {f"Log-likelihood{qualifier}": f"{fit.llf:.1f}"} if with_loglik else {}
    return statistics | {f"AIC{qualifier}": f"{fit.aic:.1f}"}


def _describe_estimation(fit: ModelResult) -> dict[str, str]:
    """Format the options and convergence failures that affect the estimates."""
    statistics = {}
    if fit.model.correction is not None:
        statistics["Corrected for"] = "noise" if fit.model.options.noise_sd else "missing edges"
    if isinstance(fit, GLMResult) and not fit.converged:
        is_separated = fit.model.estimate.is_infinite.any()
        statistics["Converged"] = "no: separation" if is_separated else "no"
    measures = fit.model.design.measures
    if measures.network.directed and measures.computed:
        statistics["Direction"] = ", ".join(measures.directions)
    return statistics


def _describe_covariance(fit: ModelResult) -> dict[str, str]:
    """Format the covariance type, with any cluster variables and their level counts."""
    clusters = fit.model.design.clusters
    if not clusters:
        return {"Standard errors": fit.model.covariance.label}
    kind = "clustered" if fit.cov_type == "cluster" else fit.cov_type
    return {
        "Standard errors": f"{kind} by {' and '.join(cluster.name for cluster in clusters)}",
        "Clusters": " and ".join(f"{cluster.level_count:,}" for cluster in clusters),
    }
