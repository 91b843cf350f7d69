"""Finds the places in a live simulation that `exclude=` names."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from simsnap.capture import class_layout, registry
from simsnap.capture.object_graph import key_name
from simsnap.model import paths
from simsnap.model.errors import PathError

#: The node, and its class, below which the tree has what an object's worker processes hold.
WORKERS, PROCESSES = "workers", "processes"


class Place(NamedTuple):
    """An attribute, key or index of `parent`, and the objects on the way to it."""

    parent: Any
    is_attribute: bool
    key: Any
    value: Any
    ancestors: tuple[int, ...]


class WorkerPath(NamedTuple):
    """A path that goes on in the worker processes of `parent`, where it must be looked up."""

    parent: Any
    #: A worker's index, or a pattern for several.
    workers: str
    rest: str
    must_exist: bool


class Exclusions(NamedTuple):
    """What `exclude=` comes to in one live simulation."""

    places: list[Place]
    classes: tuple[type, ...]
    in_workers: tuple[WorkerPath, ...] = ()


NOTHING = Exclusions([], ())
#: Those of the walk that is under way, for adapters to pass on to their workers.
OF_THIS_WALK: ContextVar[Exclusions] = ContextVar("exclusions", default=NOTHING)


def as_tuple(exclude: str | type | Iterable[str | type]) -> tuple[str | type, ...]:
    """What a user gave as `exclude=`, who may give one path or class without a list around it."""
    return (exclude,) if isinstance(exclude, str | type) else tuple(exclude)


def find(sim: Any, exclude: Sequence[str | type], *, must_exist: bool) -> Exclusions:
    """The places and classes that `exclude` names."""
    classes = tuple(each for each in exclude if isinstance(each, type))
    if issubclass(type(sim), classes):
        raise PathError(f"the whole simulation, a {type(sim).__name__}, cannot be excluded", "/")
    patterns = [each for each in exclude if not isinstance(each, type)]
    places, in_workers = _places(sim, patterns, must_exist)
    return Exclusions(places, classes, tuple(in_workers))


def find_again(sim: Any, exclude: Sequence[str | type]) -> Exclusions:
    """As `find`, at a restore, when some of the places may be gone."""
    return find(sim, exclude, must_exist=False) if exclude else NOTHING


def leads_somewhere(sim: Any, path: str) -> bool:
    """Whether `save` would find something to exclude at `path`."""
    found = find_again(sim, [path])
    return bool(found.places or found.in_workers)


def _places(
    sim: Any, patterns: Iterable[str], must_exist: bool
) -> tuple[list[Place], list[WorkerPath]]:
    """Where each path leads. `*` and `?` match within one name."""
    found: list[Place] = []
    in_workers: list[WorkerPath] = []
    for pattern in patterns:
        if not isinstance(pattern, str):
            raise PathError(
                f"exclude takes classes and paths such as '/logger', not a {type(pattern).__name__}"
            )
        steps = [step for step in re.split(r"[/.]", pattern) if step]
        if not steps:
            raise PathError("the whole simulation cannot be excluded", pattern)
        reached = [Place(None, False, None, sim, ())]
        is_required = must_exist and "*" not in pattern
        for at, step in enumerate(steps):
            if step == WORKERS and (parents := [p.value for p in reached if _has_workers(p.value)]):
                if len(steps) < at + 3:
                    raise PathError("a whole worker cannot be excluded; name a path in it", pattern)
                rest = "/".join(["", *steps[at + 2 :]])
                in_workers += [WorkerPath(p, steps[at + 1], rest, is_required) for p in parents]
                is_required = False
            reached = [below for place in reached for below in _below(place, step)]
            if not reached and is_required:
                raise PathError(f"cannot be excluded: the simulation has no {step!r} here", pattern)
        found += reached
    return found, in_workers


def _has_workers(obj: Any) -> bool:
    return getattr(registry.adapter_for(type(obj)), "has_workers", False)


def _below(place: Place, step: str) -> Iterator[Place]:
    parent = place.value
    ancestors = (*place.ancestors, id(parent))
    matched = False
    members = list(_members(parent))
    names = [key_name(key) for _, key, _ in members]
    for member, name, segment in zip(members, names, paths.segments(names), strict=True):
        if step in (segment, name) or fnmatchcase(name, step):
            matched = True
            yield Place(parent, *member, ancestors)
    # A property such as Gymnasium's `unwrapped` may be a step on the way.
    if not matched and isinstance(getattr(type(parent), step, None), property):
        yield Place(parent, True, step, getattr(parent, step), ancestors)


def _members(obj: Any) -> Iterator[tuple[bool, Any, Any]]:
    if isinstance(obj, Mapping):
        yield from ((False, key, value) for key, value in obj.items())
    elif isinstance(obj, Sequence) and not isinstance(obj, str | bytes):
        yield from ((False, index, value) for index, value in enumerate(obj))
    for name in class_layout.slots_of(type(obj)):
        if hasattr(obj, name):
            yield True, name, getattr(obj, name)
    yield from ((True, name, value) for name, value in getattr(obj, "__dict__", {}).items())
