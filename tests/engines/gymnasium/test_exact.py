from tests.conformance import suite
from tests.engines.gymnasium.scenes import SCENES

TestExact = suite(SCENES)
