"""SyncVectorEnv before Gymnasium 1.0, which keeps its last actions as an iterator."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Iterator
from typing import Any

from simsnap.capture.adapter import References
from simsnap.engines._kit.gate import Gate
from simsnap.engines.gymnasium.adapters import EnvironmentAdapter
from simsnap.model.errors import UnsupportedError


class SyncAdapter(EnvironmentAdapter):
    """`step_async` makes the iterator and `step_wait` uses it up, so it is no state after that."""

    def __init__(self, gate: Gate) -> None:
        super().__init__(gate)
        self.hidden |= {"_actions"}

    def save(self, obj: Any) -> tuple[None, References]:
        if _is_unused(vars(obj).get("_actions")):
            raise UnsupportedError("`step_async` is under way; call `step_wait` first")
        return None, None


def _is_unused(actions: Any) -> bool:
    if inspect.isgenerator(actions):
        return inspect.getgeneratorstate(actions) == inspect.GEN_CREATED
    if isinstance(actions, zip):
        parts: Any = actions.__reduce__()[1]
        return any(map(_is_unused, parts))
    return isinstance(actions, Iterator) and operator.length_hint(actions) > 0
