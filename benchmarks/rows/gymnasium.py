"""Gymnasium's rows. Each peer does the least that its users do."""

import copy
from dataclasses import replace

from simsnap.engines.ale import baseline as ale
from simsnap.engines.gymnasium.target import target
from simsnap.engines.mujoco import baseline as mujoco
from simsnap.targets import Recipe

from benchmarks.row import Row


def _put_back(env, copied):
    # The copy is used up. Restoring one snapshot twice would cost a second deepcopy.
    vars(env).update(vars(copied))


def _save_mujoco(env):
    inner = env.unwrapped
    return mujoco.RECIPE.save(inner.data), env._elapsed_steps, inner.np_random.bit_generator.state


def _restore_mujoco(env, saved):
    inner = env.unwrapped
    state, env._elapsed_steps, inner.np_random.bit_generator.state = saved
    mujoco.RECIPE.restore(inner.data, state)


_DEEPCOPY = Recipe("deepcopy", copy.deepcopy, _put_back)
_MUJOCO = Recipe(f"{mujoco.RECIPE.name} and the counters", _save_mujoco, _restore_mujoco)
_ALE = Recipe(
    ale.RECIPE.name,
    lambda env: ale.RECIPE.save(env.unwrapped.ale),
    lambda env, saved: ale.RECIPE.restore(env.unwrapped.ale, saved),
)

ROWS = [
    Row(replace(target(name), baseline=peer), at_most, snapshots_per_gigabyte=10_000)
    for name, peer, at_most in (
        ("CartPole-v1", _DEEPCOPY, 0.1),
        ("Ant-v5", _MUJOCO, 2),
        ("Humanoid-v5", _MUJOCO, 2),
        ("ALE/Breakout-v5", _ALE, 1.5),
    )
]
