"""The subcommand ``regress``."""

import inspect
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

import pynetreg
from pynetreg.cli.case_folding import rename_columns_to_variables
from pynetreg.cli.files import check_output_path, find_column_name, get_given_options, read_inputs
from pynetreg.cli.messages import explain_options, format_option
from pynetreg.cli.terminal import print_escaped
from pynetreg.data.names import format_names
from pynetreg.io.table_writer import write_table
from pynetreg.network.network import Network
from pynetreg.regression.report.formatting import format_test

MODEL_KEYWORDS = (
    *("subset", "period", "weights"),
    *("direction", "allow_zero", "K", "communities", "individual"),
    *("family", "link", "model", "allow_bias"),
    *("cov_type", "groups", "noise_sd", "missing_edges"),
)
# Each key is an option that requires at least one of the listed options.
OPTION_PREREQUISITES = {
    "link": ["family"],
    "allow_bias": ["model"],
    "normalize": ["model", "test_autocorrelation"],
    "model_layer": ["model", "test_autocorrelation"],
    "period": ["node"],
}
COMMUNITY_METHODS = ("spectral", "nac")


def run_regression(args: Namespace) -> None:
    """Fit the model, and print its summary or write its table."""
    options = get_given_options(args, MODEL_KEYWORDS)
    fit_model = _select_model_function(args, options)
    check_output_path(args)
    # The default node column is inferred, so only an explicit option lets rows repeat a node.
    network, table = read_inputs(args, allow_repeats=bool(args.node) and args.model is None)

    node_column = None
    if args.period is not None or table.index.has_duplicates:
        node_column = args.node
        table = table.reset_index(names=node_column)
    if args.subset is not None:
        conditions = (
            args.subset
            if len(args.subset) == 1
            else [f"({condition})" for condition in args.subset]
        )
        options["subset"] = " & ".join(conditions)
    table = rename_columns_to_variables(table, args.formula, options.get("subset"))
    options |= _resolve_column_options(table, args, node_column)
    if args.groups is not None:
        options.setdefault("cov_type", "cluster")
    lag_options = get_given_options(args, ["normalize", "direction"])  # those that define W
    if args.model_layer is not None:
        lag_options["layer"] = _find_layer(network, args.model_layer)
    if args.model is not None:
        options |= lag_options
    fit = _call_in_empty_scope(
        partial(fit_model, args.formula, table, network, rng=args.seed, **options)
    )
    _report_fit(fit, args, lag_options)


def _select_model_function(args: Namespace, options: dict[str, Any]) -> Callable[..., Any]:
    """Return the function that fits the model, or raise if it can't apply an option."""
    values = vars(args)
    for keyword, prerequisites in OPTION_PREREQUISITES.items():
        if values[keyword] is not None and not any(values[name] for name in prerequisites):
            alternatives = " or ".join(map(format_option, prerequisites))
            raise ValueError(f"{format_option(keyword)} needs {alternatives}.")
    if args.test_autocorrelation and (args.model or args.family):
        raise ValueError(
            "--test-autocorrelation tests a linear model, without --model or --family."
        )
    if args.impacts and args.family:
        raise ValueError("--impacts can't be used with --family. Use --marginal-effects.")
    if args.model is None:
        return pynetreg.network_lm if args.family is None else pynetreg.network_glm
    sar_parameters = inspect.signature(pynetreg.fit_sar).parameters
    if unsupported_options := [
        format_option(keyword) for keyword in options if keyword not in sar_parameters
    ]:
        raise ValueError(f"{' and '.join(unsupported_options)} can't be used with --model.")
    return pynetreg.fit_sar


def _resolve_column_options(
    table: pd.DataFrame, args: Namespace, node_column: str | None
) -> dict[str, Any]:
    """Return the arguments that name columns, spelled as in ``table``."""
    names = get_given_options(args, ["weights", "period"])
    if node_column is not None:
        names["node"] = node_column
    if args.communities not in (None, *COMMUNITY_METHODS):
        names["communities"] = args.communities
    options: dict[str, Any] = {key: find_column_name(table, name) for key, name in names.items()}
    if args.groups is not None:
        if len(args.groups) > 2:
            raise ValueError(f"--groups takes one or two columns, not {len(args.groups)}.")
        options["groups"] = [find_column_name(table, name) for name in args.groups]
    return options


def _find_layer(network: Network, name: str) -> Any:
    """Return the layer whose name, which may be a number, is written ``name``."""
    for layer in network.layers:
        if str(layer) == name:
            return layer
    layers = format_names(network.layers, 10)
    raise ValueError(f"--model-layer must be one of {layers}, not {name!r}.")


def _call_in_empty_scope(function: Callable[[], Any]) -> Any:
    """Call ``function`` from a frame with no local variables that a formula could resolve."""
    return function()


def _report_fit(fit: Any, args: Namespace, lag_options: dict[str, Any]) -> None:
    """Print or write the results. Nothing is output unless all of them can be computed."""
    sections = []
    effects = None
    if args.marginal_effects:
        effects = fit.compute_marginal_effects()
    elif args.impacts:
        effects = fit.compute_impacts().reset_index()
    if not args.output:
        sections.append(str(fit))
        if effects is not None:
            title = "Impacts" if args.impacts else "Average marginal effects"
            sections.append(f"{title}:\n{_format_frame(effects, index=False)}")
    if args.test:
        test = fit.test_coefficients(args.test)
        sections.append(f"Wald test of {', '.join(args.test)}: {format_test(test)}")
    if args.test_autocorrelation:
        tests = fit.test_autocorrelation(**lag_options)
        sections.append(f"Autocorrelation tests:\n{_format_frame(tests)}")

    if args.output:
        write_table(fit.tidy() if effects is None else effects, args.output)
        for note in fit.notes:
            print_escaped(note, to_stderr=True)
    if sections:
        print_escaped("\n\n".join(sections))
    if explanation := explain_options(" ".join(fit.notes), args):
        print_escaped(explanation, to_stderr=True)


def _format_frame(table: pd.DataFrame, index: bool = True) -> str:
    """Format a table of statistics with four significant digits."""
    return table.to_string(index=index, float_format="{:.4g}".format, na_rep="NA")
