"""MuJoCo's rows: boxes that rest on a plane, four contacts each."""

import functools
import math

from simsnap.targets import Target
from simsnap.targets.mujoco.baseline import RECIPE, STATE_ONLY

import mujoco

from benchmarks.row import Row


def build(count):
    side = math.ceil(math.sqrt(count))
    bodies = "".join(
        f'<body pos="{i % side / 2} {i // side / 2} .1">'
        '<freejoint/><geom type="box" size=".1 .1 .1"/></body>'
        for i in range(count)
    )
    model = mujoco.MjModel.from_xml_string(
        f'<mujoco><size memory="{16 + count // 10}M"/>'
        f'<worldbody><geom type="plane" size="0 0 1"/>{bodies}</worldbody></mujoco>'
    )
    return mujoco.MjData(model)


def step(data, t):
    data.qfrc_applied[0] = math.sin(t)
    mujoco.mj_step(data.model, data)
    return data.qpos.copy()


def boxes(count, peer=STATE_ONLY, suffix=""):
    """The target with this many bodies."""
    return Target(f"MuJoCo, {count:,} boxes{suffix}", functools.partial(build, count), step, peer)


ROWS = [
    Row(boxes(60), charted=True),
    Row(boxes(60, RECIPE, ", peer with mj_forward"), charted=True),
    *(Row(boxes(count), warm_up=10) for count in (100, 1_000, 10_000)),
]
