from simsnap.targets import Recipe

from tests.capture import scenes
from tests.conformance import Scene, suite


def put_positions(swarm, positions):
    swarm.positions[:] = positions


POSITIONS = Recipe("positions", lambda swarm: swarm.positions.copy(), put_positions)

TestExact = suite(
    [
        Scene("swarm", scenes.Swarm, scenes.Swarm.step, save_at=45, inexact=POSITIONS),
        Scene(
            "globals",
            scenes.build_on_global_generators,
            scenes.step_on_global_generators,
            copy_refused="this is global",
        ),
        Scene("hooks", scenes.Tally, scenes.Tally.step),
    ]
)
