"""Files of other tools, as their authors saved them."""

import pytest

from pynetreg import read_network, read_nodes
from tests.support import PUBLISHED_DATA_DIRECTORY

FORMATS_DIRECTORY = PUBLISHED_DATA_DIRECTORY.parent / "formats"
pytestmark = pytest.mark.skipif(
    not FORMATS_DIRECTORY.exists(), reason="needs a directory 'formats' beside PYNETREG_DATA"
)


@pytest.mark.parametrize(
    ("name", "item", "n", "directed", "edge_count", "total_weight"),
    [
        ("UKfaculty.rda", None, 81, True, 817, 3730),
        ("karate.rda", None, 34, False, 78, 231),
        ("florentine.RData", "flobusiness", 16, False, 15, 15),
        ("florentine.RData", "flomarriage", 16, False, 20, 20),
        ("faux.mesa.high.RData", None, 205, False, 203, 203),
        ("PADGM.GraphML", None, 16, False, 15, 15),
        ("StudentGov.net", None, 11, True, 41, 41),
        ("divorce.net", None, 59, False, 225, 225),
    ],
)
def test_network_matches_published_counts(name, item, n, directed, edge_count, total_weight):
    net = read_network(FORMATS_DIRECTORY / name, item=item)
    actual = net.n_nodes, net.directed, len(net.edges()), net.edges()["weight"].sum()
    assert actual == (n, directed, edge_count, total_weight)
    assert read_nodes(FORMATS_DIRECTORY / name, item=item).index.equals(net.nodes)


def test_list_of_graphs_is_read_as_layers():
    net = read_network(FORMATS_DIRECTORY / "CKMPI.Rdata")
    assert list(net.edges()["layer"].value_counts(sort=False)) == [480, 565, 506]
    assert net.n_nodes == len(read_nodes(FORMATS_DIRECTORY / "CKMPI.Rdata")) == 246


def test_node_attributes_are_read():
    wealth = read_nodes(FORMATS_DIRECTORY / "florentine.RData", item="flomarriage")["wealth"]
    assert (
        wealth["Medici"]
        == read_nodes(FORMATS_DIRECTORY / "PADGM.GraphML")["Wealth"]["MEDICI"]
        == 103
    )
    assert list(read_nodes(FORMATS_DIRECTORY / "divorce.net")["mode"].value_counts()) == [50, 9]


@pytest.mark.parametrize(
    ("name", "missing_count", "row_count"),
    [("tagged-na-double.dta", 3, 8), ("labelled-num-na.sav", 1, 2)],
)
def test_missing_codes_become_nan(name, missing_count, row_count):
    table = read_nodes(FORMATS_DIRECTORY / name)
    assert (table.isna().sum().sum(), len(table)) == (missing_count, row_count)


@pytest.mark.parametrize(
    ("name", "node_count", "edge_count", "directed"),
    [("columbus.gal", 49, 115, False), ("baltk4.GWT", 211, 844, True)],
)
def test_spatial_weights_match_published_counts(name, node_count, edge_count, directed):
    net = read_network(FORMATS_DIRECTORY / name)
    assert (net.n_nodes, len(net.edges()), net.directed) == (node_count, edge_count, directed)
