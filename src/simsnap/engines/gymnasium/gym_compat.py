"""The version gate of gym, which Gymnasium succeeded."""

from simsnap.engines.gymnasium.version_gate import make_gate

import gym

GATE = make_gate(__name__, gym, tested=("0.26.2",), supported="gym 0.26")
