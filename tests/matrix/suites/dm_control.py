"""dm_control: it steps in two halves, and Composer compiles a new model for each episode."""

from tests.conformance import suite
from tests.matrix.suites.mujoco_steps import action, scene


def walker():
    from dm_control.suite import load

    return started(load("walker", "walk", task_kwargs={"random": 1}))


def corridor():
    """Each episode has another number of platforms."""
    from dm_control import composer
    from dm_control.composer.variation.distributions import Uniform
    from dm_control.locomotion import arenas, tasks, walkers

    arena = arenas.GapsCorridor(platform_length=Uniform(0.3, 2.5), gap_length=Uniform(0.1, 1))
    task = tasks.RunThroughCorridor(walkers.Ant(), arena, walker_spawn_position=(0.5, 0, 0))
    task.observables["walker/egocentric_camera"].enabled = False
    return started(composer.Environment(task, random_state=1))


def stack_bricks():
    """Each episode edits the bricks' studs in the MJCF model."""
    from dm_control import manipulation

    return started(manipulation.load("stack_2_bricks_features", seed=1))


def started(env):
    env.reset()
    return env


def act(env, t):
    bounds = env.action_spec()
    result = env.step(action(t, bounds.minimum, bounds.maximum))
    return result.reward, result.observation, env.physics.model.ngeom


def reset(env):
    return env.reset().observation


TestExact = suite(
    [scene(build.__name__, build, act, reset) for build in (walker, corridor, stack_bricks)]
)
