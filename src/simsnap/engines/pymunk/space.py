"""The adapter for `pymunk.Space`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from simsnap.capture.adapter import Adapter, Loader, References, Writer
from simsnap.engines.pymunk import _native, closures, fields, handlers
from simsnap.engines.pymunk.abandoned import silence_abandoned
from simsnap.engines.pymunk.contacts import describe_contacts
from simsnap.engines.pymunk.layout import CHIPMUNK, HANDLER_CLASS, SOLVER_MODE
from simsnap.engines.pymunk.likeness import require_alike
from simsnap.engines.pymunk.listing import Listing, handler_key
from simsnap.engines.pymunk.saved import TABLE_FORMATS, Saved, SpaceState, tables_of
from simsnap.engines.pymunk.solver import check_solver, decode_solver, encode_solver, set_solver
from simsnap.engines.pymunk.tree import ENGINE, damaged, numbered, own_data, versioned
from simsnap.engines.pymunk.views import decode_views, encode_views
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Component, Datum, Node

import numpy as np
import pymunk

_RECORDS = {"settings": fields.SETTINGS, "counters": fields.COUNTERS}
# The references that each list of names in the tree stands for.
_GROUPS = {
    "member_names": pymunk.Body,
    "outsider_names": pymunk.Body,
    "shape_names": pymunk.Shape,
    "constraint_names": pymunk.Constraint,
    "handler_names": HANDLER_CLASS,
}


class SpaceAdapter(Adapter):
    hidden = frozenset(
        {
            *("_space", "_bodies", "_shapes", "_constraints", "_static_body", "_handlers"),
            *("_bodies_to_check", "_removed_shapes", "_locked", "_solver_mode", "threaded"),
        }
    )
    fixed = False
    is_world = True

    def save(self, obj: Any) -> tuple[SpaceState, References]:
        _native.require_idle(obj)
        listing = Listing.of(obj)
        listed = tuple(obj._handlers.values())
        parts, structure, references = _native.save_space(obj, *listing[:3], listed)
        threads = obj.threads if obj.threaded else 0
        mode = obj._solver_mode if SOLVER_MODE else None
        state = SpaceState(obj._space, parts, structure, references, listing, mode, threads, [])
        if listing.removed:
            removed = {f"removed shape {at}": each for at, each in enumerate(listing.removed)}
            return state, references | removed
        return state, references

    def ready(self, obj: Any, state: SpaceState) -> None:
        _native.require_idle(obj)
        state.parts.ready()
        state.displaced[:] = [Listing.of(obj)]
        if state.listing.handlers:
            silence_abandoned(state.listing.handlers)

    def restore(self, obj: Any, state: SpaceState) -> None:
        before = state.displaced.pop() if state.displaced else None
        if obj._space is not state.pointer:  # `__init__` has run again.
            _empty(obj)
            before = None
            vars(obj).update(_space=state.pointer, threaded=bool(state.threads), _solver_mode=None)
        state.structure.install(obj, state.parts)
        state.listing.apply(obj, before)
        set_solver(obj, state.solver_mode, state.threads)

    def engine(self, obj: Any, state: SpaceState) -> Engine:
        return ENGINE

    def describe(self, obj: Any, state: SpaceState, writer: Writer) -> Node:
        tables = tables_of(state.structure)
        contacts = describe_contacts(state, tables, Saved.of(writer))
        data, internal = encode_solver(state.solver_mode, state.threads)
        for name, record in _RECORDS.items():
            values = record.decode(tables.pop(name).tobytes())
            data += record.data(values, internal=False)
            internal += record.data(values, internal=True)
        unchecked = set(state.listing.unchecked)
        tables["unchecked"] = np.array([each in unchecked for each in state.listing.bodies], bool)
        for group in (_names(state), tables):
            internal += map(Datum.of, group, group.values())
        return Component(
            "",
            "",
            tuple(data),
            encode_views(obj, writer),
            components=(contacts, *map(handlers.encode_handler, state.structure.handlers())),
            internal=versioned(*internal),
        )

    def check(self, obj: Any, node: Node) -> None:
        node = own_data(node)
        _tables(node)
        check_solver(obj, node)

    def recognize(self, obj: Any, node: Node, referenced: Mapping[str, Any], is_root: bool) -> None:
        require_alike(self.save(obj)[0], own_data(node), referenced, is_root)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        if type(obj) is cls:
            _empty(obj)
        else:
            obj = object.__new__(cls)
            pymunk.Space.__init__(obj, threaded=bool(decode_solver(own_data(node))[1]))
        decode_views(obj, node, loader)
        return obj

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        for viewed in (obj._bodies, obj._shapes, obj._constraints):
            viewed.clear()  # The general walk may have filled it.
        handler_nodes = [each for each in node.components if each.classname == handlers.CLASSNAME]
        node = own_data(node)
        members, outsiders, shapes, constraints, listed = (
            _named(node, name, cls, references) for name, cls in _GROUPS.items()
        )
        static_body = references.get("static_body")
        bodies = tuple(body for body in members if body is not static_body)
        unchecked = node.array("unchecked", bool, (len(bodies),))
        if len(handler_nodes) != len(listed) or len(set(listed)) != len(listed):
            raise damaged("the collision handlers do not fit their callbacks")
        if any(getattr(handler, "_space", obj) is not obj for handler in listed):
            raise damaged("a collision handler belongs to another space")
        words = list(map(handlers.decode_handler, handler_nodes, listed))
        removed = numbered(references, "removed shape", pymunk.Shape) if CHIPMUNK else ()

        _native.assemble(obj, members, outsiders, shapes, constraints, words, _tables(node))
        Listing(
            bodies,
            shapes,
            constraints,
            static_body if len(bodies) < len(members) else None,
            tuple(zip((handler_key(*row[:2]) for row in words), listed, strict=True)),
            tuple(body for body, flag in zip(bodies, unchecked, strict=True) if flag),
            removed,
        ).apply(obj)
        set_solver(obj, *decode_solver(node))
        for handler, described in zip(listed, handler_nodes, strict=True):
            closures.make_closures(handler, HANDLER_CLASS, closures.HANDLER, described)
        silence_abandoned(obj._handlers.items())


def _empty(space: Any) -> None:
    _native.empty(space)
    Listing().apply(space)


def _names(state: SpaceState) -> dict[str, tuple[str, ...]]:
    names = tuple(state.references)
    listing = state.listing
    shapes = len(listing.members)
    constraints = shapes + len(listing.shapes)
    handlers = constraints + len(listing.constraints)
    outsiders = handlers + len(listing.handlers)
    runs = (
        names[:shapes],
        names[outsiders:],
        names[shapes:constraints],
        names[constraints:handlers],
        names[handlers:outsiders],
    )
    return dict(zip(_GROUPS, runs, strict=True))


def _named(node: Node, group: str, cls: type, references: Any) -> tuple[Any, ...]:
    names = node.value(group, tuple)
    for name in names:
        if not isinstance(references.get(name), cls):
            raise damaged(f"the space has no {cls.__name__} named {name!r}")
    return tuple(references[name] for name in names)


def _tables(node: Node) -> dict[str, bytes]:
    return {
        name: _RECORDS[name].encode(node)
        if name in _RECORDS
        else node.array(name, dtype, (None, columns)).tobytes()
        for name, (dtype, columns) in TABLE_FORMATS.items()
    }
