"""Incidence matrices as tables, with or without names for the rows and the columns."""

import numpy as np
import pandas as pd

from pynetreg.data.containers import LabeledMatrix
from pynetreg.io.tabular.delimited import count_filled
from pynetreg.io.tabular.numbers import parse_numbers
from pynetreg.io.tabular.tables import TablePreview
from pynetreg.network.convert.cell_values import MISSING_MARKERS, is_number
from pynetreg.network.convert.edge_columns import NODE_HEADINGS, normalize_heading
from pynetreg.network.convert.incidence import has_id_column


def _is_text_cell(cell: str) -> bool:
    """Return whether `cell` is neither a number nor a missing-value marker."""
    return not is_number(cell) and cell.strip().lower() not in MISSING_MARKERS


def read_incidence_matrix(preview: TablePreview) -> LabeledMatrix:
    """Read a rectangular table. If it contains no 0, blank cells are read as 0."""
    file = preview.file
    candidate_positions = (
        k for k, (_, cells) in enumerate(preview.rows) if count_filled(cells) > 1
    )
    first_position = next(candidate_positions, 0)
    first_row = preview.rows[first_position][1]
    first_column = [cells[0] for _, cells in preview.rows[first_position + 1 :]]
    has_corner = not first_row[0].strip() and all(map(str.strip, first_column))
    has_header = (
        has_corner or any(map(_is_text_cell, first_row[1:])) or len(first_row) < preview.width
    )
    if not has_header and _is_text_cell(first_row[0]):
        has_header = _is_numbered_header(preview, first_position)
    if has_header:
        table = preview.read_below(first_position, check_second_header=False)
    else:
        table = preview.read_from(first_position, [""] * preview.width)
    if not len(table):
        raise file.make_error("the table has a header but no rows.")
    nonempty_columns = [
        j for j, (name, cells) in enumerate(table.items()) if name or count_filled(cells.dropna())
    ]
    table = table.iloc[:, nonempty_columns[0] : nonempty_columns[-1] + 1]  # without empty margins

    first_entries = table.iloc[:, 0].fillna("")
    has_row_names = any(map(_is_text_cell, first_entries)) or (has_header and not table.columns[0])
    cells = table.iloc[:, int(has_row_names) :]
    values = np.column_stack(
        [column.to_numpy() for column in parse_numbers(file, cells, required=True)]
    )
    if not has_row_names and has_id_column(pd.DataFrame(values, columns=cells.columns)):
        has_row_names = True
        cells = cells.iloc[:, 1:]
        values = values[:, 1:]
    if not (values == 0).any():
        values[cells.isin([""]).to_numpy(bool)] = 0
    row_names = pd.Index(table.iloc[:, 0]) if has_row_names else None
    return LabeledMatrix(values, row_names, cells.columns if has_header else None)


def _is_numbered_header(preview: TablePreview, position: int) -> bool:
    """Return whether a row such as person,1,2,3 is the header, and raise if it may be data."""
    line, (corner, *cells) = preview.rows[position]
    rows = [row for _, row in preview.rows[position + 1 :]]
    if normalize_heading(corner) in NODE_HEADINGS or all(is_number(row[0]) for row in rows):
        return True
    integer_cells = [int(cell) for cell in cells if cell.strip().isdecimal()]
    if not integer_cells or len(set(integer_cells)) < len(cells) or max(integer_cells) < 2:
        return False
    is_increasing = integer_cells == sorted(integer_cells)
    is_binary = {cell.strip() for row in rows for cell in row[1:]} <= {"0", "1", ""}
    if is_binary and (is_increasing or min(integer_cells) > 1):
        return True
    if not is_binary and not is_increasing and min(integer_cells) <= _find_max_entry(rows):
        return False
    raise preview.file.make_error(
        "this row may be the header or the first node. If it is the header, empty its first cell; "
        "if not, add a header.",
        line,
    )


def _find_max_entry(rows: list[list[str]]) -> int:
    """Return the largest integer after the first cell of each row."""
    return max(
        (int(cell) for row in rows for cell in row[1:] if cell.strip().isdecimal()), default=0
    )
