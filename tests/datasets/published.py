"""The published files, and their copies as plain tables."""

from pynetreg import Network
from tests.support import PUBLISHED_DATA_DIRECTORY, load_table, skip_or_fail


def require_published(name):
    if not (PUBLISHED_DATA_DIRECTORY / name).exists():
        skip_or_fail(f"needs {name} in the directory PYNETREG_DATA")
    return PUBLISHED_DATA_DIRECTORY / name


def assert_matches_table(net, name, **options):
    """Assert that `net` has the nodes, layers and supra-matrix of the table `name`."""
    nodes, edges = load_table(name, "nodes"), load_table(name, "edges")
    if "name" in nodes:
        names_by_id = nodes.set_index("node")["name"]
        edges = edges.assign(
            source=edges["source"].map(names_by_id), target=edges["target"].map(names_by_id)
        )
    assert set(net.nodes) == set(nodes.get("name", nodes["node"]))
    layers = net.layers if "layer" in edges else None
    expected_network = Network.from_edges(edges, nodes=net.nodes, layers=layers, **options)
    assert expected_network.supra().nnz
    assert (expected_network.supra() != net.supra()).nnz == 0
