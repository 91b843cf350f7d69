"""The version gate of Gymnasium."""

from simsnap.engines.gymnasium.version_gate import make_gate

import gymnasium

GATE = make_gate(
    __name__,
    gymnasium,
    tested=("0.28.1", "0.29.1", "1.0.0", "1.1.1", "1.2.3", "1.3.0", "1.4.0"),
    supported="Gymnasium 0.28 and later",
)
