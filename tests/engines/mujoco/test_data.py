import copy
import os
import subprocess
import sys

import simsnap
from simsnap.formats import dumps, loads
from simsnap.targets.mujoco import target

import mujoco
import numpy as np
import pytest

from tests.conformance import ROOT, as_bytes
from tests.engines.mujoco.damage import put, with_value
from tests.engines.mujoco.scenes import load
from tests.engines.mujoco.test_copies import copy_by_tree, copy_directly


def stepped(count=60, **options):
    data = load("workshop", **options)
    for t in range(count):
        target.step(data, t)
    return data


def everything(data):
    """Each number and array that the bindings show, by name."""
    found = {}
    for owner in (data, data.contact, data.solver, data.warning):
        for name in dir(owner):
            value = None if name[0] == "_" or name == "plugin_data" else getattr(owner, name)
            if isinstance(value, int | float | np.ndarray) and not name.startswith("efm_"):
                found[type(owner).__name__, name] = as_bytes(value)
    return found


def test_every_field_comes_back():
    data = stepped(solver=mujoco.mjtSolver.mjSOL_CG, jacobian=mujoco.mjtJacobian.mjJAC_SPARSE)
    expected, snap = everything(data), simsnap.save(data)
    data.qvel[:] = 5
    for t in range(30):
        target.step(data, t)
    assert everything(data) != expected
    simsnap.restore(data, snap)
    found = everything(data)
    # The bindings make up an array where the arena has none.
    absent = ("efc_Y", "efc_AR")
    assert [
        key for key in found if found[key] != expected[key] and not key[1].startswith(absent)
    ] == []


def test_equal_runs_give_equal_trees():
    data = stepped(20)
    snap = simsnap.save(data)
    for t in range(500, 560):
        target.step(data, t)
    simsnap.restore(data, snap)
    for t in range(20, 60):
        target.step(data, t)
    assert not simsnap.diff(simsnap.save(data), simsnap.save(stepped(60)))


def test_the_tree_is_readable():
    data = stepped()
    snap = simsnap.save(data)
    assert snap["/time"] == data.time
    assert np.array_equal(snap["/contact.geom"], data.contact.geom)
    assert np.array_equal(snap["/constraints.efc_force"], data.efc_force)
    assert snap["/model/opt.timestep"] == 0.004
    assert snap["/geoms/crate.shape"] == "box"
    assert np.array_equal(snap["/geoms/crate.position"], data.geom("crate").xpos)
    assert snap["/geoms/bumps.triangles"].shape == (8, 3)
    assert simsnap.save(load("cloth"))["/geoms/cloth.triangles"].shape == (18, 3)


def test_handles_made_after_the_build_lead_into_the_restored_data():
    data = stepped()
    held = {
        "view": data.xpos[2, 1:],
        "forces": data.efc_force,
        "gravity": data.model.opt.gravity,
        "options": data.model.opt,
        "joint": data.joint("elbow"),
        "contacts": data.contact,
        "first": data.contact[0],
        "camera": mujoco.MjvCamera(),
        "scratch": copy.copy(data),
        "figure": mujoco.MjvFigure(),
        "lighting": data.model.vis.headlight,
    }
    held["camera"].distance = 7
    snap = loads(dumps(simsnap.save({"data": data, **held})))
    other = load("workshop")
    sim = {"data": other}
    simsnap.restore(sim, snap)
    assert np.shares_memory(sim["view"], other.xpos)
    assert np.shares_memory(sim["forces"], other.efc_force)
    assert np.shares_memory(sim["gravity"], other.model.opt.gravity)
    assert np.shares_memory(sim["joint"].qpos, other.qpos)
    assert sim["options"] is other.model.opt
    assert len(sim["contacts"]) == data.ncon > 0
    assert sim["first"].dist == data.contact[0].dist
    assert sim["camera"].distance == 7
    assert sim["scratch"].model is other.model
    assert sim["scratch"].time == data.time
    assert list(snap.left_alone.values()) == ["mujoco._structs:MjvFigure"]
    assert np.shares_memory(sim["lighting"].ambient, other.model.vis.headlight.ambient)


def test_what_only_drawing_reads_comes_back():
    def build():
        model = load("workshop").model
        return {
            "scene": mujoco.MjvScene(model, 20),
            "marker": mujoco.MjvGeom(),
            "viewport": mujoco.MjrRect(0, 0, 8, 8),
            "map": model.vis.map,
        }

    def settings(sim):
        return sim["scene"].flags[0], sim["marker"].label, sim["viewport"].width, sim["map"].zfar

    def change(sim, value):
        sim["scene"].flags[0], sim["marker"].label = value % 2, f"label {value}"
        sim["viewport"].width = sim["map"].zfar = value

    sim, other = build(), build()
    change(sim, 2)
    snap = simsnap.save(sim)
    change(sim, 3)
    for each, source in ((sim, snap), (other, loads(dumps(snap)))):
        assert settings(each) != (0, "label 2", 2, 2)
        simsnap.restore(each, source)
        assert settings(each) == (0, "label 2", 2, 2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("/ncon", 10**6, "misplaced"),
        ("/nefc", -1, "nefc is negative"),
        ("/parena", 2**40, "raise `memory`"),
        ("/nv_awake", 10**6, "nv_awake is out of range"),
        ("/tree_asleep", 99, "tree_asleep is out of range"),
        ("/moment_colind", 99, "moment_colind is out of range"),
        ("/contact.geom", 99, "contact.geom is out of range"),
        ("/contact.efc_address", 0, "efc_id does not fit"),
        ("/constraints.efc_id", 99, "efc_id is out of range"),
        ("/constraints.efc_J_colind", -1, "efc_J_colind is out of range"),
        ("/constraints.map_idof2dof", 5, "not a permutation"),
        ("/constraints.offsets", 8, "does not begin the arena"),
        ("/model.geom_bodyid", 99, r"another model: its geom_bodyid\[0\] is 99"),
        ("/model.wrap_prm", 99, "another model: its wrap_prm"),
        ("/model.geom_condim", 2, "not 1, 3, 4 or 6"),
        ("/model.geom_type", 7, "geom_type is out of range"),
        ("/model.geom_dataid", 3, "geom_dataid is out of range"),
        ("/model.eq_obj1id", 99, "eq_obj1id is out of range"),
        ("/model/opt.solver", 9, "opt.solver is out of range"),
        ("/layout", 3, "upgrade simsnap"),
    ],
)
def test_a_wrong_index_is_refused_and_nothing_changes(path, value, message):
    snap = simsnap.save(stepped(jacobian=mujoco.mjtJacobian.mjJAC_SPARSE))
    data = load("workshop")
    before = simsnap.save(data)
    with pytest.raises(simsnap.SnapshotError, match=message):
        simsnap.restore(data, with_value(snap, path, put(value)))
    assert not simsnap.diff(before, simsnap.save(data))


def test_a_wrong_history_cursor_is_refused():
    damaged = with_value(simsnap.save(stepped()), "/history", put(np.nan, index=1))
    with pytest.raises(simsnap.SnapshotError, match="history is out of range"):
        simsnap.restore(load("workshop"), damaged)


@pytest.mark.slow
def test_random_damage_never_crashes():
    command = [sys.executable, "-m", "tests.engines.mujoco.damage", "10", "0"]
    child = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert child.returncode == 0, child.stdout[-200:] + child.stderr[-2000:]
    assert child.stdout.splitlines()[-1].startswith("refused")


def test_a_copied_scene_has_room_for_its_model_s_flexes():
    data = load("cloth")
    twin = simsnap.copy({"data": data, "scene": mujoco.MjvScene(data.model, 50)})
    data, scene = twin["data"], twin["scene"]
    mujoco.mjv_updateScene(data.model, data, mujoco.MjvOption(), None, mujoco.MjvCamera(), 7, scene)
    assert scene.flexfaceused[0] > 0


def look_through_a_copied_renderer():
    data = stepped(5)
    sim = {"data": data, "renderer": mujoco.Renderer(data.model, 24, 32)}
    sim["renderer"].enable_depth_rendering()
    twins = [copy_directly(sim), copy_by_tree(sim)]
    pictures = []
    for each in (sim, *twins):
        assert each["renderer"].model is each["data"].model
        each["renderer"].update_scene(each["data"])
        pictures.append(each["renderer"].render())
        each["renderer"].close()
    assert pictures[0].std() > 0
    assert len({each.tobytes() for each in pictures}) == 1


@pytest.mark.slow
def test_a_copy_gets_a_renderer_of_its_own():
    program = f"import {__name__} as module; module.look_through_a_copied_renderer()"
    env = {**os.environ, "MUJOCO_GL": "egl", "EGL_PLATFORM": "surfaceless"}
    child = subprocess.run([sys.executable, "-c", program], cwd=ROOT, env=env, capture_output=True)
    assert child.returncode == 0, child.stderr.decode()[-2000:]
