"""robosuite: each reset writes an XML tree with a cube of another size, and compiles it."""

from tests.conformance import suite
from tests.matrix.suites.mujoco_steps import action, scene


def build():
    import robosuite

    env = robosuite.make(
        "Lift", robots="Panda", has_offscreen_renderer=False, use_camera_obs=False, seed=1
    )
    env.reset()
    return env


def act(env, t):
    return env.step(action(t, *env.action_spec))[:3]


TestExact = suite([scene("Lift", build, act, lambda env: env.reset())])
