"""One package per engine. None is imported until a simulation holds one of its objects.

An engine's package defines `adapter_for(subject)`. It is asked about each class that has a base
from one of the engine's top-level modules, and about those modules themselves, and returns an
`Adapter`, or None to leave the class to the general walk.
"""

from simsnap.capture.registry import add_engine, implied_engines
from simsnap.engines._kit.import_hook import watch
from simsnap.engines.availability import LEFT_OUT

_TOP_LEVEL_MODULES = {
    "ale": ("ale_py",),
    "box2d": ("Box2D",),
    "dm_control": ("dm_control.mjcf",),
    "gymnasium": ("gymnasium", "gym"),
    "jax": ("jax", "jaxlib"),
    "mujoco": ("mujoco",),
    "numba": ("numba.experimental.jitclass",),
    "ode": ("ode", "odepy", "simsnap.engines.ode"),
    "pandas": ("pandas",),
    "pybullet": ("pybullet", "pybullet_utils", "simsnap.engines.pybullet"),
    "pymunk": ("pymunk",),
    "scipy": ("scipy.sparse",),
    "sofa": ("Sofa.Core", "simsnap.engines.sofa"),
    "stable_baselines3": ("stable_baselines3",),
    "torch": ("torch",),
}

for _engine, _modules in _TOP_LEVEL_MODULES.items():
    for _module in _modules:
        # A program's own module called `ode` must not be refused along with the engine.
        if _module != "ode" or _engine not in LEFT_OUT:
            add_engine(_module, f"{__name__}.{_engine}")

_WATCHED = {"ale_py": "ale", "ode": "ode", "odepy": "ode", "pybullet": "pybullet"}
for _module, _engine in _WATCHED.items():
    if _engine not in LEFT_OUT:
        watch(_module, f"{__name__}.{_engine}")

if "pybullet" not in LEFT_OUT:
    implied_engines["pybullet"] = f"{__name__}.pybullet"
