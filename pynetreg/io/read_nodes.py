"""Node tables: a row for each node, with its name and its covariates."""

from collections.abc import Collection, Sequence

import pandas as pd

from pynetreg.data.names import as_names, is_default_index, to_flat_index
from pynetreg.io.input_file import InputFile, PathLike
from pynetreg.io.registry import detect_format, make_unsupported_error
from pynetreg.io.tabular.cells import decode_names, parse_index, parse_names
from pynetreg.io.tabular.excel_parquet import is_parquet, read_parquet
from pynetreg.io.tabular.node_layout import (
    check_header,
    find_name_column,
    find_row_names,
    find_table,
    has_entries,
)
from pynetreg.io.tabular.numbers import infer_column_types
from pynetreg.io.validation import check_totals_row, warn_about_covariates
from pynetreg.network.convert.edge_columns import (
    NODE_HEADINGS,
    check_not_missing,
    normalize_heading,
)
from pynetreg.network.convert.nominations import find_group_columns, qualify_names


def read_nodes(
    path: PathLike,
    *,
    node: str | None = None,
    within: str | Sequence[str] | None = None,
    repeated: bool = False,
    item: str | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    skip: int | Collection[int] = 0,
) -> pd.DataFrame:
    """Read a table with one row for each node.

    Names are read as :func:`read_network` reads them, so the two match: ``NA``, ``007`` and
    ``1e3`` are three names. In the other columns an empty cell or ``NA`` is missing.

    Parameters
    ----------
    path : str or path
        A table in text (plain or compressed), Excel, Parquet, R, Stata, SPSS or MATLAB, or a graph
        file whose nodes have attributes.
    node : str, optional
        The column of node names. By default it is the one headed ``node``, ``id``, ``name``
        or ``vertex``, else R's row names, else the first column unless it holds fractions.
        Integers there may be a covariate, so they are an error unless they count the rows or have
        a heading such as ``student`` or ``lawyer_id``.
        ``node=""`` takes the row names or, if there are none, leaves the rows in order.
    within : str or list of str, optional
        The headings of the groups in which ids restart. Each node is then a tuple (group, id), as
        in :func:`read_network`.
    repeated : bool, default False
        Allow several rows for the same node, as in a panel. This requires ``node``, and the index
        takes that name, so that ``node=`` finds it in :func:`network_lm`.
    item : str, optional
        The sheet of a workbook, or the object of an R file, MATLAB file or Pajek project, if there
        are several candidates.
    encoding : str, default "utf-8"
        The encoding of a text file, such as ``"cp1252"`` or ``"utf-16"``.
    decimal : {".", ","}, optional
        The decimal mark, for ambiguous numbers such as ``1,234``.
    skip : int or list of int, default 0
        The number of lines to skip at the top, or a list of lines, counted from 1. A title
        above a header is skipped automatically.

    Returns
    -------
    pandas.DataFrame
        Indexed by node name, in the order of the file.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from pynetreg import read_nodes
    >>> path = pathlib.Path(tempfile.mkdtemp(), "people.csv")
    >>> _ = path.write_text("name,age,office\\nAnn,41,Boston\\nBo,NA,Hartford\\n")
    >>> read_nodes(path)
           age    office
    node
    Ann   41.0    Boston
    Bo     NaN  Hartford
    """
    if repeated and not node:
        raise ValueError("repeated=True needs node=, the heading of the column of node names.")
    file = InputFile.from_path(path, item=item, encoding=encoding, decimal=decimal, skip=skip)
    table, is_text = _read_table(file, node)
    if not len(table):
        raise file.make_error("the table has a header but no rows.")
    header = list(table.columns)
    with file.prefix_errors_with_path():
        groups = find_group_columns(table, within)
        name_column = find_name_column(file, table, node, is_text, groups)
    row_names = find_row_names(table)
    for j, heading in enumerate(header):
        if not heading and j not in (name_column, row_names) and has_entries(table.iloc[:, j]):
            raise file.make_error(f"column {j + 1} has entries but no heading. Add a heading.")
    covariates = table.iloc[
        :, [j for j, heading in enumerate(header) if heading and j != name_column]
    ]
    if covariates.columns.has_duplicates:
        duplicate = covariates.columns[covariates.columns.duplicated()][0]
        raise file.make_error(f"two columns are named {duplicate!r}. Rename one.")

    nodes = infer_column_types(file, covariates) if is_text else _convert_booleans(covariates)
    if groups:
        nodes.index = _parse_grouped_ids(file, table, name_column, groups, repeated)
    elif name_column is not None:
        names = table.iloc[:, name_column].rename(None)
        nodes.index = parse_index(file, names, repeated=repeated).rename("node")
    if repeated:
        nodes.index.name = node
    check_totals_row(file, nodes, table.index)
    warn_about_covariates(file, nodes, table.index, is_text)
    has_name_heading = normalize_heading(header[name_column or 0]) in NODE_HEADINGS
    if is_text and node is None and row_names is None and not (has_name_heading or groups):
        check_header(file, header, nodes)
    return nodes


def _parse_grouped_ids(
    file: InputFile, table: pd.DataFrame, name_column: int | None, groups: list[int], repeated: bool
) -> pd.Index:
    """Return the tuples (group, id) that name the nodes."""
    if name_column is None:
        raise file.make_error("within= needs a column of ids. Specify it with node=.")
    ids, *group_columns = (
        decode_names(parse_names(file, table.iloc[:, j])) for j in [name_column, *groups]
    )
    with file.prefix_errors_with_path():
        names = qualify_names(check_not_missing("id", ids), group_columns)
        index = to_flat_index(names) if repeated else as_names(names.to_numpy(), "the table")
    return index.rename("node")


def _read_table(file: InputFile, node: str | None) -> tuple[pd.DataFrame, bool]:
    """Return the table, with any row names as its first column, and whether all cells are text."""
    if file_format := detect_format(file):
        if file_format.read_nodes is None:
            raise make_unsupported_error(file, file_format, "a node table")
        table = file_format.read_nodes(file)
    elif is_parquet(file):
        table = read_parquet(file)
    else:
        preview, header_position = find_table(file, node)
        return preview.read_below(header_position), True
    if any(table.index.names) or not is_default_index(table.index):
        headings = [name or "" for name in table.index.names]
        if headings == ["node"]:  # a graph's names take precedence over such an attribute
            table = table.rename(columns={"node": "node.1"})
        table = table.reset_index(names=headings, allow_duplicates=True)
    table = table.set_axis([str(heading).strip() for heading in table.columns], axis=1)
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="row")), False


def _convert_booleans(table: pd.DataFrame) -> pd.DataFrame:
    """Convert Boolean columns with missing values to floats, as for a text file."""
    nullable_headings = [
        heading
        for heading, column in table.items()
        if pd.api.types.infer_dtype(column) == "boolean" and column.hasnans
    ]
    return table.astype(dict.fromkeys(nullable_headings, float)).reset_index(drop=True)
