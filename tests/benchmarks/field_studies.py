"""Fixed effects against pyfixest, and post-estimation calls.

pyfixest has no build for Python 3.15, so PYFIXEST_PYTHON must name an interpreter that has it.
"""

import json
import os
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
import statsmodels.formula.api as smf
from scipy.special import expit
from statsmodels.discrete.discrete_model import Logit

import pynetreg as pn
from tests.benchmarks.cases import check_close
from tests.benchmarks.measure import Case, make_growth_row

VILLAGE_SIZE = 20


def make_village_dataset(n, seed=0):
    """Generate disconnected villages of mean degree about 5, and a table with crossed groups."""
    rng = np.random.default_rng(seed)
    village = rng.permutation(n) // VILLAGE_SIZE
    members = np.argsort(village, kind="stable").reshape(-1, VILLAGE_SIZE)
    source = rng.integers(n, size=3 * n)
    target = members[village[source], rng.integers(VILLAGE_SIZE, size=3 * n)]
    A = sp.csr_array((source != target, (source, target)), shape=(n, n))
    data = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "c"])
    data = data.assign(village=village, cohort=rng.integers(50, size=n))
    data["y"] = data["a"] + np.sin(village) + data["cohort"] / 50 + rng.normal(size=n)
    data["took"] = (rng.random(n) < expit(data["a"] / 2 + np.sin(village))).astype(float)
    return pn.Network(((A + A.T) > 0).astype(float)), data


def run_pyfixest(table, formula):
    """Return pyfixest's median seconds and its t statistics."""
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "table.parquet")
        table.to_parquet(path)
        script = Path(__file__).with_name("pyfixest_peer.py")
        command = [os.environ["PYFIXEST_PYTHON"], "-I", script, path, formula, "village"]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return json.loads(output.splitlines()[-1])


def iter_fixed_effects_cases(scale):
    """Yield cases in which pyfixest receives precomputed degrees and pynetreg computes them."""
    for n in (1_000, 40_000, int(1_000_000 * scale) // VILLAGE_SIZE * VILLAGE_SIZE):
        network, data = make_village_dataset(n)
        table = data.assign(deg=pn.degree(network).iloc[:, 0])
        for effects in ("village", "village + cohort"):
            formula = f"y ~ a + b + c + degree() | {effects}"
            yield Case(
                f"network_lm, {effects.count('+') + 1} fixed effect(s)",
                f"n {n:,}, clustered",
                partial(
                    pn.network_lm, formula, data, network, cov_type="cluster", groups="village"
                ),
                partial(run_pyfixest, table, formula.replace("degree()", "deg")),
                lambda fit, expected: check_close(fit.tvalues, expected),
                "pyfixest",
                peer_times_itself=True,
            )


def compute_margins_with_statsmodels(table):
    """Fit the logit, and return the t statistics of its average marginal effects."""
    return smf.logit("took ~ a + b + c + deg", table).fit(disp=0).get_margeff().tvalues


def compute_margins(data, network):
    """Fit the logit, and return the t statistics of its average marginal effects."""
    fit = pn.network_glm("took ~ a + b + c + degree()", data, network, "binomial")
    return fit.compute_marginal_effects()["statistic"]


def fit_wide_logit(n, covariate_count):
    """Return a logit on degree and ``covariate_count`` covariates, and its table."""
    network, _ = make_village_dataset(n)
    rng = np.random.default_rng(1)
    X = rng.normal(size=(n, covariate_count))
    data = pd.DataFrame(X).add_prefix("x")
    formula = f"took ~ degree() + {' + '.join(data.columns)}"
    data["took"] = (rng.random(n) < expit(X.sum(axis=1) / covariate_count**0.5)).astype(float)
    return pn.network_glm(formula, data, network, "binomial"), data


def compute_deviances_with_script(W, y):
    """Fit each set of leading columns by Newton's method, from the previous set's estimates."""
    params = np.empty(0)
    deviances = []
    for column_count in range(1, W.shape[1] + 1):
        fit = Logit(y, W[:, :column_count], check_rank=False).fit(np.append(params, 0), disp=0)
        params = fit.params
        deviances.append(-2 * fit.llf)
    return deviances


def iter_wide_logit_cases(scale):
    """Yield `anova` and `predict` on 20 and 200 covariates, and the growth of `anova`."""
    n = max(2_000, int(5_000 * scale) // VILLAGE_SIZE * VILLAGE_SIZE)
    anova_calls = []
    for covariate_count in (20, 200):
        fit, data = fit_wide_logit(n, covariate_count)
        description = f"n {n:,}, {covariate_count} covariates"
        anova_calls.append(partial(pn.anova, fit))
        yield Case(
            "anova of a logit",
            description,
            anova_calls[-1],
            partial(compute_deviances_with_script, np.asarray(fit.design), data["took"].to_numpy()),
            lambda table, expected: check_close(table["Resid. Dev"], expected),
        )
        table = pd.concat([pd.DataFrame({"deg": np.asarray(fit.design)[:, 1]}), data], axis=1)
        script_fit = smf.logit(f"took ~ {' + '.join(table.columns[:-1])}", table).fit(disp=0)
        yield Case(
            "predict for new data",
            description,
            partial(fit.predict, data),
            partial(script_fit.predict, table),
            check_close,
        )
    yield make_growth_row("anova of a logit", f"n {n:,}, 20 to 200 covariates", *anova_calls)


def iter_cases(scale):
    """Yield the comparisons with pyfixest, and post-estimation calls against statsmodels."""
    yield from iter_fixed_effects_cases(scale)
    yield from iter_wide_logit_cases(scale)
    for n in (1_000, 100_000):
        network, data = make_village_dataset(n)
        yield Case(
            "network_glm with marginal effects",
            f"n {n:,}",
            partial(compute_margins, data, network),
            partial(compute_margins_with_statsmodels, data.assign(deg=pn.degree(network)[0])),
            check_close,
        )
