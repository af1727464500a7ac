"""Two-mode networks from incidence matrices."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.io
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from pynetreg import Network, read_network

INCIDENCE_MATRIX = np.array([[1, 0], [2, 1], [0, 1]])
EXPECTED_MATRIX = np.block(
    [[np.zeros((3, 3)), INCIDENCE_MATRIX], [INCIDENCE_MATRIX.T, np.zeros((2, 2))]]
)
NODE_NAMES = ["Ann", "Bo", "Cy", "chess", "choir"]
MEMBER_TABLE = pd.DataFrame(INCIDENCE_MATRIX, NODE_NAMES[:3], NODE_NAMES[3:])


def assert_matches_expected_network(net, nodes):
    assert_array_equal(net.supra().toarray(), EXPECTED_MATRIX)
    assert list(net.nodes) == list(nodes)


@pytest.mark.parametrize(
    ("matrix", "nodes"),
    [
        (INCIDENCE_MATRIX, range(5)),
        (INCIDENCE_MATRIX.tolist(), range(5)),
        (sp.csc_array(INCIDENCE_MATRIX), range(5)),
        (pd.DataFrame(INCIDENCE_MATRIX), range(5)),
        (MEMBER_TABLE, NODE_NAMES),
        (MEMBER_TABLE.reset_index(names="person"), NODE_NAMES),
        (pl.from_pandas(MEMBER_TABLE.reset_index(names="node")), NODE_NAMES),
        (
            pd.DataFrame(INCIDENCE_MATRIX, [1, 2, 3], [1, 2]),
            ["row:1", "row:2", "row:3", "column:1", "column:2"],
        ),
    ],
)
def test_from_incidence_lists_rows_then_columns(matrix, nodes):
    assert_matches_expected_network(Network.from_incidence(matrix), nodes)


def test_from_incidence_names_unnamed_nodes():
    assert_matches_expected_network(
        Network.from_incidence(INCIDENCE_MATRIX, nodes=NODE_NAMES), NODE_NAMES
    )


@pytest.mark.parametrize(
    ("text", "nodes"),
    [
        (",chess,choir\nAnn,1,0\nBo,2,1\nCy,0,1\n", NODE_NAMES),
        ("Clubs\nperson;chess;choir\nAnn;1;\nBo;2;1\nCy;;1\n", NODE_NAMES),
        ('"chess" "choir"\n"Ann" 1 0\n"Bo" 2 1\n"Cy" 0 1\n', NODE_NAMES),
        ("id,chess,choir\n7,1,0\n8,2,1\n9,0,1\n", ["7", "8", "9", "chess", "choir"]),
        (",10,20\n7,1,0\n8,2,1\n9,0,1\n", [7, 8, 9, 10, 20]),
        ("name,10,20\nAnn,1,0\nBo,2,1\nCy,0,1\n", ["Ann", "Bo", "Cy", "10", "20"]),
        ("1 0\n2 1\n0 1\n", range(5)),
    ],
)
def test_text_layouts_give_same_network(save_file, text, nodes):
    assert_matches_expected_network(read_network(save_file(text), format="incidence"), nodes)


def test_binary_formats_give_same_network(tmp_path):
    MEMBER_TABLE.to_excel(tmp_path / "named.xlsx")
    MEMBER_TABLE.to_parquet(tmp_path / "named.parquet")
    MEMBER_TABLE.to_stata(tmp_path / "named.dta")
    scipy.io.mmwrite(tmp_path / "sparse.mtx", sp.coo_array(INCIDENCE_MATRIX))
    scipy.io.mmwrite(tmp_path / "dense.mtx", INCIDENCE_MATRIX)
    scipy.io.savemat(tmp_path / "dense.mat", {"M": INCIDENCE_MATRIX})
    sp.save_npz(tmp_path / "sparse.npz", sp.csr_array(INCIDENCE_MATRIX))
    for path in tmp_path.iterdir():
        nodes = NODE_NAMES if path.stem == "named" else range(5)
        assert_matches_expected_network(read_network(path, format="incidence"), nodes)


def test_incidence_options_are_applied_or_rejected(save_file):
    path = save_file(MEMBER_TABLE.to_csv())
    with pytest.raises(ValueError, match='format="incidence"'):
        read_network(path)
    unweighted = read_network(path, format="incidence", weight=None, nodes=NODE_NAMES[::-1])
    assert_array_equal(unweighted.supra().toarray(), EXPECTED_MATRIX[::-1, ::-1] > 0)
    with pytest.raises(ValueError, match="one undirected layer"):
        read_network(path, format="incidence", directed=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",x,y\na,1,0\nb,,1\n", "missing .* from node 'b' to node 'x'"),
        ("pupil,x,y\n1,1,0\n2,3,1\n3,0,1\n", "'pupil' may hold ids or weights"),
        ("person,10,20\nAnn,1,0\nBo,2,1\n", "may be the header or the first node"),
        ("pupil,x,y\n101,1,0\n102,1,1\n102,0,1\n", "'pupil' may hold ids or weights"),
        ("x,y,pupil\n1,0,103\n1,1,101\n0,1,102\n", "'pupil' may hold ids or weights"),
        ("x,id,y\n3,7,0\n1,8,2\n", "'id' may hold ids or weights"),
        ("101,3,0\n102,1,1\n103,0,2\n", "first column may hold ids or weights"),
        ("person,2002,2001\nAnn,3,0\nBo,2,1\n", "may be the header or the first node"),
        (",x,y\na,1,0\na,0,1\n", "'a' is listed already"),
    ],
)
def test_ambiguous_table_raises(save_file, text, message):
    with pytest.raises(ValueError, match=message):
        read_network(save_file(text), format="incidence")


@pytest.mark.parametrize("heading", ["id", "student"])
def test_numeric_ids_name_rows_in_file_and_memory(save_file, heading):
    table = pd.DataFrame({heading: [103, 101, 102], "chess": [1, 1, 0], "choir": [0, 1, 1]})
    path = save_file(table.to_csv(index=False))
    table.to_parquet(path.with_suffix(".parquet"))
    for net in (
        Network.from_incidence(table),
        read_network(path, format="incidence"),
        read_network(path.with_suffix(".parquet"), format="incidence"),
    ):
        assert list(net.nodes) == ["103", "101", "102", "chess", "choir"]
        assert_array_equal(net.supra().toarray()[:3, 3:], table[["chess", "choir"]])


@pytest.mark.parametrize(
    "text",
    [
        "person,2002,2001\nAnn,1,0\nBo,1,1\nCy,0,1\n",
        "person,12,11\n7,1,0\n8,1,1\n9,0,1\n",
        "101,1,0\n102,1,1\n103,0,1\n",
    ],
)
def test_numeric_names_are_not_parsed_as_weights(save_file, text):
    A = read_network(save_file(text), format="incidence").supra().toarray()
    assert_array_equal(A[:3, 3:], [[1, 0], [1, 1], [0, 1]])
