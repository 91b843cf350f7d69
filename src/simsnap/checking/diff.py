"""The differences between two snapshots."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from simsnap.checking.compare import compare_values
from simsnap.checking.difference import Difference
from simsnap.model import assets, paths
from simsnap.model.errors import SnapshotError
from simsnap.model.snapshot import Snapshot
from simsnap.model.tree import Datum, Link, Node


def diff(
    a: Snapshot,
    b: Snapshot,
    *,
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
    tolerance: float | None = None,
) -> list[Difference]:
    """List the paths at which two snapshots differ.

    Equal means equal bytes, internal state included: `0.0` differs from `-0.0`.

    Args:
        a: The first snapshot.
        b: The second.
        include: Compare only these paths and what is below them. `*` stands for any text.
        exclude: Leave out these paths and what is below them.
        tolerance: Numbers that are at most this far apart count as equal.

    Returns:
        The differences, parents first. The list is empty if there is none.

    Raises:
        SnapshotError: `a` or `b` is not a snapshot, or `tolerance` is negative.

    Examples:
        >>> import simsnap
        >>> [found] = simsnap.diff(simsnap.save({"x": 1, "y": 2}), simsnap.save({"x": 1, "y": 5}))
        >>> print(found)
        changed /.y: 2 -> 5, error 3
    """
    for each in (a, b):
        if not isinstance(each, Snapshot):
            raise SnapshotError(
                f"diff compares snapshots, not a {type(each).__name__}; "
                "get one from simsnap.save or simsnap.read"
            )
    if tolerance is not None and not tolerance >= 0:
        raise SnapshotError(f"the tolerance must be zero or more, not {tolerance}")
    included, excluded = PathFilter(include), PathFilter(exclude)

    def wanted(path: str) -> bool:
        return (not included or included.covers(path)) and not excluded.covers(path)

    found: list[Difference] = []
    pending: list[tuple[str, Node | None, Node | None]] = [
        ("/", *assets.comparable(a.root, b.root))
    ]
    while pending:
        path, old, new = pending.pop()
        if old is new or excluded.covers(path):
            continue
        if not (old and new) and wanted(path):
            found.append(Difference(path, "removed" if old else "added", old, new))
            continue
        leaves = [paths.leaves(node) if node else {} for node in (old, new)]
        branches = [paths.branches(node) if node else {} for node in (old, new)]
        if old and new and wanted(path):
            if old.classname != new.classname:
                found.append(Difference(path, "changed", old.classname, new.classname, "class"))
            found += [*_reordered(path, *leaves), *_reordered(path, *branches)]
        for name, first, second in _paired(*leaves):
            if wanted(leaf := f"{path}.{name}"):
                found += filter(None, [_compare_leaves(leaf, first, second, tolerance)])
        pending += [(paths.join(path, name), x, y) for name, x, y in _paired(*branches)][::-1]
    return found


class PathFilter:
    """Paths with wildcards. As when a path is looked up, `/` and `.` stand for each other."""

    def __init__(self, patterns: Iterable[str]) -> None:
        patterns = [patterns] if isinstance(patterns, str) else patterns
        self._patterns = [_compiled(pattern) for pattern in patterns]

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def covers(self, path: str) -> bool:
        """Whether a pattern names `path`, or something above it."""
        return any(pattern.match(_plain(path)) for pattern in self._patterns)


def _plain(path: str) -> str:
    path = path.replace("%2E", ".").replace("%2F", "/").replace(".", "/")
    return "".join(f"{segment}/" for segment in path.split("/") if segment)


def _compiled(pattern: str) -> re.Pattern[str]:
    first, *rest = map(re.escape, _plain(pattern).split("*"))
    if first == "" and rest and rest[0].startswith("/"):
        rest[0] = f"(?:^|/){rest[0][1:]}"  # `*.time` also names the root's own `time`.
    return re.compile(first + "".join(f"(?>.*?{part})" for part in rest), re.DOTALL)


def _paired(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    return ((name, old.get(name), new.get(name)) for name in {**old, **new})


def _reordered(path: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[Difference]:
    """Order is state: loops over a dict or over an engine's bodies follow it."""
    before = [name for name in old if name in new]
    after = [name for name in new if name in old]
    if before != after:
        start = next(index for index, name in enumerate(before) if name != after[index])
        yield Difference(path, "changed", tuple(before[start:]), tuple(after[start:]), "order")


def _compare_leaves(
    path: str, old: Datum | Link | None, new: Datum | Link | None, tolerance: float | None
) -> Difference | None:
    if old is None:
        return Difference(path, "added", b=new and new.value)
    if new is None:
        return Difference(path, "removed", a=old.value)
    difference = compare_values(path, old.value, new.value, tolerance)
    if difference is None and _type_name(old) != _type_name(new):
        return Difference(path, "changed", _type_name(old), _type_name(new), "type")
    return difference


def _type_name(leaf: Datum | Link) -> str:
    return f"link {leaf.type}" if isinstance(leaf, Link) else leaf.type
