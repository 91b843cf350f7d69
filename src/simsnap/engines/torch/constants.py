"""torch's dtypes, layouts, devices and sizes, which never change. A tree has their text."""

from __future__ import annotations

import functools
from typing import Any

from simsnap.capture.adapter import Loader
from simsnap.capture.builtin.base import Standard
from simsnap.capture.protocols import Twins
from simsnap.engines._kit.nodes import brief, damaged
from simsnap.engines.torch.compat import ENGINE
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Node

import torch

_NAMED = (torch.dtype, torch.layout, torch.memory_format, torch.qscheme)
CLASSES = (*_NAMED, torch.device, torch.Size)


class ConstantAdapter(Standard):
    hidden = None

    def engine(self, obj: Any, state: Any) -> Engine:
        return ENGINE

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"value": tuple(obj) if isinstance(obj, torch.Size) else str(obj)}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        if cls in _NAMED:
            return named(cls, node.value("value", str))
        return cls(node.value("value", tuple if cls is torch.Size else str))

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Twins) -> Any:
        return obj


def named(cls: type, name: str) -> Any:
    """The constant that prints as `name`, which is untrusted."""
    found = _by_name().get(name)
    if type(found) is not cls:
        raise damaged(f"{brief(name)} is not a {cls.__name__} of torch {torch.__version__}")
    return found


@functools.cache
def _by_name() -> dict[str, Any]:
    return {str(each): each for each in list(vars(torch).values()) if type(each) in _NAMED}
