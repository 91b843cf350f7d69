"""A tree with valid checksums and wrong contents is refused, and the simulation stays as it was."""

import functools
import random

import simsnap
from simsnap.model import paths
from simsnap.model.errors import FormatError

import numpy as np
import pytest

from tests import conformance
from tests.engines.ode import scenes
from tests.engines.ode.trees import edited, with_item

BY_NAME = {scene.name: scene for scene in scenes.SCENES}


@functools.cache
def saved(name):
    snap = simsnap.save(conformance.started(BY_NAME[name]))
    return simsnap.Snapshot(snap.root, snap.origin)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "path", "index", "value", "message"),
    [
        ("simple", "box.body", 0, 10**6, "box 0 has an impossible body"),
        ("simple", "box.body", 1, 0, "box 1 has an impossible body"),
        ("simple", "plane.body", 0, 1, "cannot be on a body"),
        ("simple", "body.world", 0, -1, "in no world"),
        ("simple", "body.next_sample", 0, 5, "past its samples"),
        ("simple", "body.sample_count", 0, 1000, "velocity_samples"),
        ("simple", "body.moved_callback", 0, 4096, "pointer"),
        pytest.param("simple", "body.user_data", 0, id(None), "pointer", id="a real address"),
        ("machines", "hinge.feedback", 0, 4096, "pointer"),
        ("machines", "angular_motor.axis_count", 0, 4, "axis_count"),
        ("machines", "hinge2.bodies", (0, 1), -1, "needs two"),
        ("machines", "hinge.bodies", 0, 1, "impossible bodies"),
        ("machines", "hinge.flags", 0, 1, "in a group"),
        ("sweep-ties", "sweep_space/0.ranks", 0, 99, "permutation"),
        ("sweep-ties", "sweep_space/0.dirty", 0, 0, "lists"),
        ("churn-quadtree", "quadtree_space/0.filed_in", 0, 85, "cells"),
        ("meshes", "trimesh_data/0.triangles", 0, 1000, "vertex"),
        ("meshes", "trimesh_data/0.tree_children", 0, 0, "tree"),
        ("meshes", "trimesh.data", 0, -1, "no data"),
        ("meshes", "convex/0.polygons", 0, 1000, "polygon"),
        ("terrain", "heightfield_data.sample_counts", 0, 100, "heights"),
    ],
)
def test_wrong_value(name, path, index, value, message):
    snap, sim = with_item(saved(name), f"/ode/{path}", index, value), BY_NAME[name].build()
    before = simsnap.save(sim)
    with pytest.raises(FormatError, match=message):
        simsnap.restore(sim, snap)
    assert not simsnap.diff(before, simsnap.save(sim))


def test_spaces_that_hold_each_other():
    snap = saved("nested-offsets")
    inner = snap["/ode/sweep_space.space"][0]
    with pytest.raises(FormatError, match="hold each other"):
        simsnap.restore(scenes.nested(), with_item(snap, "/ode/hash_space.space", 0, inner))


def test_a_later_layout():
    with pytest.raises(simsnap.SnapshotError, match="layout 2"):
        simsnap.restore(scenes.pile("simple"), edited(saved("simple"), "/ode.layout", 2))


def test_a_failure_after_ode_was_loaded_undoes_it():
    class Fussy:
        def save_internal_state(self):
            return self.fails

        def load_internal_state(self, state):
            if state:
                raise ValueError("no")

    def with_hook(rig, fails):
        rig.hook = Fussy()
        rig.hook.fails = fails
        return rig

    scene = BY_NAME["meshes"]
    snap = simsnap.save(with_hook(conformance.started(scene), True))
    expected = conformance.never_saved(scene)[:50]
    sim = with_hook(scene.build(), False)
    with pytest.raises(simsnap.SnapshotError, match="no"):
        simsnap.restore(sim, snap)
    assert conformance.run(scene, sim, 0, 50) == expected


def mutate(name, count, seed):
    """Any change to an index or a count is refused, or gives a scene that can be saved again."""
    draw, snap, sim = random.Random(seed), saved(name), BY_NAME[name].build()
    whole_numbers = [
        f"{path}.{each.name}"
        for path, node in paths.walk(snap.root)
        for each in node.data + node.internal
        if path.startswith("/ode") and isinstance(each.value, np.ndarray)
        if each.value.size and each.value.dtype.kind in "iub"
    ]
    outcomes = set()
    for path in draw.choices(whole_numbers, k=count):
        values = np.array(snap[path])
        wrong = draw.choice([-1, draw.randrange(40), draw.randrange(2**31)])
        values.flat[draw.randrange(values.size)] = np.int64(wrong).astype(values.dtype)
        try:
            simsnap.restore(sim, edited(snap, path, values))
            outcomes.add(simsnap.save(sim).root is not None)
        except simsnap.SnapshotError as error:
            assert error.__cause__ is None, path
            outcomes.add(False)
    return outcomes


@pytest.mark.parametrize("name", ["nested-offsets", "meshes", "between-collide-and-step"])
@pytest.mark.slow
def test_random_damage(name):
    assert mutate(name, 25, seed=1) == {True, False}
