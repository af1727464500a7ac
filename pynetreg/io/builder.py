"""Conversion of a file's content to layers: dispatch, and the options for matrices."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pynetreg.data.containers import LabeledMatrix
from pynetreg.data.names import find_positions, format_names
from pynetreg.io.build_options import BuildOptions, apply_layer_list, apply_node_list, name_rows
from pynetreg.io.content import FileContent
from pynetreg.io.edge_builder import build_from_edges, build_from_survey, concatenate_tables
from pynetreg.io.input_file import InputFile
from pynetreg.io.tabular.cells import parse_index
from pynetreg.io.validation import check_matrix_margins
from pynetreg.linalg.csr import CSRMatrix
from pynetreg.network.convert.dispatch import convert_to_stack
from pynetreg.network.convert.edge_columns import extract_edge_columns
from pynetreg.network.convert.edge_table import EdgeOptions, convert_edges
from pynetreg.network.convert.incidence import convert_incidence
from pynetreg.network.convert.matrices import convert_matrix
from pynetreg.network.network import Network
from pynetreg.network.stack import LayerStack
from pynetreg.network.transforms import mask_entries, select_substack


def build_stack(file: InputFile, content: FileContent, options: BuildOptions) -> LayerStack:
    """Build the layers of the network that `content` describes."""
    survey = options.survey
    is_table = content.edges is not None and content.nodes is None
    if not is_table and (survey.is_wide or survey.within is not None):
        raise ValueError("within=, split= and a list as target= apply only to a table.")
    if content.incidence is not None:
        return _build_from_incidence(file, content.incidence, options)
    if content.matrices is None:
        if survey.is_survey and is_table:
            return build_from_survey(file, content, options)
        return build_from_edges(file, content, options)
    layers = content.matrices.values()
    if all(isinstance(layer, FileContent) and layer.nodes is None for layer in layers):
        return build_from_edges(file, concatenate_tables(file, content), options)
    return _build_from_layers(file, content.matrices, options)


def _parse_dimnames(file: InputFile, matrix: LabeledMatrix) -> LabeledMatrix:
    """Parse the names of the rows and columns, and check that none is a margin of totals."""
    check_matrix_margins(file, matrix)
    rows, columns = (names if names is None else parse_index(file, names) for names in matrix[1:])
    return LabeledMatrix(matrix.matrix, rows, columns)


def _build_from_incidence(file: InputFile, incidence: Any, options: BuildOptions) -> LayerStack:
    """Build a two-mode network, to which only `nodes` and `weight=None` apply."""
    edges = options.edges
    unsupported_options = (edges.layers, edges.symmetrize, edges.repeats, options.survey.unknown)
    if (
        options.has_labels
        or edges.directed
        or any(option is not None for option in unsupported_options)
    ):
        raise ValueError('format="incidence" gives one undirected layer, and takes only nodes=.')
    if isinstance(incidence, LabeledMatrix):
        incidence = _parse_dimnames(file, incidence)
    stack = convert_incidence(incidence, "the matrix")
    if file.ignores_weights:
        stack = Network.from_stack(stack, 0.0, "the matrix").simplify().stack
    return stack if edges.nodes is None else apply_node_list(stack, edges.nodes)


def _build_from_layers(
    file: InputFile, layers: Mapping[Hashable, Any], options: BuildOptions
) -> LayerStack:
    """Build each matrix or graph separately, and join them by node name."""
    if options.has_labels:
        raise ValueError("node_names and layer_names are for edge lists; pass nodes= instead.")
    layer_options = replace(options, edges=replace(options.edges, nodes=None, layers=None))
    networks = {}
    nonrespondents = []
    for name, layer in layers.items():
        if isinstance(layer, FileContent):
            networks[name] = Network.from_stack(build_stack(file, layer, layer_options), 0.0)
            continue
        stack = convert_matrix(_parse_dimnames(file, layer), "the matrix")
        stack, missing_names = _clear_missing_rows(stack, options.survey.unknown)
        nonrespondents.append(missing_names)
        networks[name] = _apply_matrix_options(file, stack, options.edges)
    stack = convert_to_stack(networks if list(networks) != [0] else networks[0], "the network")
    if options.edges.layers is not None:
        stack = apply_layer_list(stack, options.edges.layers)
    if not stack.named and options.edges.nodes is not None:
        all_names = name_rows(stack, options.edges.nodes).nodes
        nonrespondents = [all_names[positions] for positions in nonrespondents]
    if options.edges.nodes is not None:
        stack = apply_node_list(stack, options.edges.nodes)
    if options.survey.unknown == "drop" and any(map(len, nonrespondents)):
        dropped_positions = np.concatenate(
            [find_positions(names, stack.nodes) for names in nonrespondents]
        )
        retained_positions = np.delete(np.arange(len(stack.nodes)), dropped_positions)
        dropped_names = stack.nodes[np.unique(dropped_positions)]
        note = (
            f"Dropped {len(dropped_names):,} node(s) whose row is missing: "
            f"{format_names(dropped_names)}."
        )
        stack = select_substack(stack, retained_positions, np.arange(len(stack.layers)))
        stack = stack._replace(note=note)
    return stack


def _clear_missing_rows(stack: LayerStack, unknown: str | None) -> tuple[LayerStack, pd.Index]:
    """Set the all-NA rows of non-respondents to zero, and also return their names."""
    if stack.matrices[0].finite:
        return stack, stack.nodes[:0]
    A = stack.matrices[0].csr
    entries = A.tocoo()
    is_missing = np.isnan(entries.data)
    missing_counts = np.bincount(
        entries.row[is_missing & (entries.row != entries.col)], minlength=A.shape[0]
    )
    is_nonrespondent = missing_counts == A.shape[0] - 1
    names = stack.nodes[is_nonrespondent]
    if len(names) and unknown is None:
        raise ValueError(
            f"the row of {format_names(names)} is missing, as for a non-respondent. Pass "
            'unknown="keep" to keep such nodes without outgoing arcs, or unknown="drop" to remove '
            "them."
        )
    cleared_matrix = mask_entries(A, ~(is_missing & is_nonrespondent[entries.row]))
    return stack._replace(matrices=(CSRMatrix(cleared_matrix),)), names


def _apply_matrix_options(file: InputFile, stack: LayerStack, options: EdgeOptions) -> Network:
    """Apply `weight=None`, `directed=False` and `symmetrize` to one matrix."""
    net = Network.from_stack(stack, 0.0, "the matrix")
    reads_as_edges = options.directed is False and options.symmetrize is None
    if file.ignores_weights or reads_as_edges:
        columns = extract_edge_columns(
            net.edges(), {"weight": None} if file.ignores_weights else {}
        )
        edge_options = EdgeOptions(net.nodes, directed=net.directed and not reads_as_edges)
        net = Network.from_matrices(convert_edges(columns, edge_options).matrices, like=net)
    return net if options.symmetrize is None else net.symmetrize(options.symmetrize)
