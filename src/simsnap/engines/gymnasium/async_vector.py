"""AsyncVectorEnv, whose state is in its worker processes."""

from __future__ import annotations

import enum
import sys
import weakref
from dataclasses import dataclass, replace
from types import CodeType
from typing import Any

from simsnap.capture.adapter import Loader, References, Unlike, Writer
from simsnap.capture.error_paths import warn_inexact
from simsnap.engines._kit.gate import NATIVE, Gate
from simsnap.engines.gymnasium import worker_loop
from simsnap.engines.gymnasium.adapters import AGENT, EnvironmentAdapter
from simsnap.engines.gymnasium.worker_agent import CUSTOM_WORKER, Agent
from simsnap.formats import dumps, loads
from simsnap.model import paths
from simsnap.model.errors import MismatchError, SnapshotError, UnsupportedError
from simsnap.model.snapshot import Engine, Origin, Snapshot
from simsnap.model.tree import Node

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

    def __init__(self, gate: Gate) -> None:
        super().__init__(gate)
        self.hidden |= {"env_fns", "parent_pipes", "processes", "error_queue", "worker"}
        self._known: weakref.WeakKeyDictionary[Any, _Workers] = weakref.WeakKeyDictionary()

    def save(self, obj: Any) -> tuple[Any, References]:
        files = self._ask(obj, "save")
        self._known[obj].sample = files[0]
        return files, None

    def ready(self, obj: Any, state: Any) -> None:
        if doubt := self._stage(obj, state, state):
            warn_inexact(f"{doubt.cause}; the run may not go on exactly")

    def restore(self, obj: Any, state: Any) -> None:
        if self._known[obj].staged is not state:
            self.ready(obj, state)
        self._commit(obj)

    def engine(self, obj: Any, state: Any) -> Engine:
        engines = loads(state[0] if state else self._known[obj].sample).origin.engines
        versions = sorted(f"{engine.name} {engine.version}" for engine in engines)
        return Engine("gymnasium workers", ", ".join(versions), tier=self._gate.tier())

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
        _require_same_settings(obj, node)
        super().check(obj, node)
        origin: Origin = loads(self._known[obj].sample).origin
        if doubt := self._stage(obj, node, [dumps(Snapshot(root, origin)) for root in roots]):
            raise doubt

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        self._commit(obj)
        return super().load(obj, cls, node, loader)

    def _stage(self, env: Any, source: Any, files: list[bytes]) -> Unlike | None:
        """Returns the first doubt that a worker has, if any. All are staged even so."""
        self._known[env].staged = None
        doubts = self._ask(env, "stage", files)
        self._known[env].staged = source
        return next(filter(None, doubts), None)

    def _commit(self, env: Any) -> None:
        self._known[env].staged = None
        counts = self._ask(env, "commit")
        if any(counts):
            self._ask(env, "pretend", _shared_observations(env))
            for pipe, count in zip(env.parent_pipes, counts, strict=True):
                for _ in range(count):
                    pipe.send(("step", None))
                    pipe.recv()
            self._ask(env, "stop pretending")

    def _ask(self, env: Any, action: str, arguments: list[Any] | None = None) -> list[Any]:
        _require_reachable(env)
        if env not in self._known:
            self._require_known_workers(env)
            env.set_attr(AGENT, Agent())
            self._known[env] = _Workers()
        # Not `env.call`, which would send every worker the arguments of all.
        for index, pipe in enumerate(env.parent_pipes):
            pipe.send(("_call", (AGENT, (action, arguments[index] if arguments else None), {})))
        return _answers([pipe.recv() for pipe in env.parent_pipes])

    def _require_known_workers(self, env: Any) -> None:
        if self._gate.tier() != NATIVE:
            raise UnsupportedError(
                f"simsnap cannot reach the workers of {self._gate.name} {self._gate.version}; "
                f"use SyncVectorEnv. AsyncVectorEnv works with {self._gate.supported}"
            )
        # Older versions do not keep `worker`. There, the agent looks at the loop that calls it.
        worker = vars(env).get("worker")
        if worker is not None and getattr(worker, "__code__", None) not in _loops(env):
            raise UnsupportedError(CUSTOM_WORKER)


def _answers(replies: list[Any]) -> list[Any]:
    """Raises the first error, and gives each warning once."""
    answers, messages = [], []
    for index, (reply, is_alive) in enumerate(replies):
        if not is_alive:
            raise _ended(index)
        answer, warned = reply
        if isinstance(answer, SnapshotError):
            place = paths.join(f"{_WORKERS}/{index}", (answer.path or "").lstrip("/"))
            answer = type(answer)(f"in {place.rstrip('/')}: {answer.cause}")
            if not isinstance(answer, Unlike):
                raise answer
        answers.append(answer)
        messages += warned
    for message in dict.fromkeys(messages):
        warn_inexact(f"in the workers of an AsyncVectorEnv: {message}")
    return answers


def _shared_observations(env: Any) -> list[Any] | None:
    """What each worker has put in shared memory, where a step will put it again."""
    if not env.shared_memory:
        return None
    utils = sys.modules["gymnasium.vector.utils"]
    space = utils.batch_space(env.single_observation_space, env.num_envs)
    return list(utils.iterate(space, env.observations))


def _loops(env: Any) -> list[CodeType]:
    base = [cls for cls in type(env).__mro__ if cls.__name__ == "AsyncVectorEnv"][-1]
    return worker_loop.loops_in(vars(sys.modules[base.__module__]))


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


def _require_reachable(env: Any) -> None:
    if env.closed:
        raise UnsupportedError("this vector environment is closed; build another")
    if (call := env._state.value) != "default":
        raise UnsupportedError(f"`{call}_async` is under way; call `{call}_wait` first")
    for index, (pipe, process) in enumerate(zip(env.parent_pipes, env.processes, strict=True)):
        if pipe is None or not process.is_alive():
            raise _ended(index)


def _ended(index: int) -> UnsupportedError:
    return UnsupportedError(f"worker {index} has ended; build the environment again")
