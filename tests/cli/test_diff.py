import json

from simsnap.cli import main
from simsnap.model.snapshot import Origin, Snapshot

import numpy as np
import pytest

from tests.viewer.trees import part, snapshot


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.simsnap", "a.json"):
        snapshot(part("arm", x=np.array([1.0, np.nan])), t=1).write(name)
    snapshot(part("arm", x=np.array([1.5, np.nan])), part("\x1b[2J"), t=1).write("b.simsnap")


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("a.simsnap a.json", 0),
        ("a.json b.simsnap", 1),
        ("a.json b.simsnap --include t", 0),
        ("a.json b.simsnap --include /arm --tolerance 0.5", 0),
        ("a.json b.simsnap --include /arm --tolerance 0.4", 1),
        ("a.json b.simsnap --exclude *.x --exclude *J", 0),
        ("a.json b.simsnap --include /mistyped", 2),
        ("a.json b.simsnap --tolerance -1", 2),
        ("a.json missing", 2),
    ],
)
def test_exit_status(arguments, status):
    assert main(["diff", *arguments.split()]) == status


def test_text_has_a_line_each_and_no_control_characters(capsys):
    main(["diff", "a.json", "b.simsnap"])
    changed, added, total = capsys.readouterr().out.splitlines()
    assert changed.startswith("changed /arm.x: 1 of 2 differ, first [0] 1.0 -> 1.5")
    assert (added, total) == (r"added /\x1b[2J: Body", "2 differences")


def test_json(capsys):
    main(["diff", "a.json", "b.simsnap", "--json"])
    answer = json.loads(capsys.readouterr().out)
    first = answer["differences"][0]
    assert not answer["same"]
    assert (first["path"], first["index"], first["ulps"]) == ("/arm.x", [0], 2**51)


def test_a_note_names_what_differs_in_where_the_two_were_taken(capsys):
    origins = {
        "old": Origin("linux"),
        "one": Origin("linux", python="3.10.1", numpy="2.0", cpu="SSE2"),
        "two": Origin("linux", python="3.14.0", numpy="2.0", cpu="SSE2 AVX"),
    }
    for name, origin in origins.items():
        Snapshot(snapshot().root, origin).write(name)
    assert main(["diff", "old", "two"]) == main(["diff", "one", "two"]) == 0
    note = "note: taken on (linux, Python 3.10.1) and on (linux, Python 3.14.0, AVX)\n"
    assert capsys.readouterr().err == note
