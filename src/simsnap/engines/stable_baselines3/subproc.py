"""SubprocVecEnv, whose state is in its worker processes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from types import FrameType
from typing import Any

from simsnap.capture.class_layout import allocate
from simsnap.engines._kit.gate import PUBLIC
from simsnap.engines._kit.worker_agent import AGENT, Agent, read_locals
from simsnap.engines._kit.workers import WorkersAdapter
from simsnap.model.errors import UnsupportedError
from simsnap.model.snapshot import Engine

from stable_baselines3.common.vec_env import SubprocVecEnv

# What the worker's loop keeps from one command to the next, and what it built its environment with.
_LASTING, _BUILDER = ("env", "reset_info"), "env_fn_wrapper"


class SubprocAgent(Agent):
    builder: Any

    def variables(self, loop: FrameType) -> dict[str, Any]:
        is_known = {*_LASTING, _BUILDER} <= set(loop.f_code.co_varnames)
        if loop.f_globals["__name__"] != SubprocVecEnv.__module__ or not is_known:
            raise UnsupportedError(
                "this worker's loop may keep state that simsnap does not know; use DummyVecEnv"
            )
        variables = read_locals(loop, (*_LASTING, _BUILDER))
        self.builder = variables.pop(_BUILDER)
        return variables

    def commands_to_assign(self, now: Mapping[str, Any], wanted: Mapping[str, Any]) -> list[Any]:
        return [] if now["reset_info"] is wanted["reset_info"] else [("reset", (None, None))]

    def pretended(self, wanted: Mapping[str, Any], shown: Any) -> dict[str, Callable[..., Any]]:
        return {"reset": lambda **_: (None, wanted["reset_info"])}

    def _builder(self, sim: dict[str, Any]) -> Any:
        return self.builder


class SubprocAdapter(WorkersAdapter):
    hidden = frozenset({"remotes", "work_remotes", "processes"})

    def workers(self, env: Any) -> Iterable[tuple[Any, Any]]:
        return zip(env.remotes, env.processes, strict=True)

    def why_unreachable(self, env: Any) -> str | None:
        if env.closed:
            return "this vector environment is closed; build another"
        return "`step_async` is under way; call `step_wait` first" if env.waiting else None

    def new_agent(self, env: Any, folder: str) -> Agent:
        return SubprocAgent(folder)

    def set_message(self, agent: Agent) -> Any:
        return "set_attr", (AGENT, agent)

    def call_message(self, arguments: tuple[Any, ...]) -> Any:
        return "env_method", (AGENT, arguments, {})

    def engine(self, obj: Any, state: Any) -> Engine:
        return Engine("stable-baselines3 workers", self.versions(obj, state), tier=PUBLIC)

    def blank(self, obj: Any) -> Any:
        """With workers of its own, which have built their environments and reset them once."""
        builders = [each.var for each in self._ask(obj, [("builder",)] * obj.num_envs)]
        twin = allocate(type(obj))
        SubprocVecEnv.__init__(twin, builders, obj.processes[0]._start_method)
        SubprocVecEnv.reset(twin)
        return twin
