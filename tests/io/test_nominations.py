"""Nomination surveys, from files and from in-memory tables alike."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pynetreg import Network, network_lm, read_network, read_nodes
from tests.io.arcs import add_reverse_arcs, get_arcs

FRIENDS_CSV = "id,weight,friend1,friend2\n3,61.5,1,2\n1,70,3,\n2,55,,\n4,80,,\n"
FRIEND_COLUMNS = {"source": "id", "target": ["friend1", "friend2"]}
FRIEND_ARCS = {(3, 1): 1, (3, 2): 1, (1, 3): 1}
VILLAGES_CSV = "village,id,age,t1,t2,a1\nx,1,30,2,0,2\nx,2,41,1,7,0\ny,2,25,1,1,0\ny,1,52,0,0,2\n"


@pytest.fixture(params=["text", "pandas", "polars", "pandas csv", "xlsx", "parquet", "dta"])
def read_survey(request, tmp_path):
    """Return a function that reads a CSV string after converting it to one form of table."""

    def read_as_form(text, **options):
        table = pd.read_csv(io.StringIO(text))
        path = tmp_path / f"survey.{request.param.split()[-1]}"
        match request.param:
            case "pandas":
                return Network.from_edges(table, **options)
            case "polars":
                return Network.from_edges(pl.read_csv(io.StringIO(text)), **options)
            case "text":
                path.write_text(text)
            case "pandas csv":  # writes 2.0 in a column with missing values
                table.to_csv(path, index=False, na_rep="NA")
            case "xlsx":
                table.to_excel(path, index=False)
            case "parquet":
                table.to_parquet(path)
            case "dta":
                table.to_stata(path, write_index=False)
        return read_network(path, **options)

    return read_as_form


def test_nominations_are_arcs_and_respondents_keep_their_order(read_survey):
    net = read_survey(FRIENDS_CSV, **FRIEND_COLUMNS)
    assert get_arcs(net) == FRIEND_ARCS
    assert list(net.nodes) == [3, 1, 2, 4]


def test_target_dict_defines_layers_within_groups(read_survey):
    targets = {"talk": ["t1", "t2"], "advice": "a1"}
    options = {"within": "village", "unknown": "drop", "coupling": 0}
    net = read_survey(VILLAGES_CSV, source="id", target=targets, **options)
    x1, x2, y2, y1 = net.nodes
    assert [x1, x2, y2, y1] == [("x", 1), ("x", 2), ("y", 2), ("y", 1)]
    arcs = [
        (x1, x2, "talk"),
        (x2, x1, "talk"),
        (y2, y1, "talk"),
        (x1, x2, "advice"),
        (y1, y2, "advice"),
    ]
    assert get_arcs(net) == {(u, layer, v, layer): 1 for u, v, layer in arcs}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"directed": False}, add_reverse_arcs(FRIEND_ARCS)),
        ({"symmetrize": "sum"}, add_reverse_arcs({(3, 1): 2, (3, 2): 1})),
        ({"repeats": "sum", "target": ["friend1", "friend1"]}, {(3, 1): 2, (1, 3): 2}),
        ({"weight": "Weight"}, {(3, 1): 61.5, (3, 2): 61.5, (1, 3): 70}),
        ({"nodes": [1, 2, 3, 4, 5]}, FRIEND_ARCS),
    ],
)
def test_edge_options_apply_to_survey(save_file, options, expected):
    assert get_arcs(read_network(save_file(FRIENDS_CSV), **FRIEND_COLUMNS | options)) == expected


def test_unknown_nominees_raise_unless_dropped_or_kept(read_survey):
    text = FRIENDS_CSV + "5,66,9,8\n6,66,9,\n"
    with pytest.raises(ValueError, match=r'3 nomination.* 2 id.*: 9, 8.*"drop".*"keep"'):
        read_survey(text, **FRIEND_COLUMNS)
    net = read_survey(text, **FRIEND_COLUMNS, unknown="drop")
    assert get_arcs(net) == FRIEND_ARCS
    note = "Dropped 3 nomination(s) of 2 id(s) that are not respondents: 9, 8."
    assert repr(net).endswith(f"\n{note}")
    assert note in net._repr_html_()
    assert "Dropped" not in repr(read_survey(text, **FRIEND_COLUMNS, unknown="keep"))
    net = read_survey(text, **FRIEND_COLUMNS, unknown="keep")
    assert get_arcs(net) == FRIEND_ARCS | {(5, 9): 1, (5, 8): 1, (6, 9): 1}


def test_cell_with_several_names_requires_split(read_survey):
    text = 'who,picks\nAna,"Bo, Cy"\nBo,Ana\nCy,Ana\n'
    columns = {"source": "who", "target": "picks"}
    with pytest.raises(ValueError, match=r"""'Bo, Cy'.*split=",".*split=False"""):
        read_survey(text, **columns)
    expected = add_reverse_arcs({("Ana", "Bo"): 1, ("Ana", "Cy"): 1})
    assert get_arcs(read_survey(text, **columns, split=",")) == expected
    assert "Bo, Cy" in read_survey(text, **columns, split=False, directed=True).nodes


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("id,friend1,friend2\n1,2,3\n2,3,1\n3,1,2\n", "friend1"),
        ("pupil,best,other\na,b,c\nb,c,a\nc,a,b\n", "best"),
    ],
)
def test_single_target_among_nomination_columns_raises(read_survey, text, target):
    source, *all_targets = text.partition("\n")[0].split(",")
    with pytest.raises(ValueError, match=rf"Pass target=\['{target}', .*or target=\['{target}'\]"):
        read_survey(text, source=source, target=target)
    assert len(get_arcs(read_survey(text, source=source, target=[target]))) == 3
    assert len(get_arcs(read_survey(text, source=source, target=all_targets))) == 6


def test_names_with_commas_need_no_option(save_file):
    path = save_file('source,target\nAna,"Acme, Inc."\nBo,"Acme, Inc."\n')
    assert list(read_network(path).nodes) == ["Acme, Inc.", "Ana", "Bo"]


def test_na_is_a_nominee_only_if_it_is_a_respondent(save_file):
    options = {"source": "id", "target": ["f"]}
    assert get_arcs(read_network(save_file("id,f\nZA,NA\nNA,\n"), **options)) == {("ZA", "NA"): 1}
    assert get_arcs(read_network(save_file("id,f\nZA,NA\nDE,ZA\n"), **options)) == {("DE", "ZA"): 1}


def test_large_ids_with_nulls_are_not_rounded():
    ids = [2**53 + 1, 2**53 + 2, 2**53 + 3]
    table = pl.DataFrame({"id": ids, "f": [ids[2], None, ids[0]]})
    net = Network.from_edges(table, source="id", target=["f"])
    assert get_arcs(net) == add_reverse_arcs({(ids[0], ids[2]): 1})


def test_list_cells_hold_several_nominees():
    table = pl.DataFrame({"id": [1, 2, 3], "friends": [[2, 3], [], None]})
    net = Network.from_edges(table, source="id", target=["friends"])
    assert get_arcs(net) == {(1, 2): 1, (1, 3): 1}


def test_repeated_respondent_requires_within_or_layer(save_file):
    path = save_file("wave,id,f\n1,a,b\n1,b,\n2,a,\n2,b,a\n")
    with pytest.raises(ValueError, match=r"'a' has a second row: line 4, 5.*within=.*layer="):
        read_network(path, source="id", target=["f"])
    net = read_network(path, source="id", target=["f"], layer="wave", coupling=0)
    assert get_arcs(net) == {("a", 1, "b", 1): 1, ("b", 2, "a", 2): 1}


def test_within_applies_to_edge_table(read_survey):
    net = read_survey("school,from,to\n7,1,2\n8,1,2\n", within="school")
    assert get_arcs(net) == add_reverse_arcs({((7, 1), (7, 2)): 1, ((8, 1), (8, 2)): 1})


def test_node_table_with_within_aligns_with_network(save_file):
    path = save_file(VILLAGES_CSV)
    options = {"source": "id", "target": ["t1", "t2"], "within": "village", "unknown": "drop"}
    net = read_network(path, nodes=path, **options)
    for table in read_nodes(path, within="village"), pd.read_csv(path).set_index(["village", "id"]):
        fit = network_lm("age ~ degree()", table[::-1], net, direction="out")
        np.testing.assert_allclose(fit.params, [52, 32 - 52])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"unknown": "ignore"}, "unknown must be"),
        ({"split": True}, "split must be"),
        ({"target": []}, "at least one column"),
        ({"target": ["friend1", "friend9"]}, "no column 'friend9'"),
        ({"within": "town"}, "no column 'town'.*within="),
        ({"target": {"x": "friend1"}, "layer": "weight"}, "defines the layers"),
        ({"target_layer": "weight"}, "does not apply"),
        ({"nodes": [1, 2, 3]}, "respondents that are not in nodes=: 4"),
        ({"within": "weight", "nodes": [1, 2, 3, 4]}, "tuples"),
    ],
)
def test_invalid_options_raise(save_file, options, message):
    with pytest.raises(ValueError, match=message):
        read_network(save_file(FRIENDS_CSV), **FRIEND_COLUMNS | options)


@pytest.mark.parametrize("options", [{"split": ","}, {"within": "g"}, {"unknown": "drop"}])
def test_survey_options_raise_on_graph_file(save_file, options):
    with pytest.raises(ValueError, match=r"appl(y|ies) only to"):
        read_network(save_file("*Vertices 2\n*Arcs\n1 2\n", "g.net"), **options)


@pytest.mark.parametrize("options", [{"unknown": "drop"}, {"nodes": ["Ana", "Bo", "Cy"]}])
def test_missing_split_raises_despite_other_options(save_file, options):
    path = save_file('who,picks\nAna,"Bo, Cy"\nBo,Ana\nCy,Ana\n')
    with pytest.raises(ValueError, match='split=","'):
        read_network(path, source="who", target="picks", **options)


def test_survey_without_options_recommends_target_list(read_survey):
    with pytest.raises(ValueError, match="target= takes a list"):
        read_survey("student,friend1,friend2\na,b,c\nb,a,\nc,,\n")


@pytest.mark.parametrize("options", [{"unknown": "drop"}, {"split": ","}])
def test_second_nomination_column_raises_despite_other_options(read_survey, options):
    with pytest.raises(ValueError, match="'friend2' may hold nominations"):
        read_survey(FRIENDS_CSV, source="id", target="friend1", **options)


@pytest.mark.parametrize("unknown", [None, "drop", "keep"])
@pytest.mark.parametrize(
    ("text", "split", "message"),
    [
        ("id,f\n001,2\n002,1\n", None, "'2' is unknown, but resembles the id '002'"),
        ("id,f\nAl,bo\nBo,Al\n", None, "resembles the id 'Bo'"),
        ('id,f\n1,"[2, 3]"\n2,[]\n3,[]\n', ",", "resembles the id '2'"),
        ('id,f\n1,"2;3"\n2,"1,3"\n3,\n', ",", "'2;3' is still several names"),
        ('id,f\n1,"2,3"\n2,"1, 3"\n3,\n', ", ", "'2,3' is still several names"),
    ],
)
def test_variant_of_respondent_id_raises_for_any_unknown_option(
    save_file, text, split, message, unknown
):
    with pytest.raises(ValueError, match=message):
        read_network(save_file(text), source="id", target=["f"], split=split, unknown=unknown)


def test_similar_ids_listed_in_nodes_are_distinct(save_file):
    path = save_file("id,f\nAl,bo\nBo,\n")
    net = read_network(path, source="id", target=["f"], nodes=["Al", "Bo", "bo"])
    assert get_arcs(net) == {("Al", "bo"): 1}


@pytest.mark.parametrize("target", ["picks", ["picks"]])
@pytest.mark.parametrize("conjunction", ["/", "&", " and "])
def test_conjunction_of_respondents_requires_split(save_file, conjunction, target):
    path = save_file(f"who,picks\nAna,Bo{conjunction}Cy\nBo,Ana\nCy,Ana\n")
    with pytest.raises(ValueError, match=f'split="{conjunction}"'):
        read_network(path, source="who", target=target)
    net = read_network(path, source="who", target=target, split=conjunction)
    assert get_arcs(net) == add_reverse_arcs({("Ana", "Bo"): 1, ("Ana", "Cy"): 1})


def test_edge_table_rules_apply_with_unknown_option(read_survey):
    options = {"nodes": list("abc"), "unknown": "drop"}
    text = "source,target,value\na,b,3\nb,c,5\nb,z,2\n"
    with pytest.raises(ValueError, match="weight='value'"):
        read_survey(text, **options)
    expected = add_reverse_arcs({("a", "b"): 3, ("b", "c"): 5})
    assert get_arcs(read_survey(text, weight="value", **options)) == expected
    mixed_direction_csv = "source,target,Type\na,b,Undirected\nb,c,Directed\nb,z,Directed\n"
    assert get_arcs(read_survey(mixed_direction_csv, **options)) == {
        ("a", "b"): 1,
        ("b", "a"): 1,
        ("b", "c"): 1,
    }


def test_wave_without_nominations_is_empty_layer(read_survey):
    net = read_survey(
        "wave,id,f\n1,1,2\n1,2,\n2,1,\n2,2,\n", source="id", target=["f"], layer="wave"
    )
    assert list(net.layers) == [1, 2]


def test_stata_missing_code_is_not_nominee(save_file):
    net = read_network(save_file("id,f\n1,2\n2,.a\n"), source="id", target=["f"], unknown="keep")
    assert list(net.nodes) == [1, 2]


def test_labels_of_missing_codes_may_differ_between_columns(tmp_path):
    table = pd.DataFrame({"id": [1, 2], "f1": [2, -9], "f2": [-9, 1], "f3": np.nan})
    labels = {"id": {1: "Ann", 2: "Bo"}, "f1": {-9: "refused"}, "f2": {-9: "nobody"}}
    table.to_stata(path := tmp_path / "survey.dta", write_index=False, value_labels=labels)
    net = read_network(path, source="id", target=["f1", "f2", "f3"], unknown="drop")
    assert get_arcs(net) == add_reverse_arcs({("Ann", "Bo"): 1})
