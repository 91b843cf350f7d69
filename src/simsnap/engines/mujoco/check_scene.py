"""The scene of the self-check."""

from __future__ import annotations

from typing import Any

from simsnap.engines.mujoco import library

import mujoco
import numpy as np

_SCENE = """
<mujoco>
  <option timestep=".004" {options}/>
  <size memory="1M"/>
  <worldbody>
    <geom type="plane" size="2 2 .1"/>
    <body pos="0 0 .1"><freejoint/><geom type="box" size=".1 .1 .1"/></body>
    <body pos=".03 0 .3"><freejoint/><geom size=".1" condim="4"/></body>
    <body pos="1 0 .5">
      <joint name="arm" axis="0 1 0" limited="true" range="-20 20" frictionloss=".01"/>
      <geom type="capsule" fromto="0 0 0 .3 0 0" size=".03"/>
    </body>
  </worldbody>
  <actuator><general joint="arm" dyntype="filter" dynprm=".05" gainprm="3"/></actuator>
</mujoco>
"""
_WHOLE_STEPS, _SPLIT_STEPS = 'solver="Newton"', 'solver="PGS" jacobian="sparse" cone="elliptic"'


def build() -> list[tuple[Any, Any]]:
    sources = (_SCENE.format(options=options) for options in (_WHOLE_STEPS, _SPLIT_STEPS))
    sim = [(model, mujoco.MjData(model)) for model in map(mujoco.MjModel.from_xml_string, sources)]
    for model, data in sim:
        mujoco.mj_forward(model, data)
    return sim


def step(sim: list[tuple[Any, Any]], t: int) -> bytes:
    """Reads what the last step left, edits the model, and steps in both of the usual ways."""
    seen = []
    for (model, data), stages in zip(sim, (("step",), ("step2", "step1")), strict=True):
        forces = np.zeros((data.ncon, 6), library.NUMBER)
        for index, force in enumerate(forces):
            mujoco.mj_contactForce(model, data, index, force)
        seen.append(data.xpos.tobytes() + (forces.tobytes() if stages == ("step",) else b""))
        model.geom_friction[:, 0] *= 1 + np.sin(t) / 100
        model.opt.gravity[0] += np.cos(t) / 100
        data.ctrl[0] = np.sin(t / 7)
        for stage in stages:
            getattr(mujoco, f"mj_{stage}")(model, data)
        seen.append(data.qpos.tobytes() + data.qacc.tobytes())
    return b"".join(seen)
