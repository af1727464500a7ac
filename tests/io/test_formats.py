"""Edge lists without a header, multinet's files, and matrices."""

import gzip

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp

from pynetreg import read_network, read_nodes
from tests.io.arcs import add_reverse_arcs, get_arcs


@pytest.mark.parametrize(
    "text",
    [
        "1 2\n2 3\n",
        "# from to\n% more\n1\t2\n2\t3\n",
        "  1   2\n 2 \t3 \n",
        "1,2\n2,3",
        "1 2 \n2 3 \n",
    ],
)
def test_edgelist_keeps_its_first_edge(save_file, text):
    assert get_arcs(read_network(save_file(text), format="edgelist")) == add_reverse_arcs(
        {(1, 2): 1, (2, 3): 1}
    )


def test_multiplex_replaces_ids_with_labels(save_file):
    net = read_network(
        save_file(gzip.compress(b"2 1 2 0.5\n1 2 3 4\n"), "e.edges.gz"),
        format="multiplex",
        node_names=save_file("nodeID nodeLabel\n3 c\n1 a\n2 b\n4 isolate\n", "nodes.txt"),
        layer_names=save_file("layerID layerLabel\n1 work\n2 home\n", "layers.txt"),
        coupling=0,
    )
    assert (list(net.nodes), list(net.layers)) == (["c", "a", "b", "isolate"], ["work", "home"])
    assert get_arcs(net) == add_reverse_arcs(
        {("a", "home", "b", "home"): 0.5, ("b", "work", "c", "work"): 4}
    )


def test_id_without_label_raises(save_file):
    names = save_file("nodeID nodeLabel\n1 a\n2 b\n", "nodes.txt")
    with pytest.raises(ValueError, match=r"line 2: '3' is not an id in nodes\.txt"):
        read_network(save_file("1 1 2 1\n1 2 3 1\n"), format="multiplex", node_names=names)


def test_muxviz_adds_no_coupling(save_file):
    net = read_network(save_file("1 1 2 1 3\n2 1 2 2 0.5\n"), format="muxviz")
    assert get_arcs(net) == add_reverse_arcs({(1, 1, 2, 1): 3, (2, 1, 2, 2): 0.5})


@pytest.mark.parametrize(
    ("text", "format", "message"),
    [
        ("1 1 2 1\n", "muxviz", "these have 4 cells"),
        ("1 1 2 1 1\n", "multiplex", "these have 5 cells"),
        ("from to\na b\n", "edgelist", "line 1: .*skip=1"),
        ("i j\n1 2\n", "edgelist", "line 1: .*skip=1"),
        ("1 2\n2 3 1\n3 4 1\n", "edgelist", "line 1: expected 3 cells"),
        ("1 2\n", "ucinet", "format must be one of table, edgelist"),
        ("a,b,x,0.5\n", "mpx", "line 1: expected source,target,layer"),
        ("#EDGE\na,b,x\n", "mpx", "line 1: '#EDGE' is not a section"),
        (",a,b\na,0,1\nc,1,0\n", "matrix", "must name the same nodes"),
        ("0 2 1\n2 0 1\n", "matrix", "2 rows and 3 columns"),
        (",a,b\na,0,1\nb,x,0\n", None, "line 3: in column 'a', 'x' is not a number"),
        (
            f"%%MatrixMarket matrix coordinate real general\n{10**12} {10**12} 1\n1 2 1\n",
            None,
            "limit",
        ),
        (f"%%MatrixMarket matrix coordinate real general\n9 9 {10**12}\n1 2 1\n", None, "declares"),
    ],
)
def test_invalid_file_raises(save_file, text, format, message):
    with pytest.raises(ValueError, match=message):
        read_network(save_file(text), format=format)


MPX_TEXT = """-- who helps whom
#TYPE
multiplex
#LAYERS
lunch,UNDIRECTED
advice,DIRECTED,LOOPS
unused,UNDIRECTED
#ACTOR ATTRIBUTES
age,NUMERIC
#ACTORS
c,30
isolate,NA
a,40
b,50
#EDGE ATTRIBUTES
advice,Weight,NUMERIC
#EDGES
a,b,lunch
b,a,lunch
b, c, lunch
a,c,advice,2.5
"""


def test_mpx_reads_layers_directions_and_actors(save_file):
    path = save_file(MPX_TEXT, "firm.txt")
    net = read_network(path, coupling=0)
    lunch_arcs = add_reverse_arcs(
        {("a", "lunch", "b", "lunch"): 1, ("b", "lunch", "c", "lunch"): 1}
    )
    assert get_arcs(net) == lunch_arcs | {("a", "advice", "c", "advice"): 2.5}
    assert list(net.layers) == ["lunch", "advice", "unused"]
    assert list(net.nodes) == list(read_nodes(path).index) == ["c", "isolate", "a", "b"]
    np.testing.assert_array_equal(read_nodes(path)["age"], [30, np.nan, 40, 50])


@pytest.mark.parametrize("file_prefix", ["#TYPE multilayer\n#EDGES\n", ""])
def test_mpx_reads_inter_layer_edges(save_file, file_prefix):
    net = read_network(save_file(file_prefix + "a,x,b,x\nb,x,b,y\n", "e.mpx"))
    assert get_arcs(net) == add_reverse_arcs({("a", "x", "b", "x"): 1, ("b", "x", "b", "y"): 1})


@pytest.mark.parametrize(
    ("text", "format", "names"),
    [
        ('"","a","b","c"\n"a",0,1.5,0\n"b",0,0,2\n"c",0,0,0\n', None, "abc"),
        ("Flows\n;a;c;b\na;0;0;1,5\nb;0;2;0\nc;0;0;0\n", None, "abc"),
        (",A,B,C,\na,0,1.5,0,\nb,0,0,2,\nc,0,0,0,\n", None, "abc"),
        ("from,a,b,c\na,0,1.5,0\nb,0,0,2\nc,0,0,0\n", None, "abc"),
        ('"a" "b" "c"\n"a" 0 1.5 0\n"b" 0 0 2\n"c" 0 0 0\n', None, "abc"),
        ('"","V1","V2","V3"\n"1",0,1.5,0\n"2",0,0,2\n"3",0,0,0\n', None, [1, 2, 3]),
        (",X7,a.b,c\n7,0,1.5,0\na b,0,0,2\nc,0,0,0\n", None, ["7", "a b", "c"]),
        (",0,1,2\n0,0,1.5,0\n1,0,0,2\n2,0,0,0\n", None, [0, 1, 2]),
        ("a,b,c\n0,1.5,0\n0,0,2\n0,0,0\n", "matrix", "abc"),
        ("V1,V2,V3\n0,1.5,0\n0,0,2\n0,0,0\n", "matrix", [0, 1, 2]),
        ("a,0,1.5,0\nb,0,0,2\nc,0,0,0\n", "matrix", "abc"),
        ("0 1.5 0\n0 0 2\n0 0 0\n", "matrix", [0, 1, 2]),
    ],
)
def test_square_table_is_read_as_adjacency_matrix(save_file, text, format, names):
    a, b, c = names
    assert get_arcs(read_network(save_file(text), format=format)) == {(a, b): 1.5, (b, c): 2}


@pytest.mark.parametrize("name", ["A.npz", "A.mtx"])
@pytest.mark.parametrize(
    ("nodes", "endpoints"),
    [(None, (0, 1)), (["x", "y", "z"], ("x", "y")), ([3, 1, 2], (1, 2)), ([2, 1, 0], (0, 1))],
)
def test_nodes_option_names_sparse_matrix(tmp_path, name, nodes, endpoints):
    A = sp.csr_array([[0, 3, 0], [3, 0, 0], [0, 0, 0]])
    (sp.save_npz if name == "A.npz" else scipy.io.mmwrite)(tmp_path / name, A)
    net = read_network(tmp_path / name, nodes=nodes)
    assert get_arcs(net) == add_reverse_arcs({endpoints: 3})
    assert list(net.nodes) == (nodes or [0, 1, 2])


def test_edge_options_apply_to_matrix(save_file):
    path = save_file(",a,b\na,0,4\nb,0,0\n")
    assert list(read_network(path, nodes=["z", "b", "a"]).nodes) == ["z", "b", "a"]
    assert get_arcs(read_network(path, nodes=["z", "b", "a"])) == {("a", "b"): 4}
    assert get_arcs(read_network(path, nodes=["b", "a"], symmetrize="mean")) == add_reverse_arcs(
        {("a", "b"): 2}
    )
    assert get_arcs(read_network(path, directed=False)) == add_reverse_arcs({("a", "b"): 4})
    assert get_arcs(read_network(path, weight=None)) == {("a", "b"): 1}
    symmetric_path = save_file(",a,b\na,0,4\nb,4,0\n")
    assert get_arcs(read_network(symmetric_path, directed=True)) == add_reverse_arcs(
        {("a", "b"): 4}
    )
