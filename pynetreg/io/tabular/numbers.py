"""Numbers written as text. A file has one decimal mark, which is never guessed."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

from pynetreg.data.names import is_text
from pynetreg.io.input_file import InputFile
from pynetreg.io.tabular.cells import PADDING_CHARACTERS, as_arrow, find_first, normalize_text
from pynetreg.network.convert.cell_values import MISSING_MARKERS, STATA_MISSING_CODES

_GROUP_SEPARATORS = " '\u2019\u00a0\u202f"
_OTHER_MARK = {".": ",", ",": "."}
_DECIMAL_HINT = 'Specify the decimal mark: decimal="." or decimal=",".'


def _replace_with_null(text: Any, markers: list[str], keys: Any = None) -> Any:
    """Set `text` to null where it, or else `keys`, is one of the `markers`."""
    is_missing = pc.is_in(text if keys is None else keys, pa.array(markers, text.type))
    return pc.if_else(is_missing, pa.scalar(None, text.type), text)


def _is_all_true(mask: Any) -> bool:
    """Return whether all non-null entries of the Arrow `mask` are True."""
    return pc.all(mask, min_count=0).as_py()


def _parse_plain_numbers(text: pa.ChunkedArray, mark: str) -> pa.ChunkedArray | None:
    """Parse numbers without group separators, which is the fast path, or return None."""
    try:
        for sample in text[:32], text:  # Arrow formats a message for every entry that fails
            if mark == ",":
                if find_first(pc.match_substring(sample, ".")) >= 0:
                    return None
                sample = pc.replace_substring(sample, ",", ".")
            has_non_digits = not _is_all_true(pc.ascii_is_decimal(sample))
            values = pc.cast(
                _replace_with_null(sample, ["", "NA"]) if has_non_digits else sample, pa.float64()
            )
    except pa.ArrowInvalid:
        return None
    return values


def _clean_numerals(text: pa.ChunkedArray, blank: str) -> pa.ChunkedArray:
    """Remove padding, use an ASCII minus sign, and set the missing markers to null."""
    text = pc.replace_substring(pc.utf8_trim(text, PADDING_CHARACTERS), "\u2212", "-")
    return _replace_with_null(
        text, [*MISSING_MARKERS, *STATA_MISSING_CODES, blank], pc.utf8_lower(text)
    )


def _match_numbers(text: pa.ChunkedArray, mark: str) -> pa.ChunkedArray:
    """Return the mask of the entries that are numbers with this decimal `mark`."""
    integer_pattern = rf"(\d+|[1-9]\d{{0,2}}([{_OTHER_MARK[mark]}{_GROUP_SEPARATORS}]\d{{3}})+)"
    number_pattern = rf"({integer_pattern}([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?"
    return pc.match_substring_regex(
        text, rf"^[+-]?({number_pattern}|inf|infinity)$", ignore_case=True
    )


def _find_decimal_marks(
    file: InputFile, column: pd.Series, text: Any, default_mark: str, required: bool
) -> list[str]:
    """Return the decimal marks under which every entry is a number."""
    for sample in text[:32], text:  # the first entries identify most text columns
        matches = {
            mark: _match_numbers(sample, mark) for mark in (default_mark, _OTHER_MARK[default_mark])
        }
        if (row := find_first(pc.invert(pc.or_(*matches.values())))) >= 0:
            if required:
                raise file.make_cell_error(
                    column, row, f"{text[row].as_py()[:40]!r} is not a number."
                )
            return []
    marks = [mark for mark, is_match in matches.items() if _is_all_true(is_match)]
    if not marks or (required and file.decimal not in (None, *marks)):
        best_mark = file.decimal or max(matches, key=lambda mark: pc.sum(matches[mark]).as_py())
        row = find_first(pc.invert(matches[best_mark]))
        message = f"{text[row].as_py()[:40]!r} has another decimal mark than the rest."
        raise file.make_cell_error(column, row, message)
    return marks


def parse_numbers(
    file: InputFile,
    table: pd.DataFrame,
    *,
    required: bool,
    blank: str = "",
    context_columns: Iterable[Any] = (),
) -> list[Any]:
    """Parse each column of text as floats, or as None if it holds anything else.

    The `context_columns` are not parsed, but may determine the file's decimal mark.
    """
    separator = table.attrs.get("separator", ",")
    default_mark = file.decimal or ("," if separator == ";" else ".")
    other_mark = _OTHER_MARK[default_mark]
    columns = [column for _, column in table.items()]
    texts = [as_arrow(column) for column in columns]
    values = [_parse_plain_numbers(text, default_mark) for text in texts]
    unparsed_columns = [j for j, parsed_values in enumerate(values) if parsed_values is None]
    marks = [[default_mark]] * len(columns)
    for j in unparsed_columns:
        texts[j] = _clean_numerals(texts[j], blank)
        marks[j] = _find_decimal_marks(file, columns[j], texts[j], default_mark, required)

    def find_cell_with_mark(
        mark: str, accepted_marks: list[list[str]], column_indices: Any
    ) -> tuple[int, int] | None:
        """Return the first (column, row) with `mark`, in columns with `accepted_marks`."""
        rows = (
            (j, find_first(pc.match_substring(texts[j], mark)))
            for j in column_indices
            if marks[j] in accepted_marks
        )
        return next((cell for cell in rows if cell[1] >= 0), None)

    def make_mark_error(cell: tuple[int, int], cause: str) -> ValueError:
        j, row = cell
        return file.make_cell_error(
            columns[j], row, f"{texts[j][row].as_py()!r} {cause}. {_DECIMAL_HINT}"
        )

    mark = default_mark
    conflicting_cell, ambiguous_cell = (
        find_cell_with_mark(other_mark, [mark_set], unparsed_columns)
        for mark_set in ([other_mark], [default_mark, other_mark])
    )
    if file.decimal is None and (conflicting_cell or ambiguous_cell):
        context_texts = (as_arrow(column) for column in context_columns if is_text(column))
        is_default_used = find_cell_with_mark(
            default_mark, [[default_mark], [default_mark, other_mark]], range(len(columns))
        ) or any(
            _parse_plain_numbers(text, default_mark) is not None
            and find_first(pc.match_substring(text, default_mark)) >= 0
            for text in context_texts
        )
        if conflicting_cell and is_default_used and (required or separator not in ",;"):
            raise make_mark_error(
                conflicting_cell, "has another decimal mark than the other columns"
            )
        if conflicting_cell and not is_default_used:
            mark = other_mark
        elif ambiguous_cell and not is_default_used:
            raise make_mark_error(ambiguous_cell, "may hold decimals or thousands")
    for j in unparsed_columns:
        if mark in marks[j]:
            text = pc.replace_substring_regex(
                texts[j], f"[{_OTHER_MARK[mark]}{_GROUP_SEPARATORS}]", ""
            )
            values[j] = pc.cast(pc.replace_substring(text, mark, "."), pa.float64())
    return values


def infer_column_types(file: InputFile, table: pd.DataFrame) -> pd.DataFrame:
    """Convert each column of text to integers, floats or Booleans if all its entries are."""
    missing_markers = ["", "#NULL!"] + ([] if table.attrs.get("quoted") else ["NA"])
    columns = {}
    for (heading, column), values in zip(table.items(), parse_numbers(file, table, required=False)):
        text = as_arrow(column)
        # In a column without numbers, .c and .h are text, not Stata's missing codes.
        is_all_missing = values is not None and values.null_count == len(values)
        stata_codes = pa.array(STATA_MISSING_CODES, text.type)
        if is_all_missing and find_first(pc.is_in(text, stata_codes)) >= 0:
            values = None
        if values is None:
            text = _replace_with_null(normalize_text(text), missing_markers)
            lowercase_text = pc.utf8_lower(text)
            is_boolean = _is_all_true(
                pc.is_in(lowercase_text.drop_null(), pa.array(["true", "false"], text.type))
            )
            values = pc.equal(lowercase_text, "true") if is_boolean else text
            values = values.cast(pa.float64()) if is_boolean and values.null_count else values
        elif (integers := _parse_integers(text, values)) is not None:
            values = integers
        is_string = values.type == pa.large_string()
        columns[heading] = values.to_pandas().array if is_string else np.asarray(values)
    return pd.DataFrame(columns, pd.RangeIndex(len(table)))


def _parse_integers(text: pa.ChunkedArray, values: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Reparse integers from `text`, since floats round long ids."""
    if not values.null_count and _is_all_true(
        pc.ascii_is_decimal(pc.utf8_trim(text, PADDING_CHARACTERS + "+-"))
    ):
        with suppress(pa.ArrowInvalid):
            return pc.cast(pc.utf8_trim(text, PADDING_CHARACTERS + "+"), pa.int64())
    return None
