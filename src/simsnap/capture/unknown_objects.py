"""Refuses native objects and pointers that nobody answers for."""

from __future__ import annotations

from simsnap.capture import _native, registry
from simsnap.capture._native import Kind
from simsnap.capture.builtin.base import Selective
from simsnap.capture.object_graph import ATTRIBUTES, Entry, ObjectGraph
from simsnap.model.errors import UnsupportedError

_REMEDY = (
    "define save_internal_state and load_internal_state on the object that holds it, "
    "call simsnap.register for its class, or, if it is not state, pass exclude={exclude}"
)
_PATHS_SHOWN = 3
_PLAIN_CONTAINERS = (Kind.TUPLE, Kind.LIST, Kind.DICT, Kind.SET, Kind.FROZENSET)


def adopted(graph: ObjectGraph) -> bool:
    """Offer the stray pointers to the engines. If one is taken, the walk must be repeated."""
    adopters = [(ask, e.obj) for e in graph.entries if (ask := e.rule.overridden("adopt"))]
    taken = [
        pointer
        for pointer in (_stray_pointers(graph) if adopters else ())
        if any(ask(owner, pointer.obj) for ask, owner in adopters)
    ]
    return bool(taken)


def settle(graph: ObjectGraph) -> None:
    """Raise for all unknown objects, but leave those of a class with hooks to its hooks."""
    capture = graph.capture
    unknown = [entry for entry in graph.placed() if entry.rule.kind == Kind.UNKNOWN]
    unknown += _stray_pointers(graph)
    if refused := [entry for entry in unknown if not _left_to_hooks(entry)]:
        raise UnsupportedError(_complaint(refused), refused[0].path)
    for entry in unknown:
        assert entry.parent is not None and entry.met_as is not None
        if entry.met_as.key is not None:
            capture.exclude(entry.parent.obj, entry.met_as.group == ATTRIBUTES, entry.met_as.key)
        capture.drop(entry.obj)


def refuse_orphan(owner: object) -> None:
    """Called by the native walk for a handle whose owner it did not meet."""
    name = type(owner).__name__
    raise UnsupportedError(f"this belongs to a {name} that is not in the simulation; add it")


def _stray_pointers(graph: ObjectGraph) -> list[Entry]:
    pointers = [entry for entry in graph.placed() if entry.rule.kind == Kind.POINTER]
    if not pointers:
        return []
    from simsnap.capture.buffers import Buffers
    from simsnap.capture.builtin.ctypes_objects import address_in

    stray = []
    buffers = Buffers(graph)
    for entry in pointers:
        address = address_in(entry.state)
        if address in graph.parts:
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


def _complaint(refused: list[Entry]) -> str:
    first = refused[0]
    has_pointers = any(entry.rule.kind == Kind.POINTER for entry in refused)
    handles = "for ODE, put simsnap.ode.Handles with the world and all its spaces in sim; else "
    remedy = handles * has_pointers + _REMEDY
    if len(refused) == 1:
        return f"a {first.classname} {_fault(first)}; {remedy.format(exclude=[first.path])}"
    by_class: dict[str, list[Entry]] = {}
    for entry in refused:
        by_class.setdefault(entry.classname, []).append(entry)
    lines = [f"{len(refused)} objects cannot be captured:"]
    for classname, entries in by_class.items():
        shown = ", ".join(entry.path for entry in entries[:_PATHS_SHOWN])
        more = f" and {len(entries) - _PATHS_SHOWN} more" * (len(entries) > _PATHS_SHOWN)
        lines.append(f"  {len(entries)} of {classname}, which {_fault(entries[0])}: {shown}{more}")
    return "\n".join([*lines, f"For each, {remedy.format(exclude='[its path or its class]')}"])


def _fault(entry: Entry) -> str:
    if entry.rule.kind == Kind.POINTER:
        return "points at memory that no engine answers for"
    return str(getattr(registry.adapter_for(entry.rule.cls), "refusal", Selective.refusal))
