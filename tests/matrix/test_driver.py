import pytest

from tests.matrix import table
from tests.matrix.row import ROOT, MatrixError, read_rows, select
from tests.matrix.running import Result, require_no_missing_engine, require_unmoved

ROW = """
[[row]]
name = "{}"
kind = "{}"
python = "3.10"
install = ["numpy"]
report = ["numpy"]
tests = []
"""


def rows_of(folder, *texts):
    (folder / "some.toml").write_text("".join(texts))
    return read_rows(folder)


def test_every_row_names_tests_that_exist():
    named = {each for row in read_rows() for each in row.tests if each.startswith("tests/")}
    assert named
    assert [each for each in named if not (ROOT / each.partition("::")[0]).exists()] == []


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ([ROW.format("a", "suite")] * 2, "already a row named a"),
        ([ROW.format("a", "engine")], "its kind is 'engine'"),
        ([ROW.format("a", "suite"), "tets = []"], "some.toml .* 'tets'"),
    ],
)
def test_a_wrong_row_is_named(tmp_path, texts, message):
    with pytest.raises(MatrixError, match=message):
        rows_of(tmp_path, *texts)


def test_rows_are_selected_by_name_or_by_file(tmp_path):
    rows = rows_of(tmp_path, ROW.format("a-1", "version"), ROW.format("b", "suite"))
    assert select(rows, ["a-*"]) == rows[:1]
    assert select(rows, ["some"]) == rows
    with pytest.raises(MatrixError, match="no row matches 'c'"):
        select(rows, ["b", "c"])


def test_the_table_keeps_the_rows_that_were_not_run(tmp_path):
    rows = rows_of(tmp_path, *(ROW.format(name, "suite") for name in "abcd"))
    first = [Result(name, versions={"numpy": "1.23.0"}) for name in "abc"]
    page = table.merged("# Title\n", rows, first)
    page = table.merged(page, rows[1:], [Result("c", "a test failed", {"numpy": "2.0.0"})])
    assert page.startswith("# Title\n")
    assert [line for line in page.splitlines() if "`" in line] == [
        "| `b` | 3.10 | numpy 1.23.0 | exact |  |",
        "| `c` | 3.10 | numpy 2.0.0 | **a test failed** |  |",
    ]


def test_a_moved_package_fails():
    require_unmoved({"numpy": "1.26.4"}, {"numpy": "1.26.4", "simsnap": "0.1.0"})
    with pytest.raises(MatrixError, match=r"moved numpy from 1\.26\.4 to 2\.0\.0"):
        require_unmoved({"numpy": "1.26.4"}, {"numpy": "2.0.0"})


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ('<testcase/><testcase><skipped message="could not import ode"/></testcase>', "missing"),
        ('<testcase><skipped message="too slow"/></testcase>', "no test ran"),
    ],
)
def test_a_missing_engine_fails(cases, message):
    with pytest.raises(MatrixError, match=message):
        require_no_missing_engine(f"<testsuite>{cases}</testsuite>")
