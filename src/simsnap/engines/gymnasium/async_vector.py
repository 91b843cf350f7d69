"""AsyncVectorEnv, whose state is in its worker processes."""

from __future__ import annotations

import enum
import inspect
import sys
from collections.abc import Iterable, Sequence
from types import CodeType
from typing import Any

from simsnap.capture.adapter import Loader
from simsnap.engines._kit.gate import NATIVE, Gate
from simsnap.engines._kit.worker_agent import AGENT, Agent
from simsnap.engines._kit.workers import WorkersAdapter
from simsnap.engines.gymnasium import worker_loop
from simsnap.engines.gymnasium.adapters import EnvironmentAdapter
from simsnap.engines.gymnasium.worker_agent import CUSTOM_WORKER, GymnasiumAgent
from simsnap.model.errors import MismatchError, UnsupportedError
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Node

import numpy as np


class AsyncAdapter(WorkersAdapter, EnvironmentAdapter):
    closing = "close_extras"

    def __init__(self, gate: Gate) -> None:
        super().__init__(gate)
        self.hidden |= {"env_fns", "parent_pipes", "processes", "error_queue", "worker"}
        #: For each copy that is being made, the view of its own shared memory.
        self._observations_of: dict[int, Any] = {}

    def workers(self, env: Any) -> Iterable[tuple[Any, Any]]:
        return zip(env.parent_pipes, env.processes, strict=True)

    def why_unreachable(self, env: Any) -> str | None:
        if env.closed:
            return "this vector environment is closed; build another"
        call = env._state.value
        return (
            None if call == "default" else f"`{call}_async` is under way; call `{call}_wait` first"
        )

    def new_agent(self, env: Any, folder: str) -> Agent:
        if self._gate.tier() != NATIVE:
            raise UnsupportedError(
                f"simsnap cannot reach the workers of {self._gate.name} {self._gate.version}; "
                f"use SyncVectorEnv. AsyncVectorEnv works with {self._gate.supported}"
            )
        # Older versions do not keep `worker`. There, the agent looks at the loop that calls it.
        worker = vars(env).get("worker")
        if worker is not None and getattr(worker, "__code__", None) not in _loops(env):
            raise UnsupportedError(CUSTOM_WORKER)
        return GymnasiumAgent(folder)

    def set_message(self, agent: Agent) -> Any:
        return "_setattr", (AGENT, agent)

    def call_message(self, arguments: tuple[Any, ...]) -> Any:
        return "_call", (AGENT, arguments, {})

    def result_in(self, reply: Any) -> Any:
        result, goes_on = reply
        if not goes_on:
            raise EOFError
        return result

    def shown(self, env: Any) -> Sequence[Any] | None:
        """What each worker has put in shared memory, where a pretended step will put it again."""
        if not env.shared_memory:
            return None
        utils = sys.modules["gymnasium.vector.utils"]
        space = utils.batch_space(env.single_observation_space, env.num_envs)
        return list(utils.iterate(space, env.observations))

    def engine(self, obj: Any, state: Any) -> Engine:
        return Engine("gymnasium workers", self.versions(obj, state), tier=self._gate.tier())

    def check(self, obj: Any, node: Node) -> None:
        _require_same_settings(obj, node)
        super().check(obj, node)

    def blank(self, obj: Any) -> Any:
        """With workers of its own, which have built their environments and reset them once."""
        base, first = _base(obj), obj.processes[0]
        # Early versions keep neither of the last two, but their processes tell.
        known = vars(obj) | {"daemon": first.daemon, "context": first._start_method}
        # Before 1.0, these arguments mean the spaces of one environment.
        known |= {name: known[f"single_{name}"] for name in ("observation_space", "action_space")}
        names = inspect.signature(base).parameters.keys() & known.keys()
        twin = super().blank(obj)
        base.__init__(twin, **{name: known[name] for name in names})
        base.reset(twin, seed=0)
        return twin

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        if loader.copying and obj.shared_memory:
            self._observations_of[id(obj)] = obj.observations
        return super().load(obj, cls, node, loader)

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        super().attach(obj, node, references)
        if (own := self._observations_of.pop(id(obj), None)) is not None:
            _fill(own, obj.observations)
            obj.observations = own


def _fill(batch: Any, source: Any) -> None:
    if isinstance(batch, np.ndarray):
        batch[...] = source
    elif isinstance(batch, dict | tuple):
        for key in batch if isinstance(batch, dict) else range(len(batch)):
            _fill(batch[key], source[key])


def _base(env: Any) -> Any:
    return [cls for cls in type(env).__mro__ if cls.__name__ == "AsyncVectorEnv"][-1]


def _loops(env: Any) -> list[CodeType]:
    return worker_loop.loops_in(vars(sys.modules[_base(env).__module__]))


def _require_same_settings(env: Any, node: Node) -> None:
    """What the workers were given at their start stays, whatever the attributes say later."""
    given = {name for loop in _loops(env) for name in worker_loop.parameters(loop)} - {"index"}
    for datum in node.data:
        if datum.name in given:
            live = vars(env).get(datum.name)
            # The tree has a member of an enumeration as its class and its name.
            saved = datum.value[-1] if isinstance(datum.value, tuple) else datum.value
            live = live.name if isinstance(live, enum.Enum) else live
            if str(saved) != str(live):
                raise MismatchError(
                    f"the snapshot's workers have {datum.name}={saved}, and these have "
                    f"{datum.name}={live}; build the vector environment as the saved one was"
                )
