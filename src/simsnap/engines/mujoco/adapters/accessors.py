"""The small objects that users hold beside a model: named accessors, structs and enums."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping
from operator import attrgetter
from typing import Any

from simsnap.capture.adapter import Adapter, Loader, References, Writer
from simsnap.capture.protocols import Twins
from simsnap.engines._kit.nodes import find_link, require, require_within
from simsnap.engines.mujoco import bindings, decode, encode, ownership
from simsnap.engines.mujoco.compat import GATE
from simsnap.engines.mujoco.validate.model import check_options
from simsnap.model.errors import FormatError, MismatchError
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Component, Datum, Link, Node

import mujoco
import numpy as np

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _owner_address(obj: Any, member: str = "") -> int | None:
    """The address of the mjModel or mjData that `obj` lies in, maybe as its `member`."""
    # Each array that the bindings give has a capsule of that struct as its base.
    for name, field in vars(type(obj)).items():
        base = getattr(getattr(obj, name), "base", None) if isinstance(field, property) else None
        if type(base).__name__ == "PyCapsule":
            return int(_capsule_pointer(base, None))
    models = ownership.known_models() if member else ()
    return next((each._address for each in models if attrgetter(member)(each) is obj), None)


def _link_to_owner(obj: Any, writer: Writer, member: str = "") -> tuple[Link, ...]:
    address = _owner_address(obj, member)
    link = writer.link("owner", address) if address else None
    return (link,) if link else ()


def _twin_of_owner(obj: Any, twins: Twins, member: str = "") -> Any:
    """None if the snapshot does not hold the owner."""
    return ownership.twin_of(ownership.owners.get(_owner_address(obj, member) or 0), twins)


def _owner(node: Node, loader: Loader, kind: type) -> Any:
    link = find_link(node, "owner")
    owner = loader.follow(link)[0] if link else None
    require(link is None or isinstance(owner, kind), "owner", f"is no {kind.__name__}")
    return owner


class OwnerAdapter(Adapter):
    """Base for MjModel and MjData, which the other objects link to."""

    def engine(self, obj: Any, state: Any) -> Engine:
        return GATE.engine()

    def addresses(self, obj: Any, state: Any) -> Mapping[int, str | None]:
        return {obj._address: ""}

    def locate(self, obj: Any, part: str) -> int:
        return int({"": obj._address}[part])


class AccessorAdapter(Adapter):
    """`data.body("torso")`, `data.contact` and the like, whose state is their owner's."""

    fixed = False

    def __init__(self, owner: type, member: str, *, is_named: bool = False) -> None:
        self._owner = owner
        self._member = member
        self._is_named = is_named

    def transfer(self, twin: Any, obj: Any, state: None, twins: Twins) -> Any:
        owner = _twin_of_owner(obj, twins)
        if owner is None:
            return NotImplemented
        member = getattr(owner, self._member)
        return member(obj.id) if self._is_named else member

    def describe(self, obj: Any, state: None, writer: Writer) -> Node:
        data = (Datum.of("id", obj.id), Datum.of("name", obj.name)) if self._is_named else ()
        return Component("", type(obj).__name__, data, _link_to_owner(obj, writer))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        owner = _owner(node, loader, self._owner)
        if owner is None:
            if obj is None or (self._is_named and obj.id != node.value("id", int)):
                raise MismatchError(f"put the {self._owner.__name__} that this refers to in `sim`")
            return obj
        if not self._is_named:
            return getattr(owner, self._member)
        index = node.value("id", int)
        require_within("id", index, 0, 2**31)
        try:
            return getattr(owner, self._member)(index)
        except IndexError:
            raise FormatError(f"there is no {self._member} {index}") from None


class StructAdapter(Adapter):
    """A struct of plain values, by itself or as the `member` of a model."""

    fixed = False

    def __init__(self, struct: str, member: str | None = None) -> None:
        self._struct = struct
        self._member = member

    def save(self, obj: Any) -> tuple[np.void, References]:
        return bindings.record_of(obj), None

    def restore(self, obj: Any, state: np.void) -> None:
        bindings.assign(obj, state)

    def transfer(self, twin: Any, obj: Any, state: np.void, twins: Twins) -> Any:
        if self._member and (owner := _twin_of_owner(obj, twins, self._member)):
            return attrgetter(self._member)(owner)
        # A live contact may lie in an arena, at another place than the saved one.
        if twin is None or type(obj) is mujoco.MjContact:
            twin = self._new(type(obj))
        self.restore(twin, state)
        return twin

    def describe(self, obj: Any, state: np.void, writer: Writer) -> Node:
        if self._member and (links := _link_to_owner(obj, writer, self._member)):
            return Component("", self._struct, links=links)
        return encode.record_node("", self._struct, state)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        if self._member and (owner := _owner(node, loader, mujoco.MjModel)):
            return attrgetter(self._member)(owner)
        # A live contact may lie in an arena, whose indices a file must not write unchecked.
        if obj is None or cls is mujoco.MjContact:
            obj = self._new(cls)
        state = self.save(obj)[0]
        decode.read_record(node, state)
        if cls is mujoco.MjOption:
            check_options(state)
        self.restore(obj, state)
        return obj

    def _new(self, cls: type) -> Any:
        try:
            return cls(0, 0, 0, 0) if cls.__name__ == "MjrRect" else cls()
        except TypeError:
            raise MismatchError(
                f"a {cls.__qualname__} cannot be made alone; hold its model in its place"
            ) from None


class EnumAdapter(Adapter):
    """`mjtObj.mjOBJ_BODY` and the like, which are not Python's enums."""

    fixed = False
    hidden = None

    def transfer(self, twin: Any, obj: Any, state: None, twins: Twins) -> Any:
        return obj

    def describe(self, obj: Any, state: None, writer: Writer) -> Node:
        return Component("", type(obj).__name__, (Datum.of("value", int(obj)),))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        value = node.value("value", int)
        require_within("value", value, -(2**31), 2**31)
        return obj if obj is not None and int(obj) == value else cls(value)
