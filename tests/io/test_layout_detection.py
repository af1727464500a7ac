"""Layout detection of ambiguous tables, and the options that the error messages recommend."""

import io
import re
from zipfile import ZipFile

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest
from numpy.testing import assert_array_equal

from pynetreg import Network, degree, read_network, read_nodes
from pynetreg.data.covariates import build_covariate_matrix
from tests.io.arcs import add_reverse_arcs, get_arcs

PATH_ARCS = add_reverse_arcs({("a", "b"): 1, ("b", "c"): 1})
REPEATED_LABELS = {1: "Smith", 2: "Smith", 3: "Li"}


@pytest.fixture(params=["file", "DataFrame", "parquet"])
def read_text(request, save_file, tmp_path):
    """Return a function from a CSV string to its network, through one form of table."""

    def read_as_form(text, **options):
        if request.param == "file":
            return read_network(save_file(text), **options)
        table = pd.read_csv(io.StringIO(text))
        if request.param == "DataFrame":
            return Network.from_edges(table, **options)
        table.to_parquet(tmp_path / "edges.parquet")
        return read_network(tmp_path / "edges.parquet", **options)

    return read_as_form


def test_undirected_sum_adds_reverse_rows(read_text):
    expected = add_reverse_arcs({("u", "v"): 2, ("v", "w"): 1})
    text = "Source,Target\nu,v\nv,u\nv,w\n"
    assert get_arcs(read_text(text, directed=False, repeats="sum")) == expected
    text_with_type = "Source,Target,Type\nu,v,Undirected\nv,u,Undirected\nv,w,Undirected\n"
    assert get_arcs(read_text(text_with_type, repeats="sum")) == expected


def test_unused_numeric_column_raises(read_text):
    text = "source,target,value\na,b,1\nb,c,2\n"
    with pytest.raises(ValueError, match=r"weight='value'.*weight=None.*Network\.from_edges"):
        read_text(text)
    assert get_arcs(read_text(text, weight="value"))["b", "c"] == 2
    assert get_arcs(read_text(text, weight=None)) == PATH_ARCS


@pytest.mark.parametrize(
    ("true", "false"),
    [("TRUE", "FALSE"), ("true", "False"), ("T", "F"), ("Yes", " no"), ("Y", "N")],
)
def test_unused_boolean_column_raises(read_text, true, false):
    text = f"source,target,tie\na,d,{false}\na,b,{true}\nb,c,{true}\n"
    with pytest.raises(ValueError, match=r"yes/no entries in 'tie'.*weight='tie'.*weight=None"):
        read_text(text)
    for net in read_text(text, weight="tie"), read_text(text.replace("tie", "weight")):
        assert get_arcs(net) == PATH_ARCS
        assert list(net.nodes) == list("abcd")
    assert len(read_text(text, weight=None).edges()) == 3


@pytest.mark.parametrize(
    "cells", [("TRUE", "", "FALSE"), ("yes", "", "yes"), ("yes", "refused", "no")]
)
def test_boolean_column_with_nonresponse_raises(read_text, cells):
    text = "source,target,tie\na,b,{}\nb,c,{}\nc,d,{}\n".format(*cells)
    with pytest.raises(ValueError, match="yes/no entries in 'tie'"):
        read_text(text)
    with pytest.raises(ValueError, match=r"all true or false.* (line 3|row [12])\b"):
        read_text(text, weight="tie")


def test_false_entry_is_found_after_many_true_ones(read_text):
    rows = "".join(f"{k},{k + 1},{k < 1500}\n" for k in range(1501))
    with pytest.raises(ValueError, match="yes/no entries"):
        read_text("from,to,tie\n" + rows)


@pytest.mark.parametrize("dtype", [bool, "boolean", object, "category", str])
def test_boolean_column_of_any_dtype_raises_for_adjacency_argument(dtype):
    table = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"], "tie": [True, False]})
    table = table.astype({"tie": dtype})
    with pytest.raises(ValueError, match="yes/no entries"):
        degree(table)
    assert len(Network.from_edges(table, weight="tie").edges()) == 1


@pytest.mark.parametrize("cells", [("TRUE", "TRUE"), ("F", "M"), ("no", "se")])
def test_constant_or_non_boolean_column_is_ignored(read_text, cells):
    assert get_arcs(read_text("source,target,z\na,b,{}\nb,c,{}\n".format(*cells))) == PATH_ARCS


def test_boolean_attribute_of_graph_file_is_ignored(tmp_path):
    graph = nx.Graph([("a", "b", {"selected": True}), ("b", "c", {"selected": False})])
    nx.write_graphml(graph, path := tmp_path / "graph.graphml")
    assert get_arcs(read_network(path)) == PATH_ARCS


def test_unused_numeric_column_raises_for_adjacency_argument():
    with pytest.raises(ValueError, match=r"Network\.from_edges"):
        degree(pd.DataFrame({"source": ["a"], "target": ["b"], "value": [3]}))


@pytest.mark.parametrize(
    "text",
    [
        "source,target,Id\na,b,7\nb,c,9\n",
        ",source,target\n5,a,b\n8,b,c\n",
        "X,source,target,note,empty\n1,a,b,x,\n2,b,c,4,\n",
        "sender,receiver\na,b\nb,c\n",
        "Ego ID,Alter ID,note\na,b,x\nb,c,y\n",
        '"","ego","alter"\n"1","a","b"\n"2","b","c"\n',
        "name1,name2\na,b\nb,c\n",
        "giver,taker,weight\na,b,1\nb,c,1\n",
    ],
)
def test_endpoints_are_found_without_options(read_text, text):
    assert get_arcs(read_text(text)) == PATH_ARCS


@pytest.mark.parametrize(
    "header", ["i,j", "V1,V2", "sender,receiver", "node_1,node_2", "id1,id2", "actorA,actorB"]
)
def test_first_two_numeric_columns_are_endpoints(read_text, header):
    assert get_arcs(read_text(f"{header}\n1,2\n2,3\n3,4\n")) == add_reverse_arcs(
        {(1, 2): 1, (2, 3): 1, (3, 4): 1}
    )


@pytest.mark.parametrize(
    "text",
    [
        "ego,alter,broker\na,b,c\nb,c,a\n",
        "wave,ego,alter\n1,1,2\n1,2,3\n",
        "day,kind,ego,alter\n1,x,a,b\n2,y,b,c\n",
        "id,ego,alter\n1,1,2\n2,2,3\n",
    ],
)
def test_ambiguous_endpoints_raise(read_text, text):
    with pytest.raises(ValueError, match="source="):
        read_text(text)
    assert len(read_text(text, source="ego", target="alter", weight=None).edges()) == 2


@pytest.mark.parametrize(
    "text", ["ann,bo\ncy,di\ndi,ed\n", "n1,n2\nn3,n4\nn4,n5\n", "Egon,Tom\nAl,Bo\nBo,Cy\n"]
)
def test_first_edge_is_not_parsed_as_header(save_file, text):
    with pytest.raises(ValueError, match="no header"):
        read_network(save_file(text))
    assert len(read_network(save_file(text), format="edgelist").edges()) == 3


@pytest.mark.parametrize("n", [3, 5, 7, 130])
@pytest.mark.parametrize("header", [False, True, "names"])
def test_square_matrix_without_row_names_is_detected(save_file, n, header):
    A = np.random.default_rng(n).integers(1, 4, (n, n)) * (1 - np.eye(n, dtype=int))
    table = pd.DataFrame(A, columns=[f"p{k}" for k in range(n)] if header == "names" else None)
    net = read_network(save_file(table.to_csv(index=False, header=bool(header))))
    assert_array_equal(net.supra().toarray(), A)
    assert list(net.nodes) == list(table.columns)


def test_missing_matrix_row_requires_unknown_option(save_file):
    path = save_file(",a,b,c\na,0,1,1\nb,NA,NA,NA\nc,1,1,0\n")
    with pytest.raises(ValueError, match=r"""row of 'b' is missing.*unknown="keep".*"drop\""""):
        read_network(path)
    respondent_arcs = add_reverse_arcs({("a", "c"): 1})
    assert get_arcs(read_network(path, unknown="drop")) == respondent_arcs
    assert "Dropped 1 node(s) whose row is missing: 'b'." in repr(
        read_network(path, unknown="drop")
    )
    all_arcs = respondent_arcs | {("a", "b"): 1, ("c", "b"): 1}
    assert get_arcs(read_network(path, unknown="keep")) == all_arcs
    unlabeled_path = save_file("0 1 1\nNA NA NA\n1 1 0\n")
    assert (
        get_arcs(read_network(unlabeled_path, unknown="drop", nodes=list("abc"))) == respondent_arcs
    )


def test_node_table_without_ids_preserves_row_order(save_file):
    nodes = read_nodes(save_file("age pay\n40.58 4.7\n31.2 5.1\n"))
    pd.testing.assert_frame_equal(nodes, pd.DataFrame({"age": [40.58, 31.2], "pay": [4.7, 5.1]}))
    path = save_file("female,pay\n0,4.7\n1,5.1\n0,3.9\n")
    with pytest.raises(ValueError, match='node=""'):
        read_nodes(path)
    assert read_nodes(path, node="")["female"].to_dict() == {0: 0, 1: 1, 2: 0}


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("1\t2\t5 100\n", {(1, 2): 5}),
        ("1 2\n2\t3 4\n3 1  2\t100\n", {(1, 2): 1, (2, 3): 4, (3, 1): 2}),
    ],
)
def test_konect_splits_at_any_whitespace(save_file, rows, expected):
    assert get_arcs(read_network(save_file("% asym posweighted\n" + rows))) == expected


def test_edge_list_never_joins_numbers_across_space(save_file):
    with pytest.raises(ValueError, match="these have 4 cells"):
        read_network(save_file("1\t2\t5 100\n"), format="edgelist")


def test_parquet_ids_with_nulls_are_not_rounded(tmp_path):
    ids = [2**53 + k for k in range(4)]
    path = tmp_path / "edges.parquet.gzip"
    pl.DataFrame({"from": ids[:3], "to": [ids[1], ids[3], None]}).write_parquet(path)
    net = read_network(path)
    assert list(net.nodes) == ids
    assert get_arcs(net) == add_reverse_arcs({(ids[0], ids[1]): 1, (ids[1], ids[3]): 1})


def test_polars_factors_have_same_levels_in_parquet_and_memory(tmp_path):
    columns = {"node": list("pqrs"), "c": list("zaza"), "e": list("azaz")}
    table = pl.DataFrame(columns, schema_overrides={"c": pl.Categorical, "e": pl.Enum(["z", "a"])})
    table.write_parquet(tmp_path / "nodes.parquet")
    for covariates in table, read_nodes(tmp_path / "nodes.parquet"):
        assert build_covariate_matrix(covariates, None, drop_first=True).columns == [
            "c[T.z]",
            "e[T.a]",
        ]


def test_excel_formula_without_saved_value_raises(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [["node", "x", "double"], ["a", 1, "=2*B2"], ["b", 2, "=2*B3"]]:
        workbook.active.append(row)
    for row in [["from", "to"], ["a", "b"]]:
        (workbook["ties"] if "ties" in workbook else workbook.create_sheet("ties")).append(row)
    workbook.save(path := tmp_path / "book.xlsx")
    with pytest.raises(ValueError, match="'C2', 'C3' of sheet 'Sheet' have no saved values"):
        read_nodes(path)
    assert read_network(path).n_nodes == 2

    # A spreadsheet program saves each formula's value beside it.
    with ZipFile(path) as input_archive, ZipFile(tmp_path / "saved.xlsx", "w") as output_archive:
        for name in input_archive.namelist():
            content = input_archive.read(name)
            for cell, value in (b"B2", b"2"), (b"B3", b"4"):
                content = re.sub(
                    rb"(%b</f>)<v(?: ?/>|></v>)" % cell, rb"\1<v>%b</v>" % value, content
                )
            output_archive.writestr(name, content)
    assert read_nodes(tmp_path / "saved.xlsx")["double"].to_dict() == {"a": 2, "b": 4}


def test_matrix_market_reads_unsigned_integers(save_file):
    text = "%%MatrixMarket matrix coordinate unsigned-integer general\n2 2 1\n1 2 3\n"
    assert get_arcs(read_network(save_file(text))) == {(0, 1): 3}


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ({"ego": REPEATED_LABELS, "alter": REPEATED_LABELS}, [(1, 2), (2, 3)]),
        ({"ego": {1: "Ann", 2: "Bo"}}, [(1, 2), (2, 3)]),
        ({"ego": {1: "a", 2: "b"}, "alter": {2: "c", 3: "a"}}, [("a", "c"), ("b", "a")]),
    ],
)
def test_value_labels_neither_merge_nor_split_nodes(tmp_path, write, labels, expected):
    path = tmp_path / f"ties.{write.__name__[-3:]}"
    write(pd.DataFrame({"ego": [1, 2], "alter": [2, 3]}), path, variable_value_labels=labels)
    assert get_arcs(read_network(path, directed=True)) == dict.fromkeys(expected, 1)


def test_ids_with_repeated_labels_keep_their_codes(tmp_path):
    labels = {"id": {1: "Smith", 2: "Smith"}}
    path = tmp_path / "people.dta"
    pd.DataFrame({"id": [1, 2], "age": [30, 40]}).to_stata(
        path, write_index=False, value_labels=labels
    )
    assert read_nodes(path)["age"].to_dict() == {1: 30, 2: 40}


def test_small_square_table_of_ids_requires_format(tmp_path):
    pd.DataFrame({"i": [1, 2], "j": [2, 3]}).to_parquet(path := tmp_path / "square.parquet")
    with pytest.raises(ValueError, match='format="edgelist" or format="matrix"'):
        read_network(path)
    assert list(read_network(path, format="edgelist").nodes) == [1, 2, 3]
    assert list(read_network(path, format="matrix").nodes) == ["i", "j"]


@pytest.mark.parametrize("text", [",x,y\nAnn,1,2\nBo,2,3\nCy,3,1\n", "x,y\n0,1\n1,1\n1,0\n"])
def test_table_of_variables_is_rejected_as_edge_table(read_text, text):
    with pytest.raises(ValueError, match="source="):
        read_text(text)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (",a,b,Total\na,0,1,1\nb,2,0,2\nTotal,2,1,3\n", {}),
        (",x,y,Sum\na,0,1,1\nb,2,1,3\n", {"format": "incidence"}),
        ("id,age,f\na,30,b\nb,40,\nTotal,70,\n", {"source": "id", "target": ["f"]}),
    ],
)
def test_totals_margin_raises(save_file, text, options):
    with pytest.raises(ValueError, match="holds the totals"):
        read_network(save_file(text), **options)


def test_receiver_before_sender_keeps_direction(read_text):
    assert get_arcs(read_text("receiver,sender,weight\na,b,2\n", directed=True)) == {("b", "a"): 2}


def test_square_edge_table_with_weight_heading_is_not_matrix(save_file):
    rows = "".join(f"{k},{k + 1},2,50,60,70\n" for k in range(6))
    assert list(read_network(save_file("i,j,weight,a,b,c\n" + rows)).nodes) == list(range(7))


@pytest.mark.parametrize(
    "text",
    [
        "age,tenure\n40,3\n25,25\n33,7\n",
        "x1,x2\n1,2\n2,3\n4,1\n",
        "x1,x2,weight\n1,2,5\n2,3,6\n4,1,9\n5,2,1\n",
        "wave1_score,wave2_score\n1,2\n2,3\n4,1\n",
        "test_a,test_b\n1,2\n2,3\n4,1\n",
        "a,b\n1,2\n2,3\n4,1\n",
        "student,grade\n1,3\n2,3\n3,4\n",
        "person,club,weight\n1,1,3\n2,1,4\n3,2,1\n3,1,1\n",
    ],
)
def test_numeric_columns_with_shared_value_are_not_inferred_as_endpoints(read_text, text):
    with pytest.raises(ValueError, match="source="):
        read_text(text)
    source, target = text.partition("\n")[0].split(",")[:2]
    assert len(read_text(text, source=source, target=target).edges()) == text.count("\n") - 1


@pytest.mark.parametrize("header", ["to_id,from_id", "cited_paper,citing_paper", "borrower,lender"])
@pytest.mark.parametrize("names", ["ab", (1, 2)])
def test_reversed_pair_of_headings_keeps_direction(read_text, header, names):
    net = read_text(f"{header}\n{names[0]},{names[1]}\n", directed=True)
    assert get_arcs(net) == {(names[1], names[0]): 1}


@pytest.mark.parametrize(
    "cells", [("3", "x", "4"), ("3", "-", "4"), ("$3", "$4", "$5"), ("3%",) * 3]
)
def test_unused_column_of_mostly_numbers_raises(read_text, cells):
    with pytest.raises(ValueError, match="numbers in 'value'"):
        read_text("source,target,value\na,b,{}\nb,c,{}\nc,d,{}\n".format(*cells))


def test_unused_numbers_without_heading_raise(save_file):
    path = save_file("source,target,\na,b,3\nb,c,5\n")
    with pytest.raises(ValueError, match="weight=''"):
        read_network(path)
    assert get_arcs(read_network(path, weight=""))["b", "c"] == 5


def test_sequential_edge_attribute_is_not_treated_as_row_number(save_file):
    nodes = "".join(f'node [ id {k} label "n{k}" x "{k + 1}e-05" ] ' for k in range(3))
    edges = "edge [ source 0 target 1 value 1 ] edge [ source 1 target 2 value 2 ]"
    path = save_file(f"graph [ {nodes}{edges} ]", "graph.gml")
    with pytest.raises(ValueError, match="weight='value'"):
        read_network(path)
    assert read_nodes(path)["x"].tolist() == [1e-5, 2e-5, 3e-5]


def test_edgelist_format_reads_parquet_columns_in_order(tmp_path):
    table = pd.DataFrame({"child": [1, 2, 3], "mother": [4, 5, 6], "visits": [7, 8, 9]})
    table.to_parquet(path := tmp_path / "square.parquet")
    net = read_network(path, format="edgelist", directed=True)
    assert get_arcs(net) == {(1, 4): 7, (2, 5): 8, (3, 6): 9}
