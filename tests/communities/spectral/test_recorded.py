"""Calls recorded from CRAN's NAC 0.1.0 on R 4.2.2: the same seed must give the same labels."""

import json

import numpy as np
import pytest
import scipy.sparse as sp

import pynetreg
from tests.support import REPOSITORY_ROOT, load_attributed_network

RECORDED_DIRECTORY = REPOSITORY_ROOT / "tests" / "recorded"


def load_recorded_calls(file_name):
    calls = json.loads((RECORDED_DIRECTORY / file_name).read_text())
    return [
        pytest.param(call, id=f"{i}-{call['function']}-{call['graph']}")
        for i, call in enumerate(calls)
    ]


def assert_recorded_labels(call, A, X):
    data = {"Cov_based": [X], "Net_based": [A], "SCORE": [A]}.get(call["function"], [A, X])
    stream = pynetreg.RRandom(call["seed"])
    function = getattr(pynetreg, call["function"])
    labels = function(*data, K=call["K"], **(call["arguments"] or {}), rng=stream)
    assert [code + 1 or None for code in labels.cat.codes] == call["labels"]
    if "next_uniform" in call:
        assert stream.runif(1)[0] == pytest.approx(call["next_uniform"], abs=1e-12)


@pytest.mark.parametrize("call", load_recorded_calls("calls.json"))
def test_simulated_graph_labels_match_cran(call):
    with np.load(RECORDED_DIRECTORY / "graphs.npz") as graphs:
        edges, X = graphs[call["graph"] + "_edges"], graphs[call["graph"] + "_covariates"]
    A = sp.coo_array((np.ones(len(edges)), edges.T), shape=(len(X), len(X)))
    assert_recorded_labels(call, A + A.T, X)


@pytest.mark.parametrize("dense", [False, True], ids=["sparse", "dense"])
@pytest.mark.parametrize("call", load_recorded_calls("real-calls.json"))
def test_real_network_labels_match_cran(call, dense):
    A, X, _ = load_attributed_network(call["graph"])
    assert_recorded_labels(call, A, X.toarray() if dense else X)
