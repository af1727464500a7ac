"""Simultaneous autoregressive models from a formula: the lag, error and Durbin models."""

from collections import Counter
from itertools import compress
from typing import Any

import numpy as np

from pynetreg._utils.parallel import limit_blas_threads
from pynetreg._utils.random import Seed
from pynetreg.centrality.direction import Direction
from pynetreg.centrality.leading import Scale
from pynetreg.data.names import format_names
from pynetreg.regression.covariance.base import Covariance, broadcast_df
from pynetreg.regression.design.arguments import DesignOptions
from pynetreg.regression.design.builder import build_formula_design
from pynetreg.regression.design.communities import CommunityOptions
from pynetreg.regression.design.design import Design
from pynetreg.regression.design.formula.scope import CallerScope, capture_caller_scope
from pynetreg.regression.estimators.lag_matrix import LagMatrix
from pynetreg.regression.estimators.sar import (
    PARAMETER_NAMES,
    SAREstimate,
    SARModel,
    fit_sar_design,
)
from pynetreg.regression.estimators.sar_fixed_effects import INSTRUMENTS_ADVICE
from pynetreg.regression.fitted_model import FittedModel, InferenceOptions, warn_about_centralities
from pynetreg.regression.results.sar import SARResult

MAX_RELATIVE_BIAS = 1.0  # in standard errors; a 95% interval then covers 83% of the time
# With fewer groups, a bias comes from a small or dense network, and the summary only notes it.
MIN_GROUP_COUNT = 5


def fit_sar(
    formula: str,
    data: Any,
    Adj: Any,
    *,
    model: SARModel = "lag",
    layer: Any = None,
    normalize: bool = True,
    subset: Any = None,
    allow_bias: bool = False,
    direction: Direction = None,
    scale: Scale | None = None,
    allow_zero: bool = False,
    K: int | None = None,
    communities: Any = None,
    rng: Seed = 0,
) -> SARResult:
    r"""Fit a network autocorrelation model by maximum likelihood, as R's spatialreg does.

    .. math::

        \text{lag:} \quad & y = \rho W y + X\beta + \varepsilon \\
        \text{error:} \quad & y = X\beta + u, \quad u = \lambda W u + \varepsilon \\
        \text{durbin:} \quad & y = \rho W y + X\beta + W X\theta + \varepsilon

    The errors :math:`\varepsilon` are independent, with equal variances. Standard errors come from
    the expected information, unless the observed one gives over twice that of ρ. The likelihood is
    exact up to 1,500 nodes, and on small components. On larger ones it is approximated, to a
    standard deviation of 0.025 standard errors in ρ.

    ``"y ~ x | g"`` absorbs an effect for each group by the transformation approach of Lee, Liu and
    Lin (2010), which is consistent for many small groups. No edge may leave a group, and the row
    sums of W must be equal within each. ``factor(g)`` gives spatialreg's estimate, which such
    groups bias downwards. It is an error if that bias exceeds one standard error.

    Parameters
    ----------
    formula : str
        As in `network_lm`, with at most one fixed effect and no instruments. ``centrality()`` is
        never added implicitly.
    data : DataFrame or dict of columns
        A row for each node. A missing value is an error, since dropping a node would change its
        neighbours' equations.
    Adj : network
        One layer or several: a matrix, a graph, a list or dict of them, or a `Network`.
    model : {"lag", "error", "durbin"}, default "lag"
        The models of ``lagsarlm``, ``errorsarlm`` and ``lagsarlm(Durbin = TRUE)``.
    layer : name, optional
        The layer that gives W. By default, the sum of all. Loops are excluded.
    normalize : bool, default True
        Divide each row of W by its sum, so that Wy is the neighbours' mean. A node without
        neighbours has a lag of 0.
    subset : str or mask, optional
        The nodes to fit, which must be whole components of W.
    allow_bias : bool, default False
        Return the estimate even if ``factor(g)`` biases it, as when replicating spatialreg.
    direction : {"out", "in"}, optional
        In a directed network, whether a node's neighbours are those that it points to or those
        that point to it. W takes ``"out"`` by default. It also applies to the network terms.
    scale, allow_zero, K, communities, rng : optional
        For the formula's network terms, as in `network_lm`.

    Returns
    -------
    SARResult
        Its last parameter is ``rho``, or ``lambda`` in the error model. The Durbin model's
        :math:`\theta` of ``x`` is ``lag.x``.

    Examples
    --------
    >>> import numpy as np
    >>> from pynetreg import fit_sar
    >>> ring = np.roll(np.eye(400), 1, axis=1) + np.roll(np.eye(400), -1, axis=1)
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 400))
    >>> y = np.linalg.solve(np.eye(400) - 0.5 * ring / 2, 1 + 2 * x + noise / 2)
    >>> fit_sar("y ~ x", {"y": y, "x": x}, ring).params.round(1).to_dict()
    {'Intercept': 1.0, 'x': 2.0, 'rho': 0.5}
    """
    if not isinstance(model, str) or model not in PARAMETER_NAMES:
        raise ValueError(f'model must be "lag", "error" or "durbin", not {model!r}.')
    options = DesignOptions(
        subset=subset,
        community_options=CommunityOptions(communities, K, rng=rng),
        scale=scale,
        direction=direction,
        allow_zero=allow_zero,
        implies_centrality=False,
    )
    return _fit_formula(
        formula, data, Adj, options, capture_caller_scope(), model, layer, normalize, allow_bias
    )


@limit_blas_threads
def _fit_formula(
    formula: str,
    data: Any,
    Adj: Any,
    options: DesignOptions,
    scope: CallerScope,
    kind: SARModel,
    layer: Any,
    normalize: bool,
    allow_bias: bool,
) -> SARResult:
    """Build the design and W, and maximise the likelihood."""
    design, encoder, text = build_formula_design(formula, data, Adj, options, scope)
    if design.instruments is not None:
        raise ValueError(
            "fit_sar takes no instruments, since maximum likelihood needs none for Wy. For "
            "two-stage least squares, pass this formula to network_lm."
        )
    lag_matrix = LagMatrix.from_network(design.network, layer, normalize, options.direction)
    _check_whole_components(design, lag_matrix)
    warn_about_centralities(design)
    estimate = fit_sar_design(design, lag_matrix.select_nodes(design.node_positions), kind)
    if not allow_bias:
        _check_incidental_bias(estimate)
    covariance = Covariance(np.eye(estimate.rank), broadcast_df(estimate, np.inf), "asymptotic")
    return SARResult(FittedModel(text, estimate, InferenceOptions(), covariance, None, encoder))


def _check_incidental_bias(estimate: SAREstimate) -> None:
    """Raise if the columns for many groups of neighbours bias ρ by over `MAX_RELATIVE_BIAS`."""
    terms = [estimate.terms[column] for column in estimate.least_squares.kept]
    term_widths = Counter(terms)
    # An ordered factor is recognised by its width, and separate dummy variables by their values.
    X = estimate.least_squares.W
    is_group_column = ((X == 0) | (X == 1)).all(axis=0)
    is_group_column |= [term_widths[term] >= MIN_GROUP_COUNT - 1 for term in terms]
    if is_group_column.sum() < MIN_GROUP_COUNT:
        return
    if (bias := estimate.estimate_relative_bias(is_group_column)) < -MAX_RELATIVE_BIAS:
        group_terms = dict.fromkeys(filter(None, compress(terms, is_group_column)))
        group_terms.pop("Intercept", None)
        raise ValueError(
            f"Maximum likelihood would underestimate {estimate.names[-1]} by about {-bias:.1f} "
            f"standard errors, since it estimates an effect for each of many groups of neighbours: "
            f"{format_names(list(group_terms))}. If no edge leaves a group, absorb the effects "
            f'with "y ~ x | g", which has no such bias. {INSTRUMENTS_ADVICE} Pass allow_bias=True '
            "for the biased estimate, as spatialreg gives it."
        )


def _check_whole_components(design: Design, lag_matrix: LagMatrix) -> None:
    """Raise if a missing value or ``subset`` removes a node whose equation other nodes need."""
    nodes = design.network.nodes
    is_excluded = np.ones(len(nodes), bool)
    is_excluded[design.node_positions] = False
    if not is_excluded.any():
        return
    if design.missing_count:
        raise ValueError(
            f"The response or a term is missing for {design.missing_count:,} node(s); those "
            f"outside the fit are {format_names(nodes[is_excluded])}. fit_sar drops no node, since "
            "that would change its neighbours' equations. Impute the values, exclude whole "
            "components with subset=, or remove the nodes with Network.subnetwork, which changes "
            "W. Where peer(x) is missing for a node without neighbours, write peer(x, fill=0)."
        )
    sources, targets = lag_matrix.adjacency.tocoo().coords
    if (is_cut := is_excluded[sources] != is_excluded[targets]).any():
        first_cut_index = is_cut.argmax()
        raise ValueError(
            "subset separates linked nodes, such as "
            f"{format_names(nodes[[sources[first_cut_index]]])} and "
            f"{format_names(nodes[[targets[first_cut_index]]])}. In fit_sar it may remove only "
            "whole components. To fit the network among the chosen nodes, use Network.subnetwork."
        )
