"""Every published file gives the same network as its reference table."""

import numpy as np
import pandas as pd
import pytest

from pynetreg import read_network, read_nodes
from tests.datasets.published import assert_matches_table, require_published
from tests.io.arcs import get_arcs
from tests.support import PUBLISHED_DATA_DIRECTORY, load_attributed_network, load_table


@pytest.mark.parametrize(
    ("prefix", "reference_name", "node_count"),
    [
        ("CS-Aarhus", "aucs", 61),
        ("EUAirTransportation", "euair", 450),
        ("Lazega-Law-Firm", "lazega", 71),
    ],
)
def test_multiplex_files_match_reference_tables(prefix, reference_name, node_count):
    nodes_path, layers_path = (
        require_published(f"{prefix}_nodes.txt"),
        require_published(f"{prefix}_layers.txt"),
    )
    directed = reference_name == "lazega" or None
    net = read_network(
        require_published(f"{prefix}_multiplex.edges"),
        format="multiplex",
        layer_names=layers_path,
        directed=directed,
        **{"nodes" if reference_name == "lazega" else "node_names": nodes_path},
    )
    assert list(read_nodes(nodes_path).index) == list(range(1, node_count + 1))
    assert list(read_nodes(layers_path).iloc[:, 0]) == list(net.layers)
    assert_matches_table(net, reference_name, directed=directed)


def test_headerless_arcs_require_format_and_directed():
    path = require_published("Lazega-Law-Firm_multiplex.edges")
    with pytest.raises(ValueError, match='format="multiplex"'):
        read_network(path)
    with pytest.raises(ValueError, match="directed=True"):
        read_network(path, format="multiplex")


def test_aucs_mpx_matches_reference_table():
    if not (path := PUBLISHED_DATA_DIRECTORY / "aucs.mpx").exists():
        pytest.skip("needs aucs.mpx, which has no download URL: copy it from R's multinet")
    net = read_network(path)
    assert len(net.edges()) == 620
    assert_matches_table(net, "aucs")
    expected_nodes = load_table("aucs", "nodes").set_index("name").loc[net.nodes, ["label", "role"]]
    pd.testing.assert_frame_equal(
        read_nodes(path), expected_nodes.rename(columns={"label": "group"}), check_names=False
    )


def test_muxviz_example_matches_summed_rows():
    path = require_published("general_multilayer.edges")
    net = read_network(
        path,
        format="muxviz",
        node_names=require_published("general_multilayer_layout.txt"),
        layer_names=require_published("general_multilayer_layers.txt"),
        directed=True,
        repeats="sum",
    )
    expected = {}
    for i, k, j, m, weight in np.loadtxt(path, dtype=int):
        arc = f"n{i}", f"L{k}", f"n{j}", f"L{m}"
        expected[arc] = expected.get(arc, 0) + weight
    assert (net.n_nodes, net.n_layers) == (20, 32)
    assert get_arcs(net) == expected


@pytest.mark.parametrize("size", ["small", "medium", "large", "giant"])
def test_lastfm_matches_reference_table(size):
    path = require_published(f"{size}.RData")
    assert_matches_table(read_network(path), f"lastfm_{size}")
    if size == "small":
        np.testing.assert_array_equal(
            read_nodes(path), load_attributed_network("lastfm_small")[1].toarray()
        )


def test_wiod_matches_reference_table():
    assert_matches_table(
        read_network(require_published("wiot_2011.RData")), "wiod_2011", directed=True
    )


def test_workspace_reads_neighbor_list_and_renames_duplicate_column():
    path = require_published("columbus.rda")
    nodes = read_nodes(path)
    assert list(nodes.loc[1005, ["AREA", "AREA.1"]].round(2)) == [0.31, 10.39]
    assert read_network(path).nodes.equals(nodes.index)
