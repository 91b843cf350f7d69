"""gym-electric-motor, which holds SciPy's ODE solver."""

from simsnap.targets.gymnasium import target

from tests.conformance import suite
from tests.engines.gymnasium.any_version import scene_of


def step(env, t):
    observation, reward, terminated, _, _ = env.step(target.action(env.action_space, t))
    # A reset without a seed takes one from the operating system.
    return observation, reward, env.reset(seed=t)[0] if terminated else None


_IDS = ("Cont-CC-PMSM-v0", "Finite-SC-PermExDc-v0")

TestExact = suite([scene_of(f"gym_electric_motor:{name}", step=step) for name in _IDS])
