"""The scene of the self-check, for Gymnasium or gym."""

from __future__ import annotations

import functools
import importlib
from typing import Any

from simsnap.engines._kit.gate import NATIVE, CheckScene
from simsnap.engines.gymnasium.episodes import reset_with_seed
from simsnap.engines.gymnasium.library import gate_of

import numpy as np


def scene(library: Any, tier: str) -> CheckScene:
    return CheckScene(functools.partial(_build, library, tier), _step)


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
    vectors = importlib.import_module(f"{library.__name__}.vector")
    sim = [vectors.SyncVectorEnv(makers)]
    if tier == NATIVE:
        sim.append(vectors.AsyncVectorEnv(makers))
    for env in sim:
        reset_with_seed(env, 0)
    return sim


def _step(sim: list[Any], t: int) -> bytes:
    return b"".join(env.step(np.array([1, t % 3 % 2]))[0].tobytes() for env in sim)
