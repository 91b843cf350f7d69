"""The scene of MjSpec's self-check."""

from __future__ import annotations

from typing import Any

from simsnap.engines.mujoco.spec.hidden_layout import CAN_REBUILD_ATTACHED, delete

import mujoco
import numpy as np

_SCENE = """
<mujoco>
  <size memory="2M"/>
  <default><default class="rough"><geom friction="1.2"/></default></default>
  <worldbody><geom type="plane" size="2 2 .1" class="rough"/></worldbody>
</mujoco>
"""
_TUMBLER = """
<mujoco>
  <compiler angle="radian"/>
  <worldbody>
    <body name="box" euler="0 .5 0">
      <freejoint/><geom type="box" size=".1 .1 .1"/>
      <body><joint name="lid"/><geom size=".05" pos=".1 0 .1"/></body>
    </body>
  </worldbody>
  <tendon><fixed name="string"><joint joint="lid" coef="2"/></fixed></tendon>
  <actuator><general tendon="string" dyntype="filter" dynprm=".1"/></actuator>
</mujoco>
"""


def build() -> dict[str, Any]:
    spec = mujoco.MjSpec.from_string(_SCENE)
    spec.copy_during_attach = True
    model = spec.compile()
    return {"spec": spec, "model": model, "data": mujoco.MjData(model), "boxes": []}


def step(sim: dict[str, Any], t: int) -> bytes:
    """Now and then it attaches a body, edits one through its handle, and deletes the oldest."""
    spec, boxes = sim["spec"], sim["boxes"]
    if t % 15 == 0:
        place = [np.sin(t), np.cos(t), 0.15]
        if CAN_REBUILD_ATTACHED:
            frame, child = spec.worldbody.add_frame(pos=place), mujoco.MjSpec.from_string(_TUMBLER)
            spec.attach(child, prefix=f"{t}/{len(spec.frames)}/", frame=frame)
        else:
            spec.worldbody.add_body(pos=place).add_geom(size=[0.1, 0, 0]).parent.add_freejoint()
        boxes.append(spec.worldbody.bodies[-1])
        boxes[0].geoms[0].size[0] += 0.01
        if len(boxes) > 2:
            delete(spec, boxes.pop(0))
        sim["model"], sim["data"] = spec.recompile(sim["model"], sim["data"])
    sim["data"].ctrl[:] = np.sin(t) / 100
    mujoco.mj_step(sim["model"], sim["data"])
    return bytes(sim["data"].qpos.tobytes())
