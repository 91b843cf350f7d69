from tests.conformance import suite
from tests.engines.pybullet.scenes import SCENES

TestExact = suite(SCENES)
