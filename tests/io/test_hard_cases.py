"""Inputs that have broken other network libraries."""

import pytest
from numpy.testing import assert_array_equal

import pynetreg as pn
from pynetreg import Network
from tests.hard_cases import SQRT_HALF
from tests.support import PUBLISHED_DATA_DIRECTORY, skip_or_fail


def test_node_names_in_files_are_preserved_verbatim(tmp_path):
    (tmp_path / "edges.csv").write_text("source,target\nNA,007\n007,1e3\n")
    (tmp_path / "nodes.csv").write_text("node,group\n1e3,b\nNA,a\n007,a\n")
    C = pn.eigenvector_centrality(pn.read_network(tmp_path / "edges.csv"))
    Z = pn.split_centrality(C, pn.read_nodes(tmp_path / "nodes.csv")["group"]).Z
    assert Z.to_dict() == pytest.approx(
        {"NA": 0.25 + SQRT_HALF / 2, "007": 0.25 + SQRT_HALF / 2, "1e3": 0.5}
    )


def read_from_memory(rows, directory):
    return Network.from_edges(rows)


def make_file_reader(format, line_template, header=""):
    def read_from_file(rows, directory):
        path = directory / "edges.txt"
        path.write_text(header + "".join(line_template.format(*row) + "\n" for row in rows))
        return pn.read_network(path, format=format)

    return read_from_file


EDGE_READERS = {
    "memory": read_from_memory,
    "table": make_file_reader("table", "{},{},{}", "source,target,weight\n"),
    "edgelist": make_file_reader("edgelist", "{} {} {}"),
    "multiplex": make_file_reader("multiplex", "1 {} {} {}"),
    "muxviz": make_file_reader("muxviz", "{} 1 {} 1 {}"),
}


parametrize_readers = pytest.mark.parametrize("read", EDGE_READERS.values(), ids=EDGE_READERS)


@parametrize_readers
@pytest.mark.parametrize("rows", [[(11, 12, 3)], [(11, 12, 3), (12, 11, 3)]])
def test_single_or_reciprocal_edge_keeps_its_weight(read, rows, tmp_path):
    assert_array_equal(read(rows, tmp_path).supra().toarray(), [[0, 3], [3, 0]])


def test_aucs_has_620_edges_in_1240_rows():
    if not (PUBLISHED_DATA_DIRECTORY / "aucs.mpx").exists():
        skip_or_fail("needs aucs.mpx in PYNETREG_DATA")
    edges = pn.read_network(PUBLISHED_DATA_DIRECTORY / "aucs.mpx").edges()
    assert edges["weight"].tolist() == [1] * 620


@parametrize_readers
@pytest.mark.parametrize(
    ("rows", "options_pattern"),
    [
        ([(11, 12, 3), (12, 11, 4)], "directed=True.*symmetrize"),
        ([(11, 12, 3), (11, 12, 4)], 'repeats="sum".*"once"'),
        ([(11, 12, 3), (11, 12, 3)], 'repeats="sum".*"once"'),
        ([(11, 12, 3), (12, 11, 3), (12, 13, 3)], "directed=True.*symmetrize"),
    ],
)
def test_ambiguous_table_error_lists_rows_and_options(read, rows, options_pattern, tmp_path):
    with pytest.raises(ValueError, match=f"(?s)11 +12 +3.*{options_pattern}"):
        read(rows, tmp_path)
