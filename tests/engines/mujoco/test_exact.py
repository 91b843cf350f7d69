from tests.conformance import suite
from tests.engines.mujoco.scenes import SCENES

TestExact = suite(SCENES)
