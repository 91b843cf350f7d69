"""Vector environments whose state is in worker processes. `worker_agent.py` runs in those.

A snapshot stays in the workers, and becomes a file only when its tree is read or they end.
A restore has two rounds: every worker makes sure that it can, and only then do all restore.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import tempfile
import weakref
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from types import ModuleType
from typing import Any

from simsnap.capture import exclusion
from simsnap.capture.adapter import Adapter, Loader, References, Unlike, Writer
from simsnap.capture.error_paths import warn_inexact
from simsnap.capture.exclusion import PROCESSES, WORKERS
from simsnap.capture.naming import name_of
from simsnap.engines._kit.worker_agent import Agent, Answer
from simsnap.formats import dumps, loads
from simsnap.model import paths
from simsnap.model.errors import MismatchError, PathError, SnapshotError, UnsupportedError
from simsnap.model.snapshot import Origin, Snapshot
from simsnap.model.tree import Node

import numpy as np

_SECONDS_TO_END = 600


class _Group:
    """What is known of one vector environment's workers."""

    def __init__(self) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="simsnap-", ignore_cleanup_errors=True)
        self.keys = itertools.count()
        self.held: weakref.WeakSet[_Saved] = weakref.WeakSet()
        #: The keys that nobody holds any more. The workers learn of them with the next save.
        self.dropped: list[int] = []
        #: The state or the node that the workers are ready to take.
        self.staged: Any = None
        self.origin: Origin | None = None
        # Without the warning that a TemporaryDirectory gives when it is collected.
        weakref.finalize(self, self.folder.cleanup)

    def take_dropped(self) -> list[int]:
        return [self.dropped.pop() for _ in range(len(self.dropped))]


class _Saved:
    """One snapshot in each worker, under the same key."""

    def __init__(self, group: _Group) -> None:
        self.group, self.key = group, next(group.keys)
        self.files: list[bytes] | None = None
        group.held.add(self)

    def __del__(self) -> None:
        self.group.dropped.append(self.key)


_groups: weakref.WeakKeyDictionary[Any, _Group] = weakref.WeakKeyDictionary()


class WorkersAdapter(Adapter):
    """A subclass says how to reach the workers of one library."""

    has_workers = True
    # To learn which global generators the simulation holds.
    last = True
    #: The method that ends the workers.
    closing = "close"

    def workers(self, env: Any) -> Iterable[tuple[Any, Any]]:
        """Each worker's pipe, which may be closed or None, and its process."""
        raise NotImplementedError

    def why_unreachable(self, env: Any) -> str | None:
        """That it is closed, or that a call is under way, with the remedy."""
        raise NotImplementedError

    def new_agent(self, env: Any, folder: str) -> Agent:
        """Raises if these workers are not known."""
        raise NotImplementedError

    def set_message(self, agent: Agent) -> Any:
        """What has a worker set the attribute `AGENT` of its environment."""
        raise NotImplementedError

    def call_message(self, arguments: tuple[Any, ...]) -> Any:
        """What has a worker call that attribute."""
        raise NotImplementedError

    def result_in(self, reply: Any) -> Any:
        """What the call returned. Raises EOFError if the reply says that the worker ends."""
        return reply

    def shown(self, env: Any) -> Sequence[Any] | None:
        """For each worker, what `Agent.pretended` needs to know of the parent."""
        return None

    def save(self, obj: Any, objects: Iterable[Any] = ()) -> tuple[Any, References]:
        self._require_reachable(obj)
        group = _groups.get(obj) or self._start(obj)
        saved, dropped, excluded = _Saved(group), group.take_dropped(), exclusion.OF_THIS_WALK.get()
        modules = [each.__name__ for each in objects if isinstance(each, ModuleType)]
        classes = tuple(map(name_of, excluded.classes))
        by_worker = _paths_by_worker(obj, excluded.in_workers)
        self._ask(obj, [("save", saved.key, dropped, modules, p, classes) for p in by_worker])
        return saved, None

    def ready(self, obj: Any, state: Any) -> None:
        if doubt := self._stage(obj, state, [state.key] * obj.num_envs):
            warn_inexact(f"{doubt.cause}; the run may not go on exactly")

    def restore(self, obj: Any, state: Any) -> None:
        if state.group.staged is not state:
            self.ready(obj, state)
        self._commit(obj)

    def reseed(self, obj: Any, seed: np.random.SeedSequence) -> None:
        seeds = seed.generate_state(obj.num_envs, np.uint64).tolist()
        self._ask(obj, [("reseed", each) for each in seeds])

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Any) -> Any:
        """Other workers can take a state only as a file."""
        return NotImplemented

    def versions(self, obj: Any, state: Any) -> str:
        """Those of the engines in the workers, for `engine`."""
        origin = loads(self._files(obj, state)[0]).origin if state else self._origin(obj)
        return ", ".join(sorted(f"{engine.name} {engine.version}" for engine in origin.engines))

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        snaps = map(loads, self._files(obj, state))
        roots = tuple(replace(snap.root, name=str(index)) for index, snap in enumerate(snaps))
        workers = Node(WORKERS, PROCESSES, children=roots)
        return replace(super().describe(obj, state, writer), children=(workers,))

    def check(self, obj: Any, node: Node) -> None:
        if (count := len(_roots(node))) != obj.num_envs:
            raise MismatchError(
                f"the snapshot has {count} workers, and this environment has {obj.num_envs}"
            )
        super().check(obj, node)
        if doubt := self._stage_tree(obj, node, self._origin(obj)):
            raise doubt

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        if loader.copying:
            self._start(obj)
            self._stage_tree(obj, node, self._origin(loader.copying.original(node)))
        self._commit(obj)
        return super().load(obj, cls, node, loader)

    def _start(self, env: Any) -> _Group:
        group = _Group()
        for index, (pipe, process) in enumerate(self.workers(env)):
            if pipe is None or not process.is_alive():
                raise _ended(index)
            folder = Path(group.folder.name, str(index))
            folder.mkdir()
            pipe.send(self.set_message(self.new_agent(env, str(folder))))
            pipe.recv()
        self._fetch_before_closing(next(c for c in type(env).__mro__ if self.closing in vars(c)))
        _groups[env] = group
        return group

    def _fetch_before_closing(self, cls: type) -> None:
        """No library announces that it will terminate its workers, so its method is wrapped."""
        close = vars(cls)[self.closing]
        if getattr(close, "fetches_snapshots", False):
            return

        @functools.wraps(close)
        def fetch_and_close(env: Any, *arguments: Any, **options: Any) -> Any:
            if (group := _groups.get(env)) and not self.why_unreachable(env):
                for saved in list(group.held):
                    with contextlib.suppress(SnapshotError):
                        self._files(env, saved)
                        group.dropped.append(saved.key)
                with contextlib.suppress(SnapshotError):
                    self._ask(env, [("drop", group.take_dropped())] * env.num_envs)
            return close(env, *arguments, **options)

        fetch_and_close.fetches_snapshots = True  # type: ignore[attr-defined]
        setattr(cls, self.closing, fetch_and_close)

    def _origin(self, env: Any) -> Origin:
        group = _groups[env]
        group.origin = group.origin or self._ask(env, [("origin",)])[0]
        return group.origin

    def _stage_tree(self, env: Any, node: Node, origin: Origin) -> Unlike | None:
        return self._stage(env, node, [dumps(Snapshot(root, origin)) for root in _roots(node)])

    def _stage(self, env: Any, source: Any, keys_or_files: list[Any]) -> Unlike | None:
        """Returns the first doubt that a worker has, if any. All are staged even so."""
        self._require_reachable(env)
        group = _groups[env]
        group.staged = None
        doubts = self._ask(env, [("stage", each) for each in keys_or_files])
        group.staged = source
        return next(filter(None, doubts), None)

    def _commit(self, env: Any) -> None:
        _groups[env].staged = None
        commands = self._ask(env, [("commit",)] * env.num_envs)
        if any(commands):
            self._ask(env, [("pretend", each) for each in self.shown(env) or [None] * env.num_envs])
            for (pipe, _), own in zip(self.workers(env), commands, strict=True):
                for command in own:
                    pipe.send(command)
                    pipe.recv()
            self._ask(env, [("stop_pretending",)] * env.num_envs)

    def _require_reachable(self, env: Any) -> None:
        if cause := self.why_unreachable(env):
            raise UnsupportedError(cause)

    def _ask(self, env: Any, requests: list[tuple[Any, ...]]) -> list[Any]:
        """One request to each of the first workers. All that get one are heard out."""
        pipes = [pipe for pipe, _ in self.workers(env)][: len(requests)]
        for pipe, request in zip(pipes, requests, strict=True):
            self._send(pipe, request)
        return _values([self._receive(pipe) for pipe in pipes])

    def _send(self, pipe: Any, request: tuple[Any, ...]) -> None:
        if pipe is not None:
            with contextlib.suppress(OSError):
                pipe.send(self.call_message(request))

    def _receive(self, pipe: Any) -> Answer | None:
        """None if the worker has ended."""
        try:
            result = None if pipe is None else self.result_in(pipe.recv())
        except (EOFError, OSError):
            return None
        if pipe is None or isinstance(result, Answer):
            return result
        # It is for a step that is under way, so the worker must send it again, after our answer.
        answer = self._receive(pipe)
        self._send(pipe, ("echo", result))
        return answer

    def _files(self, env: Any, saved: _Saved) -> list[bytes]:
        if saved.files is None:
            workers = list(self.workers(env))
            for pipe, _ in workers:
                self._send(pipe, ("file", saved.key))
            answers = [
                self._receive(pipe) or _left_behind(saved, index, process)
                for index, (pipe, process) in enumerate(workers)
            ]
            saved.files = _values(answers)
        return saved.files


def _left_behind(saved: _Saved, index: int, process: Any) -> Answer:
    """What a worker left as it ended."""
    process.join(_SECONDS_TO_END)
    try:
        return Answer(Path(saved.group.folder.name, str(index), str(saved.key)).read_bytes(), [])
    except FileNotFoundError:
        cause = "the worker was killed, and this snapshot was in its memory; restore from a file"
        return Answer(UnsupportedError(cause), [])


def _ended(index: int) -> UnsupportedError:
    return UnsupportedError(f"worker {index} has ended; build the environment again")


def _roots(node: Node) -> tuple[Node, ...]:
    return node.children[0].children if node.children else ()


def _paths_by_worker(env: Any, excluded: Iterable[exclusion.WorkerPath]) -> list[list[Any]]:
    by_worker: list[list[Any]] = [[] for _ in range(env.num_envs)]
    for path in (each for each in excluded if each.parent is env):
        named = [own for at, own in enumerate(by_worker) if fnmatchcase(str(at), path.workers)]
        if path.must_exist and not named:
            raise PathError(f"cannot be excluded: there is no worker {path.workers!r}")
        for own in named:
            own.append((path.rest, path.must_exist))
    return by_worker


def _values(answers: Sequence[Answer | None]) -> list[Any]:
    """Raises the first error, and gives each warning once."""
    values, messages = [], []
    for index, answer in enumerate(answers):
        if answer is None:
            raise _ended(index)
        value = answer.value
        if isinstance(value, SnapshotError):
            place = paths.join(f"{WORKERS}/{index}", (value.path or "").lstrip("/"))
            value = type(value)(f"in {place.rstrip('/')}: {value.cause}")
            if not isinstance(value, Unlike):
                raise value
        values.append(value)
        messages += answer.warnings
    for message in dict.fromkeys(messages):
        warn_inexact(f"in the workers of a vector environment: {message}")
    return values
