"""Meta-World: it moves its goals by editing the model at each reset."""

from tests.conformance import suite
from tests.matrix.suites.mujoco_steps import gymnasium_scene


def make():
    import gymnasium

    return gymnasium.make("metaworld:Meta-World/MT1", env_name="pick-place-v3", seed=1)


TestExact = suite([gymnasium_scene("pick-place", make)])
