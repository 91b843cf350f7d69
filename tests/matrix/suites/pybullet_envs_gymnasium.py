"""PyBullet's walkers, ported to Gymnasium. Each reset goes through PyBullet's `restoreState`."""

from tests.conformance import suite
from tests.engines.gymnasium.any_version import scene_of

NAMES = "HopperBulletEnv-v0", "HumanoidBulletEnv-v0"
TestExact = suite([scene_of(f"pybullet_envs_gymnasium:{name}", steps=40) for name in NAMES])
