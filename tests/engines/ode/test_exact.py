from tests.conformance import suite
from tests.engines.ode.scenes import SCENES

TestExact = suite(SCENES)
