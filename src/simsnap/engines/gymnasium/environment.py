"""Environments and wrappers: a snapshot fits only one with the same id and spaces."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from simsnap.capture.adapter import Adapter, Loader, Writer
from simsnap.engines.gymnasium import drawing
from simsnap.model.errors import FormatError, MismatchError
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Datum, Node

import gymnasium
import numpy as np
from gymnasium import spaces

#: Where a worker of an AsyncVectorEnv keeps simsnap's agent.
AGENT = "_simsnap_agent"

_LAYOUT = 1
_PREFIX = "gymnasium:"
_HOW_BUILT = ("_cached_spec", "_saved_kwargs", "_ezpickle_args", "_ezpickle_kwargs", "env_fns")


class EnvironmentAdapter(Adapter):
    """Holds no state. It is given the attributes in which its class keeps the two spaces."""

    hidden: frozenset[str] = frozenset((*_HOW_BUILT, "render_mode", AGENT))

    def __init__(self, observations: str, actions: str) -> None:
        self._observations = observations
        self._actions = actions
        self._before: dict[int, dict[str, Any]] = {}

    def _marks(self, attributes: Mapping[str, Any]) -> dict[str, str]:
        return {
            "id": str(getattr(attributes.get("spec"), "id", "")),
            "observation space": _outline(attributes.get(self._observations)),
            "action space": _outline(attributes.get(self._actions)),
        }

    def engine(self, obj: Any, state: Any) -> Engine:
        return Engine("gymnasium", gymnasium.__version__)

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        marks = {"layout": _LAYOUT, **self._marks(writer.attributes_of(obj))}
        return Node("", "", internal=tuple(Datum.of(_PREFIX + k, v) for k, v in marks.items()))

    def check(self, obj: Any, node: Node) -> None:
        if (layout := node.value(f"{_PREFIX}layout", int)) != _LAYOUT:
            raise FormatError(f"Gymnasium layout {layout} is not known; upgrade simsnap")
        for name, live in self._marks(vars(obj)).items():
            saved = node.value(_PREFIX + name, str)
            # One that was not made by `gymnasium.make` has no id, yet may be the same.
            if saved and live and saved != live:
                raise MismatchError(
                    f"the snapshot is of another environment: its {name} is {saved}, "
                    f"this one's is {live}"
                )

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        self._before[id(obj)] = dict(vars(obj))
        return obj

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        drawing.put_back(obj, self._before.pop(id(obj)), node)


class DrawingAdapter(EnvironmentAdapter):
    """For an environment itself, which may render. Wrappers are spared these calls."""

    def ready(self, obj: Any, state: Any) -> None:
        attributes = obj.__dict__
        self._before[id(obj)] = dict(attributes) if attributes.get("render_mode") else {}

    def restore(self, obj: Any, state: Any) -> None:
        if before := self._before.pop(id(obj), None):
            drawing.put_back(obj, before)


def _outline(space: Any) -> str:
    """A space without its bounds, which are state: a curriculum may move them."""
    if not isinstance(space, spaces.Space):
        return ""
    if isinstance(space, spaces.Dict):
        inside = ", ".join(f"{key!r}: {_outline(each)}" for key, each in space.spaces.items())
    elif isinstance(space, spaces.Tuple | spaces.OneOf):
        inside = ", ".join(map(_outline, space.spaces))
    elif isinstance(space, spaces.Discrete):
        inside = str(space.n)
    elif isinstance(space, spaces.MultiDiscrete):
        inside = str(np.asarray(space.nvec).tolist())
    else:
        inside = f"{space.shape}, {space.dtype}"
    return f"{type(space).__name__}({inside})"
