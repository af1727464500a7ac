import subprocess
import sys
from pathlib import Path

import pytest

from pynetreg.regression.covariance.registry import COVARIANCE_TYPES

RING_CSV = "source,target\na,b\nb,c\nc,d\nd,a\n"
NODES_CSV = "node,x,y\na,1,2\nb,2,1\nc,4,5\nd,3,3\n"
REGRESS_COMMAND = "regress e.csv n.csv y~x"


def write_inputs(edges=RING_CSV, nodes=NODES_CSV):
    Path("e.csv").write_text(edges, encoding="cp1252")
    Path("n.csv").write_text(nodes, encoding="cp1252")


@pytest.mark.parametrize(
    ("edges", "nodes", "command", "expected"),
    [
        (RING_CSV, NODES_CSV, "communities absent.csv", "absent.csv: No such file"),
        (RING_CSV, NODES_CSV, "communities e.csv -o absent/out.csv", "directory that exists"),
        ("1 2\n2 3\n", NODES_CSV, "communities e.csv", "format= is --format"),
        (RING_CSV + "b,a\n", NODES_CSV, "communities e.csv", "| line 6 b a | Pass directed=True"),
        (
            RING_CSV + "b,a\n",
            NODES_CSV,
            "communities e.csv",
            "is --directed; symmetrize= is --symm",
        ),
        (RING_CSV + "a,b\n", NODES_CSV, "communities e.csv", "repeats= is --repeats"),
        (RING_CSV + "a,z\n", NODES_CSV, "communities e.csv n.csv", "nodes= is NODES"),
        (RING_CSV + "a,é\n", NODES_CSV, "communities e.csv", "line 6: the byte 0xe9"),
        (
            RING_CSV,
            NODES_CSV + "é,1,1\n",
            "communities e.csv n.csv",
            "encoding= is --nodes-encoding",
        ),
        (RING_CSV, NODES_CSV + 'z,"1,234",1\n', "communities e.csv n.csv", "decimal= is --decimal"),
        (RING_CSV, NODES_CSV + "z,oops,1\n", "communities e.csv n.csv", "line 6: 'oops'"),
        (RING_CSV, NODES_CSV, "communities e.csv --method NAC", "pass a NODES table"),
        (RING_CSV, NODES_CSV, "communities e.csv n.csv --method NAC -K 9", "is -K"),
        (RING_CSV, NODES_CSV, "communities e.csv n.csv --covariates z", "no column 'z'"),
        (RING_CSV + "a,a\n", NODES_CSV, "communities e.csv --method SCORE -K 2", "--simplify"),
        (
            RING_CSV,
            "node,t\na,p\nb,q\nc,r\nd,s\n",
            "communities e.csv n.csv",
            "set_index is --node",
        ),
        (RING_CSV + "a,é\n", NODES_CSV, "communities e.csv n.csv", "encoding= is --encoding"),
        ("source,target,value\na,b,3\nb,c,5\n", NODES_CSV, "communities e.csv", "is --unweighted"),
        (
            'source,target\na,"b, c"\nb,a\nc,a\n',
            NODES_CSV,
            "communities e.csv",
            "split= is --split",
        ),
        (RING_CSV, NODES_CSV, "regress e.csv n.csv y~z", "evaluated at z"),
        (RING_CSV, NODES_CSV, f"{REGRESS_COMMAND} --directed", "direction= is --direction"),
        (RING_CSV, NODES_CSV, f"{REGRESS_COMMAND} --cov-type CR2", "groups= is --groups"),
        (RING_CSV, NODES_CSV, f"{REGRESS_COMMAND} --cov-type CR2 --groups x,y", "is --cov-type"),
        (RING_CSV, NODES_CSV, f"{REGRESS_COMMAND} --family poisson --noise-sd 1", "is --noise-sd"),
        (
            RING_CSV,
            NODES_CSV,
            f"{REGRESS_COMMAND} --model lag --model-layer talk",
            "--model-layer must be",
        ),
        (RING_CSV, NODES_CSV, f"{REGRESS_COMMAND} --model lag --subset x>1", "is --subset"),
        (RING_CSV, NODES_CSV, "regress e.csv n.csv y~peer(y)", "fit_sar is --model"),
    ],
)
def test_invalid_input_prints_one_line_error_with_option_names(
    run_command, edges, nodes, command, expected
):
    write_inputs(edges, nodes)
    out, err = run_command(command, 1)
    assert out == ""
    assert err.count("\n") == 1
    assert expected in err


@pytest.mark.parametrize(
    ("command", "status", "expected"),
    [
        ("communities e.csv -K three", 2, "invalid int value"),
        ("communities e.csv --skip three", 2, "a count or a list"),
        ("communities e.csv --weight w --unweighted", 2, "not allowed with"),
        ("communities e.csv --directed --undirected", 2, "not allowed with"),
        ("communities e.csv --flatten --coupling 2", 2, "not allowed with"),
        ("communities e.csv --target ''", 2, "expected headings"),
        ("communities e.csv --target a=b --target c", 1, "a layer each time"),
        ("communities e.csv --node id", 1, "NODES, which is not given"),
        ("communities e.csv --covariates x", 1, "NODES, which is not given"),
        ("communities e.csv n.csv --method SCORE --covariates x", 1, "uses no covariates"),
        ("communities e.csv --method SCORE --probabilities", 1, "requires --method detect"),
        ("communities e.csv --method SCORE --stability", 1, "requires --method detect"),
        ("communities e.csv --levels --level 2", 1, "can't be used with --level"),
        (f"{REGRESS_COMMAND} --link log", 1, "--link needs --family"),
        (f"{REGRESS_COMMAND} --no-normalize", 1, "--no-normalize needs --model"),
        (f"{REGRESS_COMMAND} --model-layer 0", 1, "--model-layer needs --model"),
        (
            f"{REGRESS_COMMAND} --model lag --family poisson",
            1,
            "--family can't be used with --model",
        ),
        (
            f"{REGRESS_COMMAND} --model lag --weights x --groups x",
            1,
            "--weights and --groups can't",
        ),
        (f"{REGRESS_COMMAND} --model lag --period x --node node", 1, "--period can't"),
        (f"{REGRESS_COMMAND} --period x", 1, "--period needs --node"),
        (f"{REGRESS_COMMAND} --model lag --test-autocorrelation", 1, "tests a linear model"),
        (f"{REGRESS_COMMAND} --family poisson --impacts", 1, "--impacts can't"),
        (f"{REGRESS_COMMAND} --impacts --marginal-effects", 2, "not allowed with"),
        (f"{REGRESS_COMMAND} --groups x,y,x", 1, "one or two columns"),
    ],
)
def test_unsupported_options_print_one_line_error(run_command, command, status, expected):
    write_inputs()
    out, err = run_command(command, status)
    assert out == ""
    assert err.count("\n") == 1
    assert expected in err


def test_help_lists_covariances_without_importing_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "pynetreg", "regress", "--help"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(name in process.stdout for name in COVARIANCE_TYPES)
    assert "argparse" in process.stderr
    assert "numpy" not in process.stderr


def test_demo_recovers_true_parameters(run_command):
    out, err = run_command("demo")
    rows = {row[0]: row[1:] for row in map(str.split, out.splitlines()) if row}
    for term, true_value in {"x": 0.5, "C[0]": 40, "C[1]": 0}.items():
        estimate, std_error = map(float, rows[term][:2])
        assert abs(estimate - true_value) < 3 * std_error
    assert float(out.split("% of the nodes")[0].split()[-1]) < 10
    assert not err
