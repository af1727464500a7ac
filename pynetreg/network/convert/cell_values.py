"""What the cells of a column hold: numbers, Booleans, node names or row numbers."""

import re
import string

import numpy as np
import pandas as pd

from pynetreg.data.names import as_text, to_flat_index

# A formatted number, with optional thousands separators, currency sign or percent sign.
_AMOUNT_PATTERN = re.compile(r"[+-]?[$€£]? ?[.,]?\d[\d., ]*(e[+-]?\d+)? ?[%€]?")
# Missing-value markers in a numeric column. In a text column they may be levels.
MISSING_MARKERS = ("", "na", "nan", "n/a", "#n/a", "#null!", "<na>", "null", "none", ".")
STATA_MISSING_CODES = tuple(f".{letter}" for letter in string.ascii_lowercase)
FRACTION_PATTERN = r"\s*-?\d*[.,]\d*[1-9]\d*\s*"
# The spellings of true and false in a column that says whether each row is an edge.
_BOOLEAN_PAIRS = (("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n"))
BOOLEAN_WEIGHTS = {word: weight for pair in _BOOLEAN_PAIRS for word, weight in zip(pair, (1, 0))}
_MAX_BOOLEAN_LEVELS = 5  # allows for answers such as "refused", but not for a column of initials
_SAMPLE_ROW_COUNT = 1000


def is_number(cell: str) -> bool:
    """Return whether `cell` looks numeric, precisely enough to distinguish a heading from data."""
    return bool(re.fullmatch(r"[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?", cell.strip()))


def get_distinct_text(column: pd.Series) -> pd.Index:
    """Return the distinct entries of `column` as text, without the missing ones."""
    values = column.dropna()
    if values.dtype == object:
        values = values.astype(str)  # an entry may be an unhashable list
    text = as_text(to_flat_index(values.unique())).str.strip()
    return text[~text.isin(["", "NA"])]


def holds_names(column: pd.Series, node_names: pd.Index) -> bool:
    """Return whether at least half of the column's distinct entries are among `node_names`."""
    entries = get_distinct_text(column.iloc[:_SAMPLE_ROW_COUNT])
    return len(entries) > 0 and entries.isin(node_names).mean() >= 0.5


def _get_lowercase_entries(column: pd.Series) -> set[str]:
    """Return the distinct entries of `column` as lowercase text, including any missing markers."""
    values = column if column.dtype == object else column.unique()  # lists are unhashable
    return {entry.strip().lower() for entry in set(map(str, values.tolist()))}


def is_mostly_numeric(column: pd.Series) -> bool:
    """Return whether most distinct entries in the first rows are numbers, which may be text."""
    for sample in column.iloc[:_SAMPLE_ROW_COUNT], column:  # the first rows may all be missing
        if entries := _get_lowercase_entries(sample) - {*MISSING_MARKERS, "-", "inf"}:
            number_count = sum(bool(_AMOUNT_PATTERN.fullmatch(entry)) for entry in entries)
            return 2 * number_count > len(entries)
    return False


def may_indicate_edges(column: pd.Series) -> bool:
    """Return whether `column` has both true and false entries, or true and missing ones."""
    sample_entries = _get_lowercase_entries(column.iloc[:_SAMPLE_ROW_COUNT])
    if len(sample_entries - {*MISSING_MARKERS}) > _MAX_BOOLEAN_LEVELS:
        return False
    entries = _get_lowercase_entries(column)
    levels = entries - {*MISSING_MARKERS}
    return len(levels) <= _MAX_BOOLEAN_LEVELS and any(
        {true, false} <= levels or (levels == {true} and entries != levels)
        for true, false in _BOOLEAN_PAIRS
    )


def starts_with_boolean(column: pd.Series) -> bool:
    """Return whether the first entry of `column` is a word such as TRUE or no."""
    return not _get_lowercase_entries(column.iloc[:1]).isdisjoint(BOOLEAN_WEIGHTS)


def is_row_counter(column: pd.Series) -> bool:
    """Return whether `column` counts the rows from 0 or 1."""
    sample = column.iloc[:_SAMPLE_ROW_COUNT].astype(str)
    offsets = pd.to_numeric(sample, errors="coerce") - np.arange(len(sample))
    return bool((offsets == 0).all() or (offsets == 1).all())
