from tests.conformance import suite
from tests.engines.sofa.cases import DIRECT, REPLAYED

TestExact = suite([*DIRECT.values(), REPLAYED])
