"""Handles across destruction, what is refused, and memory."""

import ctypes
import dataclasses
import gc
import os
import random
import subprocess
import sys

import simsnap
from simsnap.capture._native import vouch_for
from simsnap.engines._kit.fields import Field
from simsnap.engines.ode import layout_check
from simsnap.model.errors import MismatchError, UnsupportedError

import numpy as np
import pytest

from tests import conformance
from tests.engines.ode import builds, scenes
from tests.engines.ode.rig import Rig, address, ode, odepy, step


def through_tree(snap):
    return simsnap.Snapshot(snap.root, snap.origin)


def future_of(rig, steps=20):
    return conformance.as_bytes([step(rig, t) for t in range(steps)])


@pytest.mark.parametrize("binding", ["pointers", "integers"])
def test_handles_held_outside_are_valid_after_destruction(binding):
    rig = scenes.pile("quadtree", binding)
    hinge = rig.joint("Hinge", *rig.bodies[:2])
    body, geom, space = rig.bodies[0], rig.geoms[0], rig.space
    position, snap = ode.BodyGetPosition(body)[:3], simsnap.save(rig)
    scenes.rebuild_everything(rig)
    simsnap.restore(rig, snap)
    assert ode.BodyGetPosition(body)[:3] == position
    assert ode.GeomGetBody(geom) == ode.JointGetBody(hinge, 0) == address(body)
    assert ode.GeomGetSpace(geom) == address(space)


def test_a_tree_reuses_the_built_objects_that_survived():
    saved, other = scenes.pile(), scenes.pile()
    saved.destroy(1)
    kept, ray = other.bodies[4], odepy.dCreateRay(None, 1.0)
    saved.ray, other.ray = odepy.dCreateRay(None, 3.0), ray
    simsnap.restore(other, simsnap.save(saved))
    assert address(other.bodies[3]) == address(kept)
    assert address(other.ray) == address(ray)


def test_a_loose_geom_with_an_integer_handle():
    def build(length):
        rig = Rig(binding="integers")
        rig.ray = ode.CreateRay(None, length)
        rig.ode = simsnap.ode.Handles(rig.world, [rig.space], [rig.contacts], geoms=[rig.ray])
        return rig

    other = build(1.0)
    ray = other.ray
    simsnap.restore(other, simsnap.save(build(3.0)))
    assert other.ray == ray
    assert odepy.dGeomRayGetLength(ctypes.cast(ray, odepy.dGeomID)) == 3.0


@pytest.mark.slow
def test_the_example_is_exact():
    example = conformance.ROOT / "examples" / "ode_crane.py"
    for arguments in ([example], ["-m", "simsnap", "verify", f"{example}:build"]):
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


def test_stale_handles_become_null_in_a_tree():
    saved = scenes.pile()
    saved.collide()
    saved.old_contact = odepy.dBodyGetJoint(saved.bodies[0], 0)
    saved.old_body = saved.bodies[1]
    simsnap.save(saved)
    other = scenes.pile()
    saved.advance()
    saved.destroy(1)
    simsnap.restore(other, simsnap.save(saved))
    assert not other.old_body and not other.old_contact


@pytest.mark.parametrize("saved_without_it", [False, True])
def test_a_loose_geom_at_an_address_that_was_saved_before(saved_without_it):
    rig = scenes.pile()
    simsnap.save(rig)
    ray = odepy.dCreateRay(None, 2.0)
    # malloc cannot be made to use an address again. This is all that its last owner leaves behind.
    vouch_for(address(ray))
    if saved_without_it:
        simsnap.save(rig)
    rig.probe = ray
    snap = simsnap.save(rig)
    ode.GeomRaySetLength(rig.probe, 9.0)
    simsnap.restore(rig, snap)
    assert odepy.dGeomRayGetLength(rig.probe) == 2.0


def test_a_finalizer_may_destroy_a_body_that_a_restore_undid():
    class Owner:
        def __init__(self, rig):
            self.body = ode.BodyCreate(rig.world)

        def __del__(self):
            ode.BodyDestroy(self.body)

    rig = scenes.pile()
    rig.owners = []
    snap = simsnap.save(rig)
    expected = future_of(rig)
    rig.owners += [Owner(rig) for _ in range(3)]
    late = Owner(rig)
    simsnap.restore(rig, snap)
    del late
    assert future_of(rig) == expected


def test_feedback_of_a_joint_made_after_the_build():
    saved, other = scenes.pile(), scenes.pile()
    saved.feedback = odepy.dJointFeedback()
    ode.JointSetFeedback(saved.joint("Ball", *saved.bodies[:2]), ctypes.byref(saved.feedback))
    simsnap.restore(other, simsnap.save(saved))
    step(other, 0)
    assert any(other.feedback.f1) and not any(saved.feedback.f1)


def test_a_pointer_outside_the_snapshot_is_kept_or_refused():
    saved, other, bare = (scenes.pile() for _ in range(3))
    notes = [ctypes.c_int(), ctypes.c_int()]
    for rig, note in zip((saved, other), notes, strict=True):
        ode.BodySetData(rig.bodies[0], ctypes.byref(note))
    snap = simsnap.save(saved)
    simsnap.restore(other, snap)
    assert ode.BodyGetData(other.bodies[0]) == ctypes.addressof(notes[1])
    with pytest.raises(MismatchError, match="user_data of body 0"):
        simsnap.restore(bare, snap)


def test_restoring_one_world_leaves_the_other():
    first, second = scenes.pile(quick=False), scenes.pile(quick=False)
    snap = simsnap.save(first)
    future_of(first), future_of(second)
    scenes.churn(second, 0)
    before = simsnap.save(second)
    for each in (snap, through_tree(snap)):
        simsnap.restore(first, each)
        assert not simsnap.diff(before, simsnap.save(second))


@pytest.mark.parametrize("scene", scenes.SCENES, ids=lambda scene: scene.name)
@pytest.mark.slow
def test_a_tree_comes_back_as_it_went(scene):
    snap = simsnap.save(conformance.started(scene))
    other = scene.build()
    simsnap.restore(other, snap)
    assert not simsnap.diff(snap, simsnap.save(other))


def test_the_tree_is_readable_and_drawable():
    rig = scenes.nested()
    ode.BodySetQuaternion(rig.bodies[0], (ctypes.c_double * 4)(0.5, 0.5, -0.5, 0.5))
    snap = simsnap.save(rig)
    assert snap["/ode/body/0.position"].tolist() == ode.BodyGetPosition(rig.bodies[0])[:3]
    assert snap["/ode/sphere/0.shape"] == "sphere"
    assert np.allclose(snap["/ode/sphere/0.position"], ode.GeomGetPosition(rig.geoms[1])[:3])
    assert np.allclose(snap["/ode/box/0.orientation"], [0.5, 0.5, -0.5, 0.5])
    assert snap["/ode/box/0.size"].tolist() == [0.2, 0.15, 0.125]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda rig: (0,), "not a live ODE world"),
        (lambda rig: (12344,), "not a live ODE world"),
        (lambda rig: (rig.space,), "not a live ODE world"),
        (lambda rig: ("world",), "not a str"),
        (lambda rig: (rig.world, rig.space), "takes a list"),
        (lambda rig: (rig.world, [rig.floor]), "not a live ODE space"),
        (lambda rig: (rig.world, [], [rig.space]), "not a live ODE joint group"),
        (lambda rig: (rig.world, [], [8]), "not a live ODE joint group"),
    ],
)
def test_wrong_handles_are_refused(arguments, message):
    with pytest.raises(simsnap.SnapshotError, match=message):
        simsnap.ode.Handles(*arguments(Rig()))


def test_an_unnamed_contact_group_is_refused():
    rig = Rig(binding="integers")
    scenes.add_pile(rig)
    rig.ode = simsnap.ode.Handles(rig.world, [rig.space])
    rig.collide()
    with pytest.raises(UnsupportedError, match=r"/ode: .*contact_groups"):
        simsnap.save(rig)


def test_saving_or_restoring_inside_a_collision_is_refused():
    rig, errors = scenes.pile(), []
    snap = simsnap.save(rig)

    @ode.near
    def near(*_):
        for attempt in (lambda: simsnap.save(rig), lambda: simsnap.restore(rig, snap)):
            with pytest.raises(UnsupportedError) as caught:
                attempt()
            errors.append(str(caught.value))

    ode.SpaceCollide(rig.space, None, near)
    assert len(errors) >= 2 and all("collision callback" in each for each in errors)


def test_a_snapshot_of_a_scene_built_otherwise_is_refused():
    with pytest.raises(MismatchError, match=r"built with \d+ of body .* another simulation"):
        simsnap.restore(scenes.machines(), simsnap.save(scenes.pile()))


def test_handles_in_an_array_of_integers_are_not_written_as_numbers():
    rig = scenes.pile()
    snap = simsnap.save({"rig": rig, "ids": np.array([address(rig.space)])})
    with pytest.raises(UnsupportedError, match=r"^/\.ids: .*native handles"):
        through_tree(snap)


def test_a_snapshot_of_another_kind_of_space_is_refused():
    other = scenes.pile("quadtree")
    before = simsnap.save(other)
    with pytest.raises(MismatchError, match="1 of hash_space and this one with 0"):
        simsnap.restore(other, simsnap.save(scenes.pile("hash")))
    assert not simsnap.diff(before, simsnap.save(other))


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("body", lambda layout: {"size": layout.size + 8}),
        ("body", lambda layout: {"data": layout.data | {"idle_time_left": Field(648)}}),
        ("hinge", lambda layout: {"data": layout.data | {"motor1_velocity": Field(312)}}),
    ],
)
def test_another_layout_is_refused(kind, change, monkeypatch):
    library = scenes.pile().ode._library
    layout_check.check(library)
    layout = library.layouts[kind]
    monkeypatch.setitem(library.layouts, kind, dataclasses.replace(layout, **change(layout)))
    with pytest.raises(UnsupportedError, match=f"its {kind} "):
        layout_check.check(library)


def interleave(seed, actions):
    """Random steps, saves, restores and drops; the end must equal a replay of what stood."""
    draw = random.Random(seed)
    name = draw.choice(["churn-sweep", "churn-quadtree", "meshes", "terrain", "resets"])
    scene = next(each for each in scenes.SCENES if each.name == name)
    rig, history, snaps = scene.build(), [], []
    for _ in range(actions):
        action = draw.random()
        if action < 0.6 or not snaps:
            for t in draw.sample(range(1000), 4):
                history.append(t)
                scene.step(rig, t)
        if action < 0.3 or not snaps:
            snaps.append((simsnap.save(rig), list(history)))
        elif action > 0.9:
            snaps.pop(draw.randrange(len(snaps)))
        elif action > 0.6:
            snap, past = draw.choice(snaps)
            simsnap.restore(rig, through_tree(snap) if action > 0.8 else snap)
            history = list(past)
    found = conformance.run(scene, rig, 0, 10)
    replay = scene.build()
    for t in history:
        scene.step(replay, t)
    assert found == conformance.run(scene, replay, 0, 10), name


@pytest.mark.parametrize("seed", range(int(os.environ.get("SIMSNAP_TEST_SEEDS", 8))))
@pytest.mark.slow
def test_any_interleaving_equals_a_replay(seed):
    interleave(seed, 40)


def heap_in_use():
    class Usage(ctypes.Structure):
        _fields_ = [(f"field{index}", ctypes.c_size_t) for index in range(10)]

    gc.collect()
    usage = ctypes.CFUNCTYPE(Usage)(("mallinfo2", ctypes.CDLL(None)))()
    return usage.field4 + usage.field7


def check_memory():
    rig = scenes.pile("sweep")

    def cycles(count):
        for t in range(count):
            snap = simsnap.save(rig)
            scenes.churn(rig, t)
            simsnap.restore(rig, snap)
        return heap_in_use()

    before = cycles(2000)
    # Each cycle makes over 1,000 bytes of objects.
    assert cycles(2000) - before < 200_000


@pytest.mark.slow
def test_cycles_that_create_and_destroy_do_not_grow_memory():
    # In a new process, as a table that other tests have filled may happen to double during this.
    program = f"import {__name__} as t; t.check_memory()"
    subprocess.run([sys.executable, "-c", program], cwd=conformance.ROOT, check=True)


@pytest.mark.parametrize("build", ["debian", *builds.CONDA_VERSIONS[:-1]])
@pytest.mark.slow
def test_other_builds(build):
    scenes = "machines or meshes or terrain or nested or churn-sweep or sleepers or arm"
    child = subprocess.run(
        [
            *(sys.executable, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider"),
            *("tests/engines/ode/test_exact.py", "tests/engines/ode/test_pyode_exact.py"),
            *("-k", f"second_instance and ({scenes}) and not solver"),
        ],
        cwd=conformance.ROOT,
        env={**os.environ, "SIMSNAP_TEST_ODE": build},
        capture_output=True,
        text=True,
    )
    assert child.returncode == 0, child.stdout[-3000:] + child.stderr[-3000:]
