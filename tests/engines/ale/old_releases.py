"""ALE 0.8 and 0.9, without Gymnasium. 0.8 ships one game."""

import functools

from simsnap.targets.ale.baseline import RECIPE

from tests.conformance import Scene, suite
from tests.engines.ale.consoles import console, frame

_BUILD = functools.partial(console, "tetris", color_averaging=True)
TestExact = suite([Scene("Tetris", _BUILD, frame, steps=100, inexact=RECIPE)])
