"""Finds the places in a live simulation that `exclude=` names."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from simsnap.capture import class_layout
from simsnap.capture.object_graph import key_name
from simsnap.model import paths
from simsnap.model.errors import PathError


class Place(NamedTuple):
    """An attribute, key or index of `parent`, and the objects on the way to it."""

    parent: Any
    is_attribute: bool
    key: Any
    value: Any
    ancestors: tuple[int, ...]


class Exclusions(NamedTuple):
    """What `exclude=` comes to in one live simulation."""

    places: list[Place]
    classes: tuple[type, ...]


NOTHING = Exclusions([], ())


def as_tuple(exclude: str | type | Iterable[str | type]) -> tuple[str | type, ...]:
    """What a user gave as `exclude=`, who may give one path or class without a list around it."""
    return (exclude,) if isinstance(exclude, str | type) else tuple(exclude)


def find(sim: Any, exclude: Sequence[str | type], *, must_exist: bool) -> Exclusions:
    """The places and classes that `exclude` names."""
    classes = tuple(each for each in exclude if isinstance(each, type))
    if issubclass(type(sim), classes):
        raise PathError(f"the whole simulation, a {type(sim).__name__}, cannot be excluded", "/")
    patterns = [each for each in exclude if not isinstance(each, type)]
    return Exclusions(_places(sim, patterns, must_exist), classes)


def find_again(sim: Any, exclude: Sequence[str | type]) -> Exclusions:
    """As `find`, at a restore, when some of the places may be gone."""
    return find(sim, exclude, must_exist=False) if exclude else NOTHING


def _places(sim: Any, patterns: Iterable[str], must_exist: bool) -> list[Place]:
    """Where each path leads. `*` and `?` match within one name."""
    found = []
    for pattern in patterns:
        if not isinstance(pattern, str):
            raise PathError(
                f"exclude takes classes and paths such as '/logger', not a {type(pattern).__name__}"
            )
        steps = [step for step in re.split(r"[/.]", pattern) if step]
        if not steps:
            raise PathError("the whole simulation cannot be excluded", pattern)
        reached = [Place(None, False, None, sim, ())]
        for step in steps:
            reached = [below for place in reached for below in _below(place, step)]
            if not reached and must_exist and "*" not in pattern:
                raise PathError(f"cannot be excluded: the simulation has no {step!r} here", pattern)
        found += reached
    return found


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
