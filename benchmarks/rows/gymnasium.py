"""Gymnasium's rows. Each peer does the least that its users do."""

import copy
from dataclasses import replace

from simsnap.targets import Recipe
from simsnap.targets.ale import baseline as ale
from simsnap.targets.gymnasium.target import target
from simsnap.targets.mujoco import baseline as mujoco

from benchmarks.row import Row


def _put_back(env, copied):
    # The copy is used up. Restoring one snapshot twice would cost a second deepcopy.
    vars(env).update(vars(copied))


def _with_counters(recipe):
    def save(env):
        inner = env.unwrapped
        return recipe.save(inner.data), env._elapsed_steps, inner.np_random.bit_generator.state

    def restore(env, saved):
        inner = env.unwrapped
        state, env._elapsed_steps, inner.np_random.bit_generator.state = saved
        recipe.restore(inner.data, state)

    return Recipe(f"{recipe.name} and the counters", save, restore)


def _row(name, peer, suffix=""):
    renamed = replace(target(name), name=f"gym:{name}{suffix}", baseline=peer)
    return Row(renamed, charted=True, snapshots_per_gigabyte=None if suffix else 10_000)


_DEEPCOPY = Recipe("deepcopy", copy.deepcopy, _put_back)
_ALE = Recipe(
    ale.RECIPE.name,
    lambda env: ale.RECIPE.save(env.unwrapped.ale),
    lambda env, saved: ale.RECIPE.restore(env.unwrapped.ale, saved),
)

ROWS = [
    _row("CartPole-v1", _DEEPCOPY),
    *(
        _row(name, _with_counters(recipe), suffix)
        for name in ("Ant-v5", "Humanoid-v5")
        for recipe, suffix in ((mujoco.STATE_ONLY, ""), (mujoco.RECIPE, ", peer with mj_forward"))
    ),
    _row("ALE/Breakout-v5", _ALE),
]
