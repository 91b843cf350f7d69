"""Adapters for PyODE's objects other than the world."""

from __future__ import annotations

import ctypes
from typing import Any

from simsnap.capture.adapter import Adapter, Loader, References, Writer
from simsnap.engines._kit.fields import Field
from simsnap.engines._kit.memory import live_bytes
from simsnap.engines._kit.nodes import find_link
from simsnap.engines.ode import _native
from simsnap.engines.ode.layout.common import Reference
from simsnap.engines.ode.layout.joints import CONTACT, CONTACT_OFFSET, forces_in
from simsnap.engines.ode.pyode import wrappers
from simsnap.engines.ode.pyode.world import WorldAdapter, is_covered, load_of
from simsnap.engines.ode.pyode.wrappers import fields_of, pyode, set_fields
from simsnap.model.errors import FormatError, UnsupportedError
from simsnap.model.tree import Component, Datum, Node

import numpy as np

_handle = _native.handle_of
_OBJECT = "object"
_FEEDBACK = "feedback"


def adapter_for(cls: type) -> Adapter | None:
    family = wrappers.family(cls)
    if family is None or (family.endswith("Data") and cls.__basicsize__ <= wrappers.HANDLE):
        return None
    wrappers.library()
    wrappers.offsets(cls)
    if family == "Mass":
        return _Value(_MASS, 0)
    if family == "Contact":
        return _Value(CONTACT, CONTACT_OFFSET)
    if issubclass(cls, pyode.GeomObject):
        return _Geom()
    adapters = {"World": WorldAdapter, "Body": _Wrapper, "Joint": _Joint, "JointGroup": _Group}
    return adapters.get(family, _Data)()


class _Wrapper(Adapter):
    """Stands for an object that its world saves. Its state begins with the object's address."""

    fixed = False

    def save(self, obj: Any) -> tuple[Any, References]:
        return (_handle(obj),), fields_of(obj)

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        link = writer.link(_OBJECT, state[0])
        if link is None and state[0]:
            raise UnsupportedError(
                "no World in the simulation has this object; a restore may have undone it"
            )
        return Component("", "", links=(link,) if link else ())

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        link = find_link(node, _OBJECT)
        if link is None and issubclass(cls, pyode.Joint):
            return wrappers.wrap(cls, "", 0)
        world, address = loader.follow(link) if link else (None, 0)
        if not isinstance(world, pyode.World):
            raise FormatError("it does not lead to an object of a PyODE world")
        return load_of(world).wrapper(address, cls)

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        if not isinstance(references, dict) or type(references.get("attributes")) is not dict:
            raise FormatError("its attributes are missing")
        set_fields(obj, {name: references.get(name) for name in ("attributes", "space")})


class _Geom(_Wrapper):
    def held_by(self, obj: Any, state: Any, capture: Any) -> None:
        if _native.is_loose(obj) and not is_covered(obj, capture):
            raise UnsupportedError(
                "PyODE's geoms are saved with their World; add it to the simulation"
            )


class _Joint(_Wrapper):
    """A world does not lead to the wrappers of its joints, except through their groups."""

    def save(self, obj: Any) -> tuple[Any, References]:
        fields = fields_of(obj)
        return (_handle(obj), wrappers.feedback_of(obj), fields, wrappers.is_grouped(obj)), fields

    def restore(self, obj: Any, state: Any) -> None:
        address, feedback, fields, grouped = state
        set_fields(obj, fields)
        if address and not grouped:
            wrappers.set_feedback(obj, feedback)

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        links = super().describe(obj, state, writer).links
        if state[1] is None or not links:
            return Component("", "", links=links)
        forces = forces_in(state[1]).copy()
        return Component("", "", (Datum.of(_FEEDBACK, forces),), links)

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        super().attach(obj, node, references)
        feedback = None
        if node.get(_FEEDBACK) is not None:
            feedback = np.pad(node.array(_FEEDBACK, np.float64, (4, 3)), ((0, 0), (0, 1))).tobytes()
        if _handle(obj):
            wrappers.set_feedback(obj, feedback)


class _Group(_Wrapper):
    def save(self, obj: Any) -> tuple[Any, References]:
        return (_handle(obj),), tuple(fields_of(obj)["joints"])

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        """Its world gives it its joints."""


class _Data(_Wrapper):
    def attach(self, obj: Any, node: Node, references: Any) -> None:
        """A heightfield that asks a callback for its heights points at `(callback, argument)`."""
        source = references.get("source") if isinstance(references, dict) else None
        if source is None or not isinstance(obj, pyode.HeightfieldData):
            return
        if type(source) is not tuple or len(source) != 2 or not callable(source[0]):
            raise FormatError("its source of heights is not a callback with its argument")
        wrappers.library().view("heightfield_data", _handle(obj), "user_data")[...] = id(source)
        set_fields(obj, {"source": source})


_MASS = {
    "mass": Field(0),
    "centre": Field(8, shape=(3,)),
    "inertia": Field(40, shape=(3, 3), strides=(32, 8)),
}


class _Value(Adapter):
    """A wrapper that holds one of ODE's structures in itself."""

    fixed = False

    def __init__(self, fields: dict[str, Field], start: int) -> None:
        self._fields = fields
        self._start = start

    @staticmethod
    def _contents(obj: Any) -> np.ndarray:
        size = getattr(pyode, wrappers.family(type(obj)) or "").__basicsize__
        return live_bytes(id(obj) + wrappers.HANDLE, size - wrappers.HANDLE)

    def _views(self, contents: bytes) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        row = np.frombuffer(bytearray(self._start) + contents, np.uint8)[None]
        return row[0, self._start :], {
            name: f.view(row)[0, ...] for name, f in self._fields.items()
        }

    def save(self, obj: Any) -> tuple[bytes, None]:
        return self._contents(obj).tobytes(), None

    def restore(self, obj: Any, state: bytes) -> None:
        ctypes.memmove(id(obj) + wrappers.HANDLE, state, len(state))

    def describe(self, obj: Any, state: bytes, writer: Writer) -> Node:
        data, links = [], []
        for name, view in self._views(state)[1].items():
            if isinstance(self._fields[name], Reference):
                links += [writer.link(f"{name}{i}", at) for i, at in enumerate(view.tolist())]
            else:
                data.append(Datum.of(name, view.copy()))
        return Component("", "", tuple(data), tuple(filter(None, links)))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        obj = _native.allocate(cls) if obj is None else obj
        contents, views = self._views(bytes(len(self._contents(obj))))
        for name, each in self._fields.items():
            if not isinstance(each, Reference):
                views[name][...] = node.array(name, each.dtype, each.shape)
                continue
            for index in range(each.shape[0]):
                if link := find_link(node, f"{name}{index}"):
                    views[name][index] = loader.follow(link)[1]
        self._contents(obj)[:] = contents
        return obj
