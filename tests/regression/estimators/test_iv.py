"""Two-stage least squares: identification, and its diagnostics against dense computations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag

import pynetreg as pn
from tests.generators import make_field_study

STUDY_NETWORK, STUDY_DATA = make_field_study()
STUDY_DATA = STUDY_DATA.fillna(0.5)
LINEAR_IN_MEANS = "y ~ x + peer(x) {} | peer(y) ~ peer(peer(x))"


def make_cliques(sizes):
    return block_diag(*(1 - np.eye(size) for size in sizes))


@pytest.mark.parametrize("effects", ["", "| clique"])
def test_equal_cliques_do_not_identify_the_peer_effect(effects):
    data = STUDY_DATA.assign(clique=STUDY_DATA.index // 10)
    with pytest.raises(ValueError, match=r"not identified.*reflection problem"):
        pn.network_lm(LINEAR_IN_MEANS.format(effects), data, make_cliques([10] * 60))


def test_unequal_clique_sizes_identify_peer_effect():
    A = make_cliques([3, 5, 12] * 30)
    W = A / A.sum(axis=1, keepdims=True)
    x = STUDY_DATA["x"].to_numpy()
    y = np.linalg.solve(np.eye(600) - 0.4 * W, 1 + 2 * x - 3 * W @ x + 1e-5 * STUDY_DATA["z1"])
    fit = pn.network_lm(LINEAR_IN_MEANS.format(""), STUDY_DATA.assign(y=y), A)
    assert_allclose(fit.params, [1, 2, -3, 0.4], 1e-3)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x + degree() | e1 + e2 ~ z1", "one instrument for each"),
        ("y ~ x + degree() | village | e1 ~ district", "'district' is redundant"),
        ("y ~ x + degree() | e1 + I(2 * e1) ~ z1 + z2", "collinear"),
    ],
)
def test_underidentified_models_raise(formula, message):
    with pytest.raises(ValueError, match=message):
        pn.network_lm(formula, STUDY_DATA, STUDY_NETWORK)


def test_network_glm_raises_with_instruments():
    with pytest.raises(ValueError, match="network_lm"):
        pn.network_glm("adopted ~ degree() | e1 ~ z1", STUDY_DATA, STUDY_NETWORK, "binomial")


def test_robust_overidentification_test_is_hansens_j():
    fit = pn.network_lm(
        "y ~ x + degree() | e1 ~ z1 + z2 + z3", STUDY_DATA, STUDY_NETWORK, cov_type="HC0"
    )
    X = fit.design.to_numpy()
    Z = np.column_stack([X[:, :3], STUDY_DATA[["z1", "z2", "z3"]]])
    weight_matrix = np.linalg.inv((Z.T * fit.resid.to_numpy() ** 2) @ Z)
    y = STUDY_DATA["y"].to_numpy()
    gmm_params = np.linalg.solve(
        X.T @ Z @ weight_matrix @ Z.T @ X, X.T @ Z @ weight_matrix @ Z.T @ y
    )
    moments = Z.T @ (y - X @ gmm_params)
    assert_allclose(fit.test_overidentification()[:2], [moments @ weight_matrix @ moments, 2])


def test_conditional_f_detects_weak_identification():
    noise = np.random.default_rng(0).normal(size=600)
    data = STUDY_DATA.assign(e2=STUDY_DATA["e1"] + noise)
    fit = pn.network_lm("y ~ x + degree() | e1 + e2 ~ z1 + z2 + z3", data, STUDY_NETWORK)
    table = fit.first_stage.table
    assert table["F"].min() > 50
    assert "instruments are weak for e1" in fit.notes[0]

    residuals = pn.network_lm("e1 ~ x + degree() | e2 ~ z1 + z2 + z3", data, STUDY_NETWORK).resid
    auxiliary_fit = pn.network_lm(
        "r ~ x + degree() + z1 + z2 + z3", data.assign(r=residuals), STUDY_NETWORK
    )
    expected = auxiliary_fit.test_coefficients("z1", "z2", "z3").statistic * 3 / 2
    assert table.loc["e1", "conditional_F"] == pytest.approx(expected)


def test_first_stage_is_the_regression_on_the_instruments():
    options = {"weights": "w", "cov_type": "cluster", "groups": "district"}
    fit = pn.network_lm(
        "y ~ x + degree() | village | e1 ~ z1 + z2", STUDY_DATA, STUDY_NETWORK, **options
    )
    expected = pn.network_lm(
        "e1 ~ x + degree() + z1 + z2 | village", STUDY_DATA, STUDY_NETWORK, **options
    )
    assert_allclose(fit.first_stage["e1"].cov_params(), expected.cov_params())
    assert_allclose(fit.first_stage.table.loc["e1"], expected.test_coefficients("z1", "z2"))
    assert "First stage of e1: F = " in repr(fit)
    assert "First stage of two-stage" in repr(fit.first_stage["e1"])
    assert not any("weak" in note for note in fit.notes)


@pytest.mark.parametrize("cluster_count", [2, 3])
def test_hansens_j_is_nan_unless_clusters_exceed_restrictions(cluster_count):
    options = {"cov_type": "cluster", "groups": STUDY_DATA["village"] % cluster_count}
    fit = pn.network_lm("y ~ degree() | e1 ~ z1 + z2 + z3", STUDY_DATA, STUDY_NETWORK, **options)
    assert np.isnan(fit.test_overidentification().pvalue) == (cluster_count == 2)


@pytest.mark.parametrize(("cov_type", "name"), [("nonrobust", "Sargan"), ("HC1", "Hansen")])
def test_note_reports_rejected_overidentifying_restrictions(cov_type, name):
    def list_rejection_notes(formula):
        fit = pn.network_lm(formula, STUDY_DATA, STUDY_NETWORK, cov_type=cov_type)
        return [note for note in fit.notes if note.startswith(f"{name}'s test rejects")]

    assert list_rejection_notes("I(y + z1) ~ x + degree() | e1 ~ z1 + z2 + z3")
    assert not list_rejection_notes("I(y + z1) ~ x + z1 + degree() | e1 ~ z2 + z3")
    assert not list_rejection_notes("I(y + z1) ~ x + degree() | e1 ~ z1")
