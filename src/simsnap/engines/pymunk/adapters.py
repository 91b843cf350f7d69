"""The adapters for spaces, bodies, shapes, constraints and collision handlers.

In memory, a space saves and restores all that is in it, and the adapters of bodies, shapes and
constraints act only on what is in no space.
"""

from __future__ import annotations

import functools
import importlib.util
import weakref
from collections.abc import Mapping
from typing import Any, NoReturn

from simsnap.capture.adapter import Adapter, Loader, References, Writer
from simsnap.capture.protocols import Twins
from simsnap.engines.pymunk import _native, decode, encode, layout, rebuild
from simsnap.engines.pymunk.abandoned_spaces import silence_abandoned
from simsnap.engines.pymunk.closures import keep_closures, make_closures
from simsnap.engines.pymunk.compat import GATE
from simsnap.engines.pymunk.dict_views import decode_views
from simsnap.engines.pymunk.draw_options import DrawOptionsAdapter
from simsnap.engines.pymunk.roster import history_of
from simsnap.engines.pymunk.saved_state import SpaceState
from simsnap.engines.pymunk.scene_match import may_be_unlike, require_alike
from simsnap.engines.pymunk.solver import check_solver, decode_solver, set_solver
from simsnap.engines.pymunk.space_members import Members
from simsnap.engines.pymunk.transfer import transfer_part, transfer_space
from simsnap.engines.pymunk.variant import CHIPMUNK, CLOSURES, HANDLER_CLASS
from simsnap.model.errors import UnsupportedError
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Node

import pymunk
from pymunk._chipmunk_cffi import ffi

_ENGINE = GATE.engine()


class SpaceAdapter(Adapter):
    hidden = frozenset(
        {"_space", "_bodies", "_shapes", "_constraints", "_static_body", "_handlers"}
        | {"_bodies_to_check", "_removed_shapes", "_locked", "_solver_mode", "threaded"}
    )
    fixed = False
    is_world = True
    describe = staticmethod(encode.encode_space)
    attach = staticmethod(rebuild.attach_space)

    def save(self, obj: Any) -> tuple[SpaceState, References]:
        state = SpaceState.of(obj)
        return state, state.roster.references(obj)

    def ready(self, obj: Any, state: SpaceState) -> None:
        _native.require_idle(obj)
        roster = state.roster
        if roster.fingerprint.matches(obj):
            state.displaced[:] = [roster.members]
        else:
            roster.parts.ready()
            state.displaced[:] = [Members.of(obj)]
        silence_abandoned(roster.members.handlers)

    def restore(self, obj: Any, state: SpaceState) -> None:
        roster, before = state.roster, state.displaced.pop() if state.displaced else None
        if obj._space is not state.pointer:  # `__init__` has run again.
            rebuild.empty_space(obj)
            before = None
            vars(obj).update(_space=state.pointer, threaded=bool(state.threads), _solver_mode=None)
        is_intact = before is roster.members
        state.structure.install(obj, roster.parts, is_intact)
        if not is_intact:
            roster.members.apply(obj, before)
            history_of(obj).roster = weakref.ref(roster)
        set_solver(obj, state.solver_mode, state.threads)

    def engine(self, obj: Any, state: SpaceState) -> Engine:
        return _ENGINE

    def check(self, obj: Any, node: Node) -> None:
        node = decode.own_data(node)
        decode.decode_tables(node)
        check_solver(obj, node)

    def recognize(self, obj: Any, node: Node, referenced: Mapping[str, Any], is_root: bool) -> None:
        require_alike(SpaceState.of(obj), decode.own_data(node), referenced, is_root)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        if type(obj) is cls:
            rebuild.empty_space(obj)
        else:
            obj = _new_space(cls, threads=decode_solver(decode.own_data(node))[1])
        decode_views(obj, node, loader)
        return obj

    def transfer(self, twin: Any, obj: Any, state: SpaceState, twins: Twins) -> Any:
        if twin is None:
            twin = _new_space(type(obj), state.threads)
        elif twin is obj or twin.threaded != bool(state.threads) or may_be_unlike(state, twin):
            return NotImplemented
        twins.after(functools.partial(transfer_space, twin, obj, state, Members.of(twin), twins))
        return twin


def _new_space(cls: type, threads: int) -> Any:
    space: Any = object.__new__(cls)
    pymunk.Space.__init__(space, threaded=bool(threads))
    return space


class _PartAdapter(Adapter):
    fixed = False
    ready = staticmethod(_native.ready_part)
    restore = staticmethod(_native.restore_part)
    overwrite: Any

    def __init__(self, kind: layout.Kind, name: str = "") -> None:
        self.kind, self.name = kind, name

    def engine(self, obj: Any, state: Any) -> Engine:
        return _ENGINE

    def check(self, obj: Any, node: Node) -> None:
        decode.decode_values(node, self.kind.layout)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        # Loading the space empties it at once, which spares each part a search of its contacts.
        rebuild.reference(loader, node, "space", pymunk.Space, optional=True)
        part = obj if type(obj) is cls else self.kind.make(cls)
        self.overwrite(part, decode.decode_values(node, self.kind.layout), node, loader)
        return part

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Twins) -> Any:
        if twin is None:
            twin = self.kind.make(type(obj))
        if type(state) is tuple:  # Else its space does the rest.
            twins.after(functools.partial(transfer_part, twin, obj, state, twins))
        return twin


class BodyAdapter(_PartAdapter):
    hidden = frozenset({"_body", "_space", "_shapes", "_constraints", "_data_handle"})
    save = staticmethod(_native.save_body)
    overwrite = staticmethod(rebuild.load_body)
    attach = staticmethod(rebuild.attach_body)

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        return encode.encode_body(obj, writer)

    def addresses(self, obj: Any, state: Any) -> dict[int, str | None]:
        # `Body.id` is an address, which users keep to make sense of `pymunk.batch`.
        return {} if CLOSURES else {layout.address_of(obj._data_handle): "id"}

    def locate(self, obj: Any, part: str) -> int:
        if CLOSURES:
            raise KeyError(part)
        return layout.address_of(obj._data_handle)


class ShapeAdapter(_PartAdapter):
    hidden = frozenset({"_shape", "_space", "_body", "_h"})
    save = staticmethod(_native.save_shape)
    overwrite = staticmethod(rebuild.load_shape)

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        return encode.encode_shape(obj, self.name, writer)


class ConstraintAdapter(_PartAdapter):
    hidden = frozenset({"_constraint", "_a", "_b", "_data_handle"})
    save = staticmethod(_native.save_constraint)
    overwrite = staticmethod(rebuild.load_constraint)

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        return encode.encode_constraint(obj, self.kind, writer)

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        make_closures(obj, pymunk.Constraint, node)


class HandlerAdapter(Adapter):
    """A handler's callbacks are plain attributes, and its space answers for the rest."""

    hidden = frozenset({"_userData", "_handler", "_space"})
    fixed = False

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        # Always a new one: the one that was here may still serve a space outside the snapshot.
        return _new_handler(cls, None)

    def transfer(self, twin: Any, obj: Any, state: None, twins: Twins) -> Any:
        space = twins[obj._space]
        return twin if twin is not None and twin._space is space else _new_handler(type(obj), space)


class PublicHandlerAdapter(HandlerAdapter):
    """Pymunk 6 hands its handlers to the user, who may hold one and not its space."""

    def save(self, obj: Any) -> tuple[None, References]:
        return None, {"space": obj._space}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        space = rebuild.reference(loader, node, "space", pymunk.Space)
        return obj if getattr(obj, "_space", None) is space else _new_handler(cls, space)


def _new_handler(cls: type, space: Any) -> Any:
    """One that the engine does not know yet."""
    handler: Any = object.__new__(cls)
    handler._userData, handler._handler = ffi.new_handle(handler), ffi.new("cpCollisionHandler *")
    handler._space = space
    return handler


class ArbiterAdapter(Adapter):
    def save(self, obj: Any) -> NoReturn:
        raise UnsupportedError(
            "an Arbiter is valid only inside the callback that received it; keep the values that "
            "you need instead, or exclude this path"
        )


_Handler = keep_closures(PublicHandlerAdapter if CHIPMUNK else HandlerAdapter, HANDLER_CLASS)
_Constraint = keep_closures(ConstraintAdapter, pymunk.Constraint)
ADAPTERS: dict[type, Adapter] = {
    pymunk.Space: SpaceAdapter(),
    pymunk.Body: keep_closures(BodyAdapter, pymunk.Body)(layout.BODY),
    **{kind.base: ShapeAdapter(kind, name) for name, kind in layout.SHAPES.items()},
    **{kind.base: _Constraint(kind) for kind in layout.CONSTRAINTS},
    HANDLER_CLASS: _Handler(),
    pymunk.Arbiter: ArbiterAdapter(),
    pymunk.SpaceDebugDrawOptions: DrawOptionsAdapter(),
}
if importlib.util.find_spec("pymunk.batch"):  # From Pymunk 6.6 on.
    from simsnap.engines.pymunk.batch import BufferAdapter

    ADAPTERS[pymunk.batch.Buffer] = BufferAdapter()
