"""The layout of a plain table: edges under a header, an edge list, or a matrix."""

from itertools import islice

import pandas as pd

from pynetreg.data.containers import LabeledMatrix
from pynetreg.data.names import is_default_index
from pynetreg.io.content import FileContent
from pynetreg.io.input_file import InputFile
from pynetreg.io.tabular.adjacency_matrix import (
    check_not_edge_list,
    find_matrix_header,
    is_numeric_square,
    parse_square_table,
    read_unlabeled_matrix,
)
from pynetreg.io.tabular.delimited import count_filled
from pynetreg.io.tabular.edge_lists import (
    EDGE_LIST_LAYOUTS,
    apply_edge_list_headings,
    parse_snap_direction,
    read_layout,
    read_self_describing,
)
from pynetreg.io.tabular.excel_parquet import is_parquet, read_parquet
from pynetreg.io.tabular.incidence_matrix import read_incidence_matrix
from pynetreg.io.tabular.tables import TablePreview, find_header, get_best_preview, read_previews
from pynetreg.network.convert.cell_values import is_number
from pynetreg.network.convert.edge_columns import (
    ENDPOINT_ROLES,
    OTHER_LAYOUTS_HINT,
    get_candidate_headings,
    get_leading_columns,
    is_edge_header,
    is_explicit,
    starts_with_endpoint_pair,
)


def read_plain_table(file: InputFile) -> FileContent:
    """Read text, Excel or Parquet in the caller's layout, or else in the first that matches."""
    if is_parquet(file):
        return _read_parquet_network(file)
    layout = file.layout
    previews = read_previews(file)
    if layout == "incidence":
        return FileContent(incidence=read_incidence_matrix(get_best_preview(previews)))

    def find_named_header(preview: TablePreview) -> int | None:
        matches = (is_edge_header(cells, file.headings) for _, cells in preview.rows)
        return next((position for position, is_match in enumerate(matches) if is_match), None)

    if layout in (None, "table") and (match := find_header(previews, find_named_header)):
        return _read_edge_table(*match)
    if layout in (None, "edgelist") and (content := read_self_describing(previews)):
        return content
    if layout in EDGE_LIST_LAYOUTS:
        preview = get_best_preview(previews)
        return FileContent(read_layout(preview, layout), directed=parse_snap_direction(preview))
    if layout in (None, "matrix") and (match := find_header(previews, find_matrix_header)):
        preview, position = match
        table = preview.read_below(position, pad_short_rows=True)
        return FileContent(matrices={0: parse_square_table(file, table)})
    if layout == "matrix":
        return FileContent(matrices={0: read_unlabeled_matrix(get_best_preview(previews))})
    if not any(is_explicit(role, file.headings) for role in ENDPOINT_ROLES):
        if match := find_header(previews, _find_endpoint_pair):
            return _read_edge_table(*match)
        # Without known headings, only the highest-scoring separator is tried.
        previews = previews if previews[0].sheet else previews[:1]
        if layout is None and (match := find_header(previews, _find_numeric_square)):
            return FileContent(matrices={0: read_unlabeled_matrix(match[0])})
        if match := find_header(previews, _find_nonstandard_header):
            return _read_edge_table(*match)
    source, target = (
        " or ".join(map(repr, get_candidate_headings(role, file.headings)))
        for role in ENDPOINT_ROLES
    )
    raise file.make_error(
        f"found no header with {source} and {target}. If the columns have other headings, "
        "pass source= and target=. If there is no header, specify the order of the columns: "
        'format="edgelist" (node node [weight]), format="multiplex" (layer node node weight), '
        'format="muxviz" (node layer node layer weight) or format="matrix".' + OTHER_LAYOUTS_HINT
    )


def _read_edge_table(preview: TablePreview, header_position: int) -> FileContent:
    """Read the edges below the header at `header_position`, with any SNAP direction."""
    return FileContent(preview.read_below(header_position), directed=parse_snap_direction(preview))


def _find_endpoint_pair(preview: TablePreview) -> int | None:
    """Return the position of a header that starts with a pair such as sender and receiver."""
    for position, (_, cells) in enumerate(preview.rows):
        if starts_with_endpoint_pair(cells) and count_filled(cells) >= preview.filled_width - 1:
            return position if preview.separator_score else None
    return None


def _find_numeric_square(preview: TablePreview) -> int | None:
    """Return 0 if `preview` is a square numeric matrix, else None."""
    return 0 if is_numeric_square(preview) else None


def _find_nonstandard_header(preview: TablePreview) -> int | None:
    """Return the position of the first full row if it is a header rather than an edge.

    A header has text cells above a column of numbers, or numbered headings such as name1 and
    name2 that no other entry resembles. The caller can force this with format="table".
    """
    full_rows = (
        (position, cells)
        for position, (_, cells) in enumerate(preview.rows)
        if len(get_leading_columns(cells)) == 2 and len(cells) >= preview.width - 1
    )
    for position, header in islice(full_rows, 1):
        body = [cells[-len(header) :] for _, cells in preview.rows[position + 1 :]]
        entries = {cell.strip() for cells in body for cell in cells}
        pair = [header[j].strip() for j in get_leading_columns(header)]
        if not body or any(map(is_number, header)) or not entries.isdisjoint(pair):
            return None
        has_numeric_column = any(
            heading.strip() not in ("", "NA") and all(map(is_number, column))
            for heading, column in zip(header, zip(*body))
        )
        stem = pair[0][:-1]
        is_numbered = len(stem) > 0 and pair in ([stem + "1", stem + "2"], [stem + "a", stem + "b"])
        is_numbered = is_numbered and not any(entry.startswith(stem) for entry in entries)
        if has_numeric_column or is_numbered or preview.file.layout == "table":
            return position
    return None


def _read_parquet_network(file: InputFile) -> FileContent:
    """Read edges, or a square numeric table whose first column may hold the row names."""
    table = read_parquet(file)
    if file.layout == "incidence":
        return FileContent(incidence=table)
    name_column_count = table.shape[1] - len(table)
    header = [name for name in table.index.names if name] + list(table.columns)
    is_edges = is_edge_header(header, file.headings) or starts_with_endpoint_pair(header)
    is_square = name_column_count in (0, 1) and all(
        map(pd.api.types.is_numeric_dtype, table.dtypes.iloc[name_column_count:])
    )
    if name_column_count == 1 and pd.api.types.is_numeric_dtype(table.dtypes.iloc[0]):
        is_square = is_square and set(table.iloc[:, 0].astype(str)) == set(table.columns[1:])
    if file.layout != "matrix" and (file.layout or is_edges or not is_square):
        table = table.reset_index(drop=not any(table.index.names), allow_duplicates=True)
        is_positional = file.layout == "edgelist" and not is_edges
        return FileContent(apply_edge_list_headings(table) if is_positional else table)
    if name_column_count == 1:
        table = table.set_index(table.columns[0])
    row_names = None if is_default_index(table.index) else table.index
    if row_names is None:
        check_not_edge_list(file, table.to_numpy(float))
    return FileContent(matrices={0: LabeledMatrix(table, row_names, table.columns)})
