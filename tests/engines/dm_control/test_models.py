import gc
import weakref
from pathlib import Path

import simsnap
from simsnap.formats import dumps, loads

import pytest

from tests.conformance import Scene, as_bytes, suite
from tests.engines.dm_control.scenes import Playroom, mjcf, toy
from tests.engines.mujoco.damage import with_value
from tests.engines.mujoco.test_copies import copy_by_tree, copy_directly

TestExact = suite([Scene("playroom", Playroom, Playroom.step, save_at=10, steps=8)])


def played(count):
    room = Playroom()
    for t in range(count):
        room.step(t)
    return room


def test_the_walk_does_not_visit_the_attributes():
    model = toy()
    snap = simsnap.save(model)
    assert "geom" in snap["/_namescope/elements.tag"]
    assert len(dumps(snap)) < 10_000


def test_the_edits_that_the_revision_misses_are_undone():
    root, child = mjcf.RootElement(), toy()
    root.attach(child)
    root.worldbody.add("site", name="here", pos=[0, 0, 1])
    sensor = root.sensor.add("touch", site="here")
    expected, snap = root.to_xml_string(), simsnap.save(root)
    for edit in (
        lambda: setattr(child.option, "timestep", 0.5),
        lambda: root.find("site", "here").pos.fill(3),
        root.resolve_references,
    ):
        edit()
        assert root.to_xml_string() != expected or sensor.site != "here"
        simsnap.restore(root, snap)
        assert (root.to_xml_string(), sensor.site) == (expected, "here")


def test_two_futures_with_one_revision_are_told_apart():
    model = toy()
    lid, start, snaps = model.find("body", "lid"), simsnap.save(model), {}
    for name in ("left", "right"):
        simsnap.restore(model, start)
        lid.name = name
        assert lid.full_identifier == name
        snaps[name] = simsnap.save(model)
    for name, snap in snaps.items():
        simsnap.restore(model, snap)
        assert lid.full_identifier == name


def test_an_element_is_removed_and_comes_back():
    model = toy()
    lid, before = model.find("body", "lid"), simsnap.save(model)
    lid.remove()
    after = simsnap.save(model)
    for snap, is_removed in ((before, False), (after, True), (before, False)):
        simsnap.restore(model, snap)
        assert lid.is_removed == is_removed == (model.find("body", "lid") is None)


def test_a_file_keeps_the_elements_that_the_build_has_too():
    model, other = toy(), toy()
    model.worldbody.insert("body", 0, name="first")
    model.find("body", "lid").gravcomp = 1
    lid = other.find("body", "lid")
    simsnap.restore(other, loads(dumps(simsnap.save(model))))
    assert other.find("body", "lid") is lid
    assert other.to_xml_string() == model.to_xml_string()


@pytest.mark.slow
@pytest.mark.parametrize("make", [copy_directly, copy_by_tree])
def test_a_copy_goes_on_alone(make):
    room = played(10)
    twin, original = make(room), weakref.ref(room.root)
    future = [as_bytes(room.step(t)) for t in range(10, 18)]
    del room
    gc.collect()
    assert original() is None
    assert [as_bytes(twin.step(t)) for t in range(10, 18)] == future


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("parent", 99, "elements.parent is out of range"),
        ("tag", "rocket", "lacks <rocket>"),
        ("classname", "Popen", "is not a class of element"),
        ("values", (("speed", 1),), "lacks the attribute 'speed'"),
        ("links", (("pos", 999),), "lead nowhere"),
        ("links", (("pos", "nothing"),), "nothing"),
    ],
)
def test_a_damaged_table_is_refused_and_nothing_changes(column, value, message):
    model, other = toy(), toy()
    other.worldbody.add("site")
    expected, snap = other.to_xml_string(), simsnap.save(model)
    row = snap["/_namescope/elements.tag"].index("geom")
    damaged = with_value(
        snap, f"/_namescope/elements.{column}", lambda old: (*old[:row], value, *old[row + 1 :])
    )
    with pytest.raises(simsnap.SnapshotError, match=message):
        simsnap.restore(other, damaged)
    assert other.to_xml_string() == expected


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pymjcf-walked", "pymjcf-1"])
def test_a_stored_file_restores(name):
    """The first has every object of the model, as the general walk wrote it."""
    room, reference = Playroom(), played(10)
    start, fresh = simsnap.save(room), room.root.to_xml_string()
    simsnap.restore(room, simsnap.read(Path(__file__).parents[2] / f"stored/{name}.simsnap"))
    for t in range(10, 18):
        assert as_bytes(room.step(t)) == as_bytes(reference.step(t))
    simsnap.restore(room, start)
    assert room.root.to_xml_string() == fresh
