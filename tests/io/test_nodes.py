import numpy as np
import pandas as pd
import pytest

from pynetreg import Network, PynetregWarning, network_frame, read_nodes

EXPECTED_TABLE = pd.DataFrame(
    {
        "age": [31, 45, 50],
        "height": [1.7, np.nan, 1.83],
        "job": ["actor", "spy, retired", None],
        "member": [True, False, True],
    },
    index=pd.Index(["NA", "007", "1e3"], name="node"),
)
CLEAN_CSV = """node,age,height,job,member
NA,31,1.7,actor,TRUE
007,45,NA,"spy, retired",FALSE
1e3,50,1.83,,TRUE
"""
NUMBERED_CSV = "".join(f'"{i or ""}",{line}\n' for i, line in enumerate(CLEAN_CSV.splitlines()))
FILE_VARIANTS = {
    "clean": CLEAN_CSV,
    "unknown heading": CLEAN_CSV.replace("node", "person"),
    "row names": CLEAN_CSV.replace("node", '""'),
    "row numbers": NUMBERED_CSV,
    "write.csv2": EXPECTED_TABLE.rename_axis(None).to_csv(sep=";", decimal=",", na_rep="NA"),
    "write.table": EXPECTED_TABLE.to_csv(sep=" ", na_rep="NA", index_label=False),
    "names last": EXPECTED_TABLE.assign(Name=EXPECTED_TABLE.index).to_csv(index=False),
    "title": "Staff, as of May\n" + CLEAN_CSV,
    "title, unknown heading": "Staff,,,,\n,,,,\n" + CLEAN_CSV.replace("node", "person"),
    "margins": "".join(f",{line},\r\n\r\n" for line in CLEAN_CSV.splitlines()),
    "other missing marks": CLEAN_CSV.replace("45,NA", "45,#N/A"),
}


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_file_variants_give_same_table(save_file, variant):
    pd.testing.assert_frame_equal(read_nodes(save_file(FILE_VARIANTS[variant])), EXPECTED_TABLE)


def test_parquet_keeps_types_and_the_index(tmp_path):
    table = EXPECTED_TABLE.assign(code=["1", "2", "1"]).astype({"job": "category"})
    table.to_parquet(tmp_path / "n.parquet")
    pd.testing.assert_frame_equal(read_nodes(tmp_path / "n.parquet"), table)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("name\nAnn Lee\nBo Li\n", ["Ann Lee", "Bo Li"]),
        ('"","x"\n"a","u"\n"b","v"\n', ["a", "b"]),
        ('"x"\n"a" 1\n"b" 2\n', ["a", "b"]),
        ('"","x"\n"1",0.5\n"2",0.7\n', [1, 2]),
        ('"","who","x"\n"1","a",0.5\n"2","NA",0.7\n', ["a", "NA"]),
        ("firm,x\nBP,1\nEni,2\nTotal,5\n", ["BP", "Eni", "Total"]),
        ("id,name\n5,Ann\n3,Bo\n", [5, 3]),
        ("name,tags\na,u;v\nb,v;w\n", ["a", "b"]),
        ("Date,May\n\nid,x\n5,1\n3,2\n", [5, 3]),
    ],
)
def test_name_column_is_detected(save_file, text, names):
    assert list(read_nodes(save_file(text)).index) == names


def test_row_numbers_and_id_column_require_node_option(save_file):
    path = save_file('"","pupil","x"\n"1",2,0.5\n"2",1,0.7\n')
    with pytest.raises(ValueError, match=r"node='pupil' .* node=\"\""):
        read_nodes(path)
    assert read_nodes(path, node="")["x"][1] == 0.5
    assert read_nodes(path, node="pupil")["x"][1] == 0.7


def test_non_numeric_entry_warns_and_stays_text(save_file):
    with pytest.warns(PynetregWarning, match=r"line 3: '2\.o' is not a number"):
        assert list(read_nodes(save_file("node,x\na,1.5\nb,2.o\nc,3\n"))["x"]) == [
            "1.5",
            "2.o",
            "3",
        ]


def test_similar_levels_warn(save_file):
    with pytest.warns(PynetregWarning, match="line 4: 'North' and 'north' count as two levels"):
        read_nodes(save_file("node,region\na,north\nb,south\nc,North\n"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,1.5\nb,2.5\n", "can't determine whether 'a', '1.5' is a header"),
        ("a,NA\nb,2.5\n", "can't determine whether"),
        ("a\nb\n", "can't determine whether"),
        ("node,x\n", "no rows"),
        ("node,x\na,1\nb,2\n\na,3\n", "line 5: 'a' is listed already, on line 2"),
        ("node,x\na,1\n,2\n", "line 3: .*name is missing"),
        ("node,x\na,1\nb,2\nTotal,3\n", "line 4: this row holds the totals"),
        ("node,x,x\na,1,2\n", "two columns are named 'x'"),
        ("node,x,\na,1,2\n", "column 3 has entries but no heading"),
        ("node,x,y\na,1,2\nb,2\nc,1,2\n", "line 3: expected 3 cells"),
        ('node,x\na,"1,234"\n', "line 2: .*decimal="),
    ],
)
def test_invalid_table_raises(save_file, text, message):
    with pytest.raises(ValueError, match=message):
        read_nodes(save_file(text))


@pytest.mark.parametrize("within", [None, "village"])
def test_panel_ids_are_preserved_verbatim(tmp_path, within):
    path = tmp_path / "panel.csv"
    path.write_text("village,id,t,x\na,007,1,1\na,NA,1,2\na,007,2,3\na,NA,2,4\n")
    with pytest.raises(ValueError, match=r"listed already|more than once"):
        read_nodes(path, node="id", within=within)
    rows = read_nodes(path, node="id", within=within, repeated=True)
    names = [("a", "007"), ("a", "NA")] if within else ["007", "NA"]
    network = Network([[0, 1], [1, 0]], nodes=names)
    frame = network_frame("~ peer(x)", rows, network, node="id", period="t")
    assert frame.iloc[:, 0].tolist() == [2, 1, 4, 3]
    with pytest.raises(ValueError, match="needs node="):
        read_nodes(path, repeated=True)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("age", [41, 29, 35]),
        ("age", [41.0, 29.0, 35.0]),
        ("rank", [2, 3, 1]),
        ("year", [2001, 2002, 2003]),
        ("amount_paid", [-5, 0, 700]),
        ("price", ["$5", "$7", "$20"]),
    ],
)
def test_distinct_numbers_in_first_column_require_node_option(tmp_path, suffix, heading, values):
    path = tmp_path / f"nodes.{suffix}"
    table = pd.DataFrame({heading: values, "x": [0.5, 0.7, 0.1]})
    getattr(table, f"to_{suffix}".replace("xlsx", "excel"))(path, index=False)
    with pytest.raises(ValueError, match=f"column '{heading}' may be node ids or a covariate"):
        read_nodes(path)
    assert read_nodes(path, node="")[heading].to_dict() == dict(enumerate(values))
    assert list(read_nodes(path, node=heading)) == ["x"]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("age,x\n41,1\nNA,2\n35,3\n", {}),
        ("age,x\n41,1\n2g,2\n35,3\n", {}),
        ("village,age,x\na,41,1\na,29,2\nb,41,3\n", {"within": "village"}),
    ],
)
def test_incomplete_or_grouped_ages_require_node_option(save_file, text, options):
    with pytest.raises(ValueError, match="column 'age' may be node ids"):
        read_nodes(save_file(text), **options)


@pytest.mark.parametrize(
    ("heading", "ids"),
    [
        *[(heading, [41, 29]) for heading in ("Student", "lawyer_id", "farmerID", "hhid", "No.")],
        ("lawyer", [1, 2]),
        ("lawyer", [0, 1]),
        ("lawyer", ["041", "129"]),
    ],
)
def test_numeric_ids_are_recognized_by_heading_or_values(save_file, heading, ids):
    assert list(read_nodes(save_file(f"{heading},x\n{ids[0]},0.5\n{ids[1]},0.7\n")).index) == ids
