"""Refuses native objects and pointers that nobody answers for."""

from __future__ import annotations

from simsnap.capture import _native
from simsnap.capture._native import Kind
from simsnap.capture.outline import ATTRIBUTES, Entry, Outline
from simsnap.model.errors import UnsupportedError

_REMEDY = (
    "define save_internal_state and load_internal_state on the object that holds it, "
    "call simsnap.register for its class, or, if it is not state, pass exclude=[{path!r}]"
)
_PLAIN_CONTAINERS = (Kind.TUPLE, Kind.LIST, Kind.DICT, Kind.SET, Kind.FROZENSET)


def adopted(outline: Outline) -> bool:
    """Offer the stray pointers to the engines. If one is taken, the walk must be repeated."""
    adopters = [(ask, e.obj) for e in outline.entries if (ask := e.rule.overridden("adopt"))]
    taken = [
        pointer
        for pointer in (_stray_pointers(outline) if adopters else ())
        if any(ask(owner, pointer.obj) for ask, owner in adopters)
    ]
    return bool(taken)


def settle(outline: Outline) -> None:
    """Raise for the first unknown object, but leave those of a class with hooks to its hooks."""
    capture = outline.capture
    unknown = [entry for entry in outline.placed() if entry.rule.kind == Kind.UNKNOWN]
    for entry in unknown + _stray_pointers(outline):
        if not _left_to_hooks(entry):
            raise UnsupportedError(_complaint(entry), entry.path)
        assert entry.parent is not None and entry.met_as is not None
        if entry.met_as.key is not None:
            capture.exclude(entry.parent.obj, entry.met_as.group == ATTRIBUTES, entry.met_as.key)
        capture.drop(entry.obj)


def refuse_orphan(owner: object) -> None:
    """Called by the native walk for a handle whose owner it did not meet."""
    name = type(owner).__name__
    raise UnsupportedError(f"this belongs to a {name} that is not in the simulation; add it")


def _stray_pointers(outline: Outline) -> list[Entry]:
    pointers = [entry for entry in outline.placed() if entry.rule.kind == Kind.POINTER]
    if not pointers:
        return []
    from simsnap.capture.buffers import Buffers
    from simsnap.capture.standard.foreign import address_in

    stray = []
    buffers = Buffers(outline)
    for entry in pointers:
        address = address_in(entry.state)
        if address in outline.parts:
            _native.vouch_for(address)
        elif address and buffers.around(address) is None:
            stray.append(entry)
    return stray


def _left_to_hooks(entry: Entry) -> bool:
    while entry.parent is not None and entry.met_as is not None:
        if entry.parent.rule.save_hook is not None:
            return entry.met_as.group == ATTRIBUTES
        if entry.parent.rule.kind not in _PLAIN_CONTAINERS:
            return False
        entry = entry.parent
    return False


def _complaint(entry: Entry) -> str:
    remedy = _REMEDY.format(path=entry.path)
    if entry.rule.kind == Kind.POINTER:
        return (
            f"this {entry.classname} points at memory that no engine answers for. For ODE, put "
            f"simsnap.ode.Handles with the world and all its spaces in the simulation; "
            f"else {remedy}"
        )
    return f"a {entry.classname} may hold state that simsnap cannot reach; {remedy}"
