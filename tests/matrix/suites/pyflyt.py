"""PyFlyt: each reset replaces its BulletClient, and its controllers are Numba's jitclasses."""

from tests.conformance import suite
from tests.engines.gymnasium.any_version import scene_of

NAMES = "PyFlyt/QuadX-Hover-v4", "PyFlyt/Fixedwing-Waypoints-v3"
TestExact = suite([scene_of(f"PyFlyt.gym_envs:{name}", steps=30) for name in NAMES])
