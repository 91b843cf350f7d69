from functools import partial

from simsnap.targets.box2d.baseline import POSITIONS_AND_VELOCITIES

from tests.conformance import Scene, suite
from tests.engines.box2d import scenes


def world_scene(name, build, step, **options):
    return Scene(
        name, build, step, disturb=scenes.vandalize, inexact=POSITIONS_AND_VELOCITIES, **options
    )


TestExact = suite(
    [
        world_scene("pyramid", scenes.pyramid, scenes.step_poked),
        world_scene("pending-forces", partial(scenes.pyramid, 2), scenes.step_with_pending_force),
        world_scene("never-stepped", scenes.joints, scenes.step_joints, save_at=0),
        world_scene("sleepers", scenes.sleepers, scenes.step_sleepers, save_at=70),
        world_scene("joints", scenes.joints, scenes.step_joints, save_at=70),
        world_scene("bullets", scenes.shooting_range, scenes.step_shooting),
        world_scene("sub-steps", partial(scenes.shooting_range, True), scenes.step_shooting),
        Scene("game", scenes.Game, scenes.Game.step, save_at=150),
    ]
)
