"""Time pynetreg against its peers: `python -m tests.benchmarks [SUITE...] [--save]`."""

import argparse
import json
import pkgutil
import sys
import tempfile
import time
import traceback
from pathlib import Path

from tests.benchmarks import report, startup
from tests.benchmarks.measure import Case, run_case
from tests.support import REPOSITORY_ROOT

# Each is a generator function that takes the scale, and yields Cases or result rows.
SCALED_SUITES = {
    "spectral": "spectral:iter_large_cases",
    "many": "spectral:iter_large_k_cases",
    "small": "spectral:iter_small_cases",
    "detection": "detection:iter_cases",
    "centrality": "centrality:iter_cases",
    "regression": "regression:iter_cases",
    "field": "field_studies:iter_cases",
    "interfaces": "interfaces:iter_cases",
    "reading": "reading:iter_cases",
    "r": "r_comparison:iter_cases",
    "peer": "peer_effects:iter_cases",
    "growth": "growth:iter_growth_rows",
    "largest": "growth:iter_largest_rows",
}
SUITE_NAMES = [*SCALED_SUITES, "start"]
OPTIONAL_SUITES = {"largest"}  # needs 12 GB, and minutes to generate its input


def run_suite(suite, options):
    """Yield the suite's rows, and print each as soon as it is measured."""
    if suite == "start":
        items = startup.iter_rows(options.revision, options.match)
    else:
        items = pkgutil.resolve_name(f"tests.benchmarks.{SCALED_SUITES[suite]}")(options.scale)
    for item in items:
        if isinstance(item, Case) and options.match not in f"{item.call} {item.data}":
            continue
        row = run_case(item) if isinstance(item, Case) else item
        print("; ".join(f"{key}: {value}" for key, value in row.items()), flush=True)
        yield row


def parse_arguments():
    """Parse and validate the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", choices=SUITE_NAMES, help="default: all but largest")
    parser.add_argument("--match", default="", help="only cases whose call or input has this text")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the simulated sizes")
    parser.add_argument(
        "--save", action="store_true", help="overwrite results/ and the book's page"
    )
    parser.add_argument(
        "--revision",
        default=startup.DEFAULT_REVISION,
        help="the git revision that the suite 'start' compares with; default: release 0.3.0",
    )
    options = parser.parse_args()
    if options.save and (options.match or options.scale != 1):
        parser.error("--save can't be combined with --match or --scale")
    return options


def main():
    """Run the suites, and save the results and the report after each."""
    options = parse_arguments()
    if options.save:
        results_directory = Path(__file__).with_name("results")
        report_directory = REPOSITORY_ROOT / "book" / "_measured"
    else:
        results_directory = report_directory = Path(tempfile.mkdtemp())
    failed_suites = []
    for suite in options.suites or [suite for suite in SUITE_NAMES if suite not in OPTIONAL_SUITES]:
        print(f"\n== {suite}")
        start_time = time.perf_counter()
        try:
            rows = list(run_suite(suite, options))
        except Exception:  # report it, and run the remaining suites
            traceback.print_exc()
            failed_suites.append(suite)
            continue
        lines = ",\n".join(map(json.dumps, rows))
        (results_directory / f"{suite}.json").write_text(f"[\n{lines}\n]\n")
        report.write_report(results_directory, SUITE_NAMES, report_directory)
        elapsed_seconds = time.perf_counter() - start_time
        print(f"== {suite} took {elapsed_seconds:.0f} s, and is saved in {results_directory}")
    return f"These suites failed: {', '.join(failed_suites)}" if failed_suites else 0


if __name__ == "__main__":
    sys.exit(main())
