"""Edge lists without a header, whose columns the argument format= or a comment defines."""

import ast
import re
from functools import cache
from typing import Any

import pandas as pd

from pynetreg.data.containers import build_edge_attributes
from pynetreg.data.names import format_names
from pynetreg.data.size_limits import check_size
from pynetreg.io.content import FileContent
from pynetreg.io.input_file import InputFile
from pynetreg.io.tabular.cells import decode_names, parse_names
from pynetreg.io.tabular.tables import TablePreview
from pynetreg.network.convert.cell_values import is_number
from pynetreg.network.convert.edge_columns import (
    ENDPOINT_ROLES,
    is_edge_header,
    starts_with_endpoint_pair,
)

# The roles in their order, and how many of them a row must have.
EDGE_LIST_LAYOUTS = {
    "edgelist": (["source", "target", "weight"], 2),
    "multiplex": (["layer", "source", "target", "weight"], 3),
    # The weight is required, since a row of four cells would match the multiplex layout.
    "muxviz": (["source", "layer", "target", "target_layer", "weight"], 5),
}
_KONECT_HEADER = re.compile(
    r"\s*% *(sym|asym|bip)\b[ \t]*(\w*).*(?:\n% *(\d+) +(\d+) +(\d+)\s*$)?", re.M
)
_NETWORKX_ROW = re.compile(r"(.+?)([ \t,;|])(\{.*\})\s*")


def read_layout(preview: TablePreview, layout: str) -> pd.DataFrame:
    """Read the table under the roles that `layout` gives its columns."""
    file = preview.file
    roles, min_width = EDGE_LIST_LAYOUTS[layout]
    if preview.separator == "\t":
        tokens = (token for _, cells in preview.rows for cell in cells for token in cell.split())
        if all(map(is_number, tokens)):  # among numbers, a space separates like a tab
            preview = TablePreview.from_text(file, " ")
    (line, first_row), *other_rows = preview.rows
    leading_cells = [cell for _, cells in other_rows[:20] for cell in cells[:2]]
    has_numeric_ids = bool(leading_cells) and all(map(is_number, leading_cells))
    is_header = is_edge_header(first_row, {}) or starts_with_endpoint_pair(first_row)
    if is_header or (has_numeric_ids and not any(map(is_number, first_row))):
        raise file.make_error(
            f'format="{layout}" has no header, but this line reads {format_names(first_row, 8)}. '
            f"If it is not an edge, pass skip={line}.",
            line,
        )
    if preview.separator != " " and not has_numeric_ids:
        for line_number, comment in enumerate(get_leading_comments(preview).splitlines(), 1):
            if (
                comment.startswith("% ")
                and comment.count(preview.separator) == preview.width - 1 > 0
            ):
                message = f"Pass skip={line_number}, or put the name in quotes."
                raise file.make_error(f"this may be a comment or an edge. {message}", line_number)
    if not min_width <= preview.filled_width <= len(roles):
        message = f"has rows of {' '.join(roles)}, but these have {preview.filled_width} cells."
        raise file.make_error(f'format="{layout}" {message}', line)
    return preview.read_from(0, roles[: preview.filled_width])


def apply_edge_list_headings(table: pd.DataFrame) -> pd.DataFrame:
    """Name the first columns of a typed table as format="edgelist" defines them."""
    roles, _ = EDGE_LIST_LAYOUTS["edgelist"]
    return table.set_axis([*roles, *table.columns[len(roles) :]][: table.shape[1]], axis=1)


def get_leading_comments(preview: TablePreview) -> str:
    """Return the lines above the first row, with those in `skipped_lines` replaced by blanks."""
    if preview.sheet:
        return ""
    file = preview.file
    lines = file.utf8[: 2**16].decode(errors="ignore").splitlines()[: preview.rows[0][0] - 1]
    return "\n".join("" if k in file.skipped_lines else line for k, line in enumerate(lines, 1))


def parse_snap_direction(preview: TablePreview) -> bool | None:
    """Return the direction in SNAP's comment "# Directed graph" or "# Undirected graph"."""
    match = re.search(r"^# *(un)?directed\b.*\bgraph\b", get_leading_comments(preview), re.M | re.I)
    return match and not match[1]


def read_self_describing(previews: list[TablePreview]) -> FileContent | None:
    """Read a file of KONECT, SNAP or networkx, and return None for any other."""
    preview = previews[0]
    comments = get_leading_comments(preview)
    if match := _KONECT_HEADER.match(comments):
        return _read_konect(preview, *match.groups())
    if not preview.sheet and _NETWORKX_ROW.fullmatch(" ".join(preview.rows[0][1])):
        return _read_networkx(preview.file)
    directed = parse_snap_direction(preview)
    if directed is None and not re.search(r"^# *FromNodeId\s", comments, re.M):
        return None
    edges = read_layout(preview, "edgelist")
    if count_match := re.search(r"^# *Nodes: *\d+,? +Edges: *(\d+)", comments, re.M):
        _check_edge_count(preview.file, edges, int(count_match[1]))
    return FileContent(edges, directed=directed)


def _check_edge_count(file: InputFile, edges: pd.DataFrame, declared_count: int) -> None:
    """Raise if `edges` has fewer than `declared_count` rows."""
    if len(edges) < declared_count:
        raise file.make_error(
            f"its first lines declare {declared_count:,} edges, but it has {len(edges):,}. Is it "
            "truncated? If it is an intentional subset, delete the line with that count."
        )


def _read_konect_rows(preview: TablePreview) -> pd.DataFrame:
    """Read rows of two to four numbers, between any white space. The fourth is a time."""
    if preview.separator in "\t ":
        preview = TablePreview.from_text(preview.file, " ")
    header = [*ENDPOINT_ROLES, "weight", "time"]
    try:  # rows of equal length are read much faster
        table = preview.read_from(0, header[: max(2, preview.width)])
    except ValueError:
        table = preview.read_from(0, header, pad_short_rows=True)
        table["weight"] = table["weight"].replace("", "1")
    return table.iloc[:, :3]


def _read_konect(
    preview: TablePreview, structure: str, weight_type: str, *declared_counts: str | None
) -> FileContent:
    """Read KONECT's format. Each mode is numbered from 1, so the second is renumbered."""
    file = preview.file
    edges = _read_konect_rows(preview)
    sources, targets = (decode_names(parse_names(file, edges[role])) for role in ENDPOINT_ROLES)
    if not all(ids.dtype.kind == "i" and ids.min() > 0 for ids in (sources, targets)):
        raise file.make_error("the nodes of a KONECT file are numbered from 1, but these are not.")
    edge_count, source_count, target_count = (
        int(declared_count or 0) for declared_count in declared_counts
    )
    _check_edge_count(file, edges, edge_count)
    source_count = max(source_count, int(sources.max()))
    target_count = max(target_count, int(targets.max()))
    is_bipartite = structure == "bip"
    node_count = source_count + target_count if is_bipartite else max(source_count, target_count)
    check_size(node_count)
    nodes = pd.DataFrame(index=pd.RangeIndex(1, node_count + 1, name="node"))
    is_multigraph = weight_type.startswith("multi") or weight_type in ("positive", "dynamic")
    return FileContent(
        edges.assign(source=sources, target=targets + source_count if is_bipartite else targets),
        nodes=nodes if edge_count else None,
        directed=structure == "asym",
        repeats="sum" if is_multigraph else None,
    )


def _read_networkx(file: InputFile) -> FileContent:
    """Read rows such as a b {'weight': 2}, which write_edgelist gives by default."""

    @cache
    def parse_attributes(text: str) -> dict[str, Any]:
        literal = re.sub(r"\bnp\.\w+\(([^()]*)\)", r"\1", text)  # NumPy 2 writes np.float64(2.0)
        return {str(key): value for key, value in ast.literal_eval(literal).items()}

    records = {}
    for line, text in enumerate(file.utf8.decode().splitlines(), 1):
        if line in file.skipped_lines or not text.strip():
            continue
        match = _NETWORKX_ROW.fullmatch(text)
        if not match and text.startswith("#"):
            continue
        try:
            source, target = match[1].split(match[2])  # type: ignore[index]
            records[line] = parse_attributes(match[3]) | {"source": source, "target": target}  # type: ignore[index]
        except ValueError, TypeError, SyntaxError, AttributeError, MemoryError, RecursionError:
            message = "expected two names and their attributes, as in a b {'weight': 2}."
            raise file.make_error(f"{message} No name may hold the separator.", line) from None
    lines = pd.Index(records, name="line")
    return FileContent(build_edge_attributes(records.values(), file.weight_heading).set_axis(lines))
