"""The agent in a worker of an AsyncVectorEnv."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from types import FrameType
from typing import Any

from simsnap.engines._kit.worker_agent import Agent, read_locals
from simsnap.engines.gymnasium import worker_loop
from simsnap.engines.gymnasium.library import LIBRARIES
from simsnap.model.errors import UnsupportedError

CUSTOM_WORKER = (
    "a custom `worker` may keep state in variables that simsnap does not know; use Gymnasium's own"
)


class GymnasiumAgent(Agent):
    def variables(self, loop: FrameType) -> dict[str, Any]:
        # The loop must be the library's, and be all that the process runs.
        frames = (loop, loop.f_back or loop)
        inner, outer = (frame.f_globals["__name__"].partition(".")[0] for frame in frames)
        if inner not in LIBRARIES or outer != "multiprocessing":
            raise UnsupportedError(CUSTOM_WORKER)
        return read_locals(loop, worker_loop.state_variables(loop.f_code))

    def commands_to_assign(self, now: Mapping[str, Any], wanted: Mapping[str, Any]) -> list[Any]:
        return [("step", None)] * worker_loop.steps_to_assign(now, wanted)

    def pretended(self, wanted: Mapping[str, Any], shown: Any) -> dict[str, Callable[..., Any]]:
        observation = wanted.get("observation") if shown is None else shown
        ended = wanted.get("autoreset", False)
        return {
            "step": lambda action: (observation, 0.0, ended, ended, {}),
            "reset": lambda: (observation, {}),
        }
