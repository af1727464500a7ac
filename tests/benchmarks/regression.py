"""The regressions against SciPy and statsmodels scripts."""

from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import expit
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM

import pynetreg
from tests.benchmarks import baselines
from tests.benchmarks.cases import check_same_fit, make_multilayer_data
from tests.benchmarks.measure import Case
from tests.generators import make_heavy_tailed_graph
from tests.support import TABLE_DATA_DIRECTORY, load_table

TERMS_FORMULA = "y ~ a + b + c + degree() + pagerank() + peer(a, fill=0)"


def fit_logit_with_script(layers, X, y):
    design = np.column_stack([np.ones(len(y)), X, baselines.centrality(layers)])
    fit = GLM(y, design, families.Binomial()).fit()
    return fit.params, fit.bse


def fit_terms_with_script(layers, X, y):
    L, n = len(layers), len(y)
    B = (sp.block_diag(layers) + sp.kron(1 - np.eye(L), sp.eye_array(n))).tocsr()
    damped_inverse_degrees, rank, change = 0.85 / B.sum(axis=1), np.full(L * n, 1 / (L * n)), 1
    while change > baselines.TOL:
        previous_rank, rank = rank, B @ (damped_inverse_degrees * rank) + 0.15 / (L * n)
        change = np.abs(rank - previous_rank).sum()
    degrees = [A.sum(axis=1) for A in layers]
    peer_means = [A @ X[:, 0] / np.maximum(d, 1) for A, d in zip(layers, degrees)]
    columns = [np.ones(n), X, *degrees, rank.reshape(L, n).T, *peer_means]
    return baselines._ols(np.column_stack(columns), y)


def check_covariate_effects(fit, expected):
    """Compare slopes in standard errors, since k-means may assign a few nodes differently."""
    error = np.abs((fit.params.to_numpy() - expected[0]) / expected[1])[1:4].max()
    return error < 0.1, f"slopes within {error:.0e} s.e."


def check_same_logit(fit, expected):
    """Compare z statistics to 0.01, since the convergence criteria differ."""
    error = np.abs(fit.tvalues.to_numpy() - expected[0] / expected[1]).max()
    return error < 0.01, f"z within {error:.0e}"


def iter_input_cases(layers, X, y, description):
    binary_response = (np.random.default_rng(0).random(len(y)) < expit(X[:, 0])).astype(float)
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(y=y, won=binary_response)
    for name, extra_arguments, check in [
        ("centrality_regression", (), check_same_fit),
        ("community_regression", (3,), check_covariate_effects),
    ]:
        calls = (
            partial(getattr(module, name), layers, X, y, *extra_arguments)
            for module in (pynetreg, baselines)
        )
        yield Case(name, description, *calls, check)
    run_pynetreg = partial(
        pynetreg.network_glm, "won ~ a + b + c + centrality()", frame, layers, "binomial"
    )
    yield Case(
        "network_glm",
        description,
        run_pynetreg,
        partial(fit_logit_with_script, layers, X, binary_response),
        check_same_logit,
    )
    run_pynetreg = partial(pynetreg.network_lm, TERMS_FORMULA, frame, layers)
    yield Case(
        "network_lm with terms",
        description,
        run_pynetreg,
        partial(fit_terms_with_script, layers, X, y),
        check_same_fit,
    )


def iter_cases(scale):
    n = int(100_000 * scale)
    yield from iter_input_cases(*make_multilayer_data(n, 5, 10, 0), f"n {n:,}, 5 layers")
    yield from iter_input_cases(
        *make_multilayer_data(n, 3, 10, 7, graph=make_heavy_tailed_graph),
        f"n {n:,}, 3 layers, heavy-tailed",
    )
    yield from iter_input_cases(*make_multilayer_data(1000, 3, 10, 0), "n 1,000, 3 layers")
    for name in ("aucs", "lazega") if TABLE_DATA_DIRECTORY.exists() else ():
        net = pynetreg.Network.from_edges(load_table(name, "edges"), symmetrize="max")
        X, y = np.split(np.random.default_rng(0).normal(size=(net.n_nodes, 4)), [3], axis=1)
        yield from iter_input_cases([layer.csr for layer in net.matrices], X, y[:, 0], name)
