import numpy as np
import pandas as pd
import pytest
from scipy.sparse.linalg import eigsh

from pynetreg import datasets
from pynetreg.datasets import download
from tests.datasets.published import assert_matches_table, require_published
from tests.support import PUBLISHED_DATA_DIRECTORY, load_attributed_network, load_table


@pytest.fixture(autouse=True)
def use_local_files(monkeypatch):
    for name in download.read_registry():
        require_published(name)
    monkeypatch.setenv("PYNETREG_DATA", str(PUBLISHED_DATA_DIRECTORY))


@pytest.mark.parametrize(
    ("fetch", "how", "eigenvalue"),
    [
        (datasets.fetch_aucs, "max", 11.77500982),
        (datasets.fetch_lazega, "max", 24.88466725),
        (datasets.fetch_eu_air, "max", 38.37138463),
        (datasets.fetch_wiod, "sum", 1967620.236),
    ],
)
def test_leading_eigenvalues_match_r(fetch, how, eigenvalue):
    dataset = fetch()
    B = dataset.network.symmetrize(how).supra()
    leading_eigenvalue = eigsh(B, 1, which="LA", v0=np.ones(B.shape[0]))[0][0]
    assert leading_eigenvalue == pytest.approx(eigenvalue, rel=1e-8)
    assert dataset.nodes.index.equals(dataset.network.nodes)
    assert dataset.citation in repr(dataset)
    assert dataset.terms in repr(dataset)


def test_lastfm_matches_reference_tables():
    dataset = datasets.fetch_lastfm("medium")
    _, X, country = load_attributed_network("lastfm_medium")
    assert_matches_table(dataset.network, "lastfm_medium")
    assert (dataset.covariates != X).nnz == 0
    assert list(dataset.nodes["country"]) == list(country)
    with pytest.raises(ValueError, match="small, medium, large, giant"):
        datasets.fetch_lastfm("huge")


def test_lazega_nodes_match_reference_table():
    nodes, reference_table = datasets.fetch_lazega().nodes, load_table("lazega", "nodes")
    assert nodes["status"].value_counts()["partner"] == 36
    for name, column in nodes.items():
        values = column.cat.codes + 1 if column.dtype == "category" else column
        assert list(values) == list(reference_table[name.replace("_", "")])


def test_airport_coordinates_match_reference_table():
    reference_table = load_table("euair", "nodes")[["long", "lat"]]
    np.testing.assert_allclose(
        datasets.fetch_eu_air().nodes[["longitude", "latitude"]], reference_table
    )


def test_wiod_tables_match_reference_tables():
    dataset = datasets.fetch_wiod()
    pd.testing.assert_frame_equal(
        dataset.sectors.reset_index(), load_table("wiod_2011", "node_layers")
    )
    pd.testing.assert_frame_equal(dataset.nodes.reset_index(), load_table("wiod_2011", "nodes"))


def test_physicians_match_published_counts():
    dataset = datasets.fetch_physicians()
    nodes, edges = dataset.nodes, dataset.network.edges()
    assert nodes.index.equals(dataset.network.nodes)
    assert edges["layer"].value_counts().to_dict() == {
        "advice": 480,
        "discussion": 565,
        "friend": 506,
    }
    # Burt's figures: the prescriptions of 125 are known, and 16 of them never adopted.
    assert nodes["adopted"].value_counts().to_dict() == {1: 109, 0: 16}
    assert nodes["month"].isna().equals(nodes["adopted"].isna())
    assert set(nodes["month"][nodes["adopted"] == 0]) == {17}
    assert nodes["town"].value_counts(sort=False).tolist() == [117, 50, 44, 35]
    assert (nodes["journals"].min(), nodes["journals"].max()) == (2, 9)
    codes = np.loadtxt(require_published("CKM-Physicians-Innovation_nodes.txt"), skiprows=1)[:, 3:]
    # One answer has the code 8, which the codebook lacks.
    assert nodes.drop(columns=["adopted", "month"]).isna().sum().sum() == (codes == 9).sum() + 1
