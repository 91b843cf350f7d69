import os

import numpy as np

os.environ.setdefault("MUJOCO_GL", "disable")

from dm_control import mjcf

_WEDGE = b"v 0 0 0\nv .2 0 0\nv 0 .2 0\nv 0 0 .2\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


def toy():
    model = mjcf.RootElement("toy")
    mesh = model.asset.add("mesh", name="wedge", file=mjcf.Asset(_WEDGE, ".obj"))
    model.worldbody.add("geom", type="mesh", mesh=mesh)
    lid = model.worldbody.add("body", name="lid", pos=[0, 0, 0.2])
    lid.add("geom", size=[0.05], pos=[0.1, 0, 0])
    model.actuator.add("motor", joint=lid.add("joint", name="hinge"))
    return model


class Playroom:
    """Adds, edits, attaches and removes elements, and compiles its model again and again."""

    def __init__(self):
        self.root = mjcf.RootElement("room")
        self.root.size.memory = "1M"
        self.floor = self.root.worldbody.add("geom", name="floor", type="plane", size=[2, 2, 1])
        self.extent = self.floor.size
        self.geoms = self.root.worldbody.geom
        self.toys, self.balls, self.gone = [], [], None
        self.edit(0)
        self.compile()

    def compile(self):
        xml, assets = self.root.to_xml_string(), self.root.get_assets()
        self.physics = mjcf.Physics.from_xml_string(xml, assets)

    def edit(self, t):
        rng, choice = np.random.default_rng(t), t % 6
        if choice == 0:
            self.toys.append(toy())
            frame = self.root.attach(self.toys[-1])
            frame.pos = rng.uniform(0, 1, 3)
            frame.add("freejoint", name="free")
        elif choice == 1:
            self.balls.append(self.root.worldbody.add("geom", size=[0.1], pos=rng.uniform(0, 1, 3)))
        elif choice == 2:
            self.extent[0] += 1  # PyMJCF does not count this edit,
            self.toys[-1].option.timestep = rng.uniform(0.001, 0.003)  # nor this one in the room.
            self.root.option.timestep, self.toys[-1].option.impratio = None, 1
        elif choice == 3 and len(self.balls) > 1:
            self.gone = self.balls.pop(0)
            self.gone.remove()
        elif choice == 4 and len(self.toys) > 1:
            self.toys.pop(0).detach()
        elif choice == 5:
            self.floor.name = f"floor{t}"

    def step(self, t):
        self.edit(t)
        if t % 4 == 3:
            self.compile()
        self.physics.step()
        names = [each.full_identifier for each in (*self.geoms, *self.toys)]
        found = self.root.find("geom", self.floor.name) is self.floor
        is_removed = self.gone is None or self.gone.is_removed
        return self.root.to_xml_string(), names, found, is_removed, self.physics.data.qpos.copy()
