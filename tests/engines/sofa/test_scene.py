"""Loading, reading and writing a scene, and what happens when that goes wrong."""

import gc
import logging
import os
import signal

import simsnap
from simsnap.engines.sofa import install
from simsnap.targets.sofa.target import step

import numpy as np
import pytest

from tests.conformance import as_bytes
from tests.engines.sofa.cases import FOLDER, load

MESH = "v 0 0 0\nv 1 0 0\nv 0 2 0\nf 1 2 3\n"
LOADS_MESH = """<MeshOBJLoader name="loader" filename="triangle.obj"/>
    <MechanicalObject name="dofs" src="@loader"/>"""


def written(folder, body):
    path = folder / "scene.scn"
    path.write_text(f'<Node name="root"><DefaultAnimationLoop/>{body}</Node>')
    return path


def process_of(scene):
    return scene._run.worker._process


def test_steps_move_time_and_positions():
    scene = load("fem")
    before = scene.data("/beam/dofs.position")
    scene.step(10)
    assert scene.time == pytest.approx(0.2)
    assert before.shape == (20, 3)
    assert scene.data("/beam/dofs.position")[19, 1] < before[19, 1]
    assert scene.data("/beam/fem.method") == "large"


def test_set_takes_numbers_and_text():
    scene = load("fem")
    scene.set("/.gravity", "0 0 0")
    scene.set("/.dt", 0.5)
    velocity = np.full((20, 3), 0.1 + 0.2)
    scene.set("/beam/dofs.velocity", velocity)
    assert scene.data("/beam/dofs.velocity").tobytes() == velocity.tobytes()
    assert not scene.data("/beam.gravity").any()
    scene.step()
    assert scene.time == 0.5


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("/beam/dofs.positoin", 1, "has no 'positoin'; it has name"),
        ("/bean/dofs.position", 1, "has no 'bean'"),
        ("/beam/dofs", 1, "looks like"),
        ("/beam/dofs.position", np.zeros((3, 3)), "60 numbers, not 9"),
        ("/beam/dofs.position", np.zeros((30, 2)), "rows of 3"),
        ("/beam/dofs.position", "up", "takes numbers"),
        ("/beam/fixed.indices", [-1], "does not fit"),
        ("/beam/fem.method", 3, "takes text"),
        ("/beam/skin/model.filename", "/tmp/x", "file name"),
    ],
)
def test_a_bad_set_is_refused_and_changes_nothing(path, value, message):
    scene = load("fem")
    before = simsnap.save(scene)
    with pytest.raises(simsnap.SnapshotError, match=message) as error:
        scene.set(path, value)
    assert error.value.path == path
    assert not simsnap.diff(before, simsnap.save(scene))


def test_text_that_sofa_would_read_for_ever_is_refused(tmp_path):
    body = """<TriangleSetTopologyContainer position="0 0 0 1 0 0 0 1 0" triangles="0 1 2"/>
        <MechanicalObject/><TriangularBendingSprings name="bend"/>"""
    scene = simsnap.sofa.load(written(tmp_path, body))
    with pytest.raises(simsnap.SnapshotError, match="cannot read that text"):
        scene.set("/bend.edgeInfo", scene.data("/bend.edgeInfo"))


def test_the_error_suggests_how_to_spell_an_empty_name(tmp_path):
    body = '<Node name=""><MechanicalObject name="my.dofs" position="1 2 3"/></Node>'
    scene = simsnap.sofa.load(written(tmp_path, body))
    with pytest.raises(simsnap.SnapshotError, match=r"it has % \(which stands for an empty name"):
        scene.data("//my.dofs.position")
    with pytest.raises(simsnap.SnapshotError, match="it has my%2Edofs"):
        scene.data("/%/dofs.position")
    assert scene.data("/%/my%2Edofs.position").tolist() == [[1, 2, 3]]


def test_equal_names_are_told_apart():
    scene = load("penalty")
    snap = simsnap.save(scene)
    for path, height in [("/ball/dofs.position", 2), ("/ball#2/dofs.position", 3.5)]:
        assert scene.data(path)[0, 1] == snap[path][0, 1] == height


def test_reading_an_outdated_data_gives_the_new_value_and_leaves_it_outdated():
    scene = load("fem")
    scene.set("/beam/wall.box", [3.9, -1, -1, 4.1, 2, 2])
    before = simsnap.save(scene)
    assert list(before["/beam/wall.indices"]) == [0, 5, 10, 15]
    assert list(scene.data("/beam/wall.indices")) == [4, 9, 14, 19]
    assert not simsnap.diff(before, simsnap.save(scene))


@pytest.mark.parametrize("place", ["beside", "search_paths", "SOFA_DATA_PATH"])
def test_meshes_are_found(place, tmp_path, monkeypatch):
    meshes = tmp_path if place == "beside" else tmp_path / "my meshes é"
    meshes.mkdir(exist_ok=True)
    (meshes / "triangle.obj").write_text(MESH)
    monkeypatch.setenv("SOFA_DATA_PATH", str(meshes) if place == "SOFA_DATA_PATH" else "")
    search_paths = [meshes] if place == "search_paths" else []
    scene = simsnap.sofa.load(written(tmp_path, LOADS_MESH), search_paths=search_paths)
    assert scene.data("/dofs.position")[2, 1] == 2


@pytest.mark.parametrize(
    ("body", "named"),
    [
        (LOADS_MESH, "(?s)triangle.obj.*search_paths"),
        ('<RequiredPlugin name="NoSuchPlugin"/>', "NoSuchPlugin"),
        ("<NoSuchComponent/>", "NoSuchComponent"),
        ('<include href="absent.xml"/>', "absent.xml"),
        ("<Node>", "XML_ERROR"),
    ],
)
def test_what_is_missing_is_named(body, named, tmp_path):
    with pytest.raises(simsnap.SnapshotError, match=named):
        simsnap.sofa.load(written(tmp_path, body))


def test_a_crash_while_loading_is_an_error(tmp_path):
    text = (FOLDER / "mapping.scn").read_text()
    (tmp_path / "bad.scn").write_text(text.replace('"both"', '"both" parents="@/rope @/hook"'))
    with pytest.raises(simsnap.SnapshotError, match="SOFA crashed"):
        simsnap.sofa.load(tmp_path / "bad.scn")


def test_messages_go_to_logging(tmp_path, caplog):
    with caplog.at_level(logging.WARNING, "simsnap.sofa"):
        simsnap.sofa.load(written(tmp_path, '<MechanicalObject colour="red"/>'))
    assert 'Unused Attribute: "colour"' in caplog.text


def test_a_crash_is_an_error_and_loses_nothing():
    scene, untouched = load("fem"), load("fem")
    scene.step(5)
    early = simsnap.save(scene)
    scene.step(5)
    process_of(scene).send_signal(signal.SIGSEGV)
    with pytest.raises(simsnap.SnapshotError, match="in step 11, SOFA crashed"):
        scene.step()
    expected = [as_bytes(step(untouched, t)) for t in range(11)]
    assert as_bytes(step(scene, 0)) == expected[10]
    simsnap.restore(scene, early)
    assert as_bytes(step(scene, 0)) == expected[5]
    assert early["/.time"] == pytest.approx(0.1)


def test_an_interrupted_run_keeps_count():
    def interrupt(*_):
        raise KeyboardInterrupt

    scene, other = load("fem"), load("fem")
    previous = signal.signal(signal.SIGVTALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.005)
        with pytest.raises(KeyboardInterrupt):
            scene.step(10**6)
    finally:
        signal.signal(signal.SIGVTALRM, previous)
    other.step(simsnap.save(scene).root.get("steps"))
    assert as_bytes(step(scene, 0)) == as_bytes(step(other, 0))


def test_a_forked_python_gets_a_scene_of_its_own():
    scene = load("fem")
    scene.step(3)
    if not (child := os.fork()):
        status = 1
        try:
            scene.step(7)
            status = round(scene.time / 0.02)
        finally:
            os._exit(status)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 10
    assert scene.time == pytest.approx(0.06)


def test_the_worker_ends_with_its_last_user():
    scene = load("fem")
    process, snap = process_of(scene), simsnap.save(scene)
    del scene
    gc.collect()
    assert snap["/beam/dofs.position"].shape == (20, 3)
    del snap
    simsnap.save({})
    gc.collect()
    assert process.poll() is not None


def test_sofa_root_is_used_only_if_it_fits(tmp_path, monkeypatch, caplog):
    found = install.find()
    monkeypatch.setenv("SOFA_ROOT", str(tmp_path))
    assert install.find().prefix != tmp_path
    assert "SOFA_ROOT" in caplog.text
    for folder in ("include", "lib"):
        (tmp_path / folder).symlink_to(found.prefix / folder)
    assert install.find() == install.Install(tmp_path, found.version)
