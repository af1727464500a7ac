"""Benchmarks against r_reference, the dense R implementation, timed inside R."""

import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse as sp

import pynetreg
from tests.benchmarks import baselines
from tests.benchmarks.cases import get_label_codes, make_accuracy_check
from tests.benchmarks.measure import Case
from tests.support import REPOSITORY_ROOT


def time_in_r(call, setup, **matrices):
    """Return the elapsed seconds of ``call`` in R, excluding ``setup``, and its result."""
    with tempfile.TemporaryDirectory() as directory:
        lines = [f'source("{REPOSITORY_ROOT}/r_reference/load.R", chdir = TRUE)', "library(Matrix)"]
        for name, matrix in matrices.items():
            scipy.io.mmwrite(
                Path(directory, f"{name}.mtx"), sp.coo_array(matrix), symmetry="general"
            )
            lines.append(f'{name} <- readMM("{name}.mtx")')
        lines += [setup, "set.seed(1)", f"elapsed <- system.time(r_result <- {call})[[3]]"]
        lines.append('writeLines(format(c(elapsed, as.numeric(r_result)), digits = 17), "out")')
        command = ["Rscript", "-e", "; ".join(lines)]
        subprocess.run(command, cwd=directory, check=True, capture_output=True)
        seconds, *r_result = np.loadtxt(Path(directory, "out"))
    return seconds, np.array(r_result)


def check_identical_labels(actual, expected):
    is_identical = np.array_equal(get_label_codes(actual) + 1, expected)
    return is_identical, "identical labels" if is_identical else "other labels"


def iter_cases(scale):
    if not shutil.which("Rscript"):
        raise RuntimeError("The suite 'r' needs Rscript on the PATH.")
    make_case = partial(Case, peer_name="R", peer_times_itself=True)
    densify_code = "A <- as.matrix(A); X <- as.matrix(X)"
    n = max(int(5000 * scale), 100)
    A, X, true_labels = baselines.attributed_graph(n, 5, 50, 20, 0)
    r_result = time_in_r("NAC(A, X, 5)", densify_code, A=A, X=X)
    description = f"n {n:,}, K 5, p 50"
    yield make_case(
        "NAC",
        description,
        lambda: pynetreg.NAC(A, X, 5),
        lambda: r_result,
        make_accuracy_check(true_labels),
    )

    def run_with_r_stream():
        return pynetreg.NAC(A, X, 5, rng=pynetreg.RRandom(1))

    yield make_case(
        "NAC",
        f"{description}, RRandom",
        run_with_r_stream,
        lambda: r_result,
        check_identical_labels,
    )

    n = max(int(500 * scale), 50)
    G, Z, classes = baselines.attributed_graph(n, 3, 10, 30, 0)
    run_pynetreg = partial(pynetreg.SDP, G, Z, 0.05, 3, 4 / n, 2, 30, 0, quiet=True)
    run_reference = partial(
        time_in_r, f"SDP(A, X, 0.05, 3, {4 / n}, 2, 30, 0)", densify_code, A=G, X=Z
    )
    yield make_case(
        "SDP", f"n {n:,}, K 3, 30 steps", run_pynetreg, run_reference, make_accuracy_check(classes)
    )
