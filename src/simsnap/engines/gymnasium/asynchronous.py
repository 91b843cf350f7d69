"""AsyncVectorEnv, whose state is in its worker processes."""

from __future__ import annotations

import weakref
from dataclasses import dataclass, replace
from typing import Any

from simsnap.capture.adapter import Loader, References, Writer
from simsnap.engines.gymnasium.environment import AGENT, EnvironmentAdapter
from simsnap.engines.gymnasium.worker import Agent
from simsnap.formats import dumps, loads
from simsnap.model import paths
from simsnap.model.errors import MismatchError, SnapshotError, UnsupportedError
from simsnap.model.snapshot import Engine, Origin, Snapshot
from simsnap.model.tree import Node

from gymnasium.vector.async_vector_env import AsyncState, _async_worker

_WORKERS = "workers"


@dataclass
class _Workers:
    """What is known of one vector environment's workers."""

    #: What they last saved; only the versions in it are used.
    sample: bytes = b""
    #: The state or the node that they have tried, and are ready to take.
    staged: Any = None


class AsyncAdapter(EnvironmentAdapter):
    """Each worker's state is a file in memory, so a snapshot outlives the workers.

    A restore has two rounds: all workers try it and undo it, and only then do all take it.
    """

    hidden = EnvironmentAdapter.hidden | {"parent_pipes", "processes", "error_queue", "worker"}

    def __init__(self) -> None:
        super().__init__("observation_space", "action_space")
        self._known: weakref.WeakKeyDictionary[Any, _Workers] = weakref.WeakKeyDictionary()

    def save(self, obj: Any) -> tuple[Any, References]:
        files = self._ask(obj, "save")
        self._known[obj].sample = files[0]
        return files, None

    def ready(self, obj: Any, state: Any) -> None:
        self._stage(obj, state, state)

    def restore(self, obj: Any, state: Any) -> None:
        if self._known[obj].staged is not state:
            self.ready(obj, state)
        self._commit(obj)

    def engine(self, obj: Any, state: Any) -> Engine:
        engines = loads(state[0] if state else self._known[obj].sample).origin.engines
        versions = sorted(f"{engine.name} {engine.version}" for engine in engines)
        return Engine("gymnasium workers", ", ".join(versions))

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        snaps = [loads(file) for file in state]
        roots = tuple(replace(snap.root, name=str(index)) for index, snap in enumerate(snaps))
        workers = Node(_WORKERS, "processes", children=roots)
        return replace(super().describe(obj, state, writer), children=(workers,))

    def check(self, obj: Any, node: Node) -> None:
        roots = node.children[0].children if node.children else ()
        if len(roots) != obj.num_envs:
            raise MismatchError(
                f"the snapshot has {len(roots)} workers, and this environment has {obj.num_envs}"
            )
        super().check(obj, node)
        origin: Origin = loads(self._known[obj].sample).origin
        self._stage(obj, node, [dumps(Snapshot(root, origin)) for root in roots])

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        self._commit(obj)
        return super().load(obj, cls, node, loader)

    def _stage(self, env: Any, source: Any, files: list[bytes]) -> None:
        self._known[env].staged = None
        self._ask(env, "stage", files)
        self._known[env].staged = source

    def _commit(self, env: Any) -> None:
        self._known[env].staged = None
        self._ask(env, "commit")

    def _ask(self, env: Any, action: str, files: list[bytes] | None = None) -> list[Any]:
        _require_reachable(env)
        if env not in self._known:
            env.set_attr(AGENT, Agent())
            self._known[env] = _Workers()
        # Not `env.call`, which would send every worker the files of all.
        for index, pipe in enumerate(env.parent_pipes):
            pipe.send(("_call", (AGENT, (action, files[index] if files else b""), {})))
        answers = [pipe.recv()[0] for pipe in env.parent_pipes]
        for index, answer in enumerate(answers):
            if isinstance(answer, SnapshotError):
                place = paths.join(f"{_WORKERS}/{index}", (answer.path or "").lstrip("/"))
                raise type(answer)(f"in {place.rstrip('/')}: {answer.cause}")
        return answers


def _require_reachable(env: Any) -> None:
    if env.closed:
        raise UnsupportedError("this vector environment is closed; build another")
    if env.worker not in (None, _async_worker):
        raise UnsupportedError(
            "a custom `worker` may keep state in variables that simsnap does not know; "
            "use Gymnasium's own"
        )
    if env._state != AsyncState.DEFAULT:
        call = env._state.value
        raise UnsupportedError(f"`{call}_async` is under way; call `{call}_wait` first")
    for index, (pipe, process) in enumerate(zip(env.parent_pipes, env.processes, strict=True)):
        if pipe is None or not process.is_alive():
            raise UnsupportedError(f"worker {index} has ended; build the environment again")
