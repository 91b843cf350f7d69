from tests.conformance import suite
from tests.engines.sofa.cases import DIRECT, REPLAYED

# The others differ from these only in their hooks, which test_restore_method.py covers.
NAMES = ["fem", "friction", "penalty", "joint", "mapping", "removal", "assembled_contacts"]

TestExact = suite([*(DIRECT[name] for name in NAMES), REPLAYED])
