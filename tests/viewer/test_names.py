"""Joints, bodies and actuators go by their names."""

from dataclasses import replace
from pathlib import Path

import simsnap
from simsnap.model.tree import Datum
from simsnap.targets import resolve
from simsnap.viewer.element_names import namer

import mujoco
import numpy as np
import pybullet_data
import pytest

from tests.viewer.trees import page_of

pytestmark = pytest.mark.slow

MODEL = """<mujoco><worldbody>
  <body name="marker" mocap="true"/>
  <body name="torso"><freejoint name="root"/><geom size="1"/>
    <body name="arm"><joint name="shoulder" type="ball"/><joint type="slide"/><geom size="1"/>
      <body name="hand"><joint name="wrist"/><geom name="palm" size="1"/></body>
  </body></body></worldbody>
  <actuator><motor joint="wrist"/><general name="slow" joint="wrist" dyntype="filter"/></actuator>
  <sensor><ballquat name="turn" joint="shoulder"/><jointpos name="bend" joint="wrist"/></sensor>
</mujoco>"""


def run_of(name, steps):
    target = resolve(name)
    sim = target.build()
    for t in range(steps):
        target.step(sim, t)
        yield sim, simsnap.save(sim)


def test_an_ants_hips_are_found_plotted_and_compared(tab, tmp_path):
    snaps, angles = [], []
    for env, snap in run_of("gym:Ant-v5", 2):
        snaps.append(snap)
        angles.append(env.unwrapped.data.joint("hip_2").qpos[0])
    tab.open(page_of(tmp_path, *snaps))
    tab.fill("#search", "hip")
    found = [name.rpartition(".")[2] for name in tab.texts("#tree .name")]
    assert {"qpos[hip_1]", "qvel[hip_4]", "ctrl[hip_3]"} <= set(found)
    tab.click(f"#tree .row >> nth={found.index('qpos[hip_2]')}")
    assert [(each["name"], each["y"]) for each in tab.chart("plot")] == [("hip_2", angles)]
    assert f"hip_2: {angles[0]}" in tab.text("#plot-value")
    assert any(name.endswith(".qpos") for name in tab.texts("#differences .name"))

    tab.fill("#elements", "ANKLE, 2")
    legend = [each["name"] for each in tab.chart("plot")]
    assert legend == ["ankle_1", "ankle_2", "ankle_3", "ankle_4", "root[2]"]
    tab.fill("#search", "torso .xpos")
    assert tab.text("#tree .name").endswith("data.xpos[torso]")
    assert "first [1, 0] (torso[0])" in tab.text("#differences")


def test_a_pybullet_body_is_found_by_its_name(tab, tmp_path):
    [(_, snap)] = run_of(str(Path(pybullet_data.getDataPath(), "cartpole.urdf")), 1)
    tab.open(page_of(tmp_path, snap))
    tab.fill("#search", "physics linear_velocity")
    assert [name.rpartition("/")[2] for name in tab.texts("#tree .name")] == [
        "body0.linear_velocity"
    ]


def names_in(snap, path, array):
    return namer(snap.root, snap[path])(array, snap[path].get(array))


@pytest.mark.parametrize("model_first", [False, True])
def test_each_row_is_named_as_mujoco_names_it(model_first):
    model = mujoco.MjModel.from_xml_string(MODEL)
    snap = simsnap.save({"model": model if model_first else None, "data": mujoco.MjData(model)})
    expected = {
        "qpos": (("root", 0, 7), ("shoulder", 7, 4), ("wrist", 12, 1)),
        "qvel": (("root", 0, 6), ("shoulder", 6, 3), ("wrist", 10, 1)),
        "ctrl": (("wrist", 0, 1), ("slow", 1, 1)),
        "act": (("slow", 0, 1),),
        "sensordata": (("turn", 0, 4), ("bend", 4, 1)),
        "mocap_pos": (("marker", 0, 1),),
        "geom_xpos": (("palm", 2, 1),),
        "energy": (),
    }
    assert {array: names_in(snap, "/data", array) for array in expected} == expected
    assert ("hand", 4, 1) in names_in(snap, "/model" if model_first else "/data/model", "body_mass")


def test_a_released_file_has_names_and_a_forged_one_does_no_harm():
    snap = simsnap.read(Path(__file__).parents[1] / "stored/mujoco-1.simsnap")
    assert names_in(snap, "/data", "xpos") == (("world", 0, 1),)
    model = snap["/data/model"]
    for forged in (None, "text", np.array([10**9]), np.zeros((2, 2))):
        for name in ("names", "name_jntadr", "jnt_qposadr"):
            other = replace(model, internal=(*model.internal, Datum.of(name, forged)))
            assert namer(snap.root, other)("qpos0", model.get("qpos0")) == ()
