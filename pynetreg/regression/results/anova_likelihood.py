"""Likelihood-ratio tests among the fits of `fit_sar`, and least squares."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from pynetreg.regression.estimators.base import Estimate
from pynetreg.regression.estimators.ols import LinearEstimate
from pynetreg.regression.estimators.sar import SAREstimate
from pynetreg.regression.results.base import ModelResult
from pynetreg.regression.results.nesting import NESTING_TOLERANCE, is_nested, match_rows


def tabulate_likelihood_ratios(fits: Sequence[ModelResult], test: str | None) -> pd.DataFrame:
    """Compare consecutive fits, with the columns of R's ``lmtest::lrtest``."""
    if test == "F":
        raise ValueError('The fits of fit_sar have no F test. Omit test, or pass "LRT".')
    parameter_counts = [fit.nobs - fit.df_resid + 1 for fit in fits]
    table = pd.DataFrame(
        {"#Df": parameter_counts, "LogLik": [fit.llf for fit in fits]}, range(1, len(fits) + 1)
    )
    table["Df"] = table["#Df"].diff()
    table["Chisq"] = (2 * table["LogLik"].diff() * np.sign(table["Df"])).clip(lower=0)
    table["Pr(>Chi)"] = chdtrc(table["Df"].abs().replace(0, np.nan), table["Chisq"])
    return table


def check_likelihoods_comparable(fits: Sequence[ModelResult]) -> None:
    """Raise unless each fit maximises a Gaussian likelihood, and consecutive fits share W."""
    for model_number, fit in enumerate(fits, 1):
        estimate = fit.model.estimate
        is_model_based_linear = isinstance(estimate, LinearEstimate) and fit.model.is_model_based
        if not is_model_based_linear and not isinstance(estimate, SAREstimate):
            raise ValueError(
                f"Model {model_number} can't be compared with a fit of fit_sar. That requires "
                "another such fit, or network_lm with the default cov_type, no instruments and no "
                "correction."
            )
    for model_number, (first, second) in enumerate(pairwise(fit.model.estimate for fit in fits), 1):
        if _have_different_lag_matrices(first, second):
            raise ValueError(
                f"Models {model_number} and {model_number + 1} differ in their W, so they are not "
                "nested. Compare their aic."
            )
        if _have_different_contrasts(first, second):
            raise ValueError(
                f"Models {model_number} and {model_number + 1} have likelihoods of different data: "
                "with | g, that of fit_sar is of the within-group contrasts. Compare it with "
                "another fit of fit_sar with the same fixed effect."
            )


def is_nested_in_sar(smaller: Estimate, larger: Estimate) -> bool:
    """Return whether ``smaller`` is a restriction of ``larger``; either may be a SAR fit."""
    if not isinstance(smaller, SAREstimate):
        return is_nested(smaller, getattr(larger, "least_squares", larger))  # type: ignore[arg-type]
    if not isinstance(larger, SAREstimate):
        return False
    if not is_nested(smaller.least_squares, larger.least_squares):
        return False
    if larger.kind == "error" or smaller.kind != "error":
        return (larger.kind == "error") == (smaller.kind == "error")
    # The error model is the Durbin model under the common-factor restriction θ = -ρβ.
    columns = np.column_stack([smaller.least_squares.W, smaller.design.offset_or_zeros])
    lags = (smaller.lag_matrix.scaled @ columns)[match_rows(smaller.design, larger.design)]
    residuals = larger.least_squares.compute_residuals(lags)
    return bool((np.abs(residuals) <= NESTING_TOLERANCE * np.abs(columns).max(axis=0)).all())


def _have_different_contrasts(first: Estimate, second: Estimate) -> bool:
    """Return whether two likelihoods differ in the number of levels that they exclude."""
    first_count, second_count = (
        estimate.least_squares.absorbed_count if isinstance(estimate, SAREstimate) else 0
        for estimate in (first, second)
    )
    return first_count != second_count


def _have_different_lag_matrices(first: Estimate, second: Estimate) -> bool:
    """Return whether two fits of `fit_sar` on the same rows differ in W, up to scale."""
    if not isinstance(first, SAREstimate) or not isinstance(second, SAREstimate):
        return False
    order = match_rows(first.design, second.design)
    if order is None:
        return False
    difference = first.lag_matrix.scaled[order][:, order] - second.lag_matrix.scaled
    return bool(np.abs(difference.data).max(initial=0) > 1e-10)
