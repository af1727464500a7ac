"""The file formats, and their detection by leading bytes or extension."""

import re
from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from pynetreg.io.content import FileContent
from pynetreg.io.graph.common import get_node_table
from pynetreg.io.graph.gexf import read_gexf
from pynetreg.io.graph.gml import read_gml
from pynetreg.io.graph.graphml import read_graphml
from pynetreg.io.graph.matlab import read_matlab_network, read_matlab_nodes
from pynetreg.io.graph.mpx import read_actors, read_mpx
from pynetreg.io.graph.pajek import read_pajek
from pynetreg.io.graph.sparse_matrix import read_matrix_market, read_npz
from pynetreg.io.graph.spatial_weights import read_gal, read_gwt
from pynetreg.io.input_file import InputFile
from pynetreg.io.r_files import read_r_network, read_r_nodes
from pynetreg.io.tabular.edge_lists import EDGE_LIST_LAYOUTS
from pynetreg.io.tabular.stata_spss import read_labeled_edges, read_labeled_nodes

TABLE_LAYOUTS = ("table", *EDGE_LIST_LAYOUTS, "matrix", "incidence")
# The formats that may hold a table or matrix in each layout.
_CONTAINER_FORMATS = {
    "table": ("r", "stata", "spss"),
    "edgelist": ("r",),
    "matrix": ("r", "matrix", "matlab"),
    "incidence": ("r", "matrix", "matlab", "stata", "spss"),
}


class FileFormat(NamedTuple):
    """A non-tabular format. Unsupported formats are listed to reject them."""

    name: str  # the value of format=
    suffixes: tuple[str, ...]
    signature: bytes | None = None  # a pattern to search for in the leading bytes
    read_network: Callable[[InputFile], FileContent] | None = None
    read_nodes: Callable[[InputFile], pd.DataFrame] | None = None
    advice: str = ""  # appended to the error if a reader is missing


def _make_graph_format(
    name: str,
    suffixes: tuple[str, ...],
    signature: bytes | None,
    read: Callable[[InputFile], FileContent],
) -> FileFormat:
    """Build a FileFormat whose `read` function supplies both the network and the node table."""
    return FileFormat(name, suffixes, signature, read, lambda file: get_node_table(read(file)))


_AS_GRAPHML = "Export it as GraphML or Pajek."
_XML_ROOT = rb"(?s)\A(\xef\xbb\xbf)?\s*(<[?!].*)?<%b\b"
_LEADING_COMMENTS = rb"(?i)\A(\xef\xbb\xbf)?(\s|[%#][^\r\n]*[\r\n])*"

FILE_FORMATS = [
    FileFormat(
        "r",
        (".rds", ".rda", ".rdata"),
        rb"\A(RD[XA][23]\r?\n|X\n\0\0\0)",
        read_r_network,
        read_r_nodes,
    ),
    FileFormat(
        "mpx",
        (".mpx",),
        rb"(?im)^#(TYPE|LAYERS|ACTOR ATTRIBUTES|ACTORS|EDGES)\s*$",
        read_mpx,
        read_actors,
    ),
    FileFormat(
        "matrix",
        (".mtx",),
        rb"(?i)\A(\xef\xbb\xbf)?\s*%+MatrixMarket",
        read_matrix_market,
        advice="Read it with scipy.io.mmread.",
    ),
    FileFormat("matrix", (".npz",), None, read_npz, advice="Read it with scipy.sparse.load_npz."),
    _make_graph_format("graphml", (".graphml", ".graphmlz"), _XML_ROOT % b"graphml", read_graphml),
    _make_graph_format("gexf", (".gexf",), _XML_ROOT % b"gexf", read_gexf),
    _make_graph_format(
        "gml",
        (".gml",),
        _LEADING_COMMENTS + rb"((Creator|Version) [^\r\n]*[\r\n]\s*)*graph\s*\[",
        read_gml,
    ),
    _make_graph_format(
        "pajek", (".net", ".paj"), _LEADING_COMMENTS + rb"\*(vertices|network)\b", read_pajek
    ),
    FileFormat("stata", (".dta",), rb"\A<stata_dta>", read_labeled_edges, read_labeled_nodes),
    FileFormat("spss", (".sav", ".zsav"), rb"\A\$FL[23]@", read_labeled_edges, read_labeled_nodes),
    FileFormat("UCINET's DL", (".dl",), rb"(?i)\A\s*dl[\s,]+n[rcm]?\s*=", advice=_AS_GRAPHML),
    FileFormat("NetDraw's VNA", (".vna",), rb"(?i)\A\s*\*(node|tie) data", advice=_AS_GRAPHML),
    FileFormat("GUESS's GDF", (".gdf",), rb"\Anodedef>", advice=_AS_GRAPHML),
    FileFormat("Cytoscape", (".cx", ".cx2", ".cyjs", ".xgmml", ".sif"), advice=_AS_GRAPHML),
    FileFormat("Tulip", (".tlp",), advice=_AS_GRAPHML),
    FileFormat(
        "Graphviz's DOT",
        (".dot", ".gv"),
        rb"\A\s*(strict )?(di)?graph\b[^\n,;]*\{",
        advice="Read it with networkx, and pass the graph.",
    ),
    FileFormat(
        "JSON",
        (".json",),
        rb'\A\s*(\[\s*)?\{\s*"',
        advice="Read it with networkx or pandas, and pass the graph or table.",
    ),
    FileFormat("XML", (".xml",), rb"\A\s*<\?xml[^>]*>\s*<\w+[\s>]", advice=_AS_GRAPHML),
    FileFormat(
        "HTML",
        (".html", ".htm"),
        rb"(?i)\A\s*<(!doctype html|html)",
        advice="If this is a downloaded web page, fetch the raw file.",
    ),
    FileFormat(
        "Git LFS pointer", (), rb"\Aversion https://git-lfs", advice="Fetch the file itself."
    ),
    FileFormat("MATLAB 7.3", (), rb"\AMATLAB 7\.3", advice="Save it with the option -v7."),
    FileFormat("matlab", (), rb"\AMATLAB 5", read_matlab_network, read_matlab_nodes),
    _make_graph_format("gal", (".gal",), None, read_gal),
    FileFormat("gwt", (".gwt", ".kwt"), None, read_gwt, advice="It holds only weights."),
]


def detect_format(file: InputFile, name: str | None = None) -> FileFormat | None:
    """Return the file's format, among those that `name` allows, or None for a plain table."""
    is_layout = name in TABLE_LAYOUTS
    names = _CONTAINER_FORMATS.get(str(name), ()) if is_layout else (name,)
    candidates = [
        file_format for file_format in FILE_FORMATS if name is None or file_format.name in names
    ]
    # The signature takes precedence, since the extension may be wrong.
    for file_format in candidates:
        if file_format.signature and re.search(file_format.signature, file.leading_bytes):
            return file_format
    for file_format in candidates:
        if file.suffix in file_format.suffixes:
            return file_format
    return None if name is None or is_layout else candidates[0]


def make_unsupported_error(file: InputFile, file_format: FileFormat, content: str) -> ValueError:
    """Return the error for a format that has no reader for `content`."""
    message = f"{content} can't be read from this format ({file_format.name})."
    return file.make_error(f"{message} {file_format.advice}")
