"""Objects other than arrays that lie over another's memory. Each is captured as an array there."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Adapter, Loader, References
from simsnap.capture.builtin.base import Standard
from simsnap.model.errors import FormatError, UnsupportedError
from simsnap.model.tree import Node

import numpy as np


class Row(Standard):
    """A row of a structured array. Unlike NumPy's other scalars, it can be written to."""

    hidden = None
    is_data = True

    def save(self, obj: Any) -> tuple[Any, References]:
        if obj.base is not None:
            return None, {"memory": np.asarray(obj)}
        if obj.dtype.hasobject:
            raise UnsupportedError("a structured array that holds Python objects")
        return np.array(obj), None

    def restore(self, obj: Any, state: Any) -> None:
        for name in () if state is None else obj.dtype.names or ():
            obj[name] = state[name]

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {} if state is None else {"value": np.asarray(state).copy()}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        own = node.get("value")
        memory = _memory(node, loader) if own is None else np.array(own)
        if memory.shape or memory.dtype.kind != "V":
            raise FormatError(f"a row cannot be an array of {memory.dtype}{list(memory.shape)}")
        if obj is not None and own is None and _is_over(np.asarray(obj), memory):
            return obj
        return (memory if memory.dtype.type is cls else memory.view((cls, memory.dtype)))[()]


class MemoryView(Standard):
    hidden = None

    def save(self, obj: Any) -> tuple[Any, References]:
        try:
            return obj.format, {"memory": np.asarray(obj[:] if obj.ndim else obj)}
        except ValueError:
            raise UnsupportedError("this memoryview has been released; exclude it") from None

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"format": state}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        memory = _memory(node, loader)
        if obj is not None and _is_over(np.asarray(obj), memory):
            return obj
        return memory.data


def _memory(node: Node, loader: Loader) -> np.ndarray:
    memory = loader.reference(node, "memory")
    if type(memory) is not np.ndarray or memory.dtype.hasobject:
        raise FormatError(f"a view cannot lie over a {type(memory).__name__}")
    return memory


def _is_over(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(first.__array_interface__ == second.__array_interface__)


ADAPTERS: dict[str, Adapter] = {"numpy:void": Row(), "memoryview": MemoryView()}
