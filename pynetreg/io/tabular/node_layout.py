"""Detection of a node table's header and of its column of names."""

from collections.abc import Hashable
from itertools import pairwise, takewhile

import pandas as pd

from pynetreg.data.names import format_names
from pynetreg.io.input_file import InputFile
from pynetreg.io.tabular.cells import parse_index
from pynetreg.io.tabular.delimited import count_filled
from pynetreg.io.tabular.tables import TablePreview, find_header, read_previews
from pynetreg.network.convert.cell_values import (
    FRACTION_PATTERN,
    is_mostly_numeric,
    is_number,
    is_row_counter,
)
from pynetreg.network.convert.edge_columns import (
    NODE_HEADINGS,
    find_column,
    is_edge_header,
    is_id_heading,
    normalize_heading,
    starts_with_endpoint_pair,
)


def find_table(file: InputFile, node: str | None) -> tuple[TablePreview, int]:
    """Return the preview that contains the node table, and the position of the header."""
    name_headings: set[Hashable] = {normalize_heading(node)} if node else {*NODE_HEADINGS}

    def has_name_heading(cells: list[str]) -> bool:
        return not name_headings.isdisjoint(map(normalize_heading, cells))

    def find_header_row(preview: TablePreview) -> int | None:
        """Return the first full row or, below any notes, the row that has a heading of names."""
        for position, ((line, cells), (next_line, next_cells)) in enumerate(
            pairwise([*preview.rows, (0, [])])
        ):
            has_numbers_below = any(map(is_number, next_cells))
            if (
                next_line > line + 1
                and has_name_heading(next_cells)
                and not (has_name_heading(cells) or has_numbers_below)
            ):
                continue
            missing_count = preview.filled_width - count_filled(cells)
            # R gives its row names an empty heading, or none.
            has_row_names = missing_count == 1 and (not cells[0].strip() or has_numbers_below)
            is_last_named_row = has_name_heading(cells) and not has_name_heading(next_cells)
            if (
                missing_count <= 0
                or has_row_names
                or (is_last_named_row and count_filled(cells) > 1)
            ):
                is_edges = is_edge_header(cells, {}) or starts_with_endpoint_pair(cells)
                return None if preview.sheet and is_edges else position
        return None

    def find_named_header(preview: TablePreview) -> int | None:
        position = find_header_row(preview)
        is_named = position is not None and has_name_heading(preview.rows[position][1])
        return position if is_named else None

    previews = read_previews(file)
    top_preview = previews[0]
    first_row = top_preview.rows[0][1]
    if (
        top_preview.separator == " "
        and len(first_row) == 1
        and has_name_heading(first_row)
        and not top_preview.is_quoted(0)
    ):
        # A list of names, in which spaces are not separators.
        previews = [preview for preview in previews if preview.separator == "\t"]
    # Of a workbook's sheets, one with a column of names takes precedence over one of notes.
    match = find_header(previews, find_named_header) if top_preview.sheet else None
    match = match or find_header(previews, find_header_row)
    if not match:
        raise file.make_error("found no node table: a header, then a row for each node.")
    return match


def has_entries(column: pd.Series) -> bool:
    """Return whether any entry of `column` is not missing."""
    return not column.dropna().astype(str).str.strip().isin(["", "NA"]).all()


def find_row_names(table: pd.DataFrame) -> int | None:
    """Return the position of a leading column that has entries but no heading."""
    unnamed_positions = takewhile(lambda j: not table.columns[j], range(table.shape[1]))
    return next((j for j in unnamed_positions if has_entries(table.iloc[:5, j])), None)


def find_name_column(
    file: InputFile, table: pd.DataFrame, node: str | None, is_text: bool, excluded: list[int]
) -> int | None:
    """Return the position of the node names, or None if the rows are only in the nodes' order.

    The columns `excluded` are the groups of `within`.
    """
    header = list(table.columns)
    row_names = find_row_names(table)
    if node == "":
        return row_names
    if (position := find_column(header, node or "node")) is not None:
        return position
    if node is not None:
        raise file.make_error(
            f"node={node!r} is not one of the columns {format_names(header, 20)}."
        )
    first_position = next(
        (j for j, heading in enumerate(header) if heading and j not in excluded), None
    )
    has_text_row_names = (
        row_names is not None and parse_index(file, table.iloc[:, row_names]).dtype.kind != "i"
    )
    if first_position is None or has_text_row_names:
        return row_names
    if normalize_heading(header[first_position]) in NODE_HEADINGS:
        return first_position
    if (position := find_column(header, *NODE_HEADINGS)) is not None:
        return position

    column = table.iloc[:, first_position]
    if _has_fractions(column):
        return row_names
    cells = column.astype(str).str.strip()
    is_invalid = (cells.duplicated() | cells.isna() | (cells == "")).to_numpy()
    if is_invalid.any() and not excluded:
        if row_names is not None or not is_text:
            return row_names
        row = int(is_invalid.argmax())
        raise file.make_cell_error(
            cells,
            row,
            f"{cells.iloc[row]!r} is empty or repeated, so the column can't name the nodes. "
            'Specify another with node=, pass node="" if the rows are in the order of the nodes, '
            "or pass within= if the ids restart in each group.",
        )
    if not is_mostly_numeric(cells) or (row_names is None and _are_numeric_ids(cells)):
        return first_position
    raise file.make_error(
        f"the numbers in column {column.name!r} may be node ids or a covariate. Pass "
        f'node={column.name!r} to read_nodes if they are ids. Otherwise pass node="" to identify '
        "the nodes by row, or the heading of another column."
    )


def _has_fractions(column: pd.Series) -> bool:
    """Return whether `column` holds non-integer measurements, even if one has a typo."""
    if column.dtype.kind == "f":
        return bool((column % 1 > 0).any())
    return bool(column.astype(str).str.fullmatch(FRACTION_PATTERN).mean() > 0.5)


def _are_numeric_ids(cells: pd.Series) -> bool:
    """Return whether numbers are ids: by their heading, a leading zero, or as row numbers."""
    return is_id_heading(cells.name) or cells.str.match(r"0\d").any() or is_row_counter(cells)


def check_header(file: InputFile, header: list[str], nodes: pd.DataFrame) -> None:
    """Raise unless a numeric column has a text heading, as `header` could be a data row."""
    first_heading = next(filter(None, header))
    dtypes = {first_heading: nodes.index.dtype, **nodes.dtypes}
    numeric_headings = [heading for heading, dtype in dtypes.items() if dtype.kind in "ifb"]
    if all(heading == "NA" or is_number(heading) for heading in numeric_headings):
        raise file.make_error(
            f"can't determine whether {format_names(header, 8)} is a header. If it is, specify the "
            f"column of nodes, as in node={first_heading!r}. If not, add one."
        )
