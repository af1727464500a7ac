"""Atomic writing of result tables, with text protected from spreadsheet formula injection."""

import os
import re
import secrets
import shutil
from pathlib import Path

import pandas as pd
lazy from openpyxl.utils.exceptions import IllegalCharacterError

_FORMULA_PATTERN = re.compile(r"^(?=\s*[=+\-@]|[\t\r])(?![+-]?\d+(\.\d+)?\Z)")


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write CSV or, by the extension, TSV or an Excel workbook. The index is omitted."""
    write = _write_workbook if path.suffix.lower() == ".xlsx" else _write_text
    if path.exists() and not path.is_file():  # a pipe or a device, which must not be replaced
        return write(table, path)
    path = path.resolve()
    temporary_path = path.with_name(f".{secrets.token_hex(4)}-{path.name}")
    try:
        write(table, temporary_path)
        if path.exists():
            shutil.copymode(path, temporary_path)
        os.replace(temporary_path, path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _write_text(table: pd.DataFrame, path: Path) -> None:
    """Write CSV, or TSV if `path` has the suffix .tsv."""
    # A spreadsheet would evaluate =1+1 in a CSV file. A leading apostrophe marks it as text.
    escaped = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        text = table[name].astype(str).mask(table[name].isna())
        escaped[name] = text.str.replace(_FORMULA_PATTERN, "'", regex=True)
    escaped.to_csv(path, index=False, sep="\t" if ".tsv" in path.suffixes else ",")


def _write_workbook(table: pd.DataFrame, path: Path) -> None:
    """Write one sheet, in which all text has the string type."""
    if len(table) >= 2**20:
        raise ValueError(f"Excel can't hold {len(table):,} rows. Write a .csv file.")
    # Excel keeps 15 digits of a number, too few for some ids.
    long_id_columns = [
        name for name in table.select_dtypes("int64") if table[name].abs().max() >= 10**15
    ]
    with pd.ExcelWriter(path, engine="openpyxl") as writer:
        try:
            table.astype(dict.fromkeys(long_id_columns, str)).to_excel(writer, index=False)
        except IllegalCharacterError:
            raise ValueError("Excel can't hold a control character in a name. Use .csv.") from None
        for row in writer.book.active.iter_rows():
            for cell in row:
                if isinstance(cell.value, str) and cell.value:
                    cell.data_type = "s"  # openpyxl treats "=..." as a formula
