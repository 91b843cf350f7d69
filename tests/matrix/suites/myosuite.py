"""MyoSuite: muscles and tendons, in a model that it puts together with MjSpec."""

from tests.conformance import suite
from tests.matrix.suites.mujoco_steps import gymnasium_scene


def make():
    import gymnasium

    return gymnasium.make("myosuite:myoElbowPose1D6MRandom-v0")


TestExact = suite([gymnasium_scene("elbow", make)])
