"""JSON in the shape of SOFA's proposal, and as people and their tools save it."""

import codecs
import json
import subprocess
import sys

import simsnap
from simsnap import formats
from simsnap.formats import json_text
from simsnap.model.errors import FormatError
from simsnap.model.snapshot import Origin
from simsnap.model.tree import Component, Datum, Node

import numpy as np
import pytest

from tests.formats.trees import bits, holding, scene

PROPOSAL = {
    "name": "root",
    "data": [{"name": "dt", "type": "d", "value": "0.02"}, None, {}],
    "components": [
        None,
        {"name": "dofs", "slaves": [{"name": "s", "links": [{"name": "l", "value": "@../a"}]}]},
    ],
    "children": [{}, None],
    "unknown": {"key": [1]},
}


@pytest.fixture
def written(tmp_path):
    scene().write(tmp_path / "a.JSON")
    return (tmp_path / "a.JSON").read_text()


def loads(document):
    return formats.loads(json.dumps(document).encode())


def test_ours_has_the_shape_of_the_proposal(written):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    root = json.loads(written, parse_constant=refuse)
    json.dumps(root, ensure_ascii=False).encode()  # Other parsers reject lone surrogates.
    assert root.keys() >= {"name", "classname", "data", "links", "components", "children"}
    (part,) = root["components"]
    assert part.keys() >= {"name", "classname", "data", "links", "slaves"}
    for entry in part["data"] + part["links"]:
        assert {type(entry[key]) for key in ("name", "type", "value")} == {str}
    texts = {entry["name"]: entry["value"] for entry in part["data"]}
    assert (texts["true"], texts["strided"]) == ("1", "19 16 13 10 7 4 1")
    assert list(map(float, texts["matrix"].split())) == [i / 7 for i in range(6)]


def test_a_file_of_the_proposal_is_a_tree_of_strings():
    snapshot = loads(PROPOSAL)
    assert snapshot.origin == Origin()
    assert [datum.value for datum in snapshot.root.data] == ["0.02", ""]
    assert snapshot["/dofs/s.l"] == "@../a"
    assert type(snapshot["/dofs/s"]) is Component
    assert len(snapshot.root.children) == 1
    assert loads({}).root.children == ()


def test_a_group_of_the_proposal_keeps_equal_names_apart(tmp_path):
    roots = [PROPOSAL | {"data": [{"name": "time", "value": str(t)}]} for t in (5, 7)]
    (tmp_path / "a").write_text(json.dumps([roots[0], None, roots[1]]))
    members = formats.read_group(tmp_path / "a")
    assert [(each.step, each.snapshot["/.time"]) for each in members] == [(0, "5"), (1, "7")]


def with_numbers(text):
    def unquoted(entry):
        if entry.get("as") in ("int", "float", "bool") and entry["value"][-1].isdigit():
            return (
                entry | {"value": json.loads(entry["value"])} if len(entry["value"]) < 30 else entry
            )
        return entry

    return json.dumps(json.loads(text, object_hook=unquoted)).encode()


def unescaped(text):
    return json.dumps(json.loads(text), ensure_ascii=False)


RESAVED = {
    "BOM": lambda text: unescaped(text).encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: unescaped(text).encode("utf-16"),
    "UTF-16 big-endian": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "UTF-16 without BOM": lambda text: text.encode("utf-16-le"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "sorted, with tabs": lambda text: json.dumps(
        json.loads(text), sort_keys=True, indent="\t"
    ).encode(),
    "blank lines first": lambda text: f"\n \n{text}".encode(),
    "in an array": lambda text: f"[{text}]".encode(),
    "numbers for strings": with_numbers,
    "floats for integers": lambda text: json.dumps(json.loads(text, parse_int=float)).encode(),
    "strings for numbers": lambda text: json.dumps(json.loads(text, parse_int=str)).encode(),
}


@pytest.mark.parametrize("how", RESAVED)
@pytest.mark.parametrize("chunk", [7, 1 << 20])
def test_saved_again_it_reads_the_same(written, tmp_path, monkeypatch, how, chunk):
    monkeypatch.setattr(json_text, "_CHUNK", chunk)
    content = RESAVED[how](written)
    assert content != written.encode()
    (tmp_path / "misnamed.simsnap").write_bytes(content)
    assert bits(simsnap.read(tmp_path / "misnamed.simsnap")) == bits(scene())


def test_binary_under_a_json_name(tmp_path):
    (tmp_path / "a.json").write_bytes(formats.dumps(scene()))
    assert bits(simsnap.read(tmp_path / "a.json")) == bits(scene())


def test_other_json_values_stand_for_their_text():
    text = b'{"name": 7, "data": [{"value": 0.10}, {"value": true}, {"value": [[1, 2], [3, 4]]}]}'
    root = formats.loads(text).root
    assert [root.name, *(datum.value for datum in root.data)] == ["7", "0.10", "1", "1 2 3 4"]


def test_an_integer_that_became_a_float():
    data = [{"value": 1.0, "as": form} for form in ("int", "bool", {"dtype": "<i4"})]
    values = tuple(datum.value for datum in loads({"data": data}).root.data)
    assert bits(values) == bits((1, True, np.int32(1)))


def test_an_edited_value_is_the_value(tmp_path):
    holding(x=np.array([1.5, 2.5])).write(tmp_path / "a.json")
    edited = (tmp_path / "a.json").read_bytes().replace(b"2.5", b"-4")
    assert formats.loads(edited)["/.x"].tolist() == [1.5, -4]


def test_brackets_in_strings_are_not_nesting(monkeypatch):
    monkeypatch.setattr(json_text, "_CHUNK", 5)
    name = '\\"[[\\\\"{' * 500
    assert loads({"name": name}).root.name == name


def test_every_truncation_is_refused(tmp_path):
    holding(x=1.5).write(tmp_path / "a.json")
    content = (tmp_path / "a.json").read_bytes().rstrip()
    for length in range(len(content)):
        with pytest.raises(FormatError):
            formats.loads(content[:length])


@pytest.mark.parametrize(
    ("value", "form"),
    [
        ("1,5", "float"),
        ("1.5", "int"),
        ("9" * 1_000_000, "int"),
        ("1", "pickle"),
        ("%%", "bytes"),
        ("1 2", ["int"]),
        ("1", ["int", "int"]),
        ("1 2 3", {"dtype": "<f8", "shape": [2]}),
        ("1", {"dtype": "<f8", "shape": [1 << 32]}),
        ("300", {"dtype": "|u1"}),
        ("1e99", {"dtype": "<f4"}),
        ("nan(0x1)", {"dtype": "<f8"}),
        ("AAAAAAAAAAA=", {"dtype": "|O"}),
        ({"a": 1}, "str"),
    ],
    ids=lambda each: str(each)[:20],
)
def test_a_wrong_value_is_refused_by_path(value, form):
    datum = {"name": "x", "value": value, "as": form}
    with pytest.raises(FormatError, match=r"^<bytes>: /a/b\.x: "):
        loads({"children": [{"name": "a", "components": [{"name": "b", "data": [datum]}]}]})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" \n", "is empty"),
        (b"\x80\x04cos\nsystem\n", "not a snapshot"),
        (b'{\n"name": "a",}', "line 2"),
        (b'{"name": "caf\xe9"}', "save it as UTF-8"),
        (b'{"data": "x"}', "expected a list"),
        (b"[1]", "expected an object"),
        (b"[{}, {}]", "group of 2"),
        (b'{"simsnap": {"version": 2}}', "upgrade simsnap"),
        (b'{"children": [' * 150 + b"]}" * 150, "depth of the tree"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_is_not_a_snapshot(content, cause):
    with pytest.raises(FormatError, match=cause):
        formats.loads(content)


@pytest.mark.slow
def test_deep_nesting_cannot_overflow_the_stack():
    program = (
        "import sys, simsnap.formats; sys.setrecursionlimit(10**8);"
        "simsnap.formats.loads(b'[' * 10**7)"
    )
    child = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "nesting of the JSON text" in child.stderr


@pytest.mark.parametrize(
    ("kind", "shape", "text"),
    [
        ("Mat2x3d", (6,), "[0 1 2,3 4 5]"),
        ("vector<Mat2x2f>", (2, 4), "[0 1,2 3] [4 5,6 7]"),
        ("vector<Mat<2u,1u,double>>", (1, 2), "[0,1]"),
        ("vector<Mat3x3d>", (0, 9), ""),
        ("SVector<int>", (3,), "[0, 1, 2]"),
        ("SVector<Vec2i>", (2, 2), "[0 1, 2 3]"),
        ("SVector<int>", (0,), "[]"),
        ("vector<Vec2d>", (2, 2), "0 1 2 3"),
    ],
)
def test_sofas_matrices_and_lists_have_its_brackets(kind, shape, text, tmp_path):
    value = np.arange(np.prod(shape)).reshape(shape)
    path = tmp_path / "snap.json"
    simsnap.Snapshot(Node("root", "Node", (Datum("a", kind, value),)), Origin()).write(path)
    document = json.loads(path.read_text())
    assert document["data"][0]["value"] == text
    np.testing.assert_array_equal(simsnap.read(path)["/.a"], value, strict=True)

    document["data"][0]["value"] = " ".join(map(str, value.flat))  # As earlier releases wrote it.
    path.write_text(json.dumps(document))
    np.testing.assert_array_equal(simsnap.read(path)["/.a"], value, strict=True)


def test_spaces_that_sofa_would_read_for_ever_stand_beside_the_value(tmp_path):
    path, data = tmp_path / "snap.json", (Datum("a", "vector<Info>", "  "), Datum("b", "str", " "))
    simsnap.Snapshot(Node("root", "Node", data), Origin()).write(path)
    assert [each["value"] for each in json.loads(path.read_text())["data"]] == ["", " "]
    assert [each.value for each in simsnap.read(path).root.data] == ["  ", " "]
