"""Checks for input errors that would silently add a node, a layer or a factor level."""

import re
from collections.abc import Mapping
from unicodedata import normalize

import numpy as np
import pandas as pd
import scipy.sparse as sp
lazy import pyarrow.compute as pc

from pynetreg.data.containers import LabeledMatrix
from pynetreg.data.encoding import find_non_numeric_rows
from pynetreg.data.names import find_positions, format_names, is_text
from pynetreg.exceptions import warn_user
from pynetreg.io.input_file import InputFile
from pynetreg.io.tabular.cells import as_arrow
from pynetreg.io.tabular.delimited import Row, count_filled
from pynetreg.network.convert.cell_values import MISSING_MARKERS, is_number
from pynetreg.network.convert.edge_columns import ENDPOINT_ROLES, normalize_heading

_FLOAT_ID_PATTERN = r"-?\d+\.0|\d(\.\d+)?[eE]\+\d\d"  # integers formatted as floats
_GROUPED_DIGITS_PATTERN = r"[1-9]\d{0,2}([,. ]\d{3})+"
_COMMENT_PREFIX_PATTERN = r"[#%]+ "
_TOTAL_LABELS = ("total", "totals", "grandtotal", "sum")
_MAX_COMPARED_LEVELS = 5_000


def _is_question_row(first_row: list[str], other_rows: list[list[str]]) -> bool:
    """Return whether only `first_row` has a question, or it has text above numeric columns."""
    has_question = (
        bool(re.search(r"\w \w.*\?", "\n".join(cells))) for cells in (first_row, *other_rows)
    )
    if len(other_rows) and next(has_question) and not any(has_question):
        return True
    text_cells = []
    for cell, column in zip(first_row, zip(*other_rows)):
        if count_filled(column) and all(map(is_number, filter(str.strip, column))):
            has_word = re.search(r"[^\W\d]{2}", cell)
            if not has_word or cell.strip().lower() in (*MISSING_MARKERS, "inf"):
                return False
            text_cells.append(cell)
    # One word among numbers may be a typo, but not if the row consists of phrases.
    phrases = {cell for cell in first_row if re.search(r"[^\W\d] [^\W\d]", cell)}
    return len(text_cells) > 1 or (len(phrases) > 1 and not phrases.isdisjoint(text_cells))


def check_first_row(file: InputFile, header: list[str], body: list[Row]) -> None:
    """Raise on the extra header rows in which survey tools put the questions and their ids."""
    if not body or len(body[0][1]) != len(header):
        return
    first_row, *other_rows = (cells for _, cells in body if len(cells) == len(header))
    has_import_ids = any(
        cell.startswith('{"ImportId"') for cells in other_rows[:1] for cell in cells
    )
    if has_import_ids or _is_question_row(first_row, other_rows):
        header_row_count = min(2 if has_import_ids else 1, len(other_rows))
        lines = sorted({*file.skipped_lines, *range(body[0][0], body[header_row_count][0])})
        raise file.make_error(
            f"this row looks like a second header, such as a survey's questions: "
            f"{format_names(first_row, 3)}. "
            f"Pass skip={lines} or, if it is data, move it further down.",
            body[0][0],
        )


def _canonicalize_name(name: str, ignore_case: bool) -> str:
    """Return the spelling by which two variants of a name compare equal."""
    name = re.sub(f"^{_COMMENT_PREFIX_PATTERN}", "", normalize("NFKC", name))
    name = name.casefold().removesuffix(".") if ignore_case else name
    if re.fullmatch(_FLOAT_ID_PATTERN, name):
        return f"{float(name):.15g}"
    return re.sub(r"\D", "", name) if re.fullmatch(_GROUPED_DIGITS_PATTERN, name) else name


def _find_spelling_variants(names: pd.Index, *, ignore_case: bool) -> tuple[str, str] | None:
    """Return two spellings of one name, if any. `ignore_case` also ignores a final full stop."""
    candidates = names
    if not ignore_case:  # prefilter with Arrow, since there may be millions of names
        text = as_arrow(names)
        is_candidate = pc.less(text, ":")  # ":" follows "9" in ASCII
        if pc.any(is_candidate).as_py():
            is_candidate = pc.match_substring_regex(
                text,
                f"^({_FLOAT_ID_PATTERN}|{_GROUPED_DIGITS_PATTERN}|{_COMMENT_PREFIX_PATTERN}.*)$",
            )
        candidates = names[np.asarray(pc.or_(is_candidate, pc.invert(pc.string_is_ascii(text))))]
    canonical_names = {
        name: canonical
        for name in candidates.tolist()
        if (canonical := _canonicalize_name(name, ignore_case)) != name
    }
    if not canonical_names:
        return None
    is_listed = find_positions(pd.Index(canonical_names.values()), names) >= 0
    first_spellings: dict[str, str] = {}
    for (name, canonical), is_name in zip(canonical_names.items(), is_listed):
        if is_name or first_spellings.setdefault(canonical, name) != name:
            return name, canonical if is_name else first_spellings[canonical]
    return None


def check_names(
    file: InputFile, columns: Mapping[str, pd.Series], names: pd.Index, kind: str
) -> None:
    """Check the `names` inferred from the edges for spelling variants and repeated headers."""
    if not is_text(names):
        return
    roles = ENDPOINT_ROLES if kind == "node" else ("layer", "target_layer")
    name_columns = [columns[role] for role in roles if role in columns]

    def match_rows(column: pd.Series, name: object) -> np.ndarray:
        return column.astype(object).astype(str).to_numpy() == name

    def make_name_error(message: str, name: str) -> ValueError:
        row = np.any([match_rows(column, name) for column in name_columns], axis=0).argmax()
        return file.make_cell_error(name_columns[0].rename(None), int(row), message)

    if kind == "node" and all((names == column.name).any() for column in name_columns):
        is_header = np.all([match_rows(column, column.name) for column in name_columns], axis=0)
        if is_header.any():  # concatenated files
            message = "the header is repeated here. Delete the line."
            raise file.make_cell_error(
                name_columns[0].rename(None), int(is_header.argmax()), message
            )
    if variants := _find_spelling_variants(names, ignore_case=kind == "layer"):
        raise make_name_error(
            f"{variants[0]!r} and {variants[1]!r} would be two {kind}s. Use the same spelling or, "
            f"if they are distinct, list both in {kind}s=.",
            variants[0],
        )
    if len(comments := names[names.str.startswith("# ")]):
        message = f"{comments[0]!r} is read as a {kind}, since its line is a full row."
        warn_user(str(make_name_error(f"{message} If that is a comment, delete it.", comments[0])))
    is_non_numeric = ~names.str.isdigit()
    if 0 < is_non_numeric.sum() < min(4, len(names) - 1):
        non_numeric_names = names[is_non_numeric]
        is_marker = non_numeric_names.str.lower().isin([*MISSING_MARKERS, "-", "?"])
        if (is_marker | non_numeric_names.str.fullmatch(r"#[A-Z/0]+[!?]|\.[a-z]")).all():
            name = non_numeric_names[0]
            message = (
                f"{name!r} occurs among numeric ids, and is read as the name of a {kind}. If it "
                "marks a missing value, delete its rows."
            )
            warn_user(str(make_name_error(message, name)))


def is_total_label(name: object) -> bool:
    """Return whether `name` is a word such as Total."""
    return normalize_heading(str(name)) in _TOTAL_LABELS


def check_totals_row(file: InputFile, table: pd.DataFrame, lines: pd.Index) -> None:
    """Raise if the last row of a table of nodes holds the sums of the others."""
    if not is_total_label(table.index[-1]):
        return
    numeric_columns = table.select_dtypes("number")
    if np.isclose(numeric_columns.iloc[:-1].sum(), numeric_columns.iloc[-1], rtol=1e-3).any():
        message = "this row holds the totals, and is not a node. Delete it."
        raise file.make_error(message, lines[-1], lines.name)


def check_matrix_margins(file: InputFile, matrix: LabeledMatrix) -> None:
    """Raise if the last row or column of a matrix holds the sums of the others."""
    for axis, names in enumerate((matrix.rows, matrix.columns)):
        if names is None or sp.issparse(matrix.matrix) or not is_total_label(names[-1]):
            continue
        *data_rows, margin = np.moveaxis(np.asarray(matrix.matrix, float), axis, 0)
        if np.allclose(np.nansum(data_rows, axis=0), np.nan_to_num(margin), rtol=1e-3):
            raise file.make_error(f"{names[-1]!r} holds the totals, and is not a node. Delete it.")


def warn_about_covariates(
    file: InputFile, table: pd.DataFrame, lines: pd.Index, has_inferred_types: bool
) -> None:
    """Warn about probable typos in text columns. Do not raise, as a column may be unused."""
    for heading, column in table.items():
        if not is_text(column):
            continue
        factor = column.astype("category")
        levels = factor.cat.categories
        if has_inferred_types and (is_non_numeric := find_non_numeric_rows(factor)).any():
            row = int(is_non_numeric.argmax())
            message = f"{column.iloc[row][:40]!r} is not a number, so column {heading!r} is text."
        elif len(levels) <= _MAX_COMPARED_LEVELS and (
            pair := _find_spelling_variants(levels, ignore_case=True)
        ):
            row = (column == pair[0]).argmax()
            message = f"{pair[0]!r} and {pair[1]!r} count as two levels of column {heading!r}."
        else:
            continue
        warning = file.make_error(
            f"{message} Correct it if that is a typo.", lines[row], lines.name
        )
        warn_user(str(warning))
