from simsnap.targets.pymunk.baseline import recipe_for

from tests.conformance import Scene, suite
from tests.engines.pymunk import scenes as s
from tests.engines.pymunk.any_version import SOLVER_MODE

PICKLE = recipe_for(s.pile(0))
SIMD = Scene("simd", s.simd_pile, s.step_space, disturb=s.rearrange, inexact=s.POSES)

TestExact = suite(
    [
        Scene("pile", s.pile, s.step_space, disturb=s.rearrange, inexact=PICKLE),
        Scene("hash", s.hashed_pile, s.step_space, disturb=s.rearrange, inexact=s.POSES),
        *([SIMD] if SOLVER_MODE else []),
        Scene("threaded", s.threaded_pile, s.step_space, disturb=s.rearrange, inexact=s.POSES),
        Scene("sleep", s.sleepers, s.step_sleepers, 80, disturb=s.rearrange, inexact=PICKLE),
        Scene("constraints", s.machine, s.step_machine, disturb=s.dismantle, inexact=s.POSES),
        Scene("callbacks", s.Game, s.Game.step, 90, inexact=s.POSES),
        Scene("hash-episodes", s.hashed_game, s.Game.step, 90, disturb=s.new_episode),
    ]
)
