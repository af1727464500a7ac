"""The entry point for network files: detect the format, read the file, and build the network."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from pynetreg.data.names import as_names
from pynetreg.io.build_options import BuildOptions
from pynetreg.io.builder import build_stack
from pynetreg.io.input_file import InputFile, PathLike
from pynetreg.io.read_nodes import read_nodes
from pynetreg.io.registry import FILE_FORMATS, TABLE_LAYOUTS, detect_format, make_unsupported_error
from pynetreg.io.tabular.cells import parse_index
from pynetreg.io.tabular.table_layout import read_plain_table
from pynetreg.io.tabular.tables import TablePreview, find_header, read_previews
from pynetreg.network.convert.edge_columns import find_column
from pynetreg.network.convert.edge_table import EdgeOptions
from pynetreg.network.convert.nominations import SurveyOptions
from pynetreg.network.network import Network

type NameSource = PathLike | pd.DataFrame | pd.Index | Sequence[Any]


def read_network(
    path: PathLike,
    *,
    format: str | None = None,
    nodes: NameSource | None = None,
    layers: NameSource | None = None,
    node_names: PathLike | None = None,
    layer_names: PathLike | None = None,
    source: str = "source",
    target: str | Sequence[str] | Mapping[Any, str | Sequence[str]] = "target",
    weight: str | None = "weight",
    layer: str | None = "layer",
    target_layer: str | None = "target_layer",
    directed: bool | None = None,
    symmetrize: str | None = None,
    repeats: str | None = None,
    within: str | Sequence[str] | None = None,
    unknown: str | None = None,
    split: str | bool | None = None,
    coupling: Any = None,
    item: str | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    skip: int | Collection[int] = 0,
) -> Network:
    """Read a network from a file.

    Node names are preserved verbatim: they become integers only if all are plain integers. If a
    file is ambiguous, the error reports the line and the option that resolves the ambiguity.

    Parameters
    ----------
    path : str or path
        The file, plain or compressed (``.gz``, ``.bz2``, ``.xz``, ``.zst``), of at most 8 GiB
        decompressed.
    format : str, optional
        Required if the format cannot be detected, as for rows without a header.

        - ``"table"``: text, Excel or Parquet, headed ``source, target``, ``from, to`` or like
          ``sender, receiver``.
        - ``"edgelist"``: rows of ``node node``, or ``node node weight``. The edge lists of SNAP,
          KONECT and networkx are detected automatically.
        - ``"multiplex"``: rows of ``layer node node weight`` (CoMuNe, pymnet).
        - ``"muxviz"``: rows of ``node layer node layer weight``.
        - ``"matrix"``: a square table, Matrix Market, or SciPy's ``.npz``.
        - ``"incidence"``: a two-mode matrix, as for :meth:`Network.from_incidence`.
        - ``"r"``: ``.rds`` or ``.RData`` with an object of igraph, statnet or spdep, a matrix, a
          data frame or a list of them.
        - ``"gal"``, ``"gwt"``: spatial weights. ``"matlab"``: ``.mat`` up to version 7.
        - ``"graphml"``, ``"gml"``, ``"gexf"``, ``"pajek"``, ``"mpx"``, ``"stata"``, ``"spss"``.
    nodes, layers : path, DataFrame or sequence, optional
        All the nodes, isolates included, or all the layers, in the required order: a file for
        :func:`read_nodes`, a table indexed by name, or the names. A matrix without names takes
        these in order, unless they are the numbers 0..n-1 or 1..n of its rows.
    node_names, layer_names : path, optional
        Files of ``id label`` rows under a header. The labels replace the ids of the edges.
    source, target, weight, layer, target_layer : str, optional
        The headings of these columns, in any letter case. ``None`` ignores a column. A weight of
        true or yes is 1, and false or no is no edge. For a nomination survey, `target` is a list of
        headings, or a dict with a list for each layer.
    directed : bool, optional
        True reads each row of a table as an arc, and False as an undirected edge. By default the
        direction declared in the file applies, or else the rule of :meth:`Network.from_edges`.
    symmetrize : {"sum", "mean", "max"}, optional
        Aggregate reciprocal arcs into one undirected edge.
    repeats : {"sum", "once"}, optional
        Sum duplicate edges, or count them once.
    within : str or list of str, optional
        The headings of the groups in which ids restart. Each node is then a tuple (group, id).
    unknown : {"drop", "keep"}, optional
        Omit or keep the nodes that are named but are not respondents: a survey's unknown
        nominees, or those whose row of a matrix is missing. By default they are an error. The
        printed network counts what was dropped.
    split : str or False, optional
        The separator between several nominees in one cell. False confirms that a target such as
        ``"Li, Bo"`` is one name.
    coupling : float or array of shape (L, L), optional
        The weight between a node's copies in two layers. The default is 1, or 0 where the file
        has edges between layers.
    item : str, optional
        The sheet of a workbook, or the object of an R file, MATLAB file or Pajek project, if there
        are several candidates.
    encoding : str, default "utf-8"
        The encoding of a text file, such as ``"cp1252"`` or ``"utf-16"``.
    decimal : {".", ","}, optional
        The decimal mark, for ambiguous numbers such as ``1,234``.
    skip : int or list of int, default 0
        The number of lines to skip at the top, or a list of lines, counted from 1. A title
        above a header is skipped automatically.

    Returns
    -------
    Network

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from pynetreg import read_network
    >>> path = pathlib.Path(tempfile.mkdtemp(), "calls.csv")
    >>> _ = path.write_text("source,target,weight\\nAnn,Bo,3\\nBo,Cy,1\\n")
    >>> net = read_network(path)
    >>> net
    Network: undirected, weighted, 3 nodes, 2 edges
    >>> net.edges()
      source target  weight
    0    Ann     Bo     3.0
    1     Bo     Cy     1.0
    """
    readable_formats = (candidate.name for candidate in FILE_FORMATS if candidate.read_network)
    format_choices = dict.fromkeys([*TABLE_LAYOUTS, *readable_formats])
    if format is not None and format not in format_choices:
        raise ValueError(f"format must be one of {', '.join(format_choices)}, not {format!r}.")
    survey = SurveyOptions(target, within, unknown, split)
    file = InputFile.from_path(path, item=item, encoding=encoding, decimal=decimal, skip=skip)
    file.headings = {
        "source": source,
        "target": next(iter(survey.target_headings), None),
        "weight": weight,
        "layer": layer,
        "target_layer": target_layer,
    }
    file.directed = directed
    file.has_node_list = nodes is not None
    file.layout = format if format in TABLE_LAYOUTS else None
    file_format = detect_format(file, format)
    if file_format is None:
        with file.prefix_errors_with_path():
            content = read_plain_table(file)
    elif file_format.read_network is None:
        raise make_unsupported_error(file, file_format, "a network")
    else:
        with file.prefix_errors_with_path():
            content = file_format.read_network(file)
        if directed and content.states_direction:
            directed = None  # an undirected edge of a graph becomes two reciprocal arcs
    file = replace(file)  # releases the cached bytes before the network is built

    edge_options = EdgeOptions(
        _read_name_list(nodes, "nodes", encoding, within),
        _read_name_list(layers, "layers", encoding),
        directed,
        symmetrize,
        repeats,
        check_separators=split is None,
    )
    options = BuildOptions(
        edge_options,
        survey,
        _read_labels(node_names, encoding),
        _read_labels(layer_names, encoding),
    )
    with file.prefix_errors_with_path():
        stack = build_stack(file, content, options)
        return Network.from_stack(stack, stack.coupling if coupling is None else coupling, "it")


def _read_name_list(
    names: NameSource | None, keyword: str, encoding: str, within: Any = None
) -> pd.Index | None:
    """Return the names in the argument `keyword`: a file, a table or a sequence."""
    if isinstance(names, str | os.PathLike):
        names = read_nodes(names, within=within, encoding=encoding).index
    if isinstance(names, pd.DataFrame) and "node" not in names:
        names = names.index
    return None if names is None else as_names(names, keyword)


def _read_labels(path: PathLike | None, encoding: str) -> pd.Series | None:
    """Return the labels in a file of `id label` rows, indexed by id."""
    if path is None:
        return None
    file = InputFile.from_path(path, encoding=encoding)

    def find_label_position(preview: TablePreview) -> int:
        return find_column(preview.rows[0][1], "nodeLabel", "layerLabel", "label", "name") or 0

    with file.prefix_errors_with_path():
        match = find_header(
            read_previews(file), lambda candidate: 0 if find_label_position(candidate) else None
        )
    if match is None:
        raise file.make_error(
            "a file of names needs a header, the ids first and a column 'nodeLabel', "
            "'layerLabel', 'label' or 'name'. Pass ids without labels as nodes= or layers=."
        )
    preview, _ = match
    preview.rows[0][1][find_label_position(preview)] = "nodeLabel"  # whose cells may hold spaces
    table = preview.read_below(0)
    ids = parse_index(file, table.iloc[:, 0].rename(None))
    labels = parse_index(file, table["nodeLabel"].rename(None))
    return pd.Series(labels, ids, name=file.path.name)
