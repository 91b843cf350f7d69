from tests.conformance import suite
from tests.engines.ale.scenes import SCENES

TestExact = suite(SCENES)
