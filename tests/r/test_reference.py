"""r_reference against the calls recorded from CRAN's NAC 0.1.0. No pynetreg is involved."""

import json

import numpy as np
import pytest

from tests.r.bridge import R, as_label_list, draw_uniform, set_seed
from tests.support import REPOSITORY_ROOT

pytestmark = pytest.mark.needs_r

RECORDED_DIRECTORY = REPOSITORY_ROOT / "tests" / "recorded"
RECORDED_CALLS = json.loads((RECORDED_DIRECTORY / "calls.json").read_text())


def load_recorded_graph(name):
    with np.load(RECORDED_DIRECTORY / "graphs.npz") as graphs:
        edges, X = graphs[f"{name}_edges"], graphs[f"{name}_covariates"]
    A = np.zeros((len(X), len(X)))
    A[edges[:, 0], edges[:, 1]] = 1
    return A + A.T, X


@pytest.mark.parametrize(
    "call", RECORDED_CALLS, ids=lambda call: f"{call['function']}-{call['graph']}"
)
def test_recorded_call_reproduces_cran_labels(package, call):
    A, X = load_recorded_graph(call["graph"])
    data = {"Cov_based": [X], "Net_based": [A], "SCORE": [A]}.get(call["function"], [A, X])
    options = {
        name: np.array(value) if isinstance(value, list) else value
        for name, value in call["arguments"].items()
    }

    set_seed(call["seed"])
    labels = getattr(package, call["function"])(*data, K=call["K"], **options)

    assert as_label_list(labels) == [label or 0 for label in call["labels"]]
    if "next_uniform" in call:
        # Uniforms are 2.3e-10 apart, so this tolerance identifies one value.
        assert draw_uniform() == pytest.approx(call["next_uniform"], abs=1e-12)


@pytest.mark.parametrize("chdir", [False, True])
def test_reference_loads_from_relative_path(monkeypatch, chdir):
    monkeypatch.chdir(REPOSITORY_ROOT)
    code = "e <- new.env(); source('r_reference/load.R', local = e, chdir = chdir); ls(e)"
    assert {"NAC", "SDP", "mean_spectral", "network_lm"} <= set(R(code, chdir=chdir))


def test_readme_example_returns_expected_terms(monkeypatch):
    monkeypatch.chdir(REPOSITORY_ROOT)
    code = (
        (REPOSITORY_ROOT / "r_reference" / "README.md")
        .read_text()
        .split("```")[1]
        .removeprefix("r")
    )
    terms = R("rownames(coef(eval(str2expression(code))))", code=code)
    assert list(terms) == ["(Intercept)", "log(age)", "V[work]", "V[lunch]", "Z"]
