"""Adjacency matrices as tables, with optional row and column names."""

import re

import numpy as np
import pandas as pd

from pynetreg.data.containers import LabeledMatrix
from pynetreg.io.input_file import InputFile
from pynetreg.io.tabular.delimited import count_filled
from pynetreg.io.tabular.numbers import parse_numbers
from pynetreg.io.tabular.tables import PREVIEW_ROW_COUNT, TablePreview
from pynetreg.network.convert.cell_values import is_number
from pynetreg.network.convert.matrices import make_syntactic_name

_MAX_EDGE_LIST_WIDTH = 5
_MISSING_CELLS = ("", "NA", "-")


def find_matrix_header(preview: TablePreview) -> int | None:
    """Return the position of a header whose names match most of the row names below it."""
    for position, (_, header) in enumerate(preview.rows[:-1]):
        if len(header) < 2:
            continue
        body = [row for _, row in preview.rows[position + 1 :]]
        entries = [
            cell for row in body[:10] for cell in row[1:] if cell.strip() not in _MISSING_CELLS
        ]
        if 2 * sum(map(is_number, entries)) < len(entries):
            continue  # rows of names, as in a survey
        has_corner = len(header) >= max(map(len, body))
        headings = {make_syntactic_name(cell.strip()) for cell in header[has_corner:] if cell}
        row_names = {make_syntactic_name(row[0].strip()) for row in body}
        # An all-numeric row could be an edge, unless the corner cell is absent, empty or text.
        if len(headings) < 2 or (has_corner and is_number(header[0])):
            continue
        has_generated_header = {"v1", "v2"} <= headings and header[0] != "V1"
        half_name_count = min(len(body), len(headings)) / 2
        if has_generated_header or len(row_names & headings) > max(1, half_name_count):
            return position
    return None


def is_numeric_square(preview: TablePreview) -> bool:
    """Return whether the table is a square numeric matrix that cannot be an edge list.

    An edge list has at most five columns, and does not have an all-zero diagonal.
    """
    rows = [cells for _, cells in preview.rows if len(cells) == preview.width]
    n = preview.filled_width
    if n < 3 or len(preview.rows) < PREVIEW_ROW_COUNT < n:
        return False
    if rows and (len(rows) == n + 1 or not any(map(is_number, rows[0]))):
        if any(cell.strip().lower() in ("weight", "layer") for cell in rows[0]):
            return False
        rows = rows[1:]
    rows = [[cell.strip() for cell in cells[:n]] for cells in rows]
    is_partial = len(preview.rows) == PREVIEW_ROW_COUNT and len(rows) < n
    if len(rows) != n and not is_partial:
        return False
    if not all(is_number(cell) or cell in _MISSING_CELLS for cells in rows for cell in cells):
        return False
    has_loops = any(re.match(r"[-+0.,]*[1-9]", cells[k]) for k, cells in enumerate(rows))
    return n > _MAX_EDGE_LIST_WIDTH or not has_loops


def _are_names(entries: list[str]) -> bool:
    """Return whether `entries` are text or consecutive integers, rather than weights."""
    sequences = [[str(start + k) for k in range(len(entries))] for start in (0, 1)]
    are_weights = all(is_number(entry) or entry in _MISSING_CELLS for entry in entries)
    return entries in sequences or not are_weights


def read_unlabeled_matrix(preview: TablePreview) -> LabeledMatrix:
    """Read a matrix that lacks row names, column names or both."""
    file = preview.file
    position = 0
    if preview.filled_width > 1:  # skip any title, which has one cell
        position = next(k for k, (_, cells) in enumerate(preview.rows) if len(cells) > 1)
    first_row = [cell.strip() for cell in preview.rows[position][1]]
    is_title = count_filled(first_row) == 1 and _are_names(first_row)
    if is_title and len(preview.rows) > 1:
        position += 1
        first_row = [cell.strip() for cell in preview.rows[position][1]]
    table = preview.read_from(position, [""] * preview.width)
    n, width = table.shape
    first_column = table.iloc[:, 0].fillna("").str.strip().tolist()
    has_empty_corner = not first_row[0] and _are_names(first_row[1:])
    has_extra_row = n == preview.filled_width + 1 and _are_names(first_row)
    if has_empty_corner or has_extra_row:
        table = table.iloc[1:].set_axis(first_row[:width], axis=1)
    elif not _are_names(first_column):
        _check_square(file, n, width)
    return parse_square_table(file, table)


def _check_square(file: InputFile, n: int, m: int) -> None:
    """Raise unless the row count `n` equals the column count `m`."""
    if n != m:
        raise file.make_error(
            f"an adjacency matrix must be square, but this has {n} rows and {m} columns. "
            'For two modes, pass format="incidence".'
        )


def parse_square_table(file: InputFile, table: pd.DataFrame) -> LabeledMatrix:
    """Parse a table of text as numbers with dimnames. A blank, NA or a dash is missing."""
    n, width = table.shape
    header = list(table.columns)
    while (
        width > n > 0
        and not header[width - 1]
        and not count_filled(table.iloc[:, width - 1].dropna())
    ):
        if width == n + 1 and (any(header) and not header[0]):
            break
        width -= 1  # a separator at the end of each line
    first_data_column = int(width == n + 1 > 1 or (any(header) and not header[0]))  # row names
    _check_square(file, n, width - first_data_column)
    cells = table.iloc[:, first_data_column:width]
    values = np.empty((n, n), order="F")
    for j, column in enumerate(parse_numbers(file, cells, required=True, blank="-")):
        values[:, j] = column.to_numpy()
    rows = pd.Index(table.iloc[:, 0]) if first_data_column else None
    return LabeledMatrix(values, rows, cells.columns if any(header) else None)


def check_not_edge_list(file: InputFile, values: np.ndarray) -> None:
    """Raise if a small square table without row names could also be rows of numbered edges."""
    if file.layout is not None or not 1 < len(values) <= _MAX_EDGE_LIST_WIDTH:
        return
    ids = values[:, :2]
    are_ids = ((ids >= 0) & (ids == ids.round())).all() and ids.max() > 1
    if are_ids and values.diagonal().any():
        raise file.make_error(
            "this square table may hold a row for each edge, or the weights among its nodes. Pass "
            'format="edgelist" or format="matrix".'
        )
