"""What `verify` does between a save and its restore, so that the abandoned future is another one.

Hidden state that the run never touches, or touches in the same way each time, shows only then.
"""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from simsnap.capture.naming import is_standard_module, module_of
from simsnap.capture.object_graph import Entry, ObjectGraph
from simsnap.checking.engine_detours import ENGINE_DETOURS
from simsnap.checking.inputs import Detour
from simsnap.model.snapshot import Snapshot

import numpy as np

_SEED = 20_251
_RANDOM_ACTIONS = 50


def offered_by(snap: Snapshot) -> list[Detour]:
    """The detours that the simulation in a snapshot allows."""
    entries = _entries(snap)
    return [
        Detour(name, partial(_change_each, fits, change), then_steps)
        for name, fits, change, then_steps in _KINDS
        if any(fits(entry.obj) for entry in entries)
    ]


def _change_each(
    fits: Callable[[Any], bool], change: Callable[[Any], object], sim: Any, snap: Snapshot
) -> None:
    """Change the outermost objects that fit: a wrapper, and not the environment in it as well."""
    fitting = dict.fromkeys(entry for entry in _entries(snap) if fits(entry.obj))
    for entry in fitting:
        if fitting.keys().isdisjoint(_holders(entry)):
            change(entry.obj)


def _entries(snap: Any) -> list[Entry]:
    """The objects that were saved, so none that is excluded."""
    return list(ObjectGraph(snap._capture, complete=False).placed())


def _holders(entry: Entry) -> Iterator[Entry]:
    while entry.parent is not None:
        entry = entry.parent
        yield entry


def _has_method(obj: Any, name: str) -> bool:
    return callable(getattr(type(obj), name, None)) and not is_standard_module(module_of(type(obj)))


def _takes(method: Any, **arguments: Any) -> bool:
    try:
        inspect.signature(method).bind(**arguments)
    except TypeError:
        return False
    except ValueError:  # Native code may have no signature.
        return not arguments
    return True


def _resets(obj: Any) -> bool:
    return _has_method(obj, "reset") and (_takes(obj.reset) or _takes(obj.reset, seed=_SEED))


def _reset(obj: Any) -> None:
    if _takes(obj.reset):
        obj.reset()
    else:
        obj.reset(seed=_SEED)


def _reset_with_seed(obj: Any) -> None:
    try:
        obj.reset(seed=_SEED)
    except TypeError:  # Wrappers take any argument, whatever is inside them.
        obj.reset()


def _takes_actions(obj: Any) -> bool:
    try:
        return _has_method(obj, "step") and hasattr(obj.action_space, "sample")
    except Exception:  # A property of the user's.
        return False


def _act_at_random(env: Any) -> None:
    """For a `step` whose actions come from a policy, and so do not change with `t`."""
    space = copy.deepcopy(env.action_space)
    space.seed(_SEED)
    for _ in range(_RANDOM_ACTIONS):
        endings = env.step(space.sample())[2:-1]
        if any(map(np.any, endings)):
            return


# Its name, the objects that it is for, what it does to each, and whether the run's steps follow.
_KINDS = (
    ("random actions", _takes_actions, _act_at_random, False),
    ("a reset", _resets, _reset, False),
    ("a new episode", _resets, _reset_with_seed, True),
    *ENGINE_DETOURS,
)
