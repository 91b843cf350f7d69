"""Gives each generator in a simulation a fresh stream, for `restore(..., seed=)`."""

from __future__ import annotations

import collections
import copy
import functools
import hashlib
import numbers
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

from simsnap.capture._native import Capture, Kind
from simsnap.capture.class_layout import is_frozen
from simsnap.capture.error_paths import located
from simsnap.capture.object_graph import ATTRIBUTES, Entry, Member, ObjectGraph
from simsnap.model.errors import SnapshotError, UnsupportedError

import numpy as np


class Generator(NamedTuple):
    """An object whose adapter can seed it, or can make a seeded one to replace it."""

    path: str
    #: The path as numbers, which are the same in every process.
    key: tuple[int, ...]
    obj: Any
    reseed: Callable[..., Any]
    #: Where to find the places that hold it, if it is to be replaced.
    graph: ObjectGraph | None


def check_seed(seed: Any) -> int:
    """The user's seed as a plain integer."""
    if isinstance(seed, bool) or not isinstance(seed, numbers.Integral) or seed < 0:
        raise SnapshotError(f"seed must be a whole number of at least 0, not {seed!r}")
    return int(seed)


def generators_in(capture: Capture) -> list[Generator]:
    """In the order of the walk."""
    graph, found = ObjectGraph(capture, complete=False), []
    for entry in (each for each in graph.placed() if each.adapted):
        for method, holders in (("reseed", None), ("reseeded", graph)):
            if reseed := entry.rule.overridden(method):
                found.append(Generator(entry.path, _key(entry.path), entry.obj, reseed, holders))
    return found


def reseed(generators: list[Generator], seed: int) -> None:
    """Each stream depends only on `seed` and on the generator's path."""
    replaced: dict[Entry, Any] = {}
    for each in generators:
        stream = functools.partial(np.random.SeedSequence, seed, spawn_key=each.key)
        try:
            if each.graph is None:
                each.reseed(each.obj, stream())
            elif (value := each.reseed(each.obj, stream, each.path)) is not each.obj:
                _replace(each.graph, each.graph.by_id[id(each.obj)], value, replaced)
        except Exception as error:
            raise located(error, each.path, "seeding")  # noqa: B904


def _replace(graph: ObjectGraph, entry: Entry, value: Any, replaced: dict[Entry, Any]) -> None:
    """Put `value` wherever the entry stands. A holder that cannot change is replaced in turn."""
    if entry is graph.root:
        raise UnsupportedError("a seed cannot change this in place; hold it in a dict or an object")
    replaced[entry] = value
    for holder, member in graph.places[entry]:
        obj = replaced.get(holder, holder.obj)
        if holder.rule.kind == Kind.TUPLE and member.group != ATTRIBUTES:
            items = (*obj[: member.key], value, *obj[member.key + 1 :])
            _replace(graph, holder, tuple.__new__(type(obj), items), replaced)
        elif is_frozen(type(obj)) and holder is not graph.root and holder not in replaced:
            _set(obj := copy.copy(obj), member, value)
            _replace(graph, holder, obj, replaced)
        else:
            _set(obj, member, value)


def _set(holder: Any, member: Member, value: Any) -> None:
    if member.group == ATTRIBUTES:
        object.__setattr__(holder, member.key, value)
    elif isinstance(holder, dict | list | collections.deque):
        holder[member.key] = value
    else:
        raise UnsupportedError(f"a seed cannot replace what a {type(holder).__name__} holds")


def _key(path: str) -> tuple[int, ...]:
    return struct.unpack_from("<4I", hashlib.sha256(path.encode(errors="surrogatepass")).digest())
