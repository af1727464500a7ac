"""Tables of Stata and SPSS, through pyreadstat."""

import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from pynetreg.data.value_labels import apply_value_labels
from pynetreg.io.content import FileContent
from pynetreg.io.input_file import MAX_BYTES, InputFile

# The C library under pyreadstat can crash on a corrupt file, so it runs in a subprocess.
# It also allocates memory by the sizes in the header, which are checked first.
_READER_SCRIPT = """
import pickle, sys, pyreadstat
reader, path, encoding, max_cells = sys.argv[1:]
read = getattr(pyreadstat, reader)
_, metadata = read(path, metadataonly=True, encoding=encoding or None, output_format="dict")
if (metadata.number_rows or 0) * metadata.number_columns > int(max_cells):
    sys.exit(f"the header declares {metadata.number_rows:,} rows, above its size or the limit")
columns, metadata = read(path, encoding=encoding or None, output_format="dict")
pickle.dump((columns, metadata.variable_value_labels), sys.stdout.buffer)
"""


def _read_table(file: InputFile) -> tuple[pd.DataFrame, dict[str, dict[Any, str]]]:
    """Return the table, with NaN for the file's missing codes, and each column's value labels."""
    is_spss = file.suffix in (".sav", ".zsav") or file.data.startswith(b"$FL")
    if file.data.startswith(b"<stata_dta>") and b"</stata_dta>" not in file.data[-100:]:
        # pyreadstat doesn't report a file that is truncated within its value labels.
        raise file.make_error("this is not a readable Stata file (it is truncated).")
    # A cell takes at least a byte, which .zsav may compress by a factor of 1,000.
    max_cells = min(len(file.data) * (1100 if file.data[:4] == b"$FL3" else 1), MAX_BYTES // 8)
    encoding = "" if file.encoding == "utf-8" else file.encoding  # most files declare it
    with (
        tempfile.TemporaryDirectory() as directory,
        file.wrap_parser_errors("SPSS file" if is_spss else "Stata file"),
    ):
        path = Path(directory, "table")
        path.write_bytes(file.data)
        arguments = ["read_sav" if is_spss else "read_dta", str(path), encoding, str(max_cells)]
        command = [sys.executable, "-P", "-c", _READER_SCRIPT, *arguments]
        try:
            process = subprocess.run(
                command, capture_output=True, timeout=60 + max_cells / 1e5, check=False
            )
        except subprocess.TimeoutExpired:
            raise ValueError("its reader timed out") from None
        if process.returncode:
            last_line = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise ValueError(last_line.rpartition("Error: ")[2] or "its reader crashed")
        columns, labels = pickle.loads(process.stdout)
    table = pd.DataFrame(columns).infer_objects()
    return table.mask(table.isin([""])), labels


def read_labeled_nodes(file: InputFile) -> pd.DataFrame:
    """Read a node table, with a factor for each fully labelled column."""
    table, labels = _read_table(file)
    return table.assign(**{name: apply_value_labels(table[name], labels[name]) for name in labels})


def read_labeled_edges(file: InputFile) -> FileContent:
    """Read a table whose codes are labelled once the role of each column is known."""
    table, labels = _read_table(file)
    if file.layout == "incidence":
        first_heading = table.columns[0]
        if first_heading in labels:
            table = table.set_index(
                apply_value_labels(table.pop(first_heading), labels[first_heading])
            )
        return FileContent(incidence=table)
    return FileContent(table, value_labels=labels)
