"""A plugin's components, with hooks, with faulty hooks, and with none."""

from pathlib import Path

import simsnap
from simsnap.engines.sofa import records

import numpy as np
import pytest

from tests.engines.sofa.cases import method, through_a_file
from tests.engines.sofa.live.preloaded import assert_tests_pass
from tests.engines.sofa.plugin.building import scene_file

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("on_the_path")]

SAVED_AT = 14


def future(scene):
    scene.step(25)
    return scene.data("/flag/dofs.position").tobytes()


def started(path):
    scene = simsnap.sofa.load(path)
    scene.step(SAVED_AT)
    return scene


def exact_file(path):
    """A snapshot that was exact in memory, and from a file in another process."""
    wanted, scene = future(started(path)), started(path)
    in_memory, from_file = simsnap.save(scene), through_a_file(scene)
    assert future(scene) == wanted
    simsnap.restore(scene, in_memory)
    assert future(scene) == wanted
    other = simsnap.sofa.load(path)
    simsnap.restore(other, from_file)
    assert future(other) == wanted
    return from_file


def fields_are_enough(path):
    """The control: a direct restore, whatever the audit says."""
    scene, other = started(path), simsnap.sofa.load(path)
    other.step()
    records.send(other._run.worker, records.fetch(scene._run.worker, shown=False))
    return future(other) == future(scene)


@pytest.mark.parametrize("component", ["HookedGusts", 'HookedStaticGusts kept="heap"'])
def test_a_component_with_hooks_restores_directly(component, tmp_path):
    snap = exact_file(scene_file(tmp_path, component))
    assert method(snap) == "fields"
    assert snap["/flag/wind.age"] == SAVED_AT


def test_its_state_is_in_the_tree_and_in_json(tmp_path):
    path = scene_file(tmp_path, "HookedGusts")
    scene, other = started(path), simsnap.sofa.load(path)
    simsnap.save(scene).write(tmp_path / "flag.json")
    snap = simsnap.read(tmp_path / "flag.json")
    (wind,) = (each for each in snap.root.children[0].components if each.name == "wind")
    state = {datum.name: datum.value for datum in wind.internal}
    assert state["weather"] == "a gale from the north-west"
    assert (state["past"].shape, state["past"].dtype) == ((4, 3), np.float64)
    assert state["counts"].tolist() == [[1, 5], [2, 5], [3, 4]]
    assert state["turn"][[0, 4, 8]].tolist() == [1, 1, 1]
    simsnap.restore(other, snap)
    assert not simsnap.diff(snap, simsnap.save(other))
    assert future(other) == future(scene)


@pytest.mark.parametrize(
    ("component", "fault", "reason"),
    [
        ("Gusts", "", "/flag/wind (Gusts) has state outside its Data"),
        ("FrictionContact", "", "/flag/wind (FrictionContact) has state outside its Data"),
        ('StaticGusts kept="static"', "", "libGusts.so has static variables that changed"),
        ('StaticGusts kept="thread"', "", "libGusts.so has static variables that changed"),
        ('StaticGusts kept="heap"', "", "libGusts.so has static variables that changed"),
        ('StaticGusts kept="drand48"', "", "while it ran"),
        ("HookedGusts", "saves no age", "/flag/wind (HookedGusts) has state outside its Data"),
        ("HookedGusts", "loads no age", "/flag/wind.age cannot be written back"),
        ("HookedGusts", "ignores phase", "did not go on exactly"),
    ],
)
def test_state_that_no_hook_holds_is_replayed(component, fault, reason, tmp_path, monkeypatch):
    monkeypatch.setenv("GUSTS_FAULT", fault)
    path = scene_file(tmp_path, component)
    assert reason in exact_file(path).root.get("replay because")
    assert not fields_are_enough(path)


def test_the_generator_behind_random_is_held(tmp_path):
    path = scene_file(tmp_path, 'StaticGusts kept="random"')
    assert method(exact_file(path)) == "fields" and fields_are_enough(path)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("wants more", "'pressure' is missing or does not fit"),
        ("wants a float", "'phase' is missing or does not fit"),
        ("wants four numbers", "'phase' is missing or does not fit"),
        ("wants wider rows", "'past' is missing or does not fit"),
        ("throws", "the past is too long"),
    ],
)
def test_values_that_do_not_fit_are_refused(fault, cause, tmp_path, monkeypatch):
    path = scene_file(tmp_path, "HookedGusts")
    scene = started(path)
    wanted, snap = future(scene), through_a_file(scene)
    monkeypatch.setenv("GUSTS_FAULT", fault)
    other = started(path)
    with pytest.raises(simsnap.MismatchError, match=f"HookedGusts 'wind': .*{cause}"):
        simsnap.restore(other, snap)
    assert future(other) == wanted


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("saves a name twice", "'age' is taken"), ("saves a pointer", "'owner' holds a pointer")],
)
def test_a_faulty_save_hook_is_named(fault, cause, tmp_path, monkeypatch):
    monkeypatch.setenv("GUSTS_FAULT", fault)
    scene = started(scene_file(tmp_path, "HookedGusts"))
    with pytest.raises(simsnap.SnapshotError, match=f"HookedGusts 'wind': .*{cause}"):
        through_a_file(scene)


def test_in_pythons_own_process():
    assert_tests_pass(Path(__file__).with_name("in_process.py"))
