"""The options of `read_network`, and the application of its lists of nodes and layers."""

from dataclasses import dataclass

import pandas as pd
import scipy.sparse as sp

from pynetreg.data.names import as_names, find_positions, format_names, is_default_index
from pynetreg.linalg.csr import CSRMatrix
from pynetreg.network.convert.edge_table import EdgeOptions
from pynetreg.network.convert.nominations import SurveyOptions
from pynetreg.network.stack import LayerStack, with_nodes


@dataclass(frozen=True)
class BuildOptions:
    """The caller's options, which take precedence over the file's metadata."""

    edges: EdgeOptions
    survey: SurveyOptions
    node_names: pd.Series | None = None  # labels by id; the Series is named after their file
    layer_names: pd.Series | None = None

    @property
    def has_labels(self) -> bool:
        """Whether ids are to be replaced by labels."""
        return self.node_names is not None or self.layer_names is not None


def apply_layer_list(stack: LayerStack, layers: pd.Index) -> LayerStack:
    """Order the layers as `layers` and add empty ones. Unnamed layers take these names."""
    positions = find_positions(layers, stack.layers)
    is_unnamed = is_default_index(stack.layers) and (positions < 0).all()
    if is_unnamed and len(layers) == len(stack.layers):
        return stack._replace(layers=as_names(layers, "layers"))
    if (positions >= 0).sum() < len(stack.layers):
        raise ValueError(f"layers= must list all of the layers: {format_names(stack.layers, 10)}.")
    matrices = (*stack.matrices, CSRMatrix(sp.csr_array(stack.matrices[0].shape)))
    return stack._replace(matrices=tuple(matrices[k] for k in positions), layers=layers)


def name_rows(stack: LayerStack, nodes: pd.Index) -> LayerStack:
    """Name unnamed rows by `nodes` in order, unless those are the row numbers from 0 or 1."""
    if nodes.dtype.kind == "i" and len(nodes):
        row_numbers = pd.RangeIndex(nodes.min(), nodes.min() + len(nodes))
        if row_numbers.start in (0, 1) and nodes.sort_values().equals(row_numbers):
            return with_nodes(stack, row_numbers)
    return with_nodes(stack, nodes)


def apply_node_list(stack: LayerStack, nodes: pd.Index) -> LayerStack:
    """Order the nodes as `nodes` and add isolates."""
    return with_nodes(stack if stack.named else name_rows(stack, nodes), nodes)
