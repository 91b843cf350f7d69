"""The simulations that the stored files were taken from. They must not change either."""

import collections
import dataclasses
import random

import numpy as np


@dataclasses.dataclass
class Event:
    t: int
    view: np.ndarray


def build():
    sim = {"rng": np.random.default_rng(1), "dice": random.Random(2), "x": np.zeros((3, 2))}
    sim |= {"events": collections.deque(maxlen=3), "seen": set(), "counts": {}}
    return sim | {"advance": advance_python}


def advance_python(sim, t):
    sim["x"] += sim["rng"].random()
    sim["events"].append(Event(t, sim["x"][t % 3]))
    sim["seen"].add(sim["dice"].randrange(50))
    sim["counts"][t % 2, None] = sim["events"][-1]


def build_pymunk():
    import pymunk

    space = pymunk.Space()
    space.gravity = 0, -10
    ball = pymunk.Body(1, 1)
    space.add(ball, pymunk.Circle(ball, 1), pymunk.Segment(space.static_body, (-5, -1), (5, -1), 0))
    return {"space": space, "advance": lambda sim, t: sim["space"].step(0.01)}


def build_pybullet():
    import pybullet
    from pybullet_utils.bullet_client import BulletClient

    client = BulletClient(pybullet.DIRECT)
    client.setGravity(0, 0, -10)
    client.createMultiBody(1, client.createCollisionShape(client.GEOM_SPHERE))
    return {"client": client, "advance": lambda sim, t: sim["client"].stepSimulation()}


def build_mujoco():
    import mujoco

    ball = '<body pos="0 0 .1"><freejoint/><geom size=".1"/></body>'
    xml = f'<mujoco><worldbody><geom type="plane" size="1 1 1"/>{ball}</worldbody></mujoco>'
    data = mujoco.MjData(mujoco.MjModel.from_xml_string(xml))
    return {"data": data, "advance": lambda sim, t: mujoco.mj_step(data.model, data)}


def step(sim, t):
    sim["advance"](sim, t)
