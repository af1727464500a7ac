"""Readers for the network and the node table in an .rds or .RData file."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from pynetreg.data.containers import LabeledMatrix
from pynetreg.data.names import format_names
from pynetreg.data.r.graphs import decode_graph, decode_nodes, is_graph
from pynetreg.data.r.matrices import decode_matrix
from pynetreg.data.r.objects import RValue
from pynetreg.data.value_labels import apply_value_labels
from pynetreg.io.content import FileContent
from pynetreg.io.graph.common import build_graph_content, index_by_attribute
from pynetreg.io.input_file import InputFile
from pynetreg.io.r_selection import (
    NamedValues,
    find_networks,
    find_node_tables,
    get_header,
    get_members,
    has_edge_header,
    is_contingency_table,
    is_input_output,
    is_square,
    select_object,
)
from pynetreg.io.tabular.adjacency_matrix import check_not_edge_list
from pynetreg.io.tabular.edge_lists import apply_edge_list_headings
from pynetreg.network.convert.edge_columns import starts_with_endpoint_pair

_NETWORK_DESCRIPTION = "the network (a graph, a square matrix, a table of edges, or a list of them)"


@contextmanager
def _wrap_decoding_errors(file: InputFile) -> Iterator[None]:
    """Report a corrupt file that parses into incomplete R objects."""
    try:
        with file.prefix_errors_with_path():
            yield
    except (LookupError, TypeError, AttributeError, ArithmeticError) as cause:
        raise file.make_error(f"the R object can't be read ({cause}).") from cause


def _decode_layer(file: InputFile, value: RValue) -> LabeledMatrix | FileContent:
    """Decode a graph, an edge table or a matrix."""
    if is_graph(value):
        graph = decode_graph(value, file.weight_heading)
        nodes = index_by_attribute(file, graph.nodes, graph.name_attribute)
        return build_graph_content(nodes, graph.sources, graph.targets, graph.edges, graph.directed)
    if len(value.shape) == 3:
        raise file.make_error("the list holds an array of layers. Choose one with item=.")
    if is_contingency_table(value):
        return _convert_counts(*decode_matrix(value))
    is_edges = has_edge_header(file, value) or starts_with_endpoint_pair(get_header(value))
    if file.layout != "matrix" and (is_edges or file.layout == "edgelist" or not is_square(value)):
        return _decode_edges(file, value)
    if not value.has_class("data.frame"):
        matrix = decode_matrix(value)
        if matrix.rows is None and not sp.issparse(matrix.matrix):
            check_not_edge_list(file, matrix.matrix)
        return matrix
    frame = value.to_frame()
    if not isinstance(frame.index, pd.RangeIndex):
        return LabeledMatrix(frame, frame.index, frame.columns)
    check_not_edge_list(file, frame.to_numpy(float))
    return LabeledMatrix(frame, None, frame.columns)


def _decode_edges(file: InputFile, value: RValue) -> FileContent:
    """Decode a data frame or matrix with a row for each edge."""
    if value.has_class("data.frame"):
        table = value.to_frame().reset_index(drop=True)
    else:
        table = pd.DataFrame(value.to_array(), columns=value.get_dimnames(1))
    is_numbered = isinstance(table.columns, pd.RangeIndex)
    if is_numbered or (file.layout == "edgelist" and not has_edge_header(file, value)):
        table = apply_edge_list_headings(table)
    names = value.attributes.get("vnames")
    if names is None:
        return FileContent(table, value_labels=value.get_value_labels())
    nodes = pd.DataFrame(index=pd.Index(names.to_column(), name="node"))
    sources, targets = table.iloc[:, :2].to_numpy(int).T - 1
    directed = next(map(bool, value.get_attribute("directed")), None)
    content = build_graph_content(nodes, sources, targets, table.iloc[:, 2:], directed)
    return FileContent(content.edges, nodes=nodes, directed=directed)


def _convert_counts(counts: Any, senders: Any, receivers: Any) -> FileContent:
    """Convert table(from, to), whose rows are only the senders and columns only the receivers."""
    rows, columns = np.nonzero(counts)
    edges = {"source": senders[rows], "target": receivers[columns], "weight": counts[rows, columns]}
    nodes = pd.DataFrame(index=senders.append(receivers).unique().rename("node"))
    return FileContent(pd.DataFrame(edges), nodes=nodes, directed=True)


def _convert_input_output(value: RValue) -> FileContent:
    """Convert an input-output table, whose rows are ordered by country, then by industry."""
    flows = sp.coo_array(value["inter"].to_array().astype(float))
    countries = pd.Index(value["countries"].get_values())
    industries = pd.Index(value["industries"].get_values())
    edges = {
        "source": pd.Categorical.from_codes(flows.row // len(industries), countries),
        "layer": pd.Categorical.from_codes(flows.row % len(industries), industries),
        "target": pd.Categorical.from_codes(flows.col // len(industries), countries),
        "target_layer": pd.Categorical.from_codes(flows.col % len(industries), industries),
        "weight": flows.data,
    }
    nodes = pd.DataFrame(index=countries.rename("node"))
    return FileContent(pd.DataFrame(edges), nodes=nodes, layers=industries, directed=True)


def _split_array(value: RValue) -> list[tuple[Any, LabeledMatrix | FileContent]]:
    """Return the layers of an array, whose layer axis is the last or, as in sna, the first."""
    is_counts = is_contingency_table(value)
    layer_axis = 2 if is_counts or value.shape[0] == value.shape[1] else 0
    dimnames = [value.get_dimnames(axis) for axis in range(3)]
    layer_names = dimnames.pop(layer_axis)
    convert: Any = _convert_counts if is_counts else LabeledMatrix
    layers = [convert(layer, *dimnames) for layer in np.moveaxis(value.to_array(), layer_axis, 0)]
    return list(zip(range(len(layers)) if layer_names is None else layer_names, layers))


def _index_layers(file: InputFile, layers: list[tuple[Any, Any]]) -> dict[Any, Any]:
    """Return `layers` as a dict, and raise on an empty or duplicate name."""
    names = pd.Index([name for name, _ in layers])
    if "" in names:
        raise file.make_error("some of the list's layers have no name. Name all of them or none.")
    if names.has_duplicates:
        duplicates = format_names(names[names.duplicated()])
        raise file.make_error(f"two layers are named {duplicates}. Use unique layer names.")
    return dict(layers)


def read_r_network(file: InputFile) -> FileContent:
    """Select the network object in the R file, and decode it."""

    def find_tables(values: NamedValues) -> NamedValues:
        return [
            (name, value) for name, value in values if len(value.shape) == 2 or get_header(value)
        ]

    with _wrap_decoding_errors(file):
        if file.layout == "incidence":
            value = select_object(file, "the incidence matrix", find_tables)
            is_frame = value.has_class("data.frame")
            return FileContent(incidence=value.to_frame() if is_frame else decode_matrix(value))
        value = select_object(file, _NETWORK_DESCRIPTION, partial(find_networks, file))
        if is_input_output(value):
            return _convert_input_output(value)
        if members := get_members(value):
            layers = [(name, _decode_layer(file, member)) for name, member in members]
        elif len(value.shape) == 3:
            layers = _split_array(value)
        elif isinstance(layer := _decode_layer(file, value), FileContent):
            return layer
        else:
            layers = [(0, layer)]
    return FileContent(matrices=_index_layers(file, layers))


def read_r_nodes(file: InputFile) -> pd.DataFrame:
    """Select the node table in the R file, and decode it."""
    description = "the node table (a data frame, a matrix or a graph)"
    with _wrap_decoding_errors(file):
        value = select_object(file, description, partial(find_node_tables, file))
        if is_graph(value):
            return index_by_attribute(file, *decode_nodes(value)).rename_axis("node")
        if members := get_members(value):
            tables = [
                (name, index_by_attribute(file, *decode_nodes(graph))) for name, graph in members
            ]
            return _merge_node_attributes(_index_layers(file, tables))
        if value.has_class("data.frame"):
            table = value.to_frame()
            for name, labels in value.get_value_labels().items():
                table[name] = apply_value_labels(table[name], labels)
            return table
        return convert_to_node_table(decode_matrix(value))


def convert_to_node_table(matrix: LabeledMatrix) -> pd.DataFrame:
    """Return a matrix of covariates as a table. Unnamed columns are V1, V2 and so on, as in R."""
    values, row_names, column_names = matrix
    if column_names is None:
        column_names = pd.Index([f"V{j + 1}" for j in range(values.shape[1])])
    return pd.DataFrame(
        values.toarray() if sp.issparse(values) else values, row_names, column_names
    )


def _merge_node_attributes(tables: dict[Any, pd.DataFrame]) -> pd.DataFrame:
    """Merge the layers' node tables. An attribute on which they differ gets a column for each."""
    grouped_by_node = pd.concat(tables, names=["layer", "node"]).groupby(level="node", sort=False)
    merged_table = grouped_by_node.first()
    for key in merged_table.columns[(grouped_by_node.nunique() > 1).any()]:
        columns_by_layer = {
            f"{key}_{layer}": table[key] for layer, table in tables.items() if key in table
        }
        merged_table = merged_table.drop(columns=key).assign(**columns_by_layer)
    return merged_table
