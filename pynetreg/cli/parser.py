"""The subcommands and their options. Building the parser imports no numerical library."""

import argparse
import csv
import json
import re
from pathlib import Path
from typing import Any, NoReturn

from pynetreg import __version__
from pynetreg.regression.covariance.registry import COVARIANCE_TYPES, DEFAULT_COV_TYPE

DETECTION_METHODS = [
    "detect",
    "NAC",
    "CAclustering",
    "Cov_based",
    "Net_based",
    "SCORE",
    "mean_spectral",
]

_EDGES_HELP = (
    "the network: a table headed source, target and perhaps weight and layer (CSV, TSV, Excel, "
    "Parquet), a nomination survey, a square matrix, or a file of R, MATLAB, GraphML, GML, GEXF, "
    "Pajek, GAL or GWT; see also --format"
)
_NODES_HELP = (
    "a table with a row for each node, isolates included: its name and its covariates. For a "
    "survey, or a graph file with node attributes, give that file again"
)


class _OneLineErrorParser(argparse.ArgumentParser):
    """A parser that reports an error without the usage text."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"pynetreg: error: {message} (see '{self.prog} --help')\n")


def build_parser() -> argparse.ArgumentParser:
    """Build the parser of the command and its three subcommands."""
    parser = _OneLineErrorParser(
        prog="pynetreg",
        description="Communities from a network and its covariates, and regression on "
        "multilayer centrality. Each command has its own --help.",
    )
    parser.add_argument("--version", action="version", version=f"pynetreg {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    _add_subcommand(subparsers, "demo", "run both analyses on a simulated network")

    communities = _add_subcommand(
        subparsers,
        "communities",
        "find the community of each node",
        usage="EDGES [NODES] [-K K] [--method METHOD] [-o FILE] [options]",
        example="edges.csv nodes.csv -K 3 -o labels.csv",
    )
    _add_community_options(communities)

    regress = _add_subcommand(
        subparsers,
        "regress",
        "regress an outcome on covariates and network terms",
        usage="EDGES NODES FORMULA [-o FILE] [options]",
        example='edges.csv nodes.csv "y ~ x + degree() | village" --groups village',
    )
    _add_regression_options(regress)
    _add_inference_options(regress)

    for subcommand in (communities, regress):
        subcommand.add_argument(
            "-o",
            "--output",
            type=Path,
            metavar="FILE",
            help="write the table to .csv, .tsv or .xlsx",
        )
        subcommand.add_argument(
            "--seed", type=int, default=0, help="the seed of the random generator (default: 0)"
        )
        _add_edge_options(subcommand)
        _add_survey_options(subcommand)
        _add_file_options(subcommand)
    return parser


def _add_subcommand(
    subparsers: Any, name: str, summary: str, usage: str = "", example: str = ""
) -> argparse.ArgumentParser:
    """Add a subcommand whose options can't be abbreviated."""
    return subparsers.add_parser(
        name,
        help=summary,
        description=f"{summary.capitalize()}.",
        usage=f"pynetreg {name} {usage}",
        prog=f"pynetreg {name}",
        epilog=example and f"example: pynetreg {name} {example}",
        allow_abbrev=False,
    )


def _add_community_options(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``communities``."""
    add_argument = parser.add_argument
    add_argument("edges", metavar="EDGES", type=Path, help=_EDGES_HELP)
    add_argument("nodes", metavar="NODES", type=Path, nargs="?", help=_NODES_HELP)
    add_argument(
        "-K", type=int, help="the number of communities (default: estimated from the network)"
    )
    add_argument(
        "--method",
        type=_normalize_method_name,
        choices=DETECTION_METHODS,
        default="detect",
        metavar="METHOD",
        help=f"{', '.join(DETECTION_METHODS)}. The default, detect, takes layers, weights and "
        "covariates; the next five are those of R's NAC package, for one unweighted layer",
    )
    add_argument(
        "--covariates",
        nargs="*",
        metavar="COLUMN",
        help="the columns of NODES to use (default: all; none if no column follows)",
    )

    add_argument = parser.add_argument_group("with --method detect").add_argument
    add_argument("--probabilities", action="store_true", help="add each community's probability")
    add_argument(
        "--stability", action="store_true", help="add each node's stability under resampling"
    )
    add_argument(
        "--levels", action="store_true", help="list the resolutions, in place of the labels"
    )
    add_argument("--level", type=int, metavar="K", help="use the resolution with K communities")


def _add_regression_options(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``regress`` that define the model."""
    add_argument = parser.add_argument
    add_argument("edges", metavar="EDGES", type=Path, help=_EDGES_HELP)
    add_argument("nodes", metavar="NODES", type=Path, help=_NODES_HELP)
    add_argument(
        "formula",
        metavar="FORMULA",
        help='in the columns of NODES: "y ~ terms", "y ~ terms | fixed effects", or with '
        'instruments "y ~ x + peer(x) | peer(y) ~ peer(peer(x))"',
    )

    add_argument = parser.add_argument_group("rows").add_argument
    add_argument(
        "--subset", action="append", metavar="EXPR", help='the rows to fit, such as "age >= 18"'
    )
    add_argument(
        "--period", metavar="COLUMN", help="with --node: NODES has a row for each node and period"
    )
    add_argument(
        "--weights", metavar="COLUMN", help="the column of NODES that contains the rows' weights"
    )

    add_argument = parser.add_argument_group("network terms").add_argument
    add_argument(
        "--direction", choices=["in", "out"], help="the arc direction to use, in a directed network"
    )
    add_argument(
        "--allow-zero",
        action="store_true",
        default=None,
        help="fit even if many nodes have the eigenvector centrality 0",
    )
    add_argument(
        "-K", type=int, help="split centrality into a part for each of K communities and the rest"
    )
    add_argument(
        "--communities",
        metavar="HOW",
        help="spectral, nac, or the column of NODES with the labels; splits centrality as -K does",
    )
    add_argument(
        "--no-individual",
        dest="individual",
        action="store_false",
        default=None,
        help="keep only the communities' part",
    )

    add_argument = parser.add_argument_group("model (default: linear)").add_argument
    add_argument(
        "--family", help="fit a generalised linear model: binomial, poisson, Gamma... as in R"
    )
    add_argument("--link", help="its link, such as probit or log (default: the family's)")
    add_argument(
        "--model",
        choices=["lag", "error", "durbin"],
        help="fit a network autocorrelation (SAR) model by maximum likelihood",
    )
    add_argument(
        "--model-layer", metavar="NAME", help="the layer that gives its W (default: their sum)"
    )
    add_argument(
        "--no-normalize",
        dest="normalize",
        action="store_false",
        default=None,
        help="don't divide each row of its W by the row sum",
    )
    add_argument(
        "--allow-bias",
        action="store_true",
        default=None,
        help="fit it even if factor(g) of many small groups biases the estimate",
    )


def _add_inference_options(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``regress`` for standard errors, effects and tests."""
    add_argument = parser.add_argument_group("standard errors and corrections").add_argument
    add_argument(
        "--cov-type",
        choices=list(COVARIANCE_TYPES),
        metavar="TYPE",
        help=f"{', '.join(COVARIANCE_TYPES)}. The default is {DEFAULT_COV_TYPE}, or cluster with "
        "--groups; network allows for errors that are correlated along the edges",
    )
    add_argument(
        "--groups",
        action="extend",
        type=_parse_column_list,
        metavar="COLUMN",
        help="the column of NODES that contains the clusters; give it twice for two-way clustering",
    )
    add_argument(
        "--noise-sd", type=float, metavar="SD", help="correct for noise in the edge weights"
    )
    add_argument(
        "--missing-edges",
        type=float,
        metavar="Q",
        help="correct for this fraction of missing edges",
    )

    group = parser.add_argument_group("effects and tests")
    add_argument = group.add_mutually_exclusive_group().add_argument
    add_argument(
        "--marginal-effects",
        action="store_true",
        help="add the average marginal effects; -o writes them in place of the coefficients",
    )
    add_argument(
        "--impacts", action="store_true", help="likewise, the impacts of a model with a peer effect"
    )
    add_argument = group.add_argument
    add_argument(
        "--test",
        action="append",
        metavar="TERM",
        help="Wald test of a term; repeat to test jointly",
    )
    add_argument(
        "--test-autocorrelation",
        action="store_true",
        help="LM tests for a lag or error model, on the W that --model would use",
    )


def _add_edge_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that specify how to interpret and transform the edges."""
    group = parser.add_argument_group("interpretation of the edges")
    add_argument = group.add_mutually_exclusive_group().add_argument
    add_argument("--directed", action="store_true", default=None, help="keep the rows as arcs")
    add_argument("--undirected", dest="directed", action="store_false", help="every row is an edge")
    add_argument = group.add_mutually_exclusive_group().add_argument
    add_argument("--weight", metavar="COLUMN", help="the heading of the weight column of EDGES")
    add_argument("--unweighted", action="store_true", help="ignore the weights")
    add_argument = group.add_argument
    add_argument("--symmetrize", choices=["max", "sum", "mean"], help="aggregate reciprocal arcs")
    add_argument("--repeats", choices=["sum", "once"], help="how to count duplicate edges")
    add_argument("--simplify", action="store_true", help="drop directions, weights and loops")
    add_argument = group.add_mutually_exclusive_group().add_argument
    add_argument("--flatten", action="store_true", help="sum the layers into one")
    add_argument(
        "--coupling", type=float, metavar="W", help="weight between a node's layers (default: 1)"
    )


def _add_survey_options(parser: argparse.ArgumentParser) -> None:
    """Add the options for the endpoint columns, which cover nomination surveys."""
    group = parser.add_argument_group("endpoints and nomination surveys")
    add_argument = group.add_argument
    add_argument(
        "--source", metavar="COLUMN", help="the heading of the sources or respondents in EDGES"
    )
    add_argument(
        "--target",
        action="extend",
        type=_parse_targets,
        metavar="COLUMN",
        help="the heading of the targets. For a survey, repeat it or list several, as in "
        "friend1,friend2; talk=t1,t2 puts those columns in the layer talk",
    )
    add_argument(
        "--within",
        action="extend",
        type=_parse_column_list,
        metavar="COLUMN",
        help="the heading, in both files, of the groups in which ids restart",
    )
    add_argument(
        "--unknown", choices=["drop", "keep"], help="how to handle nominees who are not respondents"
    )
    add_argument = group.add_mutually_exclusive_group().add_argument
    add_argument(
        "--split", metavar="SEP", help="the separator between several nominees in one cell"
    )
    add_argument(
        "--no-split",
        dest="split",
        action="store_false",
        default=None,
        help="a target such as 'Li, Bo' is one name",
    )


def _add_file_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that describe the format of the input files."""
    add_argument: Any = parser.add_argument_group("file formats").add_argument
    add_argument(
        "--format",
        help="override detection: edgelist (node node [weight]), multiplex (layer node node "
        "weight), muxviz (node layer node layer weight), matrix, or incidence (a two-mode matrix)",
    )
    for role in ("layer", "target-layer"):
        add_argument(
            f"--{role}", metavar="COLUMN", help=f"the heading of the {role} column of EDGES"
        )
    add_argument(
        "--node",
        metavar="COLUMN",
        help="the heading of the names in NODES; in regress, rows may then repeat a node",
    )
    for kind in ("node", "layer"):
        add_argument(
            f"--{kind}-names", type=Path, metavar="FILE", help=f"'id label' rows for the {kind}s"
        )
    add_argument("--decimal", choices=[".", ","], metavar="MARK", help="for numbers such as 1,234")
    for prefix, file in (("", "EDGES"), ("nodes-", "NODES")):
        add_argument(f"--{prefix}item", metavar="NAME", help=f"the sheet or object in {file}")
        add_argument(
            f"--{prefix}skip",
            type=_parse_skipped_lines,
            metavar="N",
            help=f"of {file}: the first N lines, or a list such as [2,3]",
        )
        add_argument(
            f"--{prefix}encoding", metavar="NAME", help=f"of {file}, if not UTF-8: cp1252, utf-16"
        )


def _normalize_method_name(text: str) -> str:
    """Return the method that ``text`` names in any letter case, or else ``text``."""
    return next((method for method in DETECTION_METHODS if method.lower() == text.lower()), text)


def _parse_skipped_lines(text: str) -> Any:
    """Parse a count of lines, or a JSON list of line numbers."""
    try:
        return json.loads(text)
    except json.JSONDecodeError:
        message = f"expected a count or a list such as [2,3], not {text!r}"
        raise argparse.ArgumentTypeError(message) from None


def _parse_column_list(text: str) -> list[str]:
    """Parse headings as a CSV row, so that double quotes protect a comma."""
    headings = next(csv.reader([text], skipinitialspace=True))
    if not headings or not all(headings):
        raise argparse.ArgumentTypeError(f"expected headings separated by commas, not {text!r}")
    return headings


def _parse_targets(text: str) -> list[tuple[str | None, str]]:
    """Parse ``[LAYER=]COLUMN[,COLUMN...]`` into (layer, heading) pairs."""
    match = re.fullmatch(r'([^=,"]+)=(.*)', text)
    layer, columns = match.groups() if match else (None, text)
    return [(layer, heading) for heading in _parse_column_list(columns)]
