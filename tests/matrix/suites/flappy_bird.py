"""Flappy Bird, with its lidar."""

from tests.conformance import suite
from tests.engines.gymnasium.any_version import scene_of

_IDS = ("FlappyBird-v0",)

TestExact = suite([scene_of(f"flappy_bird_gymnasium:{name}") for name in _IDS])
