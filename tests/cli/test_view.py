import json
import socket
from pathlib import Path

import simsnap
from simsnap.cli import main
from simsnap.viewer.collection import Collection

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def run(tmp_path, monkeypatch):
    """A directory with steps 0 to 4, and a branch from step 2."""
    monkeypatch.chdir(tmp_path)
    sim = {"x": 0.0}
    with simsnap.SnapshotManager(sim, "run") as manager:
        for step in range(5):
            sim["x"] += 1
            manager.save(step)
        manager.restore(2)
        manager.save(3, label="again")
        manager.write_group("group.json")
    for name in ("a.simsnap", "b.json"):
        simsnap.save(sim).write(name)


def timeline(*places, every=1):
    frames = Collection(places, every).frames(lambda error: None)
    return [(frame.step, frame.parent, frame.label) for frame in frames]


@pytest.mark.parametrize("place", ["run", "group.json"])
def test_branches_survive_thinning(place):
    assert [parent for _, parent, _ in timeline(place)] == [None, 0, 1, 2, 3, 2]
    assert timeline(place, every=4) == [(0, None, ""), (4, 0, ""), (3, 0, "again")]


def test_single_files_follow_one_another():
    assert timeline("a.simsnap", "b.json") == [(None, None, "a.simsnap"), (None, 0, "b.json")]


def test_a_damaged_snapshot_is_named_and_the_rest_shown(capsys):
    damaged = sorted(Path("run").glob("*.simsnap"))[1]
    content = bytearray(damaged.read_bytes())
    content[content.index(b"dict")] ^= 1
    damaged.write_bytes(content)
    assert main(["view", "run", "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert (answer["page"], answer["snapshots"]) == ("run.html", 5)
    assert damaged.name in answer["skipped"][0]
    assert timeline("run")[1] == (2, 0, "")
    assert main(["view", str(damaged)]) == 2


def test_a_checkpoint_that_is_cut_short_is_named_by_every_command(capsys):
    cut = sorted(Path("run").glob("*.simsnap"))[1]
    cut.write_bytes(cut.read_bytes()[:-9])
    for command in ("view run", f"view a.simsnap {cut}", "show run", "convert run all.simsnap"):
        assert main([*command.split(), "--json"]) == 0
        answer = json.loads(capsys.readouterr().out)
        [skipped] = answer["skipped"]
        assert cut.name in skipped
    assert answer["snapshots"] == 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "either files"),
        ("run --live gym:Ant-v5", "either files"),
        ("missing", "missing"),
        (".", "no snapshots"),
        ("run --every 0", "1 or more"),
        ("a.simsnap -o a.simsnap", "replace"),
        ("-o a.simsnap b.json", "replace"),
        ("run -o nowhere/page.html", "cannot write"),
        ("--live nothing", "not a target"),
    ],
)
def test_mistakes_are_named(arguments, message, capsys):
    before = Path("a.simsnap").read_bytes()
    assert main(["view", *arguments.split()]) == 2
    assert message in capsys.readouterr().err
    assert Path("a.simsnap").read_bytes() == before


@pytest.mark.parametrize(("build", "message"), [("dict", "cannot listen"), ("lambda: 1/0", "Zero")])
def test_live_that_cannot_start(build, message, capsys):
    Path("still.py").write_text(f"build = {build}\nstep = print")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["view", "--live", "still.py", "--port", str(taken.getsockname()[1])]) == 2
    assert message in capsys.readouterr().err
