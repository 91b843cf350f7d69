"""An engine's object that the simulation's code reaches through a global or a class."""

import simsnap
from simsnap.formats import dumps, loads

import mujoco
import pymunk
import pytest

XML = "<mujoco><worldbody><body><freejoint/><geom size='.1'/></body></worldbody></mujoco>"
SPACE = None


class ThroughAGlobal:
    def __init__(self):
        self.reset()

    def reset(self):
        global SPACE
        SPACE = pymunk.Space()
        SPACE.gravity = 0, -10
        SPACE.add(pymunk.Body(1, 1))

    def step(self):
        SPACE.step(0.01)
        return next(iter(SPACE.bodies)).position.y


class ThroughItsClass:
    def __init__(self):
        self.reset()

    def reset(self):
        type(self).data = mujoco.MjData(mujoco.MjModel.from_xml_string(XML))

    def step(self):
        mujoco.mj_step(self.data.model, self.data)
        return self.data.qpos[2]


@pytest.mark.parametrize("cls", [ThroughAGlobal, ThroughItsClass])
def test_it_is_captured(cls):
    env = cls()
    env.step()
    snap = simsnap.save(env)
    expected = [env.step() for _ in range(5)]
    env.reset()
    assert [env.step() for _ in range(5)] != expected
    simsnap.restore(env, snap)
    assert [env.step() for _ in range(5)] == expected
    other = cls()
    simsnap.restore(other, loads(dumps(snap)))
    assert [other.step() for _ in range(5)] == expected


def test_beside_another_of_its_kind_it_is_named_and_left_as_it_is():
    planner = ThroughAGlobal()
    planner.model = pymunk.Space()
    with pytest.warns(simsnap.InexactWarning, match="the variable SPACE, a Space"):
        snap = simsnap.save(planner)
    height = planner.step(), planner.step()
    simsnap.restore(planner, snap)
    assert planner.step() < height[1]


class Reader:
    def decide(self):
        self.steps = len(SPACE.bodies)


def test_code_that_only_reads_a_world_leaves_it_alone():
    env, agent = ThroughAGlobal(), Reader()
    snap = simsnap.save(agent)
    height = env.step(), env.step()
    simsnap.restore(agent, snap)
    assert env.step() < height[1]
