"""The subcommand ``communities``."""

from argparse import Namespace

import pandas as pd

import pynetreg
from pynetreg.cli.files import check_output_path, find_column_name, is_survey_file, read_inputs
from pynetreg.cli.terminal import print_escaped
from pynetreg.data.names import format_names
from pynetreg.io.table_writer import write_table
from pynetreg.network.network import Network

COVARIATE_METHODS = ("NAC", "CAclustering", "Cov_based")


def run_communities(args: Namespace) -> None:
    """Find the communities, and print or write a row for each node or for each level."""
    _check_option_combinations(args)
    check_output_path(args)
    network, table = read_inputs(args)
    covariates = _select_covariates(table, args)
    if _list_model_options(args):
        labels, result = _fit_block_model(network, covariates, args)
    else:
        labels = _detect_labels(network, covariates, args)
        result = _tabulate_labels(labels, args.within)
    if args.output:
        write_table(result, args.output)
    else:
        print_escaped(_format_table(result))
    qualifier = " (estimated)" if args.K is None and args.level is None else ""
    names = "none" if covariates is None else format_names(covariates.columns, 8)
    print_escaped(
        f"K = {len(labels.cat.categories)}{qualifier}; covariates: {names}", to_stderr=True
    )


def _list_model_options(args: Namespace) -> list[str]:
    """List the given options that need the block model's full result."""
    options = [f"--{flag}" for flag in ("probabilities", "stability", "levels") if vars(args)[flag]]
    return options if args.level is None else [*options, "--level"]


def _uses_covariates(method: str) -> bool:
    """Return whether ``method`` takes covariates."""
    return method == "detect" or method in COVARIATE_METHODS


def _check_option_combinations(args: Namespace) -> None:
    """Raise if an option would have no effect."""
    model_options = _list_model_options(args)
    if model_options and args.method != "detect":
        raise ValueError(f"{model_options[0]} requires --method detect; got {args.method}.")
    if args.levels and len(model_options) > 1:
        conflicting_option = next(option for option in model_options if option != "--levels")
        raise ValueError(
            f"--levels lists the resolutions, so it can't be used with {conflicting_option}."
        )
    if args.covariates and args.nodes is None:
        raise ValueError("--covariates names columns of NODES, which is not given.")
    if args.covariates and not _uses_covariates(args.method):
        raise ValueError(f"--method {args.method} uses no covariates. Omit --covariates.")


def _select_covariates(table: pd.DataFrame | None, args: Namespace) -> pd.DataFrame | None:
    """Return the columns of NODES that the method uses, or None if there are none."""
    if table is None or not _uses_covariates(args.method):
        return None
    if args.covariates is not None:
        table = table[[find_column_name(table, name) for name in args.covariates]]
    elif is_survey_file(args):  # nominations are edges, not covariates
        table = table.drop(columns=[find_column_name(table, name) for _, name in args.target])
    return None if table.columns.empty else table


def _detect_labels(network: Network, covariates: pd.DataFrame | None, args: Namespace) -> pd.Series:
    """Call the function that ``--method`` names."""
    if args.method == "detect":
        return pynetreg.detect_communities(network, covariates, args.K, rng=args.seed)
    if covariates is None and args.method in COVARIATE_METHODS:
        raise ValueError(f"--method {args.method} needs covariates: pass a NODES table.")
    K = args.K
    if K is None:
        K = pynetreg.select_K(network)
        if K == 1 and args.method != "mean_spectral":
            raise ValueError(
                "the network alone shows no communities. Specify their number with -K."
            )
    if args.method == "Cov_based":
        return pynetreg.Cov_based(covariates, K, rng=args.seed)
    inputs = [network] if covariates is None else [network, covariates]
    return getattr(pynetreg, args.method)(*inputs, K, rng=args.seed)


def _fit_block_model(
    network: Network, covariates: pd.DataFrame | None, args: Namespace
) -> tuple[pd.Series, pd.DataFrame]:
    """Return the labels, and the table that the options request."""
    fit = pynetreg.fit_communities(network, covariates, args.K, rng=args.seed)
    if args.levels:
        return fit.labels, fit.levels.reset_index()
    if args.level is not None:
        fit = fit.get_level(args.level)
    columns = {}
    if args.stability:
        columns["stability"] = fit.compute_stability().to_numpy()
    if args.probabilities:
        columns |= {f"p{label}": column.to_numpy() for label, column in fit.probabilities.items()}
    return fit.labels, _tabulate_labels(fit.labels, args.within).assign(**columns)


def _tabulate_labels(labels: pd.Series, within: list[str] | None) -> pd.DataFrame:
    """Build the columns ``node`` and ``community``, after one for each group in ``within``."""
    if within is None:
        table = pd.DataFrame({"node": labels.index})
    else:
        table = pd.DataFrame(labels.index.tolist(), columns=[*within, "node"])
    table.insert(table.shape[1], "community", labels.astype("Int64").array, allow_duplicates=True)
    return table


def _format_table(table: pd.DataFrame) -> str:
    """Align the columns, with text on the left, which `DataFrame.to_string` does not do."""
    columns = []
    for heading, values in table.items():
        is_float = values.dtype.kind == "f"
        format_value = "{:.3f}".format if is_float else str
        cells = [
            "NA" if is_missing else format_value(value)
            for value, is_missing in zip(values.tolist(), values.isna().tolist())
        ]
        cells.insert(0, heading)
        width = max(map(len, cells))
        columns.append([cell.rjust(width) if is_float else cell.ljust(width) for cell in cells])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns))
