"""The adapters for `pymunk.Space` and its collision handlers."""

from __future__ import annotations

import struct
from typing import Any

from simsnap.capture.adapter import Adapter, Loader, References, Writer
from simsnap.engines.pymunk import _native, fields
from simsnap.engines.pymunk.contacts import describe_contacts
from simsnap.engines.pymunk.listing import WILDCARD, Listing
from simsnap.engines.pymunk.saved import TABLE_FORMATS, Saved, SpaceState
from simsnap.engines.pymunk.tree import damaged, own_data, versioned
from simsnap.engines.pymunk.version import ENGINE
from simsnap.model.errors import MismatchError
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Component, Datum, Node

import numpy as np
import pymunk
from pymunk._chipmunk_cffi import ffi, lib
from pymunk._collision_handler import CollisionHandler
from pymunk.space import SolverMode

_HANDLER_CLASS = "cpCollisionHandler"
_RECORDS = {"settings": fields.SETTINGS, "counters": fields.COUNTERS}
# The references that each list of names in the tree stands for.
_GROUPS = {
    "member_names": pymunk.Body,
    "outsider_names": pymunk.Body,
    "shape_names": pymunk.Shape,
    "constraint_names": pymunk.Constraint,
    "handler_names": CollisionHandler,
}


class SpaceAdapter(Adapter):
    hidden = frozenset(
        {
            *("_space", "_bodies", "_shapes", "_constraints", "_static_body", "_handlers"),
            *("_bodies_to_check", "_removed_shapes", "_locked", "_solver_mode", "threaded"),
        }
    )
    fixed = False

    def save(self, obj: Any) -> tuple[SpaceState, References]:
        _native.require_idle(obj)
        listing = Listing.of(obj)
        handlers = tuple(obj._handlers.values())
        parts, structure, references = _native.save_space(obj, *listing[:3], handlers)
        threads = obj.threads if obj.threaded else 0
        state = SpaceState(
            obj._space, parts, structure, references, listing, obj._solver_mode, threads
        )
        return state, references

    def ready(self, obj: Any, state: SpaceState) -> None:
        _native.require_idle(obj)
        state.parts.ready()

    def restore(self, obj: Any, state: SpaceState) -> None:
        if obj._space is not state.pointer:  # `__init__` has run again.
            _empty(obj)
            vars(obj).update(_space=state.pointer, threaded=bool(state.threads), _solver_mode=None)
        state.structure.install(obj, state.parts)
        state.listing.apply(obj)
        _set_solver(obj, state.solver_mode, state.threads)

    def engine(self, obj: Any, state: SpaceState) -> Engine:
        return ENGINE

    def describe(self, obj: Any, state: SpaceState, writer: Writer) -> Node:
        tables = state.tables()
        contacts = describe_contacts(state, tables, Saved.of(writer))
        data = [Datum.of("solver_mode", state.solver_mode.name), Datum.of("threads", state.threads)]
        internal = [Datum.of("contact_solver", _contact_solver(state.solver_mode))]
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
            components=(contacts, *map(_describe_handler, state.structure.handlers())),
            internal=versioned(*internal),
        )

    def check(self, obj: Any, node: Node) -> None:
        node = own_data(node)
        _tables(node)
        mode, threads = _solver(node)
        if obj is not None and obj.threaded != bool(threads):
            raise MismatchError(
                f"the snapshot is of a Space(threaded={bool(threads)}); build this one likewise"
            )
        if node.value("contact_solver", int) != _contact_solver(mode):
            raise MismatchError(
                "SolverMode.AUTO chose another contact solver on the processor that saved; restore "
                "on one like it, or use SolverMode.BASELINE for files that move between machines"
            )

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        if type(obj) is cls:
            _empty(obj)
            return obj
        space: Any = object.__new__(cls)
        pymunk.Space.__init__(space, threaded=bool(_solver(own_data(node))[1]))
        return space

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        handler_nodes = [each for each in node.components if each.classname == _HANDLER_CLASS]
        node = own_data(node)
        members, outsiders, shapes, constraints, handlers = (
            _named(node, name, cls, references) for name, cls in _GROUPS.items()
        )
        static_body = references.get("static_body")
        bodies = tuple(body for body in members if body is not static_body)
        unchecked = node.array("unchecked", bool, (len(bodies),))
        if len(handler_nodes) != len(handlers) or len(set(handlers)) != len(handlers):
            raise damaged("the collision handlers do not fit their callbacks")
        words = list(map(_handler_words, handler_nodes, handlers))
        keys = [tuple(None if each == WILDCARD else each for each in row[:2]) for row in words]

        _native.assemble(obj, members, outsiders, shapes, constraints, words, _tables(node))
        Listing(
            bodies,
            shapes,
            constraints,
            static_body if len(bodies) < len(members) else None,
            tuple(zip(keys, handlers, strict=True)),
            tuple(body for body, flag in zip(bodies, unchecked, strict=True) if flag),
        ).apply(obj)
        _set_solver(obj, *_solver(node))


class HandlerAdapter(Adapter):
    """The callbacks are plain attributes; the space answers for the rest."""

    hidden = frozenset({"_userData", "_handler", "_space"})
    fixed = False

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        # Always a new one: the one that was here may still serve a space outside the snapshot.
        handler: Any = object.__new__(cls)
        handler._userData = ffi.new_handle(handler)
        return handler


def _empty(space: Any) -> None:
    _native.empty(space)
    Listing().apply(space)


def _set_solver(space: Any, mode: SolverMode, threads: int) -> None:
    if threads and space.threads != threads:
        space.threads = threads
    if space._solver_mode is not mode:
        lib.cpSpaceSetContactSolver(space._space, _contact_solver(mode))
        vars(space)["_solver_mode"] = mode


def _contact_solver(mode: SolverMode) -> int:
    accelerated = (lib.CP_CONTACT_SOLVER_AVX2, lib.CP_CONTACT_SOLVER_NEON)
    offered = filter(lib.cpContactSolverIsAvailable, accelerated if mode is SolverMode.AUTO else ())
    return int(next(offered, lib.CP_CONTACT_SOLVER_BASELINE))


def _solver(node: Node) -> tuple[SolverMode, int]:
    mode, threads = node.value("solver_mode", str), node.value("threads", int)
    if mode not in SolverMode.__members__ or not 0 <= threads <= 2:
        raise damaged(f"Pymunk has no solver {mode!r} on {threads} threads")
    return SolverMode[mode], threads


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


def _describe_handler(words: list[int]) -> Component:
    values = fields.HANDLER.decode(struct.pack("7Q", *words))
    return Component(
        "collision types",
        _HANDLER_CLASS,
        fields.HANDLER.data(values, internal=False),
        internal=fields.HANDLER.data(values, internal=True),
    )


def _handler_words(node: Node, handler: Any) -> list[int]:
    return [*struct.unpack("6Q", fields.HANDLER.encode(node)), fields.address_of(handler._userData)]
