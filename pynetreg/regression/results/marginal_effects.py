"""Average marginal effects on the scale of the response, as in R's marginaleffects.

Each effect is the difference between the mean predictions of two counterfactual designs: two
levels of a factor, or a small step up and down for a derivative.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtr

from pynetreg.data.names import format_names
from pynetreg.exceptions import warn_user
from pynetreg.regression.design.design import Design
from pynetreg.regression.design.encoder import Encoder
from pynetreg.regression.design.variables import Variable, list_factor_only_names
from pynetreg.regression.estimators.projection import ProjectionEstimate
from pynetreg.regression.fitted_model import FittedModel, compute_critical_value
from pynetreg.regression.results.delta_method import AveragePrediction, MeanDifference

INITIAL_STEP = 1e-5  # of a variable's range, for central differences
MIN_STEP = 1e-12  # of its largest absolute value
STEP_REDUCTION = 0.01
STEP_TOLERANCE = 1e-5  # the relative change in a difference quotient when its step is halved
DISCONTINUITY_TOLERANCE = 0.5  # the same change, where it marks a discontinuity
ROUNDING_TOLERANCE = 1e-14  # of a column's largest entry; the floating-point limit on the mismatch
MIN_DISCONTINUITY = (
    1e-8  # of a column's largest entry; a smaller irregular change is rounding error
)
DERIVATIVE_LABEL = "dY/dX"

type VariableValues = np.ndarray | pd.Categorical


class Contrast(NamedTuple):
    """Two values of a variable in every row."""

    label: str
    low: VariableValues
    high: VariableValues


class DesignPair(NamedTuple):
    """Two counterfactual designs, each W and then the offset, and the distance between them."""

    low: np.ndarray
    high: np.ndarray
    width: float = 1.0


def compute_marginal_effects(
    model: FittedModel, names: str | Sequence[str] | None, alpha: float
) -> pd.DataFrame:
    """Tabulate the average effect of each variable, with delta-method inference."""
    if not isinstance(model.estimate, ProjectionEstimate) or _has_lagged_response(model.design):
        raise ValueError(
            "In a model of fit_sar or with peer() of the response, a covariate's effect passes "
            "through the neighbours' responses. Use compute_impacts() instead of "
            "compute_marginal_effects()."
        )
    if model.encoder is None:
        raise ValueError("A first stage has no marginal effects. Fit its formula with network_lm.")
    compute_critical_value(1, alpha)  # validates alpha before the computation
    average_prediction = AveragePrediction(model, model.estimate)
    labels = []
    differences = []
    for variable in _select_variables(model.encoder, names):
        effects = list(_compute_effects(model.encoder, average_prediction, variable))
        if not effects and (variable.has_own_effect or names is not None):
            warn_user(
                f"{variable.name} has no marginal effect, since the formula uses it in a step "
                "function such as a comparison. Make that function a column of data."
            )
        for contrast, channel, difference in effects:
            labels.append((variable.name, contrast, channel))
            differences.append(difference)
    if undefined_names := [
        label[0] for label, difference in zip(labels, differences) if np.isnan(difference.value)
    ]:
        warn_user(
            f"Some effects of {format_names(list(dict.fromkeys(undefined_names)), 8)} are NaN, "
            "since the fit gives no prediction with that variable alone changed. It is aliased or "
            "part of the fixed effects, or an interaction has an empty cell, or a value is at the "
            "boundary of a function's domain, as in sqrt(0). Change the formula, or omit it from "
            "variables."
        )

    table = pd.DataFrame(labels, columns=["term", "contrast", "effect"])
    estimates = np.array([difference.value for difference in differences])
    std_errors, df = average_prediction.compute_std_errors(differences)
    margins = compute_critical_value(df, alpha) * std_errors
    with np.errstate(divide="ignore", invalid="ignore"):
        statistics = estimates / std_errors
    return table.assign(
        estimate=estimates,
        std_error=std_errors,
        statistic=statistics,
        p_value=2 * stdtr(df, -np.abs(statistics)),
        conf_low=estimates - margins,
        conf_high=estimates + margins,
    )


def _has_lagged_response(design: Design) -> bool:
    """Return whether a column of the design is ``peer()`` of the response."""
    measures = {term.measure for term, _ in design.measure_columns.values()}
    return any(
        np.array_equal(measure.options["x"][design.node_positions], design.y)
        for measure in measures
        if measure.kind == "peer"
    )


def _select_variables(encoder: Encoder, names: str | Sequence[str] | None) -> list[Variable]:
    """Return the encoder's variables in ``names``, or all of them if it is None."""
    variables = {variable.name: variable for variable in encoder.variables}
    if names is None:
        return list(variables.values())
    names = [names] if isinstance(names, str) else list(names)
    if unknown_names := [name for name in names if name not in variables]:
        raise ValueError(
            f"variables names {format_names(unknown_names)}, but the model's variables are "
            f"{format_names(list(variables), 20)}."
        )
    return [variables[name] for name in names]


def _compute_effects(
    encoder: Encoder, average_prediction: AveragePrediction, variable: Variable
) -> Iterator[tuple[str, str, MeanDifference]]:
    """Yield each contrast's own, peer and total effects, where they apply to ``variable``."""
    is_absorbed = any(
        variable.name in expression.list_variable_names() + expression.list_network_names()
        for effect in encoder.fixed_effects
        for expression in effect.expressions
    )
    for label, channel, pair in _iterate_design_pairs(encoder, average_prediction, variable):
        difference = average_prediction.compute_difference(*pair)
        if is_absorbed and channel != "peer":  # counterfactuals keep the fixed-effect levels
            difference = difference._replace(value=np.nan)
        yield label, channel, difference


def _iterate_design_pairs(
    encoder: Encoder, average_prediction: AveragePrediction, variable: Variable
) -> Iterator[tuple[str, str, DesignPair]]:
    """Yield the label, the channel and the two designs of each effect of a variable."""

    def encode_values(channel: str, values: VariableValues) -> np.ndarray:
        """Build (W, offset) on the averaged rows, with the variable set to these values."""
        W, offset = encoder.encode_counterfactual(
            variable.name,
            own_values=None if channel == "peer" else values,
            peer_values=None if channel == "own" else values,
        )
        return np.column_stack([W, np.zeros(len(W)) if offset is None else offset])[
            average_prediction.rows
        ]

    has_channel = {"own": variable.has_own_effect, "peer": variable.has_peer_effect}
    has_channel["total"] = all(has_channel.values())
    channels = [channel for channel, is_present in has_channel.items() if is_present]
    values = variable.values
    # factor(t) has no values between its levels, even if other terms use t as a number.
    if any(variable.name in list_factor_only_names([e]) for e in encoder.expressions.values()):
        values = pd.Categorical(pd.Series(values).convert_dtypes())

    contrasts = _list_contrasts(values, average_prediction.rows, variable.is_network)
    if contrasts is not None:
        for (label, low, high), channel in product(contrasts, channels):
            pair = DesignPair(encode_values(channel, low), encode_values(channel, high))
            yield label, channel, pair
        return
    has_all_components = True
    for channel in channels:
        design_pair = _build_central_difference(
            partial(encode_values, channel), values, average_prediction.observed
        )
        # A total can be 0 where its components cancel, as in I(x - peer(x)).
        if design_pair and (
            has_all_components
            if channel == "total"
            else (design_pair.low != design_pair.high).any()
        ):
            yield DERIVATIVE_LABEL, channel, design_pair
        else:
            has_all_components = False


def _list_contrasts(
    values: VariableValues, rows: np.ndarray | slice, is_network: bool
) -> list[Contrast] | None:
    """List the contrasts with the reference level, or 1 - 0; None for a continuous variable."""
    is_missing = pd.isna(values)
    if isinstance(values, pd.Categorical):

        def fill_level(code: int) -> pd.Categorical:
            """Build a Categorical with the level ``code`` in every non-missing row."""
            return pd.Categorical.from_codes(np.where(is_missing, -1, code), dtype=values.dtype)

        reference_code, *other_codes = np.unique(values.codes[rows][values.codes[rows] >= 0])
        levels = values.categories
        return [
            Contrast(
                f"{levels[code]} - {levels[reference_code]}",
                fill_level(reference_code),
                fill_level(code),
            )
            for code in other_codes
        ]
    if values.dtype.kind == "b":
        zeros = np.where(is_missing, np.nan, 0.0)
        return [Contrast("TRUE - FALSE", zeros, zeros + 1)]
    if not is_network and np.isin(values[~is_missing], (0, 1)).all():
        return [Contrast("1 - 0", values * 0, values * 0 + 1)]
    return None


def _build_central_difference(
    encode: Callable[[np.ndarray], np.ndarray], values: np.ndarray, observed: np.ndarray
) -> DesignPair | None:
    """Reduce the step until each design column is locally linear; None at a discontinuity.

    A linear column changes by half as much over half the step, and its ``observed`` value lies
    midway. log(income + 1), for example, needs a step much smaller than the range of income.
    """
    magnitude = np.nanmax(np.abs(values)) or 1.0
    step = INITIAL_STEP * (np.nanmax(values) - np.nanmin(values) or magnitude)
    while True:
        pair = DesignPair(encode(values - step), encode(values + step), 2 * step)
        columns = np.flatnonzero(((pair.low != observed) | (pair.high != observed)).any(axis=0))
        low, high, center = (design[:, columns] for design in (pair.low, pair.high, observed))
        if np.array_equal(low, center - step) and np.array_equal(high, center + step):
            return pair  # the column is the variable itself
        half_change = encode(values + step / 2)[:, columns] - encode(values - step / 2)[:, columns]
        max_entries = np.abs(center).max(axis=0)
        max_changes = np.abs(high - low).max(axis=0)
        mismatch = np.abs(high - low - 2 * half_change).max(axis=0)
        midpoint_error = np.abs((low + high) / 2 - center).max(axis=0)
        is_irregular = (mismatch > DISCONTINUITY_TOLERANCE * max_changes) | (
            midpoint_error > max_changes
        )
        is_rounding_error = is_irregular & (
            np.maximum(mismatch, midpoint_error) <= MIN_DISCONTINUITY * max_entries
        )
        max_mismatch = STEP_TOLERANCE * max_changes + ROUNDING_TOLERANCE * max_entries
        is_accurate = ~is_irregular & (mismatch <= max_mismatch)
        if (is_rounding_error | is_accurate).all() or step * STEP_REDUCTION < MIN_STEP * magnitude:
            break
        step *= STEP_REDUCTION
    pair.high[:, columns[is_rounding_error]] = low[:, is_rounding_error]
    return None if (is_irregular & ~is_rounding_error).any() else pair
