"""panda-gym: an arm behind a BulletClient, with inverse kinematics at each step."""

from simsnap.targets.gymnasium import target

from tests.conformance import suite
from tests.engines.gymnasium.any_version import scene_of


def step(env, t):
    """Its `reset` takes a new seed from the system unless it is given one."""
    observation, reward, terminated, truncated, _ = env.step(target.action(env.action_space, t))
    return observation, reward, env.reset(seed=t)[0] if terminated or truncated else None


TestExact = suite([scene_of("panda_gym:PandaPickAndPlace-v3", step=step, save_at=30, steps=30)])
