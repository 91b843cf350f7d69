"""MiniGrid and BabyAI. Each reset makes a new grid of objects."""

from tests.conformance import suite
from tests.engines.gymnasium.any_version import scene_of

_IDS = (
    "MiniGrid-Dynamic-Obstacles-8x8-v0",
    "BabyAI-BossLevel-v0",
)

TestExact = suite([scene_of(f"minigrid:{name}") for name in _IDS])
