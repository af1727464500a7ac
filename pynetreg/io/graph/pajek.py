"""Pajek's networks (.net) and projects (.paj). networkx loses their relations."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pynetreg.data.containers import build_edge_attributes
from pynetreg.data.names import format_names
from pynetreg.data.size_limits import check_size
from pynetreg.io.content import FileContent
from pynetreg.io.graph.common import build_graph_content, index_by_attribute
from pynetreg.io.input_file import InputFile

# A quoted string, a time interval such as [1-5], or any other token.
_TOKEN_PATTERN = re.compile(r'"((?:\\"(?=.*")|[^"])*)"|\[[\d\s,*-]*\]|(\S+)')
_NUMBER_PATTERN = re.compile(r"[+-]?\.?\d[\d.eE+-]*")
_EDGE_SECTIONS = ("arcs", "edges", "arcslist", "edgeslist", "matrix")
_OBJECT_SECTIONS = ("network", "partition", "vector", "permutation", "cluster", "hierarchy")
_MISSING_CODES = (9_999_998, 999_999_998)  # in partitions and vectors, before and since Pajek 2
_DRAWING_PARAMETERS = (
    *("w", "s", "a", "ap"),  # of the line and its arrow
    *("lp", "lr", "lphi", "la", "fos"),  # of its label
    *("h1", "h2", "a1", "a2", "k1", "k2"),  # of its curve
)


class _Edge(NamedTuple):
    """An edge between two vertex numbers."""

    line: int
    relation_id: str | None  # None if the edge takes that of its section
    source: int
    target: int
    attributes: dict[str, str]


@dataclass
class _Section:
    """A line that starts with an asterisk, and the numbered lines of tokens below it."""

    kind: str
    tokens: list[str]
    line: int
    rows: list[tuple[int, list[str]]] = field(default_factory=list)

    @property
    def title(self) -> str:
        """The section's name, without Pajek's extension and size."""
        return re.sub(r"(?i)(\.(net|clu|vec))?( \(\d+\))?$", "", " ".join(self.tokens), count=1)

    def parse_numbers(self, file: InputFile, expected_count: int) -> np.ndarray:
        """Return the section's tokens as floats, and raise unless there are `expected_count`."""
        try:
            values = np.array([token for _, tokens in self.rows for token in tokens], float)
        except ValueError as error:
            raise file.make_error(
                f"*{self.kind} has non-numeric values ({error}).", self.line
            ) from None
        if len(values) != expected_count:
            message = (
                f"{expected_count:,} numbers should follow, but {len(values):,} do. Is the file "
                "truncated?"
            )
            raise file.make_error(message, self.line)
        return values


def read_pajek(file: InputFile) -> FileContent:
    """Read one network, with the partitions and vectors of its size as node attributes."""
    objects = _parse_objects(file)
    networks = [sections for sections in objects if sections[0].kind == "network"]
    titles = format_names([sections[0].title for sections in networks], 20)
    if file.item is not None:
        networks = [
            sections
            for sections in networks
            if file.item in (sections[0].title, " ".join(sections[0].tokens))
        ]
    if len(networks) != 1:
        raise file.make_error(f"choose one network with item=. It holds {titles or 'none'}.")
    _, vertices, *edge_sections = networks[0]
    if not edge_sections:
        raise file.make_error(
            "no *Arcs, *Edges or *Matrix follow the vertices. Is the file truncated?"
        )
    n, first_mode_count = _parse_vertex_counts(file, vertices)
    nodes = _parse_vertices(file, vertices, n)
    if first_mode_count:
        nodes["mode"] = pd.Categorical(1 + (np.arange(n) >= first_mode_count))
    for title_section, body, *_ in objects:
        if title_section.kind in ("partition", "vector"):
            values = pd.Series(body.parse_numbers(file, _parse_vertex_counts(file, body)[0]))
            values = values.mask(values.isin(_MISSING_CODES))
            if title_section.kind == "partition":
                values = values.convert_dtypes().astype("category")
            if len(values) == n:  # other lengths belong to other networks
                heading = title_section.title or title_section.kind
                nodes.insert(nodes.shape[1], heading, values.array, allow_duplicates=True)
    return _build_content(file, nodes, edge_sections, first_mode_count)


def _parse_objects(file: InputFile) -> list[list[_Section]]:
    """Return the sections of each network, partition or vector, starting with its title."""
    objects = [[_Section("network", [], 1)]]
    for line, text in enumerate(file.utf8.splitlines(), 1):
        if line in file.skipped_lines or not (text := text.strip()) or text.startswith(b"%"):
            continue
        tokens = _split_tokens(text.decode())
        last_section = objects[-1][-1]
        if not text.startswith(b"*"):
            if last_section.kind == "network":
                raise file.make_error("*Vertices and their number should come first.", line)
            last_section.rows.append((line, tokens))
            continue
        kind, _, remainder = (
            text.decode()[1:].replace(":", " :", 1).replace("\t", " ").partition(" ")
        )
        section = _Section(kind.lower(), _split_tokens(remainder), line)
        if section.kind in _OBJECT_SECTIONS:
            objects.append([replace(section, tokens=tokens[1:])])
        elif section.kind in (_EDGE_SECTIONS if len(objects[-1]) > 1 else ["vertices"]):
            objects[-1].append(section)
        else:
            raise file.make_error(f"*{kind} is not a valid Pajek section at this position.", line)
    if len(objects[-1]) == 1 and objects[-1][0].kind in _OBJECT_SECTIONS[:3]:
        raise file.make_error("it ends before *Vertices. Is the file truncated?")
    *token_counts, last_count = [len(tokens) for _, tokens in objects[-1][-1].rows] or [0]
    is_edge_list = objects[-1][-1].kind in ("arcs", "edges")
    if (
        is_edge_list
        and token_counts
        and last_count < min(token_counts)
        and not file.utf8.endswith((b"\n", b"\r"))
    ):
        raise file.make_error("the last line is shorter than all others. Is the file truncated?")
    return [object_sections for object_sections in objects if len(object_sections) > 1]


def _split_tokens(text: str) -> list[str]:
    """Split a line at white space outside quotes, and drop time intervals."""
    if '"' not in text and "[" not in text:
        return text.split()
    matches = (match for match in _TOKEN_PATTERN.finditer(text) if match.lastindex)
    return [match[2] or match[1].replace('\\"', '"') for match in matches]


def _parse_vertex_counts(file: InputFile, vertices: _Section) -> tuple[int, int]:
    """Return the number of vertices, and of those in the first of two modes."""
    counts = [int(token) for token in takewhile(str.isdecimal, vertices.tokens)] + [0]
    if len(counts) < 2 or counts[1] > counts[0]:
        raise file.make_error(
            "expected the number of vertices, then that of a first mode.", vertices.line
        )
    check_size(counts[0])
    return counts[0], counts[1]


def _parse_vertices(file: InputFile, vertices: _Section, n: int) -> pd.DataFrame:
    """Return the labels, coordinates and other parameters, indexed by vertex number."""
    rows: dict[int, dict[str, Any]] = {}
    for line, (vertex_number, *remainder) in vertices.rows:
        if not vertex_number.isdecimal() or int(vertex_number) in rows:
            raise file.make_error(f"{vertex_number!r} is not a new vertex number.", line)
        label = re.sub(r"&#\d+;", lambda code: html.unescape(code[0]), "".join(remainder[:1]))
        coordinates = list(takewhile(_NUMBER_PATTERN.fullmatch, remainder[1:4]))
        pairs = remainder[1 + len(coordinates) :]
        pairs = pairs[len(pairs) % 2 :]  # skip the optional shape token
        rows[int(vertex_number)] = {
            **dict(zip(["x", "y", "z"], coordinates)),
            **dict(zip(pairs[::2], pairs[1::2])),
            "label": label or None,
        }
    nodes = pd.DataFrame(list(rows.values()), index=list(rows))
    if len(nodes) == n:  # some programs number vertices from 0
        nodes = nodes.sort_index()
    elif all(1 <= vertex_number <= n for vertex_number in rows):
        nodes = nodes.reindex(pd.RangeIndex(1, n + 1))
    else:
        raise file.make_error(f"the vertices are not numbered from 1 to {n:,}.", vertices.line)
    for key in nodes.columns.difference(["label"]):
        numeric_values = pd.to_numeric(nodes[key], errors="coerce")
        nodes[key] = numeric_values if numeric_values.count() == nodes[key].count() else nodes[key]
    if "label" in nodes:
        nodes["label"] = nodes["label"].where(nodes["label"].notna(), nodes.index.astype(str))
    return nodes.rename_axis("node")


def _iterate_edges(
    file: InputFile, section: _Section, ids: pd.Index, first_mode_count: int
) -> Iterator[_Edge]:
    """Yield the edges of a section of arcs, edges, adjacency lists or a matrix."""
    if section.kind == "matrix":
        rows, columns = (
            (ids[:first_mode_count], ids[first_mode_count:]) if first_mode_count else (ids, ids)
        )
        A = section.parse_numbers(file, len(rows) * len(columns)).reshape(len(rows), -1)
        for i, j in np.argwhere(A):
            yield _Edge(section.line, None, rows[i], columns[j], {"weight": str(A[i, j])})
        return
    is_adjacency_list = section.kind.endswith("list")
    for line, tokens in section.rows:
        relation = tokens.pop(0)[:-1] if tokens and tokens[0].endswith(":") else None
        try:
            endpoints = [int(token) for token in (tokens if is_adjacency_list else tokens[:2])]
            source = endpoints[0]
            targets = endpoints[1:] if is_adjacency_list else [endpoints[1]]
        except ValueError, IndexError:
            excerpt = format_names(tokens) or "nothing"
            raise file.make_error(
                f"expected the numbers of vertices, but found {excerpt}.", line
            ) from None
        parameters = [] if is_adjacency_list else tokens[2:]
        if len(parameters) == 1 or (parameters and not parameters[0].isalpha()):
            parameters.insert(0, "weight")
        attributes = dict(zip(parameters[::2], parameters[1::2]))
        for target in targets:
            yield _Edge(line, relation, source, target, attributes)


def _build_content(
    file: InputFile, nodes: pd.DataFrame, sections: list[_Section], first_mode_count: int
) -> FileContent:
    """Collect the edges of all sections, with a layer for each relation."""
    relations: dict[str, str] = {}  # relation id -> name
    edges: list[_Edge] = []
    relation_ids = []
    arc_flags = []
    for section in sections:
        heading = re.match(r":\s*(\d+)\s*(.*)", " ".join(section.tokens))
        relation_id = heading[1] if heading else "0"
        if heading:
            relations[relation_id] = heading[2] or relations.get(relation_id, relation_id)
        is_arc = section.kind.startswith("arcs") or (
            section.kind == "matrix" and not first_mode_count
        )
        for edge in _iterate_edges(file, section, nodes.index, first_mode_count):
            edges.append(edge)
            relation_ids.append(edge.relation_id or relation_id)
            arc_flags.append(is_arc)
    source_rows = nodes.index.get_indexer([edge.source for edge in edges])
    target_rows = nodes.index.get_indexer([edge.target for edge in edges])
    if (invalid_rows := np.flatnonzero((source_rows < 0) | (target_rows < 0))).size:
        message = f"this edge has a vertex beyond the {len(nodes):,} listed."
        raise file.make_error(message, edges[invalid_rows[0]].line)
    table = build_edge_attributes([edge.attributes for edge in edges], file.weight_heading, "1")
    table.index = pd.Index([edge.line for edge in edges], name="line")
    layers = None
    if relations or set(relation_ids) - {"0"}:
        for relation_id in dict.fromkeys(relation_ids):
            relations.setdefault(relation_id, relation_id)
        table["layer"] = [relations[relation_id] for relation_id in relation_ids]
        layers = pd.Index(list(relations.values()))
    drawing_keys = [key for key in _DRAWING_PARAMETERS if key != file.weight_heading]
    table = table.drop(columns=drawing_keys, errors="ignore")
    nodes = index_by_attribute(file, nodes, "label")
    content = build_graph_content(nodes, source_rows, target_rows, table, np.array(arc_flags, bool))
    return replace(content, layers=layers)
