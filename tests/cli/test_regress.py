import shlex

import numpy as np
import pandas as pd
import pytest

import pynetreg
from pynetreg import simulate
from pynetreg.cli.messages import explain_options
from pynetreg.cli.parser import build_parser

INSTRUMENTED_FORMULA = "y ~ x + peer(x, fill=0) | peer(y, fill=0) ~ peer(peer(x, fill=0), fill=0)"


@pytest.fixture
def grouped_study(study):
    """Add group variables, a binary response and weights to nodes.csv."""
    network, nodes = study
    index = np.arange(len(nodes))
    nodes = nodes.assign(
        village=index % 7, year=index // 8, high=index % 5 < 2, size=1 + index % 3, z=np.sin(index)
    )
    nodes.to_csv("nodes.csv")
    return network, nodes


def build_command(formula, flags=""):
    return f"regress edges.csv nodes.csv {shlex.quote(formula)} {flags}"


def assert_csv_equals(path, expected):
    pd.testing.assert_frame_equal(pd.read_csv(path), expected, check_dtype=False)


@pytest.mark.parametrize(
    ("formula", "flags", "options"),
    [
        ("y ~ x", "", {}),
        ("y ~ x", "-K 2 --cov-type HC1", {"K": 2, "cov_type": "HC1"}),
        ("y ~ x", "--cov-type network", {"cov_type": "network"}),
        ("y ~ x", "--missing-edges 0.1", {"missing_edges": 0.1}),
        (
            "y ~ x",
            "--communities side --no-individual",
            {"communities": "side", "individual": False},
        ),
        ("y ~ x", "--subset 'size > 1'", {"subset": "size > 1"}),
        ("y ~ x", "--subset 'z > 0 | high' --subset 'x < 3'", {"subset": "(z > 0 | high) & x < 3"}),
        (
            "y ~ x | village + year",
            "--groups village",
            {"cov_type": "cluster", "groups": "village"},
        ),
        ("y ~ x", "--groups village --cov-type CR2", {"cov_type": "CR2", "groups": "village"}),
        (
            "y ~ x",
            "--groups village --groups year",
            {"cov_type": "cluster", "groups": ["village", "year"]},
        ),
        ("y ~ x", "--groups village,year", {"cov_type": "cluster", "groups": ["village", "year"]}),
        (INSTRUMENTED_FORMULA, "--cov-type HC1", {"cov_type": "HC1"}),
        ("y ~ degree(weighted=FALSE) + peer(x, stat='sum') + transitivity()", "", {}),
        ("y ~ degree(by='side') + distance(high)", "", {}),
        (
            "high ~ x",
            "--family binomial --link probit --weights size",
            {"family": "binomial", "link": "probit", "weights": "size"},
        ),
        ("y ~ x", "--model lag", {"model": "lag"}),
        ("y ~ x", "--model error --no-normalize", {"model": "error", "normalize": False}),
        ("y ~ x", "--model durbin --model-layer 0", {"model": "durbin", "layer": 0}),
    ],
)
def test_output_matches_library(grouped_study, run_command, formula, flags, options):
    network, nodes = grouped_study
    fit_model = pynetreg.network_glm if "family" in options else pynetreg.network_lm
    fit_model = pynetreg.fit_sar if "model" in options else fit_model
    fit = fit_model(formula, nodes, network, **options)
    assert run_command(build_command(formula, flags)).out == f"{fit}\n"
    nodes.rename(columns=str.upper).to_csv("nodes.csv", sep=";", decimal=",")
    run_command(build_command(formula, f"{flags} -o fit.csv"))
    assert_csv_equals("fit.csv", fit.tidy())


@pytest.mark.parametrize(
    "formula",
    [
        'y ~ Trade + degree("trade")',
        "y ~ Trade + degree(trade)",
        "y ~ t + degree(pool=T)",
        "y ~ Pool + degree(pool=TRUE)",
        "y ~ I(t * pi) + I((t > 0) == T) + degree(network)",
        "y ~ Degree + degree() + np.exp(NP)",
        "y ~ `Net worth` + NET + degree()",
    ],
)
def test_case_folding_changes_no_valid_formula(run_command, formula):
    layers = simulate.erdos_renyi(40, 0.3, n_layers=2)
    network = pynetreg.Network({"trade": layers.layer(0), "network": layers.layer(1)})
    headings = ["y", "Trade", "t", "Pool", "PI", "Degree", "NP", "Net worth", "NET"]
    nodes = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 9)), columns=headings)
    network.edges().to_csv("edges.csv", index=False)
    nodes.to_csv("nodes.csv", index_label="node")
    run_command(build_command(formula, "-o fit.csv"))
    expected = pynetreg.network_lm(formula.replace("(network)", "('network')"), nodes, network)
    assert_csv_equals("fit.csv", expected.tidy())


def test_panel_matches_library(study, run_command):
    network, nodes = study
    rng = np.random.default_rng(0)
    node_table = pd.DataFrame({"id": nodes.index, "month": rng.integers(1, 7, len(nodes))})
    rows = node_table.merge(pd.DataFrame({"t": range(1, 5)}), how="cross").sample(
        frac=1, random_state=0
    )
    rows["adopted"] = rows["month"] == rows["t"]
    rows.to_csv("nodes.csv", index=False)
    formula = "adopted ~ peer(month < t, fill=0) | t"
    options = {"node": "id", "period": "t", "subset": "t <= month", "groups": "id"}
    fit = pynetreg.network_glm(formula, rows, network, "binomial", cov_type="cluster", **options)
    flags = " ".join(f"--{keyword} '{value}'" for keyword, value in options.items())
    run_command(build_command(formula, f"--family binomial {flags} -o fit.csv"))
    assert_csv_equals("fit.csv", fit.tidy())


def test_rows_repeat_nodes_only_with_node_option(run_command):
    network = simulate.erdos_renyi(30, 0.3)
    network.edges().to_csv("edges.csv", index=False)
    rows = pd.DataFrame({"id": np.arange(75) % 30, "y": np.sin(np.arange(75))})
    rows.to_csv("nodes.csv", index=False)
    run_command(build_command("y ~ degree()", "--node id -o fit.csv"))
    assert_csv_equals(
        "fit.csv", pynetreg.network_lm("y ~ degree()", rows, network, node="id").tidy()
    )
    assert "is listed already" in run_command(build_command("y ~ degree()"), 1).err


def test_allow_zero_is_suggested_and_applied(run_command):
    layers = [simulate.erdos_renyi(node_count, 0.4).edges() for node_count in (30, 15)]
    edges = pd.concat([layers[0], layers[1] + 30])[["source", "target"]]
    edges.to_csv("edges.csv", index=False)
    nodes = pd.DataFrame({"y": np.sin(np.arange(45))})
    nodes.to_csv("nodes.csv", index_label="node")
    assert "is --allow-zero" in run_command(build_command("y ~ centrality()"), 1).err
    run_command(build_command("y ~ centrality()", "--allow-zero -o fit.csv"))
    network = pynetreg.Network.from_edges(edges, nodes=nodes.index)
    fit = pynetreg.network_lm("y ~ centrality()", nodes, network, allow_zero=True)
    assert_csv_equals("fit.csv", fit.tidy())


def test_marginal_effects_match_library(grouped_study, run_command):
    network, nodes = grouped_study
    formula = "high ~ z + side + peer(z, fill=0)"
    expected = pynetreg.network_glm(formula, nodes, network, "binomial").compute_marginal_effects()
    command = build_command(formula, "--family binomial --marginal-effects")
    run_command(f"{command} -o effects.csv")
    assert_csv_equals("effects.csv", expected)
    effects_output = run_command(command).out.partition("Average marginal effects:")[2]
    assert all(f"{estimate:.4g}" in effects_output for estimate in expected["estimate"])


def test_impacts_match_library(study, run_command):
    network, nodes = study
    command = build_command("y ~ x", "--model lag")
    assert "compute_impacts is --impacts" in run_command(command).err
    assert "(Here" not in run_command(f"{command} --impacts -o impacts.csv").err
    assert_csv_equals(
        "impacts.csv", pynetreg.fit_sar("y ~ x", nodes, network).compute_impacts().reset_index()
    )


def test_only_the_argument_groups_is_explained_as_an_option():
    args = build_parser().parse_args(shlex.split(build_command("y ~ x")))
    assert explain_options("2 of the groups have only one or two nodes.", args) == ""
    assert explain_options("Omit groups=.", args) == "(Here groups= is --groups.)"


def test_allow_bias_requires_model(study, run_command):
    assert "needs --model" in run_command(build_command("y ~ x", "--allow-bias"), 1).err
    assert "rho" in run_command(build_command("y ~ x", "--model lag --allow-bias")).out


def test_wald_and_autocorrelation_tests_match_library(grouped_study, run_command):
    network, nodes = grouped_study
    formula = "y ~ x + z + factor(village) + degree()"
    fit = pynetreg.network_lm(formula, nodes, network)
    out = run_command(build_command(formula, "--test village --test z --test-autocorrelation")).out
    wald, _, autocorrelation = out.partition("Wald test of")[2].partition("Autocorrelation tests")
    assert f"{fit.test_coefficients('village', 'z').statistic:.4g} on 7 and" in wald
    assert all(f"{p:.4g}" in autocorrelation for p in fit.test_autocorrelation()["p_value"])


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--direction in", {"direction": "in"}),
        ("--model-layer b --no-normalize", {"layer": "b", "normalize": False}),
    ],
)
def test_autocorrelation_tests_use_the_lag_matrix_of_model(study, run_command, flags, options):
    network, nodes = study
    edges = network.edges()[["source", "target"]]
    edges["layer"] = np.where(np.arange(len(edges)) % 3, "a", "b")
    edges.to_csv("edges.csv", index=False)
    formula = "y ~ x - centrality()"
    directed_network = pynetreg.read_network("edges.csv", nodes=nodes, directed=True)
    expected = pynetreg.network_lm(formula, nodes, directed_network).test_autocorrelation(**options)
    out = run_command(build_command(formula, f"--directed --test-autocorrelation {flags}")).out
    assert all(f"{statistic:.4g}" in out for statistic in expected["statistic"])
