"""The format of R's multinet package: comma-separated rows in sections."""

import re
from collections import defaultdict
from itertools import takewhile

import numpy as np
import pandas as pd

from pynetreg.data.containers import build_edge_attributes
from pynetreg.data.names import format_names
from pynetreg.io.content import FileContent
from pynetreg.io.input_file import InputFile
from pynetreg.io.tabular.delimited import iterate_rows

type _Sections = dict[str, list[tuple[int, list[str]]]]

_SECTION_PATTERN = re.compile(
    r"#(TYPE|VERSION|LAYERS|ACTORS|NODES|VERTICES|EDGES|\w+ ATTRIBUTES)\b\s*(\S*)", re.IGNORECASE
)
_LAYER_OPTIONS = ("DIRECTED", "UNDIRECTED", "LOOPS", "NO LOOPS")
_NUMERIC_TYPES = ("NUMERIC", "DOUBLE", "INTEGER")


def _parse_sections(file: InputFile) -> _Sections:
    """Return the rows of each section, with their line numbers."""
    sections = defaultdict(list)
    name = "EDGES"  # the default section, for a file without section headings
    for line, cells in iterate_rows(file, ",", strict=True):
        cells = [cell.strip() for cell in cells]
        if heading := _SECTION_PATTERN.fullmatch(cells[0]):
            name = heading[1].upper().replace("VERTICES", "NODES")
            if heading[2]:
                sections[name].append((line, [heading[2]]))
        elif cells[0].startswith("#") and len(cells) == 1 and name != "ACTORS":
            raise file.make_error(f"{cells[0]!r} is not a section of the mpx format.", line)
        elif not cells[0].startswith("--"):
            sections[name].append((line, cells))
    return sections


def _has_inter_layer_edges(file: InputFile, sections: _Sections) -> bool:
    """Return whether the edges have the form node,layer,node,layer."""
    for line, (network_type, *_) in sections["TYPE"]:
        if network_type.lower() not in ("multiplex", "multilayer"):
            raise file.make_error(
                f"the type must be multiplex or multilayer, not {network_type!r}.", line
            )
        return network_type.lower() == "multilayer"
    edges = [cells for _, cells in sections["EDGES"]]
    if min(map(len, edges)) < 4:
        return False
    source_nodes, source_layers, target_nodes, target_layers = (
        {cells[j] for cells in edges} for j in range(4)
    )
    are_distinct = (source_nodes | target_nodes).isdisjoint(source_layers | target_layers)
    return are_distinct and not source_layers.isdisjoint(target_layers)


def _parse_record(
    file: InputFile, keys: list[str], line: int, cells: list[str], section_name: str
) -> dict[str, str]:
    """Return the cells of one row by their `keys`."""
    if len(cells) != len(keys):
        raise file.make_error(
            f"expected {','.join(keys)} but found {format_names(cells, 8)}. Correct the line, "
            f"or declare other columns under #{section_name} ATTRIBUTES and the type under #TYPE.",
            line,
        )
    return dict(reversed(list(zip(keys, cells))))  # for a duplicate key, the first cell is kept


def _check_not_truncated(file: InputFile, layers: pd.Series, declared_layers: list[str]) -> None:
    """Raise if the file ends inside a layer's name, since the format has no edge count."""
    known_layers = {*declared_layers, *layers.iloc[:-1]}
    last_layer = layers.iloc[-1]
    is_prefix = last_layer not in known_layers and any(
        name.startswith(last_layer) for name in known_layers
    )
    if is_prefix and not file.utf8.endswith((b"\n", b"\r")):
        raise file.make_error(
            f"it ends in the new layer {last_layer!r}. Is it truncated?", layers.index[-1]
        )


def read_mpx(file: InputFile) -> FileContent:
    """Read the edges, with the nodes, layers and directions that the file declares."""
    sections = _parse_sections(file)
    if not sections["EDGES"]:
        raise file.make_error("the file lists no edges. Is it truncated?")
    roles = ["source", "target", "layer"]
    if _has_inter_layer_edges(file, sections):
        roles = ["source", "layer", "target", "target_layer"]
    # An attribute is declared as name,type or, for one layer, as layer,name,type.
    attributes: dict[frozenset[str], list[str]] = defaultdict(list)
    for _, cells in sections["EDGE ATTRIBUTES"]:
        attributes[frozenset(cells[:-2])] += [name.lower() for name in cells[-2:-1]]
    # A layer, or a pair of layers, is undirected unless it is declared DIRECTED.
    directions = {}
    for _, (first_layer, *cells) in sections["LAYERS"]:
        if keywords := {"DIRECTED", "UNDIRECTED"} & {cell.upper() for cell in cells}:
            pair = takewhile(lambda cell: cell.upper() not in _LAYER_OPTIONS, cells)
            directions[frozenset([first_layer, *pair])] = "DIRECTED" in keywords

    records = []
    is_arc = []
    for line, cells in sections["EDGES"]:
        layers = frozenset(cell for role, cell in zip(roles, cells) if "layer" in role)
        keys = roles + attributes[layers] + attributes[frozenset()]
        is_arc.append(bool(directions.get(layers, file.directed)))
        records.append(_parse_record(file, keys, line, cells, "EDGE"))
    edges = build_edge_attributes(records, file.weight_heading, "1")
    edges.index = pd.Index([line for line, _ in sections["EDGES"]], name="line")
    declared_layers = [cells[0] for _, cells in sections["LAYERS"]]
    _check_not_truncated(file, edges[roles[-1]], declared_layers)

    def collect_names(declared_names: list[str], *roles: str) -> pd.Index | None:
        """Return `declared_names` and the names in the columns `roles`, or None if undeclared."""
        used_names = [name for role in roles if role in edges for name in edges[role].unique()]
        return (
            pd.Index(declared_names + used_names, name="node").unique() if declared_names else None
        )

    actors = [cells[0] for _, cells in sections["ACTORS"] + sections["NODES"]]
    nodes = collect_names(actors, "source", "target")
    layer_names = collect_names(declared_layers, "layer", "target_layer")
    return FileContent(
        edges,
        nodes=None if nodes is None else pd.DataFrame(index=nodes),
        layers=None if layer_names is None else layer_names.rename(None),
        directed=np.array(is_arc),
        repeats="once",
    )


def read_actors(file: InputFile) -> pd.DataFrame:
    """Read the section of actors, with their attributes in the declared types."""
    sections = _parse_sections(file)
    if not sections["ACTORS"]:
        raise file.make_error("there is no #ACTORS section, and so no node table.")
    types = {cells[0]: cells[-1].upper() for _, cells in sections["ACTOR ATTRIBUTES"]}
    keys = ["node", *types]
    records = [_parse_record(file, keys, *row, "ACTOR") for row in sections["ACTORS"]]
    table = pd.DataFrame(records)[list(dict.fromkeys(keys))].set_index("node")
    table = table.mask(table.isin(["", "NA"]))
    for name in table:
        if types[name] in _NUMERIC_TYPES:
            with file.wrap_parser_errors(f"table of actors, as {name!r} is declared {types[name]}"):
                table[name] = pd.to_numeric(table[name])
    return table
