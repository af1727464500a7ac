"""The studies' fetchers, against the tables that R exported from the same files."""

import numpy as np
import pandas as pd
import pytest

from pynetreg import Network, datasets, read_network
from tests.datasets.published import require_published
from tests.support import PUBLISHED_DATA_DIRECTORY


def load_study(name):
    """Return a study's node table and its edges."""
    directory = PUBLISHED_DATA_DIRECTORY.parent / "studies" / name
    if not directory.exists():
        pytest.skip("needs a directory 'studies' beside PYNETREG_DATA")
    nodes = pd.read_csv(directory / "nodes.csv.gz", index_col="node")
    return nodes, pd.read_csv(directory / "edges.csv.gz")


@pytest.fixture(autouse=True)
def use_local_files(monkeypatch):
    for name in "columbus.rda", "db_cosponsor.rda", "G_cosponsor_111.rda", "kfamily.rdata":
        require_published(name)
    monkeypatch.setenv("PYNETREG_DATA", str(PUBLISHED_DATA_DIRECTORY))


@pytest.mark.parametrize(
    ("fetch", "study", "directed"),
    [
        (datasets.fetch_columbus, "columbus", False),
        (datasets.fetch_legislators, "congress", True),
        (datasets.fetch_korean_villages, "korea", True),
    ],
)
def test_fetcher_matches_r_export(fetch, study, directed):
    nodes, edges = load_study(study)
    dataset = fetch()
    pd.testing.assert_frame_equal(dataset.nodes, nodes, rtol=1e-12)
    expected = Network.from_edges(edges, nodes=nodes, directed=directed)
    assert dataset.network.nodes.equals(expected.nodes)
    assert dataset.network.layers.equals(expected.layers)
    np.testing.assert_allclose(
        dataset.network.supra().toarray(), expected.supra().toarray(), rtol=1e-12
    )


def test_published_survey_is_read_with_options_alone():
    nodes, edges = load_study("korea")
    path = datasets.fetch_file("kfamily.rdata")
    targets = {
        layer: [f"net{question}{rank}" for rank in range(1, 6)]
        for question, layer in enumerate(["talk", "neighbour", "advice"], 1)
    }
    with pytest.raises(ValueError, match=r"restart in each group.*within="):
        read_network(path, source="id", target=targets)
    with pytest.raises(ValueError, match=r"not respondents: 0, .*unknown="):
        read_network(path, source="id", target=targets, within="village")
    net = read_network(path, source="id", target=targets, within="village", unknown="drop")
    assert [1000 * village + respondent_id for village, respondent_id in net.nodes] == list(
        nodes.index
    )
    expected = Network.from_edges(edges, nodes=nodes, directed=True)
    assert (net.without_loops().supra() != expected.supra()).nnz == 0


def test_fetch_file_rejects_unregistered_name():
    with pytest.raises(ValueError, match=r"name must be one of .*kfamily\.rdata"):
        datasets.fetch_file("other.csv")
