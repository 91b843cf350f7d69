from tests.conformance import suite
from tests.engines.ode.pyode_scenes import SCENES

TestExact = suite(SCENES)
