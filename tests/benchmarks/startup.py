"""The time of a whole process that makes one small call, against an earlier git revision.

Both versions run from temporary copies, with compiled bytecode and the same libraries.
"""

import compileall
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from tests.benchmarks import baselines
from tests.benchmarks.measure import make_comparison_row, time_call
from tests.support import REPOSITORY_ROOT

DEFAULT_REVISION = "6dfb7e5"  # release 0.3.0
NODE_COUNT = 200
CACHED_REPEAT_COUNT = 3

SETUP_CODE = """
import numpy as np, pandas as pd, pynetreg
A = np.load("adjacency.npy")
table = pd.read_csv("nodes.csv", index_col=0)
"""
REGRESSION_FORMULA = "x0 ~ x1 + x2"
COMMUNITIES_COMMAND = ["-m", "pynetreg", "communities", "edges.csv", "nodes.csv"]
PYTHON_ARGUMENTS = {
    "NAC": ["-c", f"{SETUP_CODE}pynetreg.NAC(A, table, 3)"],
    "network_lm": [
        "-c",
        f"{SETUP_CODE}print(pynetreg.network_lm({REGRESSION_FORMULA!r}, table, A).summary())",
    ],
    "fit_communities": ["-c", f"{SETUP_CODE}pynetreg.fit_communities(A, table)"],
    "command line: NAC": [*COMMUNITIES_COMMAND, "-K", "3", "--method", "NAC"],
    "command line: regress": [
        "-m",
        "pynetreg",
        "regress",
        "edges.csv",
        "nodes.csv",
        REGRESSION_FORMULA,
    ],
    "command line: communities": COMMUNITIES_COMMAND,
}


def iter_rows(revision=DEFAULT_REVISION, match=""):
    """Time each call with an empty numba cache and with a warm one, alternating the versions."""
    with tempfile.TemporaryDirectory() as temporary_path:
        directory = Path(temporary_path)
        write_inputs(directory)
        source_directories = [directory / "current", directory / "baseline"]
        shutil.copytree(
            REPOSITORY_ROOT / "pynetreg",
            directory / "current" / "pynetreg",
            ignore=shutil.ignore_patterns("__pycache__"),
        )
        export_revision(revision, directory / "baseline")
        compileall.compile_dir(directory, quiet=1)

        for call, arguments in PYTHON_ARGUMENTS.items():
            if match not in call:
                continue
            cache_directory = tempfile.mkdtemp(dir=directory)
            first_times, *cached_times = [
                [time_process(arguments, source, cache_directory) for source in source_directories]
                for _ in range(1 + CACHED_REPEAT_COUNT)
            ]
            median_times = map(statistics.median, zip(*cached_times))
            for task, (seconds, baseline_seconds) in [
                ("first call after installing", first_times),
                ("first call in a new process", median_times),
            ]:
                description = f"{call}, n {NODE_COUNT}"
                peer_name = "0.3.0" if revision == DEFAULT_REVISION else revision
                yield make_comparison_row(task, description, seconds, peer_name, baseline_seconds)


def write_inputs(directory):
    """Write one attributed graph, as an array for the functions and as tables for the commands."""
    A, X, _ = baselines.attributed_graph(NODE_COUNT, 3, 5, 15, 0)
    np.save(directory / "adjacency.npy", A.toarray())
    sources, targets = sp.triu(A).coords
    pd.DataFrame({"source": sources, "target": targets}).to_csv(
        directory / "edges.csv", index=False
    )
    pd.DataFrame(X).add_prefix("x").rename_axis("node").to_csv(directory / "nodes.csv")


def export_revision(revision, directory):
    """Extract the package as it was at a git ``revision`` into ``directory``."""
    archive = directory.with_suffix(".tar")
    command = ["git", "archive", "--output", archive, "--end-of-options", revision, "pynetreg"]
    subprocess.run(command, cwd=REPOSITORY_ROOT, check=True)
    shutil.unpack_archive(archive, directory)


def time_process(arguments, source_directory, cache_directory):
    """Return the seconds that Python takes with the package in ``source_directory``."""
    overrides = {"PYTHONPATH": str(source_directory), "NUMBA_CACHE_DIR": cache_directory}
    seconds, process = time_call(
        partial(
            subprocess.run,
            [sys.executable, *arguments],
            cwd=source_directory.parent,
            env=os.environ | overrides,
            capture_output=True,
            text=True,
        )
    )
    if process.returncode:
        raise RuntimeError(f"The {source_directory.name} version failed:\n{process.stderr}")
    return seconds
