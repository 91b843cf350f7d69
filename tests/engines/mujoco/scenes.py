import functools
from pathlib import Path

from simsnap.targets import Recipe
from simsnap.targets.mujoco import target
from simsnap.targets.mujoco.baseline import RECIPE

import mujoco
import numpy as np

from tests.conformance import Scene

MODELS = Path(__file__).parent / "models"


def load(name, **options):
    model = mujoco.MjModel.from_xml_path(str(MODELS / f"{name}.xml"))
    for option, value in options.items():
        setattr(model.opt, option, value)
    data = target.make_data(model)
    mujoco.mj_forward(model, data)
    return data


class Workshop:
    """Holds views and accessors, reads fields that are a step old, and edits its model."""

    def __init__(self, name="workshop"):
        self.data = load(name)
        self.model = self.data.model
        self.options = self.model.opt
        self.angles = self.data.qpos[:2]
        self.masses = self.model.body_mass
        self.crate = self.data.body("crate")
        self.crate_geom = self.model.geom("crate")
        self.kind = mujoco.mjtObj.mjOBJ_BODY
        self.rng = np.random.default_rng(0)
        self.watched = self.crate

    def step(self, t):
        model, data = self.model, self.data
        forces = np.zeros((data.ncon, 6))
        for index in range(data.ncon):
            mujoco.mj_contactForce(model, data, index, forces[index])
        stale = (self.crate.xpos.copy(), data.sensordata.copy(), data.efc_force.copy(), forces)
        if t % 23 == 0:
            self.randomise(t)
        data.mocap_pos[0, 2] = 0.3 + 0.1 * np.sin(t / 9)
        (data if hasattr(data, "eq_active") else model).eq_active[0] = t % 100 < 80
        data.userdata[0] += self.angles[0]
        self.crate.xfrc_applied[0] = 20 * np.cos(t / 7) + 1e-3 * self.crate.xpos[0]
        result = target.step(data, t)
        held = (self.angles.copy(), self.watched.xpos.copy())
        statistics = (data.solver.improvement[:400].copy(), data.energy.copy())
        return stale, result, held, data.userdata.copy(), statistics

    def randomise(self, t):
        self.masses[1:] *= self.rng.uniform(0.9, 1.1, self.model.nbody - 1)
        self.crate_geom.friction[0] = self.rng.uniform(0.3, 1)
        self.crate_geom.condim[0] = (3, 4)[t % 2]
        self.options.gravity[2] = self.rng.uniform(-11, -9)
        self.model.hfield_data[4] = self.rng.uniform()
        pixels = self.model.tex_data if hasattr(self.model, "tex_data") else self.model.tex_rgb
        pixels[t % 999 * 40] += 1
        mujoco.mj_setConst(self.model, mujoco.MjData(self.model))
        self.watched = self.data.body(int(self.rng.integers(1, self.model.nbody)))


def wreck(sim):
    sim.model.opt.timestep *= 0.9
    sim.model.opt.cone = 1 - sim.model.opt.cone
    sim.model.geom_size[sim.model.geom("ball").id, 0] *= 1.1
    sim.model.geom_contype[sim.model.geom("wedge").id] = 0
    mujoco.mj_resetData(sim.model, sim.data)


def split_step(data, t):
    """As dm_control steps: what the first half computed is used as it was saved."""
    data.ctrl[:] = np.sin(t / 11)
    data.qfrc_applied[-1] = 0.01 * np.sin(t / 5)
    mujoco.mj_step2(data.model, data)
    mujoco.mj_step1(data.model, data)
    return data.qpos.copy(), data.qacc.copy(), data.contact.dist.copy()


def boxes(count, asleep=False):
    """Boxes in stacks of three."""
    side = int(np.ceil(np.sqrt(count / 3)))
    bodies = "".join(
        f'<body pos="{i // 3 % side * 0.5 + i % 3 * 0.01} {i // 3 // side * 0.5} '
        f'{0.1 + i % 3 * 0.2}"><freejoint/><geom type="box" size=".1 .1 .1"/></body>'
        for i in range(count)
    )
    model = mujoco.MjModel.from_xml_string(
        f'<mujoco><option sleep_tolerance=".01"><flag sleep="{"enable" if asleep else "disable"}"/>'
        f'</option><size memory="{16 + count // 4}M"/>'
        f'<worldbody><geom type="plane" size="0 0 1"/>{bodies}</worldbody></mujoco>'
    )
    return mujoco.MjData(model)


def kick(data, t):
    if t % 90 == 20:
        data.qvel[6 * (t // 90 % (data.model.nv // 6))] = 0.5
    return target.step(data, t), data.tree_asleep.copy()


RECIPE_ON_DATA = Recipe(
    RECIPE.name,
    lambda sim: RECIPE.save(sim.data),
    lambda sim, saved: RECIPE.restore(sim.data, saved),
)


def _reset(data):
    mujoco.mj_resetData(data.model, data)
    mujoco.mj_forward(data.model, data)


SCENES = [
    Scene("workshop", Workshop, Workshop.step, disturb=wreck, inexact=RECIPE_ON_DATA),
    Scene(
        "split steps, sparse PGS",
        functools.partial(load, "workshop", solver=0, jacobian=1, cone=1, integrator=3),
        split_step,
        disturb=_reset,
    ),
    Scene("sleep", functools.partial(boxes, 9, asleep=True), kick, save_at=100, inexact=RECIPE),
    Scene("cloth", functools.partial(load, "cloth"), split_step, disturb=_reset),
]
