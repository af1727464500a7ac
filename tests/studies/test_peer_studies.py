"""Estimates for three published studies match R's spatialreg, spdep and AER."""

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pynetreg as pn
from tests.support import PUBLISHED_DATA_DIRECTORY

BOSTON_FORMULA = (
    "log(CMEDV) ~ CRIM + ZN + INDUS + CHAS + I(NOX^2) + I(RM^2) + AGE + log(DIS) + log(RAD) + TAX"
    " + PTRATIO + B + log(LSTAT)"
)


def load_study(name, **options):
    """Return a study's node table and network."""
    directory = PUBLISHED_DATA_DIRECTORY.parent / "studies" / name
    if not directory.exists():
        pytest.skip(f"needs the directory studies/{name} beside PYNETREG_DATA")
    nodes = pd.read_csv(directory / "nodes.csv.gz", index_col="node")
    edges = pd.read_csv(directory / "edges.csv.gz")
    return nodes, pn.Network.from_edges(edges, nodes=nodes.index, **options)


@pytest.mark.parametrize(
    ("study", "formula", "model", "expected"),
    [
        ("columbus", "CRIME ~ INC + HOVAL", "lag", [0.40388968, 0.12071313, -183.16828004]),
        ("columbus", "CRIME ~ INC + HOVAL", "error", [0.52088768, 0.14128620, -184.15520467]),
        ("boston", BOSTON_FORMULA, "lag", [0.485365589, 0.029426133, 264.008908194]),
        ("boston", BOSTON_FORMULA, "error", [0.715468926, 0.031703681, 269.426635851]),
    ],
    ids=["columbus-lag", "columbus-error", "boston-lag", "boston-error"],
)
def test_maximum_likelihood_matches_r(study, formula, model, expected):
    fit = pn.fit_sar(formula, *load_study(study, symmetrize="max"), model=model)
    assert_allclose([fit.params.iloc[-1], fit.bse.iloc[-1], fit.llf], expected, 1e-6)


def test_columbus_impacts_and_lm_tests_match_r():
    nodes, network = load_study("columbus", symmetrize="max")
    impacts = pn.fit_sar("CRIME ~ INC + HOVAL", nodes, network).compute_impacts()
    assert_allclose(impacts.loc["INC", "estimate"], [-1.12251558, -0.67838173, -1.80089731], 1e-6)
    tests = pn.network_lm(
        "CRIME ~ INC + HOVAL - centrality()", nodes, network
    ).test_autocorrelation()
    expected = [4.611125844, 7.855675407, 0.033514107, 3.278063670, 7.889189514]
    assert_allclose(tests["statistic"], expected, 1e-6)


def test_congress_2sls_matches_r():
    nodes, network = load_study("congress", directed=True)
    lags = [f'peer({name}, stat="sum")' for name in ("gender", "party", "nchair")]
    instruments = " + ".join(lags + [f'peer({lag}, stat="sum")' for lag in lags])
    formula = f'les ~ gender + party + nchair | peer(les, stat="sum") ~ {instruments}'
    table = pn.network_lm(formula, nodes, network, direction="out").tidy().set_index("term")
    expected = [[3.07832870, 0.258348529], [0.39419324, 0.059332866]]
    assert_allclose(
        table.loc[["nchair", "peer(les)[0]"], ["estimate", "std_error"]], expected, 1e-6
    )
