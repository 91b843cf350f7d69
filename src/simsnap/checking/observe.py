"""Freezes what a step returns, so that it can be compared later and in another process."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from simsnap.capture.constants import is_scalar_class
from simsnap.checking.compare import compare_values
from simsnap.checking.difference import Difference
from simsnap.model import paths
from simsnap.model.errors import SnapshotError
from simsnap.model.snapshot import Snapshot

import numpy as np

Observation = dict[str, Any]
_DEEPEST = 32


def observe(result: Any) -> Observation:
    """Copies of the numbers, strings and arrays in a step's result, by where they are in it."""
    return dict(_leaves(result, "result", 0))


def observe_tree(snap: Snapshot) -> Observation:
    """The data of a snapshot, for a step that returns nothing that changes."""
    return {
        f"{path}.{datum.name}": datum.value
        for path, node in paths.walk(snap.root)
        for datum in node.data
    }


def differences(expected: Observation, found: Observation) -> list[Difference]:
    """Where two observations do not have equal bytes."""
    result = []
    for name in {**expected, **found}:
        if name not in found:
            result.append(Difference(name, "removed", a=expected[name]))
        elif name not in expected:
            result.append(Difference(name, "added", b=found[name]))
        elif difference := compare_values(name, expected[name], found[name]):
            result.append(difference)
    return result


def _leaves(value: Any, name: str, depth: int) -> Iterator[tuple[str, Any]]:
    if is_scalar_class(type(value)):
        yield name, value
    elif isinstance(value, enum.Enum):
        yield name, str(value)
    elif isinstance(value, int | float):
        yield name, int(value) if isinstance(value, int) else float(value)
    elif hasattr(value, "__array__") and (array := np.array(np.asarray(value))).dtype != object:
        yield name, array
    elif isinstance(value, list | tuple) and all(is_scalar_class(type(each)) for each in value):
        yield name, tuple(value)
    elif depth > _DEEPEST:
        raise SnapshotError(f"a step's result nests more than {_DEEPEST} deep", name)
    else:
        for suffix, part in _parts(value, name):
            yield from _leaves(part, name + suffix, depth + 1)


def _parts(value: Any, name: str) -> Iterable[tuple[str, Any]]:
    if isinstance(value, Mapping):
        return ((f"[{key!r}]", part) for key, part in value.items())
    if isinstance(value, set | frozenset):
        return [("", tuple(sorted(map(repr, value))))]
    if isinstance(value, bytearray | memoryview):
        return [("", bytes(value))]
    if isinstance(value, str):
        return [("", str(value))]
    if dataclasses.is_dataclass(value):
        return ((f".{each.name}", getattr(value, each.name)) for each in dataclasses.fields(value))
    if isinstance(value, Iterable) or hasattr(value, "__len__"):
        return ((f"[{index}]", part) for index, part in enumerate(value))
    if hasattr(value, "__dict__"):
        return ((f".{key}", part) for key, part in vars(value).items())
    raise SnapshotError(
        f"a {type(value).__name__} cannot be compared; have `step` return numbers and arrays", name
    )
