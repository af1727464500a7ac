"""dependence_test() with fixed effects and instruments. Other cases are in tests/r."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pynetreg as pn
from pynetreg import simulate
from pynetreg.regression.estimators import absorption
from tests.generators import make_autoregressive_filter, make_community_graph, make_filtered_noise

NODE_COUNT = 200
A = make_community_graph()
NODE_INDICES = np.arange(NODE_COUNT)
DEPENDENT_DATA = make_filtered_noise(make_autoregressive_filter(A)).assign(
    town=NODE_INDICES % 5,
    block=NODE_INDICES % 20,
    wave=NODE_INDICES // 30,
    weight=1 + NODE_INDICES % 3,
)


@pytest.mark.parametrize("weights", [None, "weight"])
@pytest.mark.parametrize("effects", ["town", "town wave", "town block", "wave town block"])
def test_moments_with_absorbed_effects_match_dummies(effects, weights, monkeypatch):
    monkeypatch.setattr(absorption, "BLOCK_CELLS", 4 * NODE_COUNT)  # several blocks of columns
    data = DEPENDENT_DATA.assign(x=DEPENDENT_DATA.x.mask(NODE_INDICES % 17 == 0))
    dummies = " + ".join(f"factor({name})" for name in effects.split())
    absorbed_test, dummy_test = (
        pn.network_lm(f"y ~ x + degree() {terms}", data, A, weights=weights).dependence_test()
        for terms in (f"| {' + '.join(effects.split())}", f"+ {dummies}")
    )
    assert_allclose(absorbed_test, dummy_test, rtol=1e-8)


def test_memory_with_many_levels_is_linear_in_the_rows():
    n = 40_000
    rng = np.random.default_rng(0)
    data = {"y": rng.normal(size=n), "a": rng.integers(4000, size=n), "b": np.arange(n) % 10}
    fit = pn.network_lm("y ~ degree() | a + b", data, simulate.erdos_renyi(n, 6 / n, rng=rng))
    tracemalloc.start()
    moran_test = fit.dependence_test()
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert abs(moran_test.statistic) < 4
    assert peak_bytes < 8 * n * 200  # the indicators of `a` would take 4,000 columns


def test_statistic_after_2sls_of_a_lag_model_is_standard_normal():
    """Without Anselin and Kelejian's term, its standard deviation substantially exceeds 1."""
    rng = np.random.default_rng(0)
    network = pn.Network(A)
    multiplier = make_autoregressive_filter(A, 0.4)
    x = rng.normal(size=NODE_COUNT)
    formula = "y ~ x | peer(y, fill=0) ~ peer(x, fill=0)"
    statistics = [
        pn.network_lm(
            formula, {"x": x, "y": multiplier @ (x + rng.normal(size=NODE_COUNT))}, network
        )
        .dependence_test()
        .statistic
        for _ in range(150)
    ]
    assert np.std(statistics) == pytest.approx(1, abs=0.18)
    assert np.mean(statistics) == pytest.approx(0, abs=0.3)
