"""The role of each column of an edge table, for files and in-memory tables alike."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pynetreg.data.containers import LabeledMatrix
from pynetreg.data.foreign_objects import convert_foreign
from pynetreg.data.names import format_names
from pynetreg.network.convert.cell_values import (
    BOOLEAN_WEIGHTS,
    FRACTION_PATTERN,
    get_distinct_text,
    holds_names,
    is_mostly_numeric,
    is_row_counter,
    may_indicate_edges,
    starts_with_boolean,
)

DEFAULT_HEADINGS = {
    "source": ("source", "from"),
    "target": ("target", "to"),
    "weight": ("weight",),
    "layer": ("layer", "source_layer", "from_layer"),
    "target_layer": ("target_layer", "to_layer"),
}
ENDPOINT_ROLES = ("source", "target")
LAYER_ROLES = ("layer", "target_layer")
NODE_HEADINGS = ("node", "nodeid", "id", "name", "vertex", "layerid")
# Conventional headings of a sender and a receiver. Unlike (i, j), these cannot be node names.
_SENDER_WORDS = (
    "source|from|sender|ego|actor|respondent|nominator|origin|src|citing|exporter|reporter|caller"
    "|who|giver|donor|lender|seller|supplier|follower"
)
_RECEIVER_WORDS = (
    "target|to|receiver|recipient|alter|partner|nominee|destination|dest|dst|cited|importer|callee"
    "|whom|taker|borrower|buyer|customer|followed|followee"
)
_ENDPOINT_SUFFIX = "(id|name|code|node|user|paper|patent|country)?"
_ENDPOINT_PAIR_PATTERN = re.compile(
    f"({_SENDER_WORDS}){_ENDPOINT_SUFFIX} ({_RECEIVER_WORDS}){_ENDPOINT_SUFFIX}"
)
# Words that denote a node, and not a measurement. Only under these are numbers taken for ids.
_NODE_WORDS = (
    "node|vertex|actor|agent|person|individual|subject|participant|respondent|member|user|student"
    "|pupil|patient|employee|author|player|household|hh|firm|paper|case|unit|ego|index"
)
_ID_PATTERN = re.compile(f"({_NODE_WORDS})?([pu]?id|name|code|number|num|no|nr|key)?")
_ID_SUFFIX_PATTERN = re.compile(r".*([\W_](?i:id)|[a-z](ID|Id))")  # as in lawyer_id, but not paid
_PAIR_STEM = f"(?:{_NODE_WORDS})?(?:id|name)?"
_NUMBERED_PAIR_PATTERN = re.compile(
    rf"({_PAIR_STEM}|v)1({_PAIR_STEM}) \1[2]\2"  # node1 and node2
    rf"|({_PAIR_STEM})i \3j|(?!a )({_PAIR_STEM})a \4b|u v"
)
_ROW_NUMBER_HEADINGS = ("", "unnamed:0")
OTHER_LAYOUTS_HINT = (
    " For a nomination survey, target= takes a list of columns; a matrix of two modes is read with "
    'format="incidence" or Network.from_incidence.'
)

# The caller's heading for each role. The role's own name selects the defaults, and None no column.
type Headings = Mapping[str, Hashable]
type EdgeColumns = dict[str, pd.Series]


def normalize_heading(heading: Hashable) -> Hashable:
    """Remove letter case, padding and word separators from a heading."""
    return re.sub(r"[\s_.-]", "", heading).casefold() if isinstance(heading, str) else heading


def find_column(header: Sequence[Any], *headings: Hashable) -> int | None:
    """Return the position of the first of `headings` that `header` has, preferring exact case."""
    for heading in headings:
        key = normalize_heading(heading)
        matches = [j for j, name in enumerate(header) if normalize_heading(name) == key]
        matches = [j for j in matches if header[j] == heading] or matches
        if len(matches) > 1:
            raise ValueError(f"The table has two columns named {heading!r}. Rename one.")
        if matches:
            return matches[0]
    return None


def require_column(header: Sequence[Any], heading: Hashable, keyword: str) -> int:
    """Return the position of the column that the argument `keyword` names."""
    position = find_column(header, heading)
    if position is None:
        raise _make_missing_column_error(header, heading, keyword)
    return position


def _make_missing_column_error(header: Sequence[Any], heading: Hashable, keyword: str) -> Exception:
    """Return the error for a `heading` that is absent from `header`."""
    return ValueError(
        f"The table has no column {heading!r}; its columns are {format_names(header, 20)}. "
        f"Specify the column with {keyword}=." + (OTHER_LAYOUTS_HINT if heading == "source" else "")
    )


def is_explicit(role: str, headings: Headings) -> bool:
    """Return whether the caller passed a heading, or None, for `role`."""
    return headings.get(role, role) != role


def get_candidate_headings(role: str, headings: Headings) -> tuple[Hashable, ...]:
    """Return the headings under which to look for `role`, in order of precedence."""
    if not is_explicit(role, headings):
        return DEFAULT_HEADINGS[role]
    return () if headings[role] is None else (headings[role],)


def is_edge_header(header: Sequence[Any], headings: Headings) -> bool:
    """Return whether `header` has a source and a target heading."""
    keys = set(map(normalize_heading, set(header)))
    return all(
        not keys.isdisjoint(map(normalize_heading, get_candidate_headings(role, headings)))
        for role in ENDPOINT_ROLES
    )


def get_leading_columns(header: Sequence[Any]) -> list[int]:
    """Return the positions of the first two columns after any row numbers."""
    positions = (
        j
        for j, name in enumerate(header[:9])
        if normalize_heading(name) not in _ROW_NUMBER_HEADINGS
    )
    return list(positions)[:2]


def _match_pair(pattern: re.Pattern[str], headings: Sequence[Hashable]) -> bool:
    """Return whether `pattern` matches the normalized headings, joined by a space."""
    return bool(pattern.fullmatch(" ".join(str(normalize_heading(name)) for name in headings)))


def is_id_heading(heading: str) -> bool:
    """Return whether `heading` denotes node ids, as student, caseid and lawyer_id do."""
    return bool(
        _ID_PATTERN.fullmatch(str(normalize_heading(heading)))
        or _ID_SUFFIX_PATTERN.fullmatch(heading)
    )


def starts_with_endpoint_pair(header: Sequence[Any]) -> bool:
    """Return whether the header starts with a pair such as ego and alter, in either order."""
    pair = [header[j] for j in get_leading_columns(header)]
    return any(_match_pair(_ENDPOINT_PAIR_PATTERN, order) for order in (pair, pair[::-1]))


def is_edge_table(table: Any) -> bool:
    """Return whether `table` has a source and a target column, and is not an adjacency matrix."""
    if not isinstance(table, pd.DataFrame | LabeledMatrix) or table.columns is None:
        return False
    if not is_edge_header(table.columns, {}) and not starts_with_endpoint_pair(table.columns):
        return False
    row_names = table.index if isinstance(table, pd.DataFrame) else table.rows
    if row_names is None:
        return True
    source = find_column(list(table.columns), *DEFAULT_HEADINGS["source"]) or 0
    return table.columns[source] not in row_names


def as_edge_table(edges: Any) -> pd.DataFrame:
    """Convert any form of an edge table to a DataFrame."""
    edges = convert_foreign(edges)
    if isinstance(edges, LabeledMatrix):
        edges = pd.DataFrame(edges.matrix, columns=edges.columns)
    if isinstance(edges, str) or not np.iterable(edges):
        raise TypeError(
            f"edges must be a table or a list of pairs, not {type(edges).__name__}. "
            "For a file, use pynetreg.read_network."
        )
    if not isinstance(edges, pd.DataFrame):
        edges = pd.DataFrame(edges if isinstance(edges, np.ndarray | Mapping) else list(edges))
    return edges if edges.shape != (0, 0) else pd.DataFrame(columns=ENDPOINT_ROLES)


def find_roles(table: pd.DataFrame, headings: Headings) -> dict[str, int]:
    """Return the position of each role's column. Explicit headings take precedence."""
    header = list(table.columns)
    explicit_roles = [role for role in DEFAULT_HEADINGS if is_explicit(role, headings)]
    has_default_endpoints = set(ENDPOINT_ROLES).isdisjoint(explicit_roles)
    if has_default_endpoints and header in ([0, 1], [0, 1, 2]):
        header = list(DEFAULT_HEADINGS)[: len(header)]
    keys = set(map(normalize_heading, header))
    if has_default_endpoints and {"from", "to"} <= keys and not {*ENDPOINT_ROLES} <= keys:
        # If from and to exist, a "source" column without "target" records provenance.
        headings = {**headings, "source": "from", "target": "to"}

    positions: dict[str, int] = {}
    for role in sorted(DEFAULT_HEADINGS, key=lambda role: role not in explicit_roles):
        unassigned_headings = [
            None if j in positions.values() else name for j, name in enumerate(header)
        ]
        candidates = get_candidate_headings(role, headings)
        position = find_column(
            header if role in explicit_roles else unassigned_headings, *candidates
        )
        if position is not None:
            positions[role] = position
        elif role in explicit_roles and (role in ENDPOINT_ROLES or candidates):
            raise _make_missing_column_error(header, headings[role], role)
    if has_default_endpoints and not positions.keys() >= {*ENDPOINT_ROLES}:
        positions |= _infer_endpoints(table, positions)
    for role in ENDPOINT_ROLES:
        if role not in positions:
            raise _make_missing_column_error(header, role, role)
    if "target_layer" in positions and "layer" not in positions:
        raise ValueError("edges has a target_layer but no layer column. Specify it with layer=.")
    return {role: positions[role] for role in DEFAULT_HEADINGS if role in positions}


def starts_with_shared_names(table: pd.DataFrame) -> bool:
    """Return whether the first two columns share an entry, and both could hold node names."""
    pair = get_leading_columns(list(table.columns))
    if len(pair) < 2 or _is_node_table(table, pair[0]):
        return False
    sources, targets = (get_distinct_text(table.iloc[:, j]) for j in pair)
    entries = sources.append(targets)
    if entries.str.fullmatch(FRACTION_PATTERN).any():
        return False
    return len(table) <= 1 or (sources.isin(targets).any() and not entries.isin(["0", "1"]).all())


def _infer_endpoints(table: pd.DataFrame, positions: dict[str, int]) -> dict[str, int]:
    """Infer the first two columns as endpoints, as igraph does, if no other has node names.

    Integers may be ids or measurements, so they require headings such as node1 and node2.
    """
    header = list(table.columns)
    pair = get_leading_columns(header)
    non_endpoint_positions = {j for role, j in positions.items() if role not in ENDPOINT_ROLES}
    if len(pair) < 2 or not non_endpoint_positions.isdisjoint(pair):
        return {}
    pair_headings = [header[j] for j in pair]
    is_conventional = starts_with_endpoint_pair(pair_headings)
    if not is_conventional:
        has_endpoint_heading = len(non_endpoint_positions) < len(positions)
        is_numbered = pair_headings == [0, 1] or _match_pair(_NUMBERED_PAIR_PATTERN, pair_headings)
        may_be_variables = not is_numbered and is_mostly_numeric(table.iloc[:, pair[1]])
        if has_endpoint_heading or may_be_variables or not starts_with_shared_names(table):
            return {}
    elif not _match_pair(_ENDPOINT_PAIR_PATTERN, pair_headings):
        pair.reverse()  # receiver, sender
    for j in range(max(pair) + 1, len(header)):
        column = table.iloc[:, j]
        is_exempt = j in non_endpoint_positions or normalize_heading(header[j]) == "id"
        if is_exempt or (is_conventional and is_mostly_numeric(column)):
            continue
        sources, targets = (get_distinct_text(table.iloc[:, k]) for k in pair)
        if holds_names(column, sources.append(targets)):
            raise ValueError(
                f"The table has no source and target columns, and {header[j]!r} may hold node "
                f"names, like {header[pair[0]]!r} and {header[pair[1]]!r}. Specify the endpoints "
                "with source= and target=; for a survey, target= takes a list of columns."
            )
    return dict(zip(ENDPOINT_ROLES, pair))


def _is_node_table(table: pd.DataFrame, first_position: int) -> bool:
    """Return whether the rows have names, in the index or in a column up to `first_position`."""
    if normalize_heading(table.columns[first_position]) in NODE_HEADINGS:
        return True
    row_names = table.iloc[:, 0] if first_position else table.index.to_series()
    return len(get_distinct_text(row_names.iloc[:5])) > 0 and not is_mostly_numeric(row_names)


def extract_edge_columns(
    edges: Any,
    headings: Headings,
    *,
    within: Sequence[Hashable] = (),
    read_type: bool = True,
    is_graph: bool = False,
) -> EdgeColumns:
    """Return the column of each role, after checking that no relevant column is silently ignored.

    With `read_type`, Gephi's column Type becomes the entry "is_arc". The columns `within` are
    exempt from the check. With `is_graph`, every row is an edge whatever its Boolean attributes.
    """
    table = as_edge_table(edges)
    positions = find_roles(table, headings)
    columns = {role: table.iloc[:, j] for role, j in positions.items()}
    if list(table.columns) in ([0, 1], [0, 1, 2]):
        columns = {role: column.rename(role) for role, column in columns.items()}
    used_positions = {*positions.values()}
    used_positions |= {require_column(list(table.columns), heading, "within") for heading in within}
    unused_columns = {j: table.iloc[:, j] for j in range(table.shape[1]) if j not in used_positions}
    check_single_target(columns["source"], columns["target"], list(unused_columns.values()))
    if "weight" not in columns and not is_explicit("weight", headings):
        ignored_headings = {
            normalize_heading(heading)
            for role in LAYER_ROLES
            if headings.get(role, role) is None
            for heading in DEFAULT_HEADINGS[role]
        }
        candidates = {
            j: column
            for j, column in unused_columns.items()
            if normalize_heading(column.name) not in ("id", "unnamed:0", *ignored_headings)
        }
        _check_no_unused_numbers(candidates, positions["source"])
        if not is_graph:
            _check_no_unused_booleans(candidates.values())
    for column in unused_columns.values():
        if read_type and normalize_heading(column.name) == "type":
            columns |= _parse_type_column(column)
    return columns


def check_single_target(
    source: pd.Series, target: pd.Series, unused_columns: list[pd.Series]
) -> None:
    """Raise if the target is one of several nomination columns, such as friend1 and friend2."""

    def get_stem(column: pd.Series) -> str:
        return re.sub(r"\d+", "", str(normalize_heading(column.name)))

    if not unused_columns or get_stem(target) == get_stem(source):
        return
    nomination_headings = [
        column.name for column in unused_columns if get_stem(column) == get_stem(target)
    ]
    is_edge_heading = normalize_heading(target.name) in DEFAULT_HEADINGS["target"]
    is_edge_heading = is_edge_heading or starts_with_endpoint_pair([source.name, target.name])
    if not nomination_headings and not is_edge_heading and source.is_unique:
        respondents = get_distinct_text(source)
        nomination_headings = [
            column.name
            for column in unused_columns
            if not is_mostly_numeric(column) and holds_names(column, respondents)
        ]
    if nomination_headings:
        raise ValueError(
            f"The target is {target.name!r}, but {format_names(nomination_headings)} may hold "
            f"nominations too. Pass target={[target.name, *nomination_headings]!r} to read them "
            f"all, or target={[target.name]!r} to read only that column."
        )


def _check_no_unused_booleans(unused_columns: Iterable[pd.Series]) -> None:
    """Raise if a table without a weight column has a column that could mark rows as non-edges."""
    if headings := [column.name for column in unused_columns if may_indicate_edges(column)]:
        raise ValueError(
            f"The edges have no column 'weight', but have true/false or yes/no entries in "
            f"{format_names(headings, 8)}, so some rows may not be edges. Pass "
            f"weight={headings[0]!r} to keep only the true rows, or weight=None to keep all rows, "
            "to Network.from_edges or read_network."
        )


def _check_no_unused_numbers(unused_columns: dict[int, pd.Series], source_position: int) -> None:
    """Raise if a table without a weight column has a numeric column that could be the weight."""
    numeric_headings = [
        column.name
        for j, column in unused_columns.items()
        if is_mostly_numeric(column)
        and not (j < source_position and (column.name == "" or is_row_counter(column)))
    ]
    if numeric_headings:
        raise ValueError(
            f"The edges have no column 'weight', but have numbers in "
            f"{format_names(numeric_headings, 8)}. Pass weight={numeric_headings[0]!r} to use "
            "them, or weight=None for an unweighted network, to Network.from_edges or read_network."
        )


def _parse_type_column(column: pd.Series) -> EdgeColumns:
    """Read Gephi's column Type. A column of that name with other values is ignored."""
    text = column.astype(str) if column.dtype == object else column  # an entry may be a list
    codes, levels = text.factorize(use_na_sentinel=False)
    normalized_levels = np.array([normalize_heading(str(level)) for level in levels[:100].tolist()])
    is_direction = np.isin(normalized_levels, ["directed", "undirected"])
    if not is_direction.any():
        return {}
    if not is_direction.all() or len(levels) > len(normalized_levels):
        is_invalid = codes == is_direction.argmin()
        raise ValueError(
            f"Column {column.name!r} specifies Directed or Undirected, but has "
            f"{format_names(column[is_invalid].array, 1)} in {format_rows(column, is_invalid)}. "
            "Correct these rows."
        )
    return {"is_arc": pd.Series((normalized_levels == "directed")[codes], column.index)}


def format_rows(column: pd.Series, mask: Any) -> str:
    """Format the labels of the rows in `mask`, which for a file are line numbers."""
    unit = "line" if column.index.name == "line" else "row"
    return f"{unit} {format_names(column.index[mask])}"


def check_not_missing(role: str, column: pd.Series) -> pd.Series:
    """Return `column`, and raise if it has a missing value."""
    if column.hasnans:
        raise ValueError(
            f"edges has no {role} in {format_rows(column, column.isna().to_numpy())}. If the name "
            "is the text NA, read the file with pynetreg.read_network, or with "
            "keep_default_na=False; otherwise drop the row."
        )
    return column


def parse_weights(column: pd.Series) -> np.ndarray:
    """Return the weights as finite floats. True or yes is 1, and false or no is 0."""
    numbers = column
    is_boolean = starts_with_boolean(column)
    if column.dtype.kind not in "biuf":
        text = column.astype(str)
        if is_boolean:
            numbers = text.str.strip().str.lower().map(BOOLEAN_WEIGHTS)
        else:
            numbers = pd.to_numeric(text, errors="coerce")
    weights = numbers.to_numpy(float, na_value=np.nan)
    is_finite = np.isfinite(weights)
    if not is_finite.all():
        expected = "all true or false" if is_boolean else "finite numbers"
        raise ValueError(
            f"The weights of edges must be {expected}, but column {column.name!r} has "
            f"{format_names(column[~is_finite].array)} in {format_rows(column, ~is_finite)}. "
            "Correct or drop these rows, or pass weight=None to ignore the weights."
        )
    return weights
