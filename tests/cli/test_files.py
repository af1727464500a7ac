import io
import os
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io

import pynetreg

SURVEY_CSV = """village,pid,t1,t2,a1,picks,y
A,1,2,3,2,"2;3",1.5
A,2,3,,1,3,0.2
A,3,,,1,,2.7
A,4,1,9,,"1;9",0.9
B,1,2,,3,2,3.1
B,2,1,3,3,"1;3",1.2
B,3,1,2,,"1;2",0.4
"""
SURVEY_COMMAND = "regress s.csv s.csv 'y ~ degree()' --source pid --within village --direction in"


@pytest.mark.parametrize("suffix", ["graphml", "gml", "gexf"])
def test_graph_file_is_accepted_as_edges_and_nodes(study, run_command, suffix):
    network, nodes = study
    graph = network.to_networkx()
    nx.set_node_attributes(graph, nodes.to_dict("index"))
    getattr(nx, f"write_{suffix}")(graph, f"g.{suffix}")
    run_command(f"regress g.{suffix} g.{suffix} 'y ~ x + side' -o fit.csv")
    expected = pynetreg.network_lm("y ~ x + side", nodes, network).tidy()
    pd.testing.assert_frame_equal(pd.read_csv("fit.csv"), expected)


def test_item_of_shared_file_also_selects_nodes(run_command):
    template = '*Network {}\n*Vertices 3\n1 "{}"\n2 "b"\n3 "c"\n*Edges\n1 2\n2 3\n'
    Path("two.paj").write_text(template.format("old", "a") + template.format("new", "z"))
    out = run_command("communities two.paj two.paj --item new -K 1").out
    assert out.split()[2::2] == ["z", "b", "c"]


@pytest.mark.parametrize(
    ("flags", "layer_count"),
    [
        ("--target t1 --target t2 --unknown drop", 1),
        ("--target t1,t2 --unknown keep", 1),
        ("--target picks --split ';' --unknown drop", 1),
        ("--target talk=t1,t2 --target advice=a1 --unknown drop", 2),
        ("--target talk=t1 --target advice=a1 --target talk=t2 --unknown keep", 2),
    ],
)
def test_survey_fit_matches_known_in_degrees(run_command, flags, layer_count):
    Path("s.csv").write_text(SURVEY_CSV)
    err = run_command(f"{SURVEY_COMMAND} {flags} -o fit.csv").err
    assert ("Dropped 1 nomination(s) of 1 id(s)" in err) == flags.endswith("drop")
    in_degrees = [[1, 1, 2, 0, 2, 2, 1], [2, 1, 0, 0, 0, 0, 2]]
    design = np.column_stack([np.ones(7), *in_degrees[:layer_count]])
    expected = np.linalg.lstsq(design, pd.read_csv("s.csv")["y"])[0]
    np.testing.assert_allclose(pd.read_csv("fit.csv")["estimate"], expected)


def test_unknown_nominee_error_names_the_option(run_command):
    Path("s.csv").write_text(SURVEY_CSV)
    assert "unknown= is --unknown" in run_command(f"{SURVEY_COMMAND} --target t1,t2", 1).err


def test_nomination_columns_are_not_default_covariates(run_command):
    pd.read_csv(io.StringIO(SURVEY_CSV)).drop(columns=["a1", "picks"]).to_csv("s.csv", index=False)
    flags = "--source pid --target T1,T2 --within village --unknown keep -K 2"
    out, err = run_command(f"communities s.csv s.csv {flags}")
    assert "covariates: 'village', 'y'\n" in err
    keys = [line.split()[:2] for line in out.splitlines()]
    assert keys[:2] == [["village", "node"], ["A", "1"]]
    assert keys[8:] == [["A", "9"]]


def test_incidence_matrix_gives_communities_of_both_modes(run_command):
    memberships = np.kron(np.eye(2, dtype=int), np.ones((8, 4), int))
    people = [f"p{i}" for i in range(16)]
    pd.DataFrame(memberships, people, [f"club{j}" for j in range(8)]).to_csv("m.csv")
    run_command("communities m.csv --format incidence -K 2 -o out.csv")
    labels = pd.read_csv("out.csv", index_col="node")["community"]
    assert len(labels) == 24
    assert labels["p0"] == labels["club0"] != labels["p8"] == labels["club4"]


def test_matlab_and_gal_files_give_the_same_communities(run_command):
    graph = nx.barbell_graph(6, 0)
    scipy.io.savemat("w.mat", {"A": nx.to_numpy_array(graph)})
    records = [f"{i} {graph.degree[i]}\n{' '.join(map(str, graph[i]))}\n" for i in graph]
    Path("w.gal").write_text("12\n" + "".join(records))
    for name in ("w.mat", "w.gal"):
        labels = run_command(f"communities {name} -K 2").out.split()[3::2]
        assert labels == ["1"] * 6 + ["2"] * 6


def test_redirected_output_is_utf8(study):
    path = Path("edges.csv")
    path.write_text(path.read_text().replace("<b>", "Łukasz"), encoding="utf-8")
    command = [sys.executable, "-m", "pynetreg", "communities", "edges.csv", "--method", "SCORE"]
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    process = subprocess.run([*command, "-K", "2"], capture_output=True, env=env, check=True)
    assert "Łukasz" in process.stdout.decode()


def test_formula_like_names_are_written_as_text_in_spreadsheets(study, run_command):
    names = list(study[1].index[:8])
    for path in ("out.csv", "out.xlsx"):
        run_command(f"communities edges.csv nodes.csv -o {path}")
    csv_names = pd.read_csv("out.csv", keep_default_na=False)["node"]
    assert list(csv_names[:8]) == ["'=1+1", "'@x", "'+a", "'-b", *names[4:]]
    cells = openpyxl.load_workbook("out.xlsx").active["A"][1:9]
    assert [(cell.value, cell.data_type) for cell in cells] == [(name, "s") for name in names]


def test_control_characters_are_escaped(study, run_command):
    path = Path("edges.csv")
    path.write_text(path.read_text().replace("<b>", "\x1b[2J"))
    assert r"\x1b[2J" in run_command("communities edges.csv").out


def test_output_is_written_atomically(study, run_command, monkeypatch):
    def fail_after_partial_write(self, path, **_):
        path.write_text("node,comm")
        raise OSError("No space left on device")

    Path("out.csv").write_text("previous content")
    monkeypatch.setattr(pd.DataFrame, "to_csv", fail_after_partial_write)
    assert "No space left" in run_command("communities edges.csv -o out.csv", 1).err
    assert Path("out.csv").read_text() == "previous content"
    assert {path.name for path in Path().iterdir()} == {"edges.csv", "nodes.csv", "out.csv"}


@pytest.mark.parametrize("output", ["edges.csv", "./nodes.csv", "link.csv"])
def test_output_never_replaces_an_input(study, run_command, output):
    Path("link.csv").symlink_to("nodes.csv")
    contents = {path: path.read_bytes() for path in Path().iterdir()}
    err = run_command(f"communities edges.csv nodes.csv -o {output}", 1).err
    assert "would overwrite an input" in err
    assert contents == {path: path.read_bytes() for path in Path().iterdir()}
