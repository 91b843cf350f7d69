"""What the gates check in Gymnasium or gym.

Both are plain Python, so the walk is enough for environments: the public tier. The native tier
adds AsyncVectorEnv, whose workers keep state in the local variables of their loop.
"""

from __future__ import annotations

import functools
import importlib
from collections.abc import Collection
from typing import Any

from simsnap.engines._kit.gate import NATIVE, PUBLIC, CheckScene, Gate, Unconfirmed
from simsnap.engines.gymnasium import worker_loop
from simsnap.engines.gymnasium.episodes import reset_with_seed
from simsnap.engines.gymnasium.library import gate_of

import numpy as np


def make_gate(module: str, library: Any, *, tested: Collection[str], supported: str) -> Gate:
    """The gate that `module` holds for `library`."""

    def confirm_environments() -> None:
        if not issubclass(library.Wrapper, library.Env):
            raise Unconfirmed("its wrappers are not environments")

    def confirm_workers() -> None:
        confirm_environments()
        loops = worker_loop.loops_in(vars(_vectors(library).async_vector_env))
        if not loops or not all(map(worker_loop.takes_calls, loops)):
            raise Unconfirmed("its AsyncVectorEnv takes no calls to its workers")

    gate: Gate = Gate(
        module,
        library.__name__,
        library.__version__,
        {NATIVE: confirm_workers, PUBLIC: confirm_environments},
        tested,
        supported,
        scene=lambda: CheckScene(functools.partial(_build, library, gate.tier()), _step),
        files=lambda: [library.__file__],
    )
    return gate


def _vectors(library: Any) -> Any:
    return importlib.import_module(f"{library.__name__}.vector")


def _build(library: Any, tier: str) -> list[Any]:
    """Vectors of a short random walk. The library's own environments may need pygame."""

    class Walk(library.Env):  # type: ignore[misc]
        def __init__(self) -> None:
            # A worker that was not forked would otherwise start a self-check of its own.
            gate_of(library.__name__).assume(tier)
            self.observation_space = library.spaces.Box(-np.inf, np.inf, (1,), np.float64)
            self.action_space = library.spaces.Discrete(2)
            self.noise, self.place, self.age = np.random.default_rng(0), 0.0, 0

        def reset(self, **options: Any) -> Any:
            self.place, self.age = self.noise.random(), 0
            return (np.array([self.place]), {}) if truncates else np.array([self.place])

        def step(self, action: Any) -> Any:
            self.place += action * self.noise.random()
            self.age += 1
            # An episode's last step is the one before the save, so that a reset is pending.
            ends = (self.age == 40, False) if truncates else (self.age == 40,)
            return np.array([self.place]), 0.0, *ends, {}

    truncates = tuple(map(int, library.__version__.split(".")[:2])) >= (0, 26)
    makers = [lambda: library.Wrapper(Walk())] * 2
    vectors = _vectors(library)
    sim = [vectors.SyncVectorEnv(makers)]
    if tier == NATIVE:
        sim.append(vectors.AsyncVectorEnv(makers))
    for env in sim:
        reset_with_seed(env, 0)
    return sim


def _step(sim: list[Any], t: int) -> bytes:
    return b"".join(env.step(np.array([1, t % 3 % 2]))[0].tobytes() for env in sim)
