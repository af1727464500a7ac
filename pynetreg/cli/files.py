"""The input files of a command, and the validation of its output path."""

import os
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

import pandas as pd

import pynetreg
from pynetreg.cli.messages import PER_FILE_KEYWORDS, NodeTableError, format_message, format_option
from pynetreg.cli.terminal import print_escaped
from pynetreg.data.names import format_names
from pynetreg.network.network import Network

UNSUPPORTED_OUTPUT_SUFFIXES = (
    *(".xls", ".parquet", ".rds", ".rdata", ".json", ".dta", ".sav"),
    *(".tex", ".html", ".md", ".docx", ".pdf"),
)
NETWORK_KEYWORDS = (
    *("format", "node_names", "layer_names", "decimal", *PER_FILE_KEYWORDS),
    *("source", "weight", "layer", "target_layer", "within", "unknown", "split"),
    *("directed", "symmetrize", "repeats", "coupling"),
)


def get_given_options(args: Namespace, keywords: Iterable[str]) -> dict[str, Any]:
    """Return the options that were set, so that the library's defaults apply to the rest."""
    return {name: value for name in keywords if (value := getattr(args, name)) is not None}


def find_column_name(table: pd.DataFrame, name: str) -> str:
    """Return the heading that equals ``name`` exactly, or else its only case-insensitive match."""
    if name in table:
        return name
    matches = [heading for heading in table if heading.casefold() == name.casefold()]
    if len(matches) != 1:
        raise ValueError(f"NODES has no column {name!r}, only {format_names(table.columns, 20)}.")
    return matches[0]


def check_output_path(args: Namespace) -> None:
    """Raise if ``-o`` can't be written or would replace an input."""
    output = args.output
    if output is None:
        return
    if output.is_dir() or not output.parent.is_dir():
        raise ValueError(f"-o needs a file in a directory that exists, not {output}.")
    if output.suffix.lower() in UNSUPPORTED_OUTPUT_SUFFIXES:
        raise ValueError(f"-o writes .csv, .tsv or .xlsx, not {output.suffix}.")
    if output.exists():
        inputs = get_given_options(args, ["edges", "nodes", "node_names", "layer_names"])
        if any(output.samefile(path) for path in inputs.values()):
            raise ValueError(f"-o {output} would overwrite an input. Choose another name.")
        if not os.access(output, os.W_OK):
            raise ValueError(f"-o {output} is read-only. Choose another name.")


def read_inputs(args: Namespace, allow_repeats: bool = False) -> tuple[Network, Any]:
    """Read EDGES and NODES. The table is None without NODES, and else indexed by node."""
    options = get_given_options(args, NETWORK_KEYWORDS)
    if args.target is not None:
        options["target"] = _build_target_argument(args.target)
    if args.unweighted:
        options["weight"] = None
    table = None
    if args.nodes is not None:
        try:
            table = _read_node_table(args, allow_repeats)
        except ValueError as error:
            raise NodeTableError(str(error)) from error
        has_repeats = table.index.has_duplicates
        options["nodes"] = table.index.unique() if has_repeats else table
    elif node_options := get_given_options(
        args, ["node", "nodes_item", "nodes_skip", "nodes_encoding"]
    ):
        raise ValueError(f"{format_option(min(node_options))} describes NODES, which is not given.")

    network = pynetreg.read_network(args.edges, **options)
    if network.stack.note:
        print_escaped(f"pynetreg: {format_message(network.stack.note, args)}", to_stderr=True)
    if args.flatten:
        network = network.flatten()
    if args.simplify:
        network = network.simplify()
    if table is not None and args.unknown == "keep" and table.index.is_unique:
        # A nominee who is not a respondent has no row, so all its covariates are missing.
        added_nodes = network.nodes[~network.nodes.isin(table.index)]
        table = pd.concat([table, pd.DataFrame(index=added_nodes)])
    return network, table


def _build_target_argument(targets: list[tuple[str | None, str]]) -> Any:
    """Convert (layer, heading) pairs to a heading, a list of them, or a dict of lists by layer."""
    headings_by_layer: dict[str | None, list[str]] = {}
    for layer, heading in targets:
        headings_by_layer.setdefault(layer, []).append(heading)
    if None not in headings_by_layer:
        return headings_by_layer
    if len(headings_by_layer) > 1:
        raise ValueError("--target must name a layer each time, as in talk=t1,t2, or never.")
    headings = headings_by_layer[None]
    return headings if len(headings) > 1 else headings[0]


def _read_node_table(args: Namespace, allow_repeats: bool) -> pd.DataFrame:
    """Read NODES, indexed by node. If NODES is also EDGES, fall back on the EDGES options."""
    options = get_given_options(args, ["node", "within", "decimal"])
    options["repeated"] = allow_repeats
    for keyword in PER_FILE_KEYWORDS:
        if (value := getattr(args, f"nodes_{keyword}")) is not None:
            options[keyword] = value
    if is_survey_file(args) and args.source is not None:
        options.setdefault("node", args.source)
    try:
        return pynetreg.read_nodes(args.nodes, **options)
    except ValueError:
        edge_options = get_given_options(args, PER_FILE_KEYWORDS)
        if not edge_options or not args.nodes.samefile(args.edges):
            raise
        return pynetreg.read_nodes(args.nodes, **(edge_options | options))


def is_survey_file(args: Namespace) -> bool:
    """Return whether one table contains both the respondents' nominations and their covariates."""
    return args.target is not None and args.nodes_item is None and args.nodes.samefile(args.edges)
