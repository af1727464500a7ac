"""Delimited text. Arrow parses a regular body in bulk, and Python's csv module any other."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import batched

import numpy as np
import pandas as pd
lazy import pyarrow as pa
lazy import pyarrow.compute as pc
lazy import pyarrow.csv as arrow_csv

from pynetreg.data.names import format_names
from pynetreg.io.input_file import InputFile

type Row = tuple[int, list[str]]  # a line's number and its cells

_BATCH_CELL_COUNT = 2**18
_COMMENT_PATTERN = re.compile(r"[#%]+(?: |\r|$)")


def count_filled(cells: Iterable[str]) -> int:
    """Count the cells that are not blank."""
    return sum(map(bool, map(str.strip, cells)))


def iterate_rows(
    file: InputFile, separator: str, *, strict: bool = False, width: int = 0, after_line: int = 0
) -> Iterator[Row]:
    """Yield the rows below `after_line` that are neither empty nor comments.

    A line of `width` cells is data, unless a comment up to `after_line` starts with the same
    character.
    """
    comment_markers = set()

    def is_comment(line_number: int, line: str) -> bool:
        if not _COMMENT_PATTERN.match(line):
            return False
        if line_number <= after_line:
            comment_markers.add(line[0])
        cells = next(csv.reader([line[:100_000]], delimiter=separator))
        return (
            line[0] in comment_markers
            or separator == " "
            or len(cells) != width
            or count_filled(cells) < 2
        )

    stream = io.TextIOWrapper(io.BytesIO(file.utf8), encoding="utf-8", newline=None)
    lines = (
        "\n"
        if line_number in file.skipped_lines
        or is_comment(line_number, line)
        or line_number <= after_line
        else line
        for line_number, line in enumerate(stream, 1)
    )
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as cause:
        if strict:
            message = f"a quote is unclosed, or text follows a closing quote ({cause})."
            raise file.make_error(message, line) from None


def _find_line_offset(text: bytes, line: int) -> int:
    """Return the byte offset at which the line with this number starts."""
    prefix_match = re.compile(rb"(?:[^\r\n]*(?:\r\n?|\n|\Z)){%d}" % (line - 1)).match(text)
    return prefix_match.end() if prefix_match else 0


def is_text_quoted(file: InputFile, line: int) -> bool:
    """Return whether all words from `line` on are in quotes, as R writes them."""
    start = _find_line_offset(file.utf8, line)
    sample = file.utf8[start : start + 2**16]
    ignored_pattern = rb'"[^"]*(?:"|\Z)|\n[#%].*|NaN|NA|TRUE|FALSE|Inf|\d[eE]'
    unquoted = re.sub(
        ignored_pattern, b"", sample if len(sample) < 2**16 else sample.rpartition(b"\n")[0]
    )
    return b'"' in sample and not re.search(rb"[A-Za-z\x80-\xff]", unquoted)


def read_body(
    file: InputFile,
    separator: str,
    header: list[str],
    after_line: int,
    *,
    quoted: bool,
    pad_short_rows: bool = False,
) -> pd.DataFrame:
    """Read the rows below `after_line` as text, by line number. `quoted` makes NA missing."""
    text = file.utf8
    has_na = quoted and b"N" in text and b"NA" in text  # a one-byte search is faster
    if has_na:
        text = re.sub(rb'"NA"(?<!""NA")(?!")', b'"NA "', text)  # padding is dropped later
    if separator == " " and b'"' not in text:
        text = _collapse_whitespace(text)
    file = replace(file)
    file.utf8 = text
    table = _read_regular(file, separator, header, after_line)
    if table is None:
        body = iterate_rows(file, separator, strict=True, width=len(header), after_line=after_line)
        table = build_table_from_rows(
            file, header, _adjust_row_widths(body, header, separator, pad_short_rows)
        )
    if has_na:
        table = table.mask(table.isin(["NA"]))
    table.attrs = {"separator": separator, "quoted": quoted}
    return table


def _collapse_whitespace(text: bytes) -> bytes:
    """Reduce the white space between cells to one space, and remove it at line ends."""
    text = text.replace(b"\t", b" ")
    while b"  " in text:
        text = text.replace(b"  ", b" ")
    return text.replace(b" \n", b"\n").replace(b" \r", b"\r").replace(b"\n ", b"\n").lstrip(b" ")


def find_label_column(header: list[str]) -> int | None:
    """Return the position of a multiplex file's labels, which may hold unquoted spaces."""
    labels = (j for j, name in enumerate(header) if re.fullmatch(r"(?i)(node|layer).?label", name))
    return next(labels, None)


def _adjust_row_widths(
    body: Iterable[Row], header: list[str], separator: str, pad_short_rows: bool
) -> Iterator[Row]:
    """Join surplus cells to the label column, and pad short rows if `pad_short_rows` is set."""
    label_position = find_label_column(header) if separator == " " else None
    for line, cells in body:
        if label_position is not None and (surplus_count := len(cells) - len(header)) > 0:
            label_cells = slice(label_position, label_position + surplus_count + 1)
            cells[label_cells] = [" ".join(cells[label_cells])]
        yield line, cells + [""] * (len(header) - len(cells)) if pad_short_rows else cells


def _build_frame(
    columns: Iterable[pa.ChunkedArray], header: list[str], lines: pd.Index
) -> pd.DataFrame:
    """Build a DataFrame from Arrow `columns`, indexed by the line numbers `lines`."""
    arrays = dict(enumerate(map(pd.arrays.ArrowExtensionArray, columns)))
    table = pd.DataFrame(arrays, lines.rename("line"), copy=False)
    table.columns = pd.Index(header)
    return table


def build_table_from_rows(file: InputFile, header: list[str], body: Iterable[Row]) -> pd.DataFrame:
    """Build a table of text from numbered rows, in batches to bound the memory."""
    chunks: list[list[pa.Array]] = [[] for _ in header]
    lines: list[int] = []
    width = len(header)
    for batch in batched(body, 1 + _BATCH_CELL_COUNT // width, strict=False):
        for line, cells in batch:
            if len(cells) != width and (len(cells) < width or count_filled(cells[width:])):
                raise file.make_error(
                    f"expected {width} cells but found {len(cells)}: {format_names(cells, 8)}. "
                    "Correct or delete the line; a cell that holds the separator needs quotes.",
                    line,
                )
            lines.append(line)
        for column, values in zip(chunks, zip(*(cells for _, cells in batch))):
            column.append(pa.array(values, pa.large_string()))
    columns = (pa.chunked_array(column, pa.large_string()) for column in chunks)
    return _build_frame(columns, header, pd.Index(lines, dtype="int64"))


def _read_regular(
    file: InputFile, separator: str, header: list[str], after_line: int
) -> pd.DataFrame | None:
    """Read the body with Arrow if every line is one full row or empty, and else return None."""
    text = file.utf8
    start = _find_line_offset(text, after_line + 1)
    has_quotes = text.find(b'"', start) >= 0
    padding_patterns = (
        [b"  ", b"\t", b"\n "] if separator == " " else [separator.encode() + b' "', b'\n "']
    )
    may_be_padded = has_quotes and text.find(b" ", start) >= 0
    if may_be_padded and any(
        text.find(pattern, max(start - 1, 0)) >= 0 for pattern in padding_patterns
    ):
        return None
    names = [str(j) for j in range(len(header))]
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(text)[start:]),
            arrow_csv.ReadOptions(column_names=names, block_size=2**20 + 2**12 * len(names)),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
    # Arrow silently reads the lines after an unclosed quote as one cell.
    if has_quotes and (
        len(table) != text.count(b"\n", start) + (not text.endswith(b"\n"))
        or text.count(b'"', text.rfind(b"\n", 0, -1) + 1) % 2
    ):
        return None

    lines: pd.Index = pd.RangeIndex(after_line + 1, after_line + 1 + len(table))
    # Blank cells, and those that start with # or %, sort before "&".
    blank_or_comment_cells = table[0].filter(pc.less(table[0], "&"))
    if len(blank_or_comment_cells) or file.skip:
        is_comment = pc.match_substring_regex(
            blank_or_comment_cells, f"^{_COMMENT_PATTERN.pattern}"
        )
        if pc.any(is_comment).as_py():
            return None
        is_retained = np.zeros(len(table), bool)
        for column in table.columns:
            is_retained |= np.asarray(pc.not_equal(pc.utf8_trim_whitespace(column), ""))
        if not isinstance(file.skipped_lines, range):
            is_retained &= ~lines.isin(file.skipped_lines)
        table = table.filter(is_retained)
        lines = lines[is_retained]
    return _build_frame(table.columns, header, lines)
