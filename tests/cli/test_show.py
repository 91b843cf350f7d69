import json
import threading

import simsnap
from simsnap.cli import main
from simsnap.model.snapshot import Engine, Origin

import pytest

from tests.formats.trees import holding, scene


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scene().write("scene.json")
    sim = {"lock": threading.Lock(), "log": []}
    with simsnap.SnapshotManager(sim, "run", exclude=["/log"]) as manager:
        for step in (9, 10, 10):
            sim["count"] = len(manager.members())
            manager.save(step, label="a\nb", tags=["t"], metrics={"loss": float("nan")})
        manager.pin(9)


@pytest.fixture
def show(capsys):
    def output(arguments):
        assert main(["show", *arguments.split()]) == 0
        text = capsys.readouterr().out
        return json.loads(text, parse_constant=pytest.fail) if "--json" in arguments else text

    return output


def test_the_tree_and_what_restoring_costs(show):
    lines = [line.strip() for line in show("scene.json").splitlines()]
    assert lines[:2] == ["root (Node)", "dofs (MechanicalObject)"]
    assert {".tenth: float = 0.1", ".topology -> /child", "slave (Slave)"} <= set(lines)
    assert lines[-2:] == [
        "ode 0.16.2, double precision: restored directly, from its fields",
        "x 1, single precision: restoring costs a replay of the recorded run",
    ]


def test_what_is_left_alone_is_listed(show):
    listed = [line for line in show("run --step 9").splitlines() if line.startswith("left alone")]
    assert [line.split()[2] for line in listed] == ["/.lock", "/.log"]
    assert list(show("run --step 9 --json")["left_alone"]) == ["/.lock", "/.log"]


def test_depth_and_internal_state(show):
    assert "slave" not in show("scene.json --depth 1")
    assert "warm start" not in show("scene.json /dofs")
    assert "warm start" in show("scene.json /dofs --internal")
    assert show("scene.json /dofs --json")["tree"]["components"][0]["name"] == "slave"


def test_a_value_in_full(show):
    assert list(map(float, show("scene.json /dofs.large").split())) == [i / 7 for i in range(200)]
    assert show("scene.json /dofs.matrix --json")["as"] == {"dtype": "<f8", "shape": [2, 3]}


def test_many_snapshots_are_listed(show):
    first_row = show("run").splitlines()[1]
    assert first_row.split() == ["9", "0", "-", r"'a\nb'", "#t", "loss=nan", "(pinned)"]
    assert [each["parent"] for each in show("run --json")["members"]] == [None, 0, 1]
    assert (show("run /.count --step 10"), show("run /.count --id 1")) == ("2\n", "1\n")


def test_names_cannot_act_on_the_terminal(show):
    holding(**{"\x1b[2J": "\x1b]0;title\a"}).write("odd")
    assert "\x1b" not in show("odd") + show("odd /.\x1b[2J")


@pytest.mark.parametrize("position", [0, 100])
def test_check_finds_a_damaged_member(tmp_path, show, position):
    with min(tmp_path.glob("run/*.simsnap")).open("r+b") as file:
        file.seek(position)
        file.write(b"damage")
    show("run")
    assert main(["show", "run", "--check"]) == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing", "No such file"),
        (".", "holds no snapshots"),
        ("run --step 3", "no snapshot with the step 3"),
        ("run /.count", "choose one"),
        ("scene.json /mistyped", "it has dofs"),
    ],
)
def test_bad_input(capsys, arguments, cause):
    assert main(["show", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err


def test_the_libraries_and_each_engines_tier(show):
    engines = (Engine("a", "1", tier="public"), Engine("b", "2"))
    origin = Origin("linux", "default", engines, "3.10.1", "1.23.5", "musl 1.2", "SSE2 AVX")
    simsnap.Snapshot(scene().root, origin).write("new.simsnap")
    assert show("new.simsnap").splitlines()[-4:] == [
        "Python 3.10.1, NumPy 1.23.5, C library musl 1.2",
        "processor features: SSE2 AVX",
        "a 1, double precision: restored directly, from its fields; public tier",
        "b 2, double precision: restored directly, from its fields",
    ]
    answer = show("new.simsnap --json")
    assert (answer["python"], answer["engines"][0]["tier"]) == ("3.10.1", "public")
