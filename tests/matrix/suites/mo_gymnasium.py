"""MO-Gymnasium, whose rewards are vectors. It has a `make` of its own."""

from tests.conformance import suite
from tests.engines.gymnasium.any_version import scene_of

_IDS = (
    "water-reservoir-v0",
    "resource-gathering-v0",
)

TestExact = suite([scene_of(f"mo_gymnasium:{name}") for name in _IDS])
