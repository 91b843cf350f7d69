import json
from pathlib import Path

import simsnap
from simsnap.cli import main
from simsnap.manager import read_members

import pytest

from tests.formats.trees import bits, scene
from tests.manager import walk


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scene().write("a.simsnap")


def convert(arguments):
    return main(["convert", *arguments.split()])


def test_there_and_back_gives_the_same_file():
    for arguments in ("a.simsnap b.JSON", "b.JSON small --compress", "small c", "c c"):
        assert convert(arguments) == 0
    assert json.loads(Path("b.JSON").read_text())["name"] == "root"
    assert Path("small").stat().st_size < Path("c").stat().st_size
    assert Path("c").read_bytes() == Path("a.simsnap").read_bytes()


def test_a_directory_to_a_group_to_one_snapshot(capsys):
    sim = walk.build()
    with simsnap.SnapshotManager(sim, "run") as manager:
        walk.run(manager, sim, 0, 3)
    assert convert("run all.json --json") == 0
    assert json.loads(capsys.readouterr().out)["snapshots"] == 3
    assert convert("all.json all.simsnap") == convert("all.simsnap two --step 2") == 0
    assert list(map(repr, read_members("all.simsnap"))) == list(map(repr, manager.members()))
    simsnap.restore(sim, simsnap.read("two"))
    assert walk.state(sim) == walk.state_after(2)


@pytest.mark.parametrize(
    "arguments",
    [
        "missing a.simsnap",
        "cut a.simsnap",
        "a.simsnap b.json --compress",
        "a.simsnap no/b",
        "a.simsnap ./",
    ],
)
def test_bad_input_changes_nothing(arguments):
    Path("cut").write_bytes(Path("a.simsnap").read_bytes()[:-1])
    assert convert(arguments) == 2
    assert sorted(path.name for path in Path().iterdir()) == ["a.simsnap", "cut"]
    assert bits(simsnap.read("a.simsnap")) == bits(scene())
