"""The target `gym:ID`."""

from __future__ import annotations

import copy
import functools
import hashlib
import importlib
import importlib.util
import warnings
from typing import Any

from simsnap.model.errors import SnapshotError
from simsnap.targets import baseline
from simsnap.targets.target import Target

import gymnasium
import numpy as np
from gymnasium import spaces

# Packages that register environments when imported. Gymnasium's `module:ID` reaches any other.
_PROVIDERS = ("ale_py", "shimmy")


def target(argument: str) -> Target:
    """An environment whose actions are drawn from the step's number alone."""
    env = build(argument)
    try:
        recipe = baseline.recipe(env) or baseline.DEEPCOPY
    finally:
        env.close()
    return Target(f"gym:{argument}", functools.partial(build, argument), step, recipe)


def build(name: str) -> gymnasium.Env[Any, Any]:
    """The environment, reset once with the seed 0."""
    try:
        env = _make(name)
        env.reset(seed=0)
    except gymnasium.error.UnregisteredEnv as error:
        raise SnapshotError(f"{error}{_remedy(error)}", f"gym:{name}") from error
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise SnapshotError(f"Gymnasium cannot make it: {cause}", f"gym:{name}") from error
    return env


def _make(name: str) -> gymnasium.Env[Any, Any]:
    for provider in _PROVIDERS:
        try:
            return gymnasium.make(name)
        except (gymnasium.error.NameNotFound, gymnasium.error.NamespaceNotFound):
            if importlib.util.find_spec(provider):
                # It may warn about a display, which has nothing to do with this environment.
                with warnings.catch_warnings(action="ignore"):
                    importlib.import_module(provider)
    return gymnasium.make(name)


def _remedy(error: Exception) -> str:
    if isinstance(error, gymnasium.error.VersionNotFound):
        return ""
    atari = "" if importlib.util.find_spec("ale_py") else " Atari needs simsnap's `atari` extra."
    return f"{atari} For an environment that another package registers, write gym:MODULE:ID."


def step(env: gymnasium.Env[Any, Any], t: int) -> dict[str, Any]:
    """One step, and a reset if it ends the episode."""
    names = ("observation", "reward", "terminated", "truncated", "info")
    result = dict(zip(names, env.step(action(env.action_space, t)), strict=True))
    if result["terminated"] or result["truncated"]:
        # An environment may write its next observation over the last.
        result = copy.deepcopy(result) | {"reset": env.reset()}
    return result


def action(space: spaces.Space[Any], t: int) -> Any:
    """An action that depends on `t` alone, and leaves the space's own generator as it is."""
    noise = hashlib.shake_128(str(t).encode())
    if isinstance(space, spaces.Discrete):
        return int(space.start) + int.from_bytes(noise.digest(8)) % int(space.n)
    if isinstance(space, spaces.Box) and space.low.dtype.kind == "f" and space.is_bounded():
        shares = np.frombuffer(noise.digest(2 * space.low.size), "<u2").reshape(space.shape) / 2**16
        return (space.low * (1 - shares) + space.high * shares).astype(space.dtype)
    sampler = copy.deepcopy(space)
    sampler.seed(int.from_bytes(noise.digest(4)))
    return sampler.sample()
