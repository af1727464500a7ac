"""Conversion of a file's edge table or survey to layers: labels, names and weights."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pynetreg.data.names import find_positions, is_default_index, is_text
from pynetreg.data.value_labels import ValueLabels, apply_value_labels, label_endpoints
from pynetreg.io.build_options import BuildOptions, apply_node_list
from pynetreg.io.content import FileContent
from pynetreg.io.input_file import InputFile
from pynetreg.io.tabular.cells import decode_names, parse_index, parse_names
from pynetreg.io.tabular.numbers import infer_column_types, parse_numbers
from pynetreg.io.validation import (
    check_names,
    check_totals_row,
    is_total_label,
)
from pynetreg.network.convert.cell_values import starts_with_boolean
from pynetreg.network.convert.edge_columns import (
    ENDPOINT_ROLES,
    LAYER_ROLES,
    EdgeColumns,
    check_not_missing,
    extract_edge_columns,
    find_roles,
)
from pynetreg.network.convert.edge_table import convert_edges
from pynetreg.network.convert.factorize import encode_nodes, map_columns
from pynetreg.network.convert.nominations import (
    as_heading_list,
    convert_nominations,
    find_group_columns,
    find_row_roles,
    find_survey_column,
    qualify_endpoints,
    select_groups,
)
from pynetreg.network.stack import LayerStack


def concatenate_tables(file: InputFile, content: FileContent) -> FileContent:
    """Join a list of edge tables, so that all layers together determine the direction."""
    layers: Any = content.matrices
    tables = [
        pd.DataFrame(extract_edge_columns(_label_edge_table(file, layer), file.headings))
        for layer in layers.values()
    ]
    if any("layer" in table for table in tables):
        raise ValueError("the tables already have a layer column. Select one table with item=.")
    if any("weight" in table for table in tables):
        tables = [table.assign(weight=table.get("weight", 1.0)) for table in tables]
    nonempty_tables = [
        table.assign(layer=name) for name, table in zip(layers, tables) if len(table)
    ]
    edges = pd.concat(nonempty_tables or tables)
    if "is_arc" in edges:
        edges["type"] = edges.pop("is_arc").map({True: "directed", False: "undirected"})
    headings = {role: name for role, name in file.headings.items() if name and role != "layer"}
    return FileContent(edges.rename(columns=headings), layers=pd.Index(list(layers)))


def _number_rows(table: Any) -> pd.DataFrame:
    """Index a table by row numbers from 1 for error messages, unless it has line numbers."""
    if table.index.name == "line":
        return table
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="row"))


def _apply_labels(
    table: pd.DataFrame, labels: Mapping[str, ValueLabels], endpoints: list[int], factors: list[int]
) -> pd.DataFrame:
    """Apply value labels to the columns at these positions. Other columns keep their codes."""
    table = table.copy(deep=False)
    columns = [table.iloc[:, j] for j in endpoints]
    labeled_values = label_endpoints(columns, [labels.get(column.name, {}) for column in columns])
    for j, column in zip(endpoints, labeled_values):
        table.isetitem(j, column)
    for j in factors:
        table.isetitem(j, apply_value_labels(table.iloc[:, j], labels.get(table.columns[j], {})))
    return table


def _label_edge_table(file: InputFile, content: FileContent, within: Any = None) -> pd.DataFrame:
    """Return the edge table with numbered rows, and with value labels for nodes and layers."""
    table = _number_rows(content.edges)
    if not content.value_labels:
        return table
    roles = find_roles(table, file.headings)
    endpoints = [roles[role] for role in ENDPOINT_ROLES]
    factors = [roles[role] for role in LAYER_ROLES if role in roles] + find_group_columns(
        table, within
    )
    return _apply_labels(table, content.value_labels, endpoints, factors)


def build_from_survey(file: InputFile, content: FileContent, options: BuildOptions) -> LayerStack:
    """Parse a survey's ids as `read_nodes` does, and match the nominees to them."""
    if options.has_labels:
        raise ValueError("node_names and layer_names are for edge lists, not for a survey.")
    survey = options.survey
    table = _number_rows(content.edges)
    roles = find_row_roles(table, file.headings, survey)
    ids = table.iloc[:, roles["source"]]
    if len(table) and is_total_label(ids.iloc[-1]):
        is_unparsed = table.index.name == "line"
        typed_table = infer_column_types(file, table) if is_unparsed else table
        check_totals_row(file, typed_table.set_axis(ids), table.index)
    targets = [
        find_survey_column(table, "target", {"target": heading})
        for heading in survey.target_headings
    ]
    factors = find_group_columns(table, survey.within) + (
        [roles["layer"]] if "layer" in roles else []
    )
    table = _apply_labels(table, content.value_labels, [roles["source"], *targets], factors)
    for j in [roles["source"], *factors]:
        table.isetitem(j, decode_names(parse_names(file, table.iloc[:, j])))
    if "weight" in roles:
        table.isetitem(roles["weight"], _parse_weights(file, table, table.iloc[:, roles["weight"]]))
    edge_options = options.edges
    if edge_options.directed is None and isinstance(content.directed, bool):  # SNAP's comment
        edge_options = replace(edge_options, directed=content.directed)
    return convert_nominations(table, file.headings, survey, edge_options)


def build_from_edges(file: InputFile, content: FileContent, options: BuildOptions) -> LayerStack:
    """Build the layers from a table with a row for each edge."""
    if options.survey.unknown is not None:
        raise ValueError("unknown= applies only to one table or to a matrix.")
    within = as_heading_list(options.survey.within)
    table = _label_edge_table(file, content, within)
    has_direction = content.directed is not None
    columns = extract_edge_columns(
        table,
        file.headings,
        within=within,
        read_type=not has_direction,
        is_graph=content.nodes is not None,
    )
    if has_direction:
        columns["is_arc"] = pd.Series(content.directed, table.index)
    listed_nodes = options.edges.nodes
    nodes = None if content.nodes is None else parse_index(file, content.nodes.index)
    layers = None if content.layers is None else parse_index(file, content.layers)
    is_unnamed = content.nodes is not None and content.nodes.index.name != "node"
    is_unnamed = is_unnamed and is_default_index(nodes) and options.node_names is None

    columns = _parse_cells(file, columns, table, listed_nodes)
    isolates = None
    if within:
        groups = [decode_names(parse_names(file, group)) for group in select_groups(table, within)]
        columns = qualify_endpoints(columns, groups)
    else:
        columns, isolates = _extract_isolates(columns)
    if options.node_names is not None:
        nodes = _replace_ids(file, columns, ENDPOINT_ROLES, options.node_names)
        isolates = None
    if options.layer_names is not None:
        layers = _replace_ids(file, columns, LAYER_ROLES, options.layer_names)
    if listed_nodes is not None and not is_unnamed:
        nodes = listed_nodes
    if options.edges.layers is not None or "layer" not in columns:
        layers = options.edges.layers
    if not len(table) and nodes is None:
        raise file.make_error("the file lists no edges.")

    edge_options = replace(options.edges, nodes=nodes, layers=layers)
    stack = convert_edges(columns, edge_options, isolates=isolates, default_repeats=content.repeats)
    if nodes is None:
        check_names(file, columns, stack.nodes, "node")
    if layers is None:
        check_names(file, columns, stack.layers, "layer")
    if content.coupling is not None and "layer" in columns:
        stack = stack._replace(coupling=_select_coupling(content, stack.layers, file))
    if not is_unnamed:
        return stack
    stack = stack._replace(named=False)
    return stack if listed_nodes is None else apply_node_list(stack, listed_nodes)


def _select_coupling(content: FileContent, layers: pd.Index, file: InputFile) -> np.ndarray:
    """Return the file's coupling in the order of `layers`, with 0 for layers that it lacks."""
    positions = find_positions(layers, parse_index(file, pd.Index(content.layers)))
    return np.pad(content.coupling, (0, 1))[np.ix_(positions, positions)]


def _parse_cells(
    file: InputFile, columns: EdgeColumns, table: pd.DataFrame, listed_nodes: pd.Index | None
) -> EdgeColumns:
    """Parse the names and weights. Among integer ids, NA is missing unless it is listed."""
    cells = [columns[role] for role in ENDPOINT_ROLES]
    endpoints = map_columns(lambda column: parse_names(file, column), cells)
    text_cells = [
        column for column, names in zip(cells, endpoints) if names.dtype.kind not in "iuf"
    ]
    has_na = not table.attrs.get("quoted") and any(text.isin(["NA"]).any() for text in text_cells)
    if has_na and (listed_nodes is None or not (listed_nodes == "NA").any()):
        masked_endpoints = [parse_names(file, column.mask(column.isin(["NA"]))) for column in cells]
        if all(decode_names(names.dropna()).dtype.kind == "i" for names in masked_endpoints):
            endpoints = masked_endpoints
    parsed_columns = columns | dict(zip(ENDPOINT_ROLES, endpoints))
    for role in columns.keys() & {*LAYER_ROLES}:
        parsed_columns[role] = parse_names(file, columns[role])
    if "weight" in columns:
        used_headings = [column.name for column in columns.values()]
        parsed_columns["weight"] = _parse_weights(file, table, columns["weight"], used_headings)
    return parsed_columns


def _parse_weights(
    file: InputFile,
    table: pd.DataFrame,
    weights: pd.Series,
    used_headings: Collection[Hashable] = (),
) -> pd.Series:
    """Parse numbers stored as text. Unused columns of `table` may determine the decimal mark."""
    if not is_text(weights) or starts_with_boolean(weights):
        return weights
    text = weights.to_frame()
    text.attrs = table.attrs
    context_columns = (
        column for heading, column in table.items() if heading not in (weights.name, *used_headings)
    )
    (values,) = parse_numbers(file, text, required=True, context_columns=context_columns)
    return pd.Series(values.to_numpy(), weights.index, name=weights.name, copy=False)


def _extract_isolates(columns: EdgeColumns) -> tuple[EdgeColumns, pd.Series | None]:
    """Remove the rows with one missing endpoint, and return their other endpoints as isolates."""
    endpoints = [columns[role] for role in ENDPOINT_ROLES]
    if not any(names.hasnans for names in endpoints):
        return columns, None
    is_isolate = (endpoints[0].isna() != endpoints[1].isna()).to_numpy()
    isolates = [decode_names(names[is_isolate].dropna()).astype(object) for names in endpoints]
    return {role: column[~is_isolate] for role, column in columns.items()}, pd.concat(isolates)


def _replace_ids(
    file: InputFile, columns: EdgeColumns, roles: tuple[str, ...], labels: pd.Series
) -> pd.Index:
    """Replace the ids in `columns` by their labels, in place, and return all labels."""
    for role in columns.keys() & {*roles}:
        column = columns[role]
        (codes,), ids = encode_nodes([check_not_missing(role, column)], None)
        positions = find_positions(ids, labels.index)[codes]
        if (positions < 0).any():
            row = int(positions.argmin())
            message = f"{str(ids[codes[row]])!r} is not an id in {labels.name}."
            raise file.make_cell_error(column.rename(None), row, message)
        labeled_values = pd.Categorical.from_codes(positions, labels)
        columns[role] = pd.Series(labeled_values, column.index, name=column.name)
    return pd.Index(labels).rename(None)
