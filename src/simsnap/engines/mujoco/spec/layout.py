"""The kinds of element in a spec, and the fields of each, from the bindings and the headers."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

from simsnap.engines._kit.gate import Unconfirmed
from simsnap.engines.mujoco import headers, layout
from simsnap.engines.mujoco.spec.memory import CONTAINERS

import mujoco
import numpy as np

_PLUGIN = "mjsElement"


class Kind(NamedTuple):
    """`name` is MjSpec's list of them, such as `geoms`."""

    name: str
    struct: str
    adder: str
    in_body: bool


class Leaf(NamedTuple):
    """A field: numbers of this dtype, or a pointer to the container of this type."""

    name: str
    offset: int
    kind: np.dtype[Any] | str
    #: It is not in the struct but in the C++ object, and `offset` counts from `element`.
    is_hidden: bool = False

    @property
    def is_plugin(self) -> bool:
        """Whether it points to one of the spec's plugin instances."""
        return isinstance(self.kind, str) and self.kind == _PLUGIN


def _kinds() -> Iterator[Kind]:
    for name in sorted(vars(mujoco)):
        single = name.removeprefix("Mjs").lower()
        in_body = hasattr(mujoco.MjsBody, f"add_{single}")
        is_added = in_body or hasattr(mujoco.MjSpec, f"add_{single}")
        if name.startswith("Mjs") and is_added and single != "default":
            plurals = (f"{single}s", f"{single}es", f"{single[:-1]}ies")
            listed = next((each for each in plurals if hasattr(mujoco.MjSpec, each)), None)
            if listed is None:
                raise Unconfirmed(f"its MjSpec does not list its elements of the kind {single}")
            yield Kind(listed, f"m{name[1:]}", f"mjs_add{name[3:]}", in_body)


@functools.cache
def kinds() -> dict[str, Kind]:
    """Bodies first, since the others are added to them."""
    return {kind.name: kind for kind in sorted(_kinds(), key=lambda kind: kind.name != "bodies")}


@functools.cache
def default_members() -> dict[str, tuple[int, str]]:
    """For the table of each struct that a default class has: its pointer's offset, and its type."""
    dtype = layout.struct("mjsDefault")
    return {
        f"default_{field.name}": (layout.offset(dtype, field.name), str(field.kind))
        for field in headers.fields("mjsDefault")
        if field.name != "element" and field.kind not in CONTAINERS
    }


@functools.cache
def leaves(struct: str) -> tuple[Leaf, ...]:
    """A struct's fields, with those of inner structs as `alt_euler`."""
    found = _leaves(headers.fields(struct), layout.struct(struct), "", 0)
    # `info` is where in the XML the element was, for error messages.
    return tuple(leaf for leaf in found if leaf.name not in ("element", "info", "plugin_info"))


def _leaves(
    fields: tuple[headers.Field, ...], dtype: Any, prefix: str, start: int
) -> Iterator[Leaf]:
    for field in fields:
        name, at = prefix + field.name, start + layout.offset(dtype, field.name)
        if field.is_pointer:
            if field.kind not in (*CONTAINERS, _PLUGIN):
                raise Unconfirmed(f"the field {name} of a spec points to something new")
            yield Leaf(name, at, str(field.kind))
        elif dtype[field.name].names:
            inner = headers.fields(field.kind) if isinstance(field.kind, str) else field.kind
            yield from _leaves(inner, dtype[field.name], f"{name}_", at)
        else:
            yield Leaf(name, at, dtype[field.name])
