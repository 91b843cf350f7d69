"""The tree is readable, and one that was tampered with is refused or harmless."""

import contextlib
import random
from dataclasses import replace

import simsnap
from simsnap.model import paths
from simsnap.model.errors import FormatError

import numpy as np
import pytest

from tests.conformance import ROOT, as_bytes
from tests.engines.box2d import scenes


def build(steps=80):
    world = scenes.joints()
    terrain = scenes.hills(world, 30)
    for t in range(steps):
        scenes.step_joints(world, t)
    return {"world": world, "terrain": terrain, "joint": world.joints[0]}


@pytest.fixture(scope="module")
def snap():
    return simsnap.save(build())


def edited(snap, path, change):
    """`snap` with `change` applied to the datum, link or component at `path`."""
    target = paths.find(snap.root, path)

    def rewrite(item):
        if item is target:
            return change(item)
        groups = ("data", "links", "internal", "components", "children")
        if not hasattr(item, "components"):
            return item
        return replace(item, **{name: tuple(map(rewrite, getattr(item, name))) for name in groups})

    return simsnap.Snapshot(rewrite(snap.root), snap.origin)


def with_value(snap, path, value):
    return edited(snap, path, lambda item: replace(item, value=value))


def test_bodies_joints_and_contacts_are_readable(snap):
    world = build()["world"]
    body, joint, contact = world.bodies[4], world.joints[0], world.contacts[0]
    assert snap["/world.gravity"].tolist() == [0, -10]
    assert snap["/world/bodies/4.type"] == "dynamic"
    assert snap["/world/bodies/4.position"].tolist() == list(body.position)
    assert snap["/world/bodies/4/0/shape.shape"] == "circle"
    assert snap["/world/bodies/4/0/shape.size"] == body.fixtures[0].shape.radius
    assert snap["/world/joints/0"].classname == "b2RevoluteJoint"
    assert snap["/world/joints/0.motorSpeed"] == joint.motorSpeed
    assert world.bodies[snap["/world/joints/0.bodyB"]] == joint.bodyB
    assert len(snap["/world/contacts"].components) == world.contactCount
    impulses = [point.normalImpulse for point in contact.manifold.points]
    assert snap["/world/contacts/0.normalImpulses"].tolist() == impulses
    assert snap["/joint.target"] == "/world/joints/0"
    assert snap.origin.engines[0].method == "fields"


@pytest.mark.parametrize("steps", [0, 80])
def test_equal_runs_have_equal_trees(steps):
    """So no address and no uninitialized memory gets into a file."""
    scenes.vandalize(scenes.pyramid())
    first, second = simsnap.save(build(steps)), simsnap.save(build(steps))
    assert not simsnap.diff(first, second)
    assert simsnap.diff(first, simsnap.save(build(steps + 1)))


def test_an_earlier_release_wrote_the_same_tree(snap):
    stored = simsnap.read(ROOT / "tests/stored/box2d-joints-1.simsnap")
    assert not simsnap.diff(stored, snap)


def test_loading_loses_nothing(snap):
    for source in (snap, simsnap.Snapshot(snap.root, snap.origin)):
        sim = build(3)
        simsnap.restore(sim, source)
        assert not simsnap.diff(snap, simsnap.save(sim))


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        ("/world.layout", 2, "layout 2"),
        ("/world/bodies/1.type", "ghost", "bodies/1, b2Body.type is 'ghost'"),
        ("/world/bodies/1.position", np.zeros(3, np.float32), r"expected float32\[2\]"),
        ("/world/bodies/1.active", False, "nodes"),
        ("/world/bodies/1/0.nodes", np.array([0], np.int32), "leaves"),
        ("/world/bodies/1/0.nodes", np.array([2**30], np.int32), "leaves"),
        ("/world/bodies/1/0/shape.vertexCount", 17, r"range\(0, 17\)"),
        ("/world/bodies/1/0/shape.shapeClass", "b2World", "no shape"),
        ("/world/joints/0.bodyA", -1, "bodyA must be"),
        ("/world/joints/0.bodyA", 1, "one body"),
        ("/world/joints/2.joint1", 2, "joint1 must be"),
        ("/world/joints/2.joint1", 1, "couple"),
        ("/world/contacts/0.fixtureA", 5, "fixtureA must be"),
        ("/world/contacts/0.childIndexB", 1, "childIndexB must be"),
        ("/world/contacts/0.pointCount", 3, r"range\(0, 3\)"),
        ("/world/broadPhase.root", 0, "one tree"),
        ("/world/broadPhase.firstFree", 0, "free nodes"),
        ("/world/broadPhase.moves", np.array([10**6], np.int32), "out of range"),
        ("/terrain.target", "/world/joints/0", "does not lead to a b2Body"),
        ("/joint.target", "/world/joints/1", "does not lead to a b2RevoluteJoint"),
        ("/terrain.target", "/world/bodies/99", "leads to nothing"),
    ],
)
def test_a_wrong_index_or_count_is_refused_and_changes_nothing(snap, path, value, cause):
    sim, control = build(5), build(5)
    with pytest.raises(FormatError, match=cause):
        simsnap.restore(sim, with_value(snap, path, value))
    assert sim["terrain"] == sim["world"].bodies[-1]
    found, expected = (
        as_bytes([scenes.step_joints(each["world"], t) for t in range(20)])
        for each in (sim, control)
    )
    assert found == expected


def test_a_number_that_the_solver_rejects_raises_and_can_be_undone(snap):
    sim = build(0)
    mouse = snap["/world/joints/5.bodyB"]
    simsnap.restore(sim, with_value(snap, f"/world/bodies/{mouse}.mass", np.float32(0)))
    sim["world"].bodies[mouse].awake = True
    with pytest.raises(AssertionError):
        scenes.advance(sim["world"])
    simsnap.restore(sim, snap)
    assert as_bytes(scenes.advance(sim["world"])) == as_bytes(scenes.advance(build()["world"]))


def structural_leaves(snap):
    for path, node in paths.walk(snap["/world"]):
        for name, leaf in paths.leaves(node).items():
            if np.asarray(leaf.value).dtype.kind in "biu" and np.size(leaf.value):
                yield f"/world{path.rstrip('/')}.{name}", leaf.value


def nudged(value, rng):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return value + rng.choice([-2, -1, 1, 2, 1000])
    value = value.copy()
    value.flat[rng.randrange(value.size)] = rng.randrange(100 if value.dtype.kind == "u" else 64)
    return value


@pytest.mark.slow
def test_any_changed_index_or_flag_is_refused_or_runs(snap):
    rng, leaves, sim = random.Random(0), list(structural_leaves(snap)), build(0)
    tree = [leaf for leaf in leaves if "broadPhase" in leaf[0]]
    outcomes = set()
    for path, value in rng.sample(leaves, 120) + 8 * tree:
        try:
            simsnap.restore(sim, with_value(snap, path, nudged(value, rng)))
        except FormatError:
            outcomes.add("refused")
            continue
        outcomes.add("ran")
        with contextlib.suppress(AssertionError):  # The engine's own.
            for _ in range(5):
                scenes.advance(sim["world"])
            scenes.vandalize(sim["world"])
    assert outcomes == {"refused", "ran"}
