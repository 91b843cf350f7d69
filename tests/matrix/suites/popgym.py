"""POPGym, whose environments hold decks of cards."""

from tests.conformance import suite
from tests.engines.gymnasium.any_version import scene_of

_IDS = (
    "popgym-ConcentrationEasy-v0",
    "popgym-MineSweeperEasy-v0",
)

TestExact = suite([scene_of(f"popgym:{name}") for name in _IDS])
