"""The sequential analysis of deviance, against a separate fit of each model."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import pynetreg as pn
from pynetreg.regression.estimators.irls import IRLSSolver
from tests.regression import dense

N = 400
ONE_LAYER = pn.Network(dense.make_random_layers(N, 1, 0))


def make_data(column_count, signal, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(N, column_count))
    predictor = signal * X.sum(axis=1) / column_count**0.5
    return (
        pd.DataFrame(X)
        .add_prefix("x")
        .assign(
            y=1 * (rng.random(N) < expit(predictor)),
            count=rng.poisson(2 + 5 * expit(predictor)),
            cost=rng.gamma(5, 1 + expit(predictor)),
            g=rng.choice(list("abcd"), N),
            w=rng.integers(1, 4, N),
        )
    )


def assert_matches_separate_fits(template, terms, data, family, **options):
    fits = [
        pn.network_glm(
            template.format(" + ".join(terms[:count])), data, ONE_LAYER, family, **options
        )
        for count in range(1, len(terms) + 1)
    ]
    deviances = pn.anova(fits[-1]).loc[terms, "Resid. Dev"]
    assert_allclose(deviances, [fit.deviance for fit in fits], rtol=1e-9)


@pytest.mark.parametrize("signal", [0.5, 4])
@pytest.mark.parametrize(
    ("template", "family", "link"),
    [
        *[("y ~ {}", "binomial", link) for link in ("logit", "probit", "cloglog", "cauchit")],
        ("y ~ 0 + {}", "quasibinomial", None),
        ("y ~ {} | w", "binomial", None),
        ("count ~ {} + offset(x0 / 9)", "poisson", "log"),
        ("count ~ {}", "quasipoisson", "sqrt"),
        *[("cost ~ {}", "Gamma", link) for link in ("inverse", "identity", "log")],
        ("cost ~ {}", "inverse.gaussian", None),
    ],
)
def test_deviances_equal_those_of_separate_fits(template, family, link, signal):
    terms = ["degree()", "x0", "g", "x1", "I(x0 + x1)", "x2", "x2:g"]
    data = make_data(3, signal)
    assert_matches_separate_fits(template, terms, data, family, link=link, weights="w")


@pytest.mark.filterwarnings("ignore:Separation")
def test_deviances_are_correct_after_a_separating_term():
    data = make_data(3, 1)
    data["marker"] = data["y"] * (data["x2"] > 1)
    assert_matches_separate_fits("y ~ {}", ["degree()", "marker", "x0", "x1"], data, "binomial")


def test_models_share_factorizations():
    column_count = 30
    terms = " + ".join(f"x{k}" for k in range(column_count))
    fit = pn.network_glm(f"y ~ {terms}", make_data(column_count, 0.5), ONE_LAYER, "binomial")
    with mock.patch.object(
        IRLSSolver, "_compute_step", autospec=True, side_effect=IRLSSolver._compute_step
    ) as step_spy:
        pn.anova(fit)
    assert step_spy.call_count < column_count / 2
