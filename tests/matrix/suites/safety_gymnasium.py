"""Safety-Gymnasium: each reset compiles a new model, and its MjData does not lead to that."""

from tests.conformance import suite
from tests.matrix.suites.mujoco_steps import gymnasium_scene


def make():
    import safety_gymnasium

    return safety_gymnasium.make("SafetyPointGoal1-v0")


TestExact = suite([gymnasium_scene("PointGoal1", make)])
