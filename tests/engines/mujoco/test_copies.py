"""Copies and other instances. The matrix runs this file on each version, and in both tiers."""

import gc
import weakref

import simsnap
from simsnap.capture import _native, exclusion
from simsnap.capture.twin.copy_rules import CopyRules
from simsnap.capture.twin.restore import IntoTwin
from simsnap.capture.twin.tree_copy import copy_through_tree
from simsnap.targets.mujoco import target

import mujoco
import numpy as np
import pytest

from tests.conformance import as_bytes
from tests.engines.mujoco.scenes import MODELS, load, split_step
from tests.engines.mujoco.test_any_version import readable, stepped


def copy_directly(sim):
    """Raises where `simsnap.copy` would go through the tree."""
    capture = simsnap.save(sim)._capture
    return _native.Twins(capture, CopyRules(capture, exclusion.NOTHING)).write()


def copy_by_tree(sim):
    snap = simsnap.save(sim)
    return copy_through_tree(snap, CopyRules(snap._capture, exclusion.NOTHING))


def restore_directly(sim, snap):
    """Raises where `simsnap.restore` would go through the tree."""
    method = IntoTwin(sim, snap._capture, ())
    method.check()
    method.write()


def holding(data):
    model = data.model
    return {
        "data": data,
        "model": model,
        "scratch": target.make_data(model),
        "angles": data.qpos[:2],
        "masses": model.body_mass,
        "crate": data.body("crate"),
        "contacts": data.contact,
        "options": model.opt,
        "map": model.vis.map,
        "camera": mujoco.MjvCamera(),
        "scene": mujoco.MjvScene(model, 30),
        "kind": mujoco.mjtObj.mjOBJ_BODY,
    }


def assert_leads_into_itself(sim):
    data, model = sim["data"], sim["model"]
    assert data.model is sim["scratch"].model is model
    assert np.shares_memory(sim["angles"], data.qpos)
    assert np.shares_memory(sim["masses"], model.body_mass)
    assert np.shares_memory(sim["crate"].xpos, data.xpos)
    assert len(sim["contacts"]) == data.ncon > 0
    sim["options"].timestep, sim["map"].zfar = 0.5, 7
    assert (model.opt.timestep, model.vis.map.zfar) == (0.5, 7)


@pytest.mark.slow
@pytest.mark.parametrize("make", [copy_directly, copy_by_tree])
def test_a_copy_has_its_own_model_and_outlives_the_original(make):
    sim, reference = holding(stepped(split_step, {})), stepped(split_step, {})
    sim["camera"].distance = 3
    sim["masses"][1] = reference.model.body_mass[1] = 2
    twin = make(sim)
    sim["masses"][1] = 9
    original = weakref.ref(sim["model"])
    del sim
    gc.collect()
    assert original() is None
    assert (twin["camera"].distance, twin["scene"].maxgeom) == (3, 30)
    for t in range(5):
        assert as_bytes(split_step(twin["data"], t)) == as_bytes(split_step(reference, t))
    assert_leads_into_itself(twin)
    made = weakref.ref(twin["model"])
    del twin
    gc.collect()
    assert made() is None


def test_another_instance_takes_a_snapshot_without_the_tree():
    sim, other = holding(stepped(split_step, {})), holding(load("yard"))
    for mass in (2, 3):
        sim["masses"][1] = mass
        split_step(sim["data"], 0)
        snap, expected = simsnap.save(sim), readable(sim["data"])
        future = [as_bytes(split_step(sim["data"], t)) for t in range(5)]
        assert readable(other["data"]) != expected
        restore_directly(other, snap)
        assert readable(other["data"]) == expected
        assert [as_bytes(split_step(other["data"], t)) for t in range(5)] == future
    assert other["model"] is not sim["model"]
    assert_leads_into_itself(other)


def test_two_data_of_one_model_exchange_snapshots():
    data = stepped(split_step, {})
    other = target.make_data(data.model)
    restore_directly(other, simsnap.save(data))
    assert as_bytes(split_step(other, 0)) == as_bytes(split_step(data, 0))
    assert not np.shares_memory(other.efc_force, data.efc_force)


def test_a_model_of_the_same_sizes_and_another_structure_takes_nothing():
    text = (MODELS / "yard.xml").read_text().replace('"crate"', '"crock"')
    other = target.make_data(mujoco.MjModel.from_xml_string(text))
    with pytest.raises(simsnap.SnapshotError, match="it has the name 'crate'"):
        simsnap.restore(other, simsnap.save(stepped(split_step, {})))
    assert other.time == 0
