"""Tests of the instruments of two-stage least squares, under the fit's covariance."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from pynetreg.regression.covariance.base import WaldReference
from pynetreg.regression.covariance.registry import DEFAULT_COV_TYPE, compute_covariance
from pynetreg.regression.estimators.iv import InstrumentalEstimate
from pynetreg.regression.estimators.projection import ProjectionEstimate
from pynetreg.regression.fitted_model import FittedModel, build_f_test, compute_wald_test
from pynetreg.regression.report.formatting import format_number, format_p_value, format_test

WEAK_INSTRUMENT_F = 10  # the rule of thumb of Staiger and Stock (1997)
OVERIDENTIFICATION_LEVEL = 0.05


class ChiSquaredTest(NamedTuple):
    """A statistic that is chi-squared with ``df`` degrees of freedom under the null hypothesis."""

    statistic: float
    df: int
    pvalue: float


def tabulate_first_stages(stages: dict[str, FittedModel], instrument_count: int) -> pd.DataFrame:
    """Test the excluded instruments, which are the last columns of every first stage."""
    estimate = next(iter(stages.values())).estimate
    is_excluded = estimate.kept >= len(estimate.names) - instrument_count
    directions = estimate.compute_test_directions(is_excluded)
    tests = [stage.test_directions(directions) for stage in stages.values()]
    table = pd.DataFrame(tests, list(stages), ["F", "df_num", "df_denom", "p_value"])
    if len(stages) > 1:
        table["conditional_F"] = _compute_conditional_f(list(stages.values()), directions)
    return table


def _compute_conditional_f(stages: list[FittedModel], directions: np.ndarray) -> list[float]:
    """Compute each endogenous column's first-stage F, conditional on the other columns.

    This is the F of Sanderson and Windmeijer (2016). Each unconditional F can be large while the
    predictions are nearly collinear, as with the peer effects of similar layers.
    """
    estimates = [stage.estimate for stage in stages]
    effects = np.array([e.inverse_bread @ e.params @ directions for e in estimates]).T
    errors = np.array([e.residuals * e.scale for e in estimates]).T
    instrument_count = directions.shape[1]
    statistics = []
    for j, stage in enumerate(stages):
        slopes = np.linalg.lstsq(np.delete(effects, j, axis=1), effects[:, j])[0]
        combination = np.insert(-slopes, j, 1) / (stage.estimate.scale or 1)
        assert isinstance(stage.estimate, ProjectionEstimate)
        estimate = stage.estimate.replace_scores(residuals=errors @ combination)
        meat = directions.T @ compute_covariance(estimate, stage.options.cov_type).meat @ directions
        test = compute_wald_test(effects @ combination, meat, WaldReference(np.inf))
        statistics.append(test.statistic * instrument_count / (instrument_count - len(stages) + 1))
    return statistics


def compute_overidentification_test(
    estimate: InstrumentalEstimate, cov_type: str
) -> ChiSquaredTest:
    """Test that the residuals are orthogonal to the overidentifying instrument directions.

    This is Sargan's (1958) n R² under the model-based covariance, and Wooldridge's (1995) robust
    score test, which equals Hansen's J, under any other.
    """
    basis = estimate.overidentifying_basis
    df = basis.shape[1]
    # With no more clusters than restrictions, J is constant and independent of the data.
    if not df or any(cluster.level_count <= df for cluster in estimate.design.clusters):
        return ChiSquaredTest(np.nan, df, np.nan)
    if cov_type == DEFAULT_COV_TYPE:
        meat = np.eye(df) * estimate.df_resid / estimate.row_count
    else:
        meat = compute_covariance(estimate.replace_scores(loadings=basis), cov_type).meat
    test = compute_wald_test(estimate.residuals @ basis, meat, WaldReference(np.inf))
    statistic = df * test.statistic
    return ChiSquaredTest(statistic, df, float(chdtrc(df, statistic)))


def _get_test_name(cov_type: str) -> str:
    """Return the name of the overidentification test under ``cov_type``."""
    return "Sargan" if cov_type == DEFAULT_COV_TYPE else "Hansen"


def describe_instruments(
    first_stages: pd.DataFrame, overidentification: ChiSquaredTest, cov_type: str
) -> list[str]:
    """Format the summary lines on each first stage and on overidentification."""
    lines = []
    for name, row in first_stages.iterrows():
        test = build_f_test(row["F"], int(row["df_num"]), row["df_denom"])
        lines.append(f"First stage of {name}: {format_test(test)}")
        if "conditional_F" in row:
            conditional_f = format_number(row["conditional_F"])
            lines.append(f"  (conditional on the other endogenous terms: F = {conditional_f})")
    statistic, df, p_value = overidentification
    if df:
        lines.append(
            f"Overidentification ({_get_test_name(cov_type)}): "
            f"chi-squared = {format_number(statistic)} on {df} DF,  "
            f"p-value: {format_p_value(p_value)}"
        )
    return lines


def list_weak_instrument_notes(first_stages: pd.DataFrame) -> list[str]:
    """List a note on the endogenous columns whose first-stage F is below `WEAK_INSTRUMENT_F`."""
    min_f = first_stages.filter(["F", "conditional_F"]).min(axis=1)
    weak_descriptions = [
        f"{name} (F = {f:.3g})" for name, f in min_f.items() if f < WEAK_INSTRUMENT_F
    ]
    if not weak_descriptions:
        return []
    return [
        f"The instruments are weak for {', '.join(weak_descriptions)}. With a first-stage F below "
        f"{WEAK_INSTRUMENT_F}, two-stage least squares is biased towards least squares, and its "
        "intervals can be too narrow. Use stronger instruments or fewer endogenous terms."
    ]


def list_overidentification_notes(test: ChiSquaredTest, cov_type: str) -> list[str]:
    """List a note if ``test`` rejects at `OVERIDENTIFICATION_LEVEL`; none if it is undefined."""
    if not test.pvalue < OVERIDENTIFICATION_LEVEL:
        return []
    note = (
        f"{_get_test_name(cov_type)}'s test rejects the overidentifying restrictions (p-value: "
        f"{format_p_value(test.pvalue)}). An instrument may affect the response directly, which "
        "biases the estimates. Make such an instrument a term of the model, or drop it."
    )
    if cov_type == DEFAULT_COV_TYPE:
        note += " Unequal variances or dependent errors can also cause this; see cov_type=."
    return [note]
