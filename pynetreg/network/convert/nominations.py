"""Nomination surveys: a row for each respondent, with the nominees in one or more columns."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pynetreg.data.names import (
    as_names,
    as_text,
    find_list_separator,
    find_name_separator,
    find_positions,
    format_names,
    make_split_error,
    to_flat_index,
)
from pynetreg.network.convert.cell_values import MISSING_MARKERS, STATA_MISSING_CODES
from pynetreg.network.convert.edge_columns import (
    ENDPOINT_ROLES,
    EdgeColumns,
    Headings,
    as_edge_table,
    check_not_missing,
    check_single_target,
    extract_edge_columns,
    find_column,
    format_rows,
    get_candidate_headings,
    is_explicit,
    require_column,
)
from pynetreg.network.convert.edge_table import EdgeOptions, convert_edges
from pynetreg.network.convert.factorize import encode_layers, encode_nodes
from pynetreg.network.stack import LayerStack

# These denote an empty nomination, unless a respondent has that name.
_EMPTY_MARKERS = (*MISSING_MARKERS, *STATA_MISSING_CODES, "-")
_FLOAT_ID_PATTERN = r"-?\d+\.0+|[1-9](\.\d+)?e\+\d\d"  # integers in pandas' or R's float format
_KEY_SEPARATOR = "\x1f"


def as_heading_list(headings: Any) -> list[Hashable]:
    """Return one heading, several or None as a list."""
    if headings is None:
        return []
    return list(headings) if pd.api.types.is_list_like(headings) else [headings]


@dataclass(frozen=True)
class SurveyOptions:
    """The arguments `target`, `within`, `unknown` and `split`."""

    target: Any = "target"
    within: Any = None
    unknown: str | None = None
    split: str | bool | None = None

    def __post_init__(self) -> None:
        if self.unknown not in (None, "drop", "keep"):
            raise ValueError(f'unknown must be "drop" or "keep", not {self.unknown!r}.')
        is_separator = isinstance(self.split, str) and self.split != ""
        if not is_separator and self.split not in (None, False):
            raise ValueError(
                f'split must be a separator such as ",", or False, not {self.split!r}.'
            )
        groups = self.targets_by_layer.values()
        if self.is_wide and not (groups and all(groups)):
            raise ValueError(f"target must name at least one column, but is {self.target!r}.")

    @property
    def is_wide(self) -> bool:
        """Whether a row may hold several nominations."""
        return bool(self.split) or pd.api.types.is_list_like(self.target)

    @property
    def is_survey(self) -> bool:
        """Whether the sources are respondents, to which the targets are matched."""
        return self.is_wide or self.unknown is not None

    @property
    def targets_by_layer(self) -> dict[Hashable, list[Hashable]]:
        """The headings of each layer's nomination columns."""
        layers = self.target if isinstance(self.target, Mapping) else {0: self.target}
        return {layer: as_heading_list(headings) for layer, headings in layers.items()}

    @property
    def target_headings(self) -> list[Hashable]:
        """The headings of all nomination columns."""
        return [heading for headings in self.targets_by_layer.values() for heading in headings]


def qualify_names(ids: pd.Series, groups: Sequence[pd.Series]) -> pd.Series:
    """Return the tuples (group, id) that name the nodes where ids restart in each group."""
    if not groups:
        return ids
    key_columns = [check_not_missing("group for within=", group) for group in groups] + [ids]
    names = zip(*(to_flat_index(column.to_numpy()).tolist() for column in key_columns))
    return pd.Series(list(names), ids.index, object, ids.name)


def qualify_endpoints(columns: EdgeColumns, groups: Sequence[pd.Series]) -> EdgeColumns:
    """Return the columns of an edge table with each endpoint as a tuple (group, id)."""
    endpoints = [check_not_missing(role, columns[role]) for role in ENDPOINT_ROLES]
    all_codes, ids = encode_nodes(endpoints, None)  # gives both columns one type of id
    return columns | {
        role: qualify_names(pd.Series(ids[codes], column.index, name=column.name), groups)
        for role, column, codes in zip(ENDPOINT_ROLES, endpoints, all_codes)
    }


def find_group_columns(table: pd.DataFrame, within: Any) -> list[int]:
    """Return the positions of the columns that `within` names."""
    return [require_column(list(table), heading, "within") for heading in as_heading_list(within)]


def select_groups(table: pd.DataFrame, within: Any) -> list[pd.Series]:
    """Return the columns that `within` names."""
    return [table.iloc[:, j] for j in find_group_columns(table, within)]


def find_survey_column(table: pd.DataFrame, role: str, headings: Headings) -> int:
    """Return the position of the column for `role`, which a survey must have."""
    header = list(table.columns)
    position = find_column(header, *get_candidate_headings(role, headings))
    return require_column(header, headings.get(role, role), role) if position is None else position


def convert_nominations(
    table: pd.DataFrame, headings: Headings, survey: SurveyOptions, options: EdgeOptions
) -> LayerStack:
    """Convert a survey to arcs from each respondent to their nominees."""
    row_columns = {
        role: table.iloc[:, j] for role, j in find_row_roles(table, headings, survey).items()
    }
    ids = check_not_missing("source", row_columns.pop("source"))
    groups = select_groups(table, survey.within)
    respondents = qualify_names(ids, groups)
    respondent_keys = _build_keys([*groups, ids])
    if survey.is_wide:
        _check_unique_respondents(respondents, respondent_keys, row_columns.get("layer"))
    has_edge_headings = not survey.is_wide and survey.target == "target"
    if has_edge_headings or (not survey.is_wide and respondent_keys.has_duplicates):
        # With a row for each edge, the rules on unused columns and on Gephi's Type apply.
        edge_headings = {**headings, "target": survey.target}
        columns = extract_edge_columns(table, edge_headings, within=as_heading_list(survey.within))
        row_columns |= {role: columns[role] for role in columns.keys() & {"is_arc"}}
    elif not pd.api.types.is_list_like(survey.target):
        target = table.iloc[:, find_survey_column(table, "target", {"target": survey.target})]
        used_headings = [column.name for column in (ids, target, *groups, *row_columns.values())]
        check_single_target(
            ids, target, [cells for name, cells in table.items() if name not in used_headings]
        )

    if options.nodes is None:
        nodes = to_flat_index(respondents[~respondent_keys.duplicated()].to_numpy())
    else:
        nodes = as_names(options.nodes, "nodes")
    node_keys = _build_node_keys(nodes, len(groups))
    sources = find_positions(respondent_keys, node_keys)
    if (sources < 0).any():
        raise ValueError(
            f"The survey has respondents that are not in nodes=: "
            f"{format_names(respondents[sources < 0].array)}. Add them there, or drop their rows."
        )

    nominations = _stack_nominations(table, headings, survey)
    rows = nominations.index.to_numpy()
    nominees = nominations["name"].set_axis(table.index[rows])
    nominee_groups = [group.iloc[rows] for group in groups]
    targets, nodes, note = _match_nominees(
        nominees, nominee_groups, nodes, node_keys, survey, options
    )

    is_edge = targets >= 0
    rows = rows[is_edge]
    columns = {
        "source": _build_name_column(sources[rows], nodes, table.index[rows], "source"),
        "target": _build_name_column(targets[is_edge], nodes, table.index[rows], "target"),
    }
    columns |= {role: column.iloc[rows] for role, column in row_columns.items()}
    layers = None
    if isinstance(survey.target, Mapping):
        layers = as_names(list(survey.target), "The keys of target")
        layer_codes = nominations["layer"].to_numpy()[is_edge]
        columns["layer"] = _build_name_column(layer_codes, layers, table.index[rows], "layer")
    elif "layer" in row_columns:  # from all rows, so that a wave without nominations is kept
        _, layers = encode_layers([check_not_missing("layer", row_columns["layer"])], None)
    is_directed_by_default = not has_edge_headings and "is_arc" not in columns
    options = replace(
        options,
        nodes=nodes,
        layers=layers if options.layers is None else options.layers,
        directed=True if options.directed is None and is_directed_by_default else options.directed,
        repeats=options.repeats or ("once" if survey.is_wide else None),
        check_separators=False,
    )
    return convert_edges(columns, options)._replace(note=note)


def _match_nominees(
    nominees: pd.Series,
    groups: list[pd.Series],
    nodes: pd.Index,
    node_keys: pd.Index,
    survey: SurveyOptions,
    options: EdgeOptions,
) -> tuple[np.ndarray, pd.Index, str]:
    """Return each nominee's position or -1, the extended nodes, and a note on dropped nominees."""
    positions = find_positions(_build_keys([*groups, nominees]), node_keys)
    is_unknown = (positions < 0) & ~nominees.str.lower().isin(_EMPTY_MARKERS).to_numpy()
    if not is_unknown.any():
        return positions, nodes, ""
    node_ids = to_flat_index([name[-1] for name in nodes]) if groups else nodes
    _check_unknown_names(nominees[is_unknown], node_ids, survey.split)
    unknown_ids = _cast_to_id_dtype(nominees[is_unknown], node_ids)
    description = _describe_unknown_ids(unknown_ids, options.nodes is not None)
    if survey.unknown == "drop":
        return positions, nodes, f"Dropped {description}."
    if survey.unknown is None:
        raise ValueError(
            f"The table has {description}; the first is in {format_rows(unknown_ids, [0])}. Pass "
            'unknown="drop" to omit them, which also handles a nonresponse code, or '
            'unknown="keep" to add them as nodes.'
        )
    unknown_names = qualify_names(unknown_ids, [group[is_unknown] for group in groups])
    codes, new_names = unknown_names.factorize()
    positions[is_unknown] = len(nodes) + codes
    return positions, _append_names(nodes, to_flat_index(new_names)), ""


def find_row_roles(
    table: pd.DataFrame, headings: Headings, survey: SurveyOptions
) -> dict[str, int]:
    """Return the positions of the source, and of any weight and layer, which apply to a whole row.

    In a wide table a column "weight" describes the respondent, so only explicit headings are used.
    """
    if is_explicit("target_layer", headings) and headings["target_layer"] is not None:
        raise ValueError("target_layer= does not apply to a nomination survey.")
    positions = {"source": find_survey_column(table, "source", headings)}
    for role in ("weight", "layer"):
        if is_explicit(role, headings):
            if headings[role] is not None:
                positions[role] = find_survey_column(table, role, headings)
        elif not survey.is_wide:
            position = find_column(list(table.columns), *get_candidate_headings(role, headings))
            if position is not None:
                positions[role] = position
    if "layer" in positions and isinstance(survey.target, Mapping):
        raise ValueError("A dict as target= defines the layers, so layer= can't be used with it.")
    return positions


def _stack_nominations(
    table: pd.DataFrame, headings: Headings, survey: SurveyOptions
) -> pd.DataFrame:
    """Return each nominee's normalized name and layer number, indexed by the row's position."""
    column_frames = []
    for layer_number, layer_headings in enumerate(survey.targets_by_layer.values()):
        for heading in layer_headings:
            column = table.iloc[:, find_survey_column(table, "target", {"target": heading})]
            cells = column.reset_index(drop=True).astype(object).explode().dropna()
            names = pd.Series(as_text(pd.Index(cells, dtype=object)), cells.index, str)
            if isinstance(survey.split, str):
                names = names.str.split(survey.split, regex=False).explode()
            column_frames.append(
                pd.DataFrame({"name": _normalize_names(names), "layer": layer_number})
            )
    return pd.concat(column_frames)


def _normalize_names(names: pd.Series) -> pd.Series:
    """Return names as text without padding, with composed accents and with 7.0 as 7."""
    text = pd.Series(as_text(to_flat_index(names.to_numpy())), names.index, str)
    text = text.str.strip().str.normalize("NFC")
    is_float = text.str.fullmatch(_FLOAT_ID_PATTERN).to_numpy(bool)
    text[is_float] = [f"{float(name):.0f}" for name in text[is_float]]
    return text


def _build_keys(key_columns: Sequence[pd.Series]) -> pd.Index:
    """Join the columns of groups and ids into one text key for each row."""
    keys, *remaining_components = (pd.Index(_normalize_names(column)) for column in key_columns)
    for component in remaining_components:
        keys = keys + _KEY_SEPARATOR + component
    return keys


def _build_node_keys(nodes: pd.Index, group_count: int) -> pd.Index:
    """Return the keys of node names, which are tuples if there are groups."""
    key_columns = [pd.Series(nodes)]
    if group_count:
        if not all(isinstance(name, tuple) and len(name) == group_count + 1 for name in nodes):
            raise ValueError(
                f"With within=, nodes= must hold (group, id) tuples, not {format_names(nodes, 2)}. "
                "Read the node table with the same within=, or index it by those columns."
            )
        key_columns = [pd.Series(component) for component in zip(*nodes)]
    return as_names(_build_keys(key_columns), "nodes")


def _check_unique_respondents(
    respondents: pd.Series, keys: pd.Index, layers: pd.Series | None
) -> None:
    """Raise if a respondent has two rows in one layer."""
    layer_values = 0 if layers is None else layers.to_numpy()
    is_repeat = pd.DataFrame({"key": keys, "layer": layer_values}).duplicated().to_numpy()
    if is_repeat.any():
        raise ValueError(
            f"The respondent {format_names(respondents[is_repeat].array[:1])} has a second row: "
            f"{format_rows(respondents, is_repeat)}. If the ids restart in each group, specify "
            "that column with within=; if the rows are waves, specify the wave column with layer=."
        )


def _fold_name(name: str) -> str:
    """Remove letter case, leading zeros, and any brackets and quotes around `name`."""
    return name.strip(" []()\"'").casefold().lstrip("0")


def _check_unknown_names(names: pd.Series, node_ids: pd.Index, split: str | bool | None) -> None:
    """Raise if an unknown nominee may be a spelling variant or a list of known ids."""
    known_ids = set(_normalize_names(pd.Series(node_ids)))
    ids_by_folded_name = {folded: name for name in known_ids if (folded := _fold_name(name))}
    for name in names.unique():
        if name in known_ids:
            continue  # an id of another group
        if similar_id := ids_by_folded_name.get(_fold_name(name)):
            raise ValueError(
                f"The nominee {name!r} is unknown, but resembles the id {similar_id!r}. Use the "
                "same spelling or, if they are two nodes, list both in nodes=."
            )
        separator = find_list_separator(name, lambda token: _fold_name(token) in ids_by_folded_name)
        if split and separator:
            raise ValueError(
                f"With split={split!r}, the nominee {name!r} is still several names. Separate all "
                "names in the same way, and pass that separator as split=."
            )
        if split is None and (separator := separator or find_name_separator(name)):
            raise make_split_error(f"The nominee {name!r}", separator)


def _cast_to_id_dtype(names: pd.Series, node_ids: pd.Index) -> pd.Series:
    """Convert nominees' names to integers if both `names` and `node_ids` are integers."""
    if node_ids.dtype.kind == "i" and names.str.fullmatch(r"0|-?[1-9]\d{0,17}").all():
        return names.astype("int64")
    return names


def _append_names(nodes: pd.Index, new_names: pd.Index) -> pd.Index:
    """Append `new_names` to `nodes`, as text if their types differ."""
    if nodes.dtype != new_names.dtype:
        return as_text(nodes).append(as_text(new_names))
    return to_flat_index(nodes.append(new_names))


def _build_name_column(codes: np.ndarray, names: pd.Index, index: pd.Index, role: str) -> pd.Series:
    """Return the column `role` of an edge table, from positions in `names`."""
    return pd.Series(pd.Categorical.from_codes(codes, names), index, name=role)


def _describe_unknown_ids(names: pd.Series, has_roster: bool) -> str:
    """Count the nominations of unknown nodes, and list the most frequent names."""
    counts = names.value_counts()
    roster_description = "in nodes=" if has_roster else "respondents"
    return (
        f"{len(names):,} nomination(s) of {len(counts):,} id(s) that are not "
        f"{roster_description}: {format_names(counts.index)}"
    )


def convert_table(
    edges: Any, headings: Headings, survey: SurveyOptions, options: EdgeOptions
) -> LayerStack:
    """Convert an in-memory table, which is a survey or has a row for each edge."""
    table = as_edge_table(edges)
    if survey.is_survey:
        return convert_nominations(table, headings, survey, options)
    headings = {**headings, "target": survey.target}
    columns = extract_edge_columns(table, headings, within=as_heading_list(survey.within))
    if survey.within is not None:
        columns = qualify_endpoints(columns, select_groups(table, survey.within))
    return convert_edges(columns, options)
