"""Environments and wrappers: a snapshot fits only one with the same id and spaces."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from simsnap.capture import class_layout
from simsnap.capture.adapter import Adapter, Loader, Writer
from simsnap.capture.protocols import Twins
from simsnap.engines._kit.gate import Gate
from simsnap.engines._kit.worker_agent import AGENT
from simsnap.engines.gymnasium import render_mode, render_resources
from simsnap.engines.gymnasium.library import class_names
from simsnap.model.errors import FormatError, MismatchError
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Datum, Node

import numpy as np

_LAYOUT = 1
_PREFIX = "gymnasium:"
_RENDER_MODE = f"{_PREFIX}render mode"
_HOW_BUILT = ("_cached_spec", "_saved_kwargs", "_ezpickle_args", "_ezpickle_kwargs", "env_fns")
_kinds_of_space: Any = functools.lru_cache(maxsize=256)(class_names)
# NumPy takes several microseconds to print a dtype.
_dtype_name = functools.lru_cache(maxsize=64)(str)


class EnvironmentAdapter(Adapter):
    """Holds no state. It is given the attributes in which its class keeps the two spaces."""

    hidden: frozenset[str]

    def __init__(
        self, gate: Gate, observations: str = "observation_space", actions: str = "action_space"
    ) -> None:
        # Early files have gym's environments as plain objects: all attributes, no `_identity`.
        self._is_gym = gate.name == "gym"
        self.hidden = frozenset((AGENT,) if self._is_gym else (*_HOW_BUILT, "render_mode", AGENT))
        self._shared = sorted(self.hidden - {AGENT})
        self._gate = gate
        self._observations = observations
        self._actions = actions
        self._before: dict[int, dict[str, Any]] = {}

    def _identity(self, attributes: Mapping[str, Any]) -> dict[str, str]:
        return {
            "id": str(getattr(attributes.get("spec"), "id", "")),
            "observation space": _space_signature(attributes.get(self._observations)),
            "action space": _space_signature(attributes.get(self._actions)),
        }

    def engine(self, obj: Any, state: Any) -> Engine:
        return self._gate.engine()

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        identity = {"layout": _LAYOUT, **self._identity(writer.attributes_of(obj))}
        return Node("", "", internal=tuple(Datum.of(_PREFIX + k, v) for k, v in identity.items()))

    def check(self, obj: Any, node: Node) -> None:
        if self._is_gym and node.get(f"{_PREFIX}layout") is None:
            return
        if (layout := node.value(f"{_PREFIX}layout", int)) != _LAYOUT:
            raise FormatError(f"Gymnasium layout {layout} is not known; upgrade simsnap")
        for name, live in self._identity(vars(obj)).items():
            saved = node.value(_PREFIX + name, str)
            # One that was not made by `gymnasium.make` has no id, yet may be the same.
            if saved and live and saved != live:
                raise MismatchError(
                    f"the snapshot is of another environment: its {name} is {saved}, "
                    f"this one's is {live}"
                )

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        if not loader.copying:
            self._before[id(obj)] = dict(vars(obj))
        return obj

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        if (before := self._before.pop(id(obj), None)) is None:
            return
        render_resources.keep(obj, before, node)
        if self._is_gym and "render_mode" in before:
            vars(obj)["render_mode"] = before["render_mode"]

    def blank(self, obj: Any) -> Any:
        """It shares the record of how the original was built."""
        twin, attributes = class_layout.allocate(type(obj)), vars(obj)
        vars(twin).update({name: attributes[name] for name in self._shared if name in attributes})
        return twin

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Twins) -> Any:
        if twin is None:
            return self.blank(obj)
        own, other = vars(obj), vars(twin)
        is_same = own.get("render_mode") == other.get("render_mode")
        return twin if is_same and self._identity(own) == self._identity(other) else NotImplemented


class DrawingAdapter(EnvironmentAdapter):
    """For an environment itself, which may render. Wrappers are spared these calls."""

    def ready(self, obj: Any, state: Any) -> None:
        if obj.__dict__.get("render_mode"):
            self._before[id(obj)] = dict(obj.__dict__)
        elif self._before:
            self._before.pop(id(obj), None)

    def restore(self, obj: Any, state: Any) -> None:
        if self._before and (before := self._before.pop(id(obj), None)):
            render_resources.keep(obj, before)

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        node = super().describe(obj, state, writer)
        mode = Datum.of(_RENDER_MODE, str(vars(obj).get("render_mode")))
        return replace(node, internal=(*node.internal, mode))

    def check(self, obj: Any, node: Node) -> None:
        super().check(obj, node)
        if node.get(_RENDER_MODE) is not None:
            render_mode.warn_if_it_matters(obj, node.value(_RENDER_MODE, str))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        if not loader.copying:
            render_resources.set_up(obj, node)
        return super().load(obj, cls, node, loader)

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Twins) -> Any:
        if twin is not None and vars(twin).get("render_mode"):
            twins.after(functools.partial(render_resources.keep, twin, dict(vars(twin))))
        return super().transfer(twin, obj, state, twins)


def _space_signature(space: Any) -> str:
    """A space without its bounds, which are state: a curriculum may move them."""
    kinds = _kinds_of_space(type(space))
    if "Space" not in kinds:
        return ""
    if "Dict" in kinds:
        inside = ", ".join(
            f"{key!r}: {_space_signature(each)}" for key, each in space.spaces.items()
        )
    elif kinds & {"Tuple", "OneOf"}:
        inside = ", ".join(map(_space_signature, space.spaces))
    elif "Discrete" in kinds:
        inside = str(space.n)
    elif "MultiDiscrete" in kinds:
        inside = str(np.asarray(space.nvec).tolist())
    else:
        dtype = getattr(space, "dtype", None)
        name = _dtype_name(dtype) if isinstance(dtype, np.dtype) else dtype
        inside = f"{getattr(space, 'shape', None)}, {name}"
    return f"{type(space).__name__}({inside})"
