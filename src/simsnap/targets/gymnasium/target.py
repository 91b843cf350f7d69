"""The target `gym:ID`."""

from __future__ import annotations

import copy
import functools
import hashlib
import importlib
import importlib.util
import sys
import warnings
from typing import Any

from simsnap.engines.gymnasium import episodes
from simsnap.engines.gymnasium.library import LIBRARIES, class_names
from simsnap.model.errors import SnapshotError
from simsnap.targets import baseline
from simsnap.targets.target import Target

import numpy as np

# Packages that register environments when imported. `gym:MODULE:ID` reaches any other.
_PROVIDERS = ("ale_py", "shimmy")
_NOT_FOUND = ("NameNotFound", "NamespaceNotFound", "UnregisteredEnv")
_NUMPY_2 = not np.__version__.startswith("1.")


def target(argument: str) -> Target:
    """An environment whose actions are drawn from the step's number alone."""
    env = build(argument)
    try:
        recipe = baseline.recipe(env) or baseline.DEEPCOPY
    finally:
        env.close()
    return Target(f"gym:{argument}", functools.partial(build, argument), step, recipe)


def build(name: str) -> Any:
    """The environment, reset once with the seed 0."""
    libraries = [each for each in LIBRARIES if importlib.util.find_spec(each)]
    if not libraries:
        raise ModuleNotFoundError("No module named 'gymnasium'", name="gymnasium")
    try:
        env = _make(name, libraries)
        episodes.reset_with_seed(env, 0)
    except Exception as error:
        if "UnregisteredEnv" in class_names(type(error)):
            raise SnapshotError(f"{error}{_remedy(error)}", f"gym:{name}") from error
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise SnapshotError(f"Gymnasium cannot make it: {cause}", f"gym:{name}") from error
    return env


def _make(name: str, libraries: list[str]) -> Any:
    """From the first library that knows the id. `gym:gym:ID` asks gym first."""
    module, _, env_id = name.rpartition(":")
    suite = importlib.import_module(module) if module else None
    first_error = None
    for library in sorted(libraries, key=lambda each: each != module):
        for provider in (None, *_PROVIDERS):
            if provider and not _import_provider(provider):
                continue
            try:
                return _maker(importlib.import_module(library), suite, env_id)(env_id)
            except Exception as error:
                if type(error).__name__ not in _NOT_FOUND:
                    raise
                first_error = first_error or error
    assert first_error is not None
    raise first_error


def _maker(library: Any, suite: Any, env_id: str) -> Any:
    """A suite's own `make` comes first: its steps may not pass through the library's wrappers."""
    registered = getattr(library.envs.registry, "env_specs", library.envs.registry)
    if suite is not library and env_id in registered and callable(getattr(suite, "make", None)):
        return suite.make
    if library.__name__ == "gym" and "gym.wrappers.env_checker" in sys.modules and _NUMPY_2:
        # gym's checker of the first step uses a name that NumPy 2 removed.
        return functools.partial(library.make, disable_env_checker=True)
    return library.make


def _import_provider(provider: str) -> bool:
    """Whether it was imported just now, so that there may be new ids."""
    if provider in sys.modules or not importlib.util.find_spec(provider):
        return False
    # It may warn about a display, which has nothing to do with this environment.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        importlib.import_module(provider)
    return True


def _remedy(error: Exception) -> str:
    if type(error).__name__ == "VersionNotFound":
        return ""
    atari = "" if importlib.util.find_spec("ale_py") else " Atari needs simsnap's `atari` extra."
    return f"{atari} For an environment that another package registers, write gym:MODULE:ID."


def step(env: Any, t: int) -> dict[str, Any]:
    """One step, and a reset if it ends the episode."""
    result = episodes.named(env.step(action(env.action_space, t)))
    if episodes.has_ended(result):
        # An environment may write its next observation over the last.
        result = copy.deepcopy(result) | {"reset": env.reset()}
    return result


def action(space: Any, t: int) -> Any:
    """An action that depends on `t` alone, and leaves the space's own generator as it is."""
    noise = hashlib.shake_128(str(t).encode())
    kinds = class_names(type(space))
    if "Discrete" in kinds:
        choice = int.from_bytes(noise.digest(8), "big") % int(space.n)
        return int(getattr(space, "start", 0)) + choice
    if "Box" in kinds and space.low.dtype.kind == "f" and space.is_bounded():
        shares = np.frombuffer(noise.digest(2 * space.low.size), "<u2").reshape(space.shape) / 2**16
        return (space.low * (1 - shares) + space.high * shares).astype(space.dtype)
    sampler = copy.deepcopy(space)
    sampler.seed(int.from_bytes(noise.digest(4), "big"))
    return sampler.sample()
