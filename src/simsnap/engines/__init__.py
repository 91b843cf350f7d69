"""One package per engine. None is imported until a simulation holds one of its objects.

An engine's package defines `adapter_for(subject)`. It is asked about each class that has a base
from one of the engine's top-level modules, and about those modules themselves, and returns an
`Adapter`, or None to leave the class to the general walk.
"""

from simsnap.capture.registry import add_engine
from simsnap.engines.watch import watch

_TOP_LEVEL_MODULES = {
    "ale": ("ale_py",),
    "box2d": ("Box2D",),
    "gymnasium": ("gymnasium",),
    "mujoco": ("mujoco",),
    "ode": ("ode", "odepy", "simsnap.engines.ode"),
    "pybullet": ("pybullet", "pybullet_utils", "simsnap.engines.pybullet"),
    "pymunk": ("pymunk",),
    "sofa": ("simsnap.engines.sofa",),
}

for _engine, _modules in _TOP_LEVEL_MODULES.items():
    for _module in _modules:
        add_engine(_module, f"{__name__}.{_engine}")

watch("ode", f"{__name__}.ode")
watch("odepy", f"{__name__}.ode")
watch("pybullet", f"{__name__}.pybullet")
