"""The version gate: which way the installed MuJoCo is captured."""

from __future__ import annotations

import ctypes
from typing import Any

from simsnap.engines._kit.gate import NATIVE, PUBLIC, CheckScene, Gate
from simsnap.engines.mujoco import library

import mujoco
import numpy as np

_TESTED = (
    *("2.3.3", "2.3.7", "3.0.0", "3.1.6", "3.2.3", "3.2.7", "3.3.0", "3.3.3", "3.3.7"),
    *("3.5.0", "3.10.0", "3.17.0", "4.2.0"),
)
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


def _confirm_layout() -> None:
    from simsnap.engines.mujoco import layout

    layout.confirm()


def _confirm_calls() -> None:
    library.function("mj_copyData", ctypes.c_void_p, *[ctypes.c_void_p] * 3)
    library.function("mj_copyModel", ctypes.c_void_p, *[ctypes.c_void_p] * 2)


def _build() -> list[tuple[Any, Any]]:
    sources = (_SCENE.format(options=options) for options in (_WHOLE_STEPS, _SPLIT_STEPS))
    sim = [(model, mujoco.MjData(model)) for model in map(mujoco.MjModel.from_xml_string, sources)]
    for model, data in sim:
        mujoco.mj_forward(model, data)
    return sim


def _step(sim: list[tuple[Any, Any]], t: int) -> bytes:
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


GATE = Gate(
    module=__name__,
    name="mujoco",
    version=mujoco.mj_versionString(),
    tiers={NATIVE: _confirm_layout, PUBLIC: _confirm_calls},
    tested=_TESTED,
    supported="MuJoCo 2.3.3 and later",
    scene=lambda: CheckScene(_build, _step),
    files=lambda: [library.bindings_file()],
    precision="double" if library.NUMBER.itemsize == 8 else "single",
)
