"""The README's code runs, and its R and Python halves agree."""

import numpy as np
import pytest

from book._tools.notebooks import extract_code_blocks
from tests.r.bridge import R
from tests.support import REPOSITORY_ROOT


def get_first_block(language):
    return extract_code_blocks(REPOSITORY_ROOT / "README.md", language)[0]


@pytest.fixture(scope="module")
def namespace():
    variables = {}
    exec(get_first_block("python"), variables)
    return variables


def test_the_python_code_recovers_the_simulated_parameters(namespace):
    assert namespace["communities"].labels.nunique() == 3
    lower_bound, upper_bound = namespace["fit"].conf_int().loc["age"]
    assert lower_bound < 0.1 < upper_bound


@pytest.mark.needs_r
def test_r_block_matches_python_block(namespace, monkeypatch):
    monkeypatch.chdir(REPOSITORY_ROOT)
    data = {name: namespace[name] for name in ("X", "people")}
    code = get_first_block("r") + "c(as.integer(labels), coef(fit))"
    actual = R(code, Adj=namespace["Adj"].supra().toarray(), **data)
    expected = np.r_[namespace["labels"].to_numpy(), namespace["fit"].params]
    np.testing.assert_allclose(actual, expected, rtol=1e-8)
