"""The part of simsnap that runs in a vector environment's worker. `workers.py` is the parent's."""

from __future__ import annotations

import contextlib
import functools
import importlib
import multiprocessing.util
import os
import shutil
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple

from simsnap.capture import exclusion
from simsnap.capture.adapter import Replaced, Unlike
from simsnap.capture.global_use import uses_of
from simsnap.capture.live.in_place import InPlace
from simsnap.capture.live.walk import capture_graph
from simsnap.capture.naming import name_of
from simsnap.capture.object_graph import ObjectGraph
from simsnap.capture.restore import restore
from simsnap.capture.save import save
from simsnap.capture.tree.members import SavedTree
from simsnap.formats import dumps, loads
from simsnap.model.errors import InexactWarning, MismatchError, SnapshotError
from simsnap.model.snapshot import Origin, Snapshot

#: The attribute of a worker's environment that holds the agent. Environments' adapters hide it.
AGENT = "_simsnap_agent"
#: The modules with a global generator, by their names below `/workers/N`.
GENERATORS = {"random": "random", "numpy_random": "numpy.random", "torch": "torch"}


class Answer(NamedTuple):
    """An exception would end the worker, so `value` may be an error."""

    value: Any
    warnings: list[str]


class Agent:
    """Keeps a worker's snapshots. A subclass knows the loop that calls it."""

    def __init__(self, folder: str) -> None:
        #: Where the snapshots go if the worker ends while its parent still wants them.
        self._folder = folder
        # All of them are of `save`: a dict of the loop's variables and of modules.
        self._saved: dict[int, Any] = {}
        self._latest: Any = None
        self._staged: Any = None
        self._drawn_on: set[str] | None = None
        self._own_methods: dict[str, Any] = {}

    def variables(self, loop: FrameType) -> dict[str, Any]:
        """The loop's lasting variables, `env` among them. Raises if the loop is not known."""
        raise NotImplementedError

    def commands_to_assign(self, now: Mapping[str, Any], wanted: Mapping[str, Any]) -> list[Any]:
        """The loop's own commands, if any are needed, after which its variables are `wanted`."""
        raise NotImplementedError

    def pretended(self, wanted: Mapping[str, Any], shown: Any) -> dict[str, Callable[..., Any]]:
        """The environment's methods during those commands. `shown` is from the parent's `shown`."""
        raise NotImplementedError

    def __reduce__(self) -> tuple[Any, ...]:
        # An environment that copies itself to look ahead must not copy what the agent holds.
        return type(self), (self._folder,)

    def __call__(self, action: str, *arguments: Any) -> Any:
        if action == "echo":
            return arguments[0]
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", InexactWarning)
            try:
                value = getattr(self, f"_{action}")(self.variables(sys._getframe(1)), *arguments)
            except SnapshotError as error:
                value = error
            except Exception as error:
                value = SnapshotError(f"{type(error).__name__}: {error}")
        return Answer(value, [str(w.message) for w in caught if w.category is InexactWarning])

    def _save(
        self,
        sim: dict[str, Any],
        key: int,
        dropped: list[int],
        modules: list[str],
        paths: list[tuple[str, bool]],
        classes: tuple[str, ...],
    ) -> None:
        """`modules` are those in the parent's `sim`. Each path says whether it must exist."""
        self._drop(sim, dropped)
        exclude: list[str | type] = [
            path for path, must_exist in paths if must_exist or exclusion.leads_somewhere(sim, path)
        ]
        exclude += _classes_named(classes, len(sys.modules)) if classes else ()
        if self._drawn_on is None:
            self._drawn_on = _generators_drawn_on(sim, exclude)
            multiprocessing.util.Finalize(None, self._hand_over, (os.getppid(),), exitpriority=0)
        used = (n for n, module in GENERATORS.items() if module in (*self._drawn_on, *modules))
        sim |= _modules(name for name in used if GENERATORS[name] in sys.modules)
        self._latest = self._saved[key] = save(sim, exclude)

    def _drop(self, sim: dict[str, Any], keys: list[int]) -> None:
        for key in keys:
            self._saved.pop(key, None)

    def _file(self, sim: dict[str, Any], key: int) -> bytes:
        return dumps(self._saved[key])

    def _origin(self, sim: dict[str, Any]) -> Origin:
        origin: Origin = self._latest.origin
        return origin

    def _stage(self, sim: dict[str, Any], source: int | bytes) -> Unlike | None:
        """Get a snapshot ready that cannot be refused. Returns the reason if it took `force`."""
        if isinstance(source, bytes):
            snap = loads(source)
            sim |= _modules(name for name in GENERATORS if f"/{name}" in snap)
            excluded = SavedTree(snap.root).excluded_paths()
            return self._try(
                sim, snap, [each for each in excluded if exclusion.leads_somewhere(sim, each)]
            )
        own = self._staged = self._saved[source]
        with contextlib.suppress(Replaced):
            InPlace(own._sim, own._capture, own._exclude, False, needs_backup=False).check()
            if not own._capture.fallible:
                return None
        return self._try(dict(own._sim), own, own._exclude)

    def _try(self, sim: dict[str, Any], snap: Snapshot, exclude: Any) -> Unlike | None:
        """Restore, keep the result, and undo it."""
        before, doubt = save(sim, exclude), None
        try:
            restore(sim, snap)
        except MismatchError as error:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", InexactWarning)
                restore(sim, snap, force=True)
            doubt = Unlike(error.cause.partition("; force=")[0], error.path)
        try:
            self._staged = save(sim, exclude)
        finally:
            restore(sim, before)
        return doubt

    def _commit(self, now: dict[str, Any]) -> list[Any]:
        restore(self._staged._sim, self._staged)
        return self.commands_to_assign(now, self._staged._sim)

    def _reseed(self, sim: dict[str, Any], seed: int) -> None:
        restore(self._staged._sim, self._staged, seed=seed)

    def _pretend(self, sim: dict[str, Any], shown: Any) -> None:
        methods, attributes = self.pretended(self._staged._sim, shown), vars(sim["env"])
        self._own_methods = {name: attributes.get(name) for name in methods}
        attributes.update(methods)

    def _stop_pretending(self, sim: dict[str, Any]) -> None:
        for name, own in self._own_methods.items():
            if own is None:
                del vars(sim["env"])[name]
            else:
                vars(sim["env"])[name] = own

    def _hand_over(self, parent: int) -> None:
        """At the worker's end, as after an exception or Ctrl-C: snapshots must outlive it."""
        folder = Path(self._folder)
        if os.getppid() != parent:
            # It was killed, so it needs none, and could not clean up.
            shutil.rmtree(folder.parent, ignore_errors=True)
        for key, snap in self._saved.items():
            with contextlib.suppress(OSError, SnapshotError):
                if folder.is_dir():
                    (folder / str(key)).write_bytes(dumps(snap))


def read_locals(frame: FrameType, names: Iterable[str]) -> dict[str, Any]:
    """Some of a running function's variables."""
    variables = frame.f_locals
    found = {name: variables[name] for name in names}
    if sys.version_info < (3, 13):
        # The frame keeps this copy, which a restore would take for a log of the observation.
        variables.clear()
    return found


def _modules(names: Iterable[str]) -> dict[str, Any]:
    return {name: importlib.import_module(GENERATORS[name]) for name in names}


def _generators_drawn_on(sim: dict[str, Any], exclude: list[str | type]) -> set[str]:
    """Users cannot put a worker's global generators in `sim`, so the agent looks for their use."""
    sim = sim | _modules(("random", "numpy_random"))
    entries = ObjectGraph(capture_graph(sim, exclusion.find_again(sim, exclude))).entries
    return {module for entry in entries for module in uses_of(entry.obj).drawn_on}


@functools.lru_cache(maxsize=8)
def _classes_named(names: tuple[str, ...], modules_loaded: int) -> list[type]:
    """By name, as a class that was sent by value would not be the one that this process uses."""
    classes: list[type] = [object]
    for cls in classes:
        # Each class is listed under its first base only.
        below: list[type] = type.__subclasses__(cls)
        classes += (each for each in below if each.__bases__[0] is cls)
    return [cls for cls in classes if name_of(cls).replace("__mp_main__", "__main__") in names]
