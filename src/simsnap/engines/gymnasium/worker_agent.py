"""The part of simsnap that runs inside the workers of an AsyncVectorEnv."""

from __future__ import annotations

import importlib
import sys
import warnings
from collections.abc import Iterable
from types import FrameType
from typing import Any

from simsnap.capture.adapter import Unlike
from simsnap.capture.global_use import uses_of
from simsnap.capture.live.walk import capture_graph
from simsnap.capture.object_graph import ObjectGraph
from simsnap.capture.restore import restore
from simsnap.capture.save import save
from simsnap.engines.gymnasium import worker_loop
from simsnap.engines.gymnasium.library import LIBRARIES
from simsnap.formats import dumps, loads
from simsnap.model.errors import InexactWarning, MismatchError, SnapshotError, UnsupportedError
from simsnap.model.snapshot import Snapshot

CUSTOM_WORKER = (
    "a custom `worker` may keep state in variables that simsnap does not know; use Gymnasium's own"
)
# Users cannot put a worker's global generators in `sim`, so the agent does, under these names.
_GENERATORS = {"random": "random", "numpy_random": "numpy.random"}
_METHODS = frozenset({"step", "reset"})


class Agent:
    """Put on a worker's environment by `set_attr`, and called by the worker's loop.

    An exception would end the worker, so errors are returned. The agent stays out of the saved
    state, since environments' adapters hide its attribute.
    """

    def __init__(self) -> None:
        self._sim: dict[str, Any] = {}
        self._staged: Snapshot | None = None
        self._generators: list[str] | None = None
        self._own_methods: dict[str, Any] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        # An environment that copies itself to look ahead must not copy what the agent holds.
        return Agent, ()

    def __call__(self, action: str, argument: Any = None) -> tuple[Any, list[str]]:
        """The answer, and the warnings for the parent to give."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", InexactWarning)
            answer = self._answer(action, argument, sys._getframe(1))
        return answer, [str(each.message) for each in caught if each.category is InexactWarning]

    def _answer(self, action: str, argument: Any, loop: FrameType) -> Any:
        try:
            _require_own(loop)
            if action == "commit":
                return self._commit()
            if action in ("pretend", "stop pretending"):
                return self._pretend(argument) if action == "pretend" else self._stop_pretending()
            if action == "stage":
                snap = loads(argument)
                self._gather(loop, [name for name in _GENERATORS if f"/{name}" in snap])
                return self._stage(snap)
            if self._generators is None:
                self._generators = self._find_generators(loop)
            self._gather(loop, self._generators)
            return dumps(save(self._sim))
        except SnapshotError as error:
            return error
        except Exception as error:
            return SnapshotError(f"{type(error).__name__}: {error}")

    def _gather(self, loop: FrameType, generators: Iterable[str]) -> None:
        variables = loop.f_locals
        self._sim.clear()
        self._sim |= {name: variables[name] for name in worker_loop.state_variables(loop.f_code)}
        self._sim |= {name: importlib.import_module(_GENERATORS[name]) for name in generators}
        if sys.version_info < (3, 13):
            # The frame keeps this copy, which a restore would take for a log of the observation.
            variables.clear()

    def _find_generators(self, loop: FrameType) -> list[str]:
        self._gather(loop, _GENERATORS)
        entries = ObjectGraph(capture_graph(self._sim)).entries
        drawn_on = {module for entry in entries for module in uses_of(entry.obj).drawn_on}
        return [name for name, module in _GENERATORS.items() if module in drawn_on]

    def _stage(self, snap: Snapshot) -> Unlike | None:
        """Try the restore and undo it, keeping the result in a form that cannot be refused.

        If only `force` gets it through, the reason is returned as an `Unlike`.
        """
        before, doubt = save(self._sim), None
        try:
            restore(self._sim, snap)
        except MismatchError as error:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", InexactWarning)
                restore(self._sim, snap, force=True)
            doubt = Unlike(error.cause.partition("; force=")[0], error.path)
        try:
            self._staged = save(self._sim)
        finally:
            restore(self._sim, before)
        return doubt

    def _commit(self) -> int:
        """Returns how many pretended steps the loop needs to take up its variables."""
        assert self._staged is not None
        now = dict(self._sim)
        restore(self._sim, self._staged)
        self._staged = None
        return worker_loop.steps_to_assign(now, self._sim)

    def _pretend(self, shown: Any) -> None:
        """Have steps and resets only report the saved results. `shown` is in shared memory now."""
        observation = self._sim.get("observation") if shown is None else shown
        ended, attributes = self._sim.get("autoreset", False), vars(self._sim["env"])
        self._own_methods = {name: attributes[name] for name in _METHODS if name in attributes}
        attributes["step"] = lambda action: (observation, 0.0, ended, ended, {})
        attributes["reset"] = lambda: (observation, {})

    def _stop_pretending(self) -> None:
        attributes = vars(self._sim["env"])
        for name in _METHODS - self._own_methods.keys():
            del attributes[name]
        attributes.update(self._own_methods)


def _require_own(loop: FrameType) -> None:
    """The loop must be the library's, and be all that the process runs."""
    frames = (loop, loop.f_back or loop)
    inner, outer = (frame.f_globals["__name__"].partition(".")[0] for frame in frames)
    if inner not in LIBRARIES or outer != "multiprocessing":
        raise UnsupportedError(CUSTOM_WORKER)
