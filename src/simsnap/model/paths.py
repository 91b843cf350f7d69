"""Paths in the tree: `/node/component.datum`.

In a name, `%`, `/`, `.` and `#` are percent-encoded. The second of two equal names is `name#2`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from simsnap.model.errors import PathError
from simsnap.model.tree import Datum, Link, Node

_ESCAPES = str.maketrans({"%": "%25", "/": "%2F", ".": "%2E", "#": "%23"})
_ESCAPED = re.compile("[%/.#]")


def segments(names: Iterable[str]) -> list[str]:
    """The names of siblings as they stand in paths: escaped, and no two alike."""
    names = list(names)
    if all(names) and len(set(names)) == len(names) and not _ESCAPED.search("".join(names)):
        return names
    seen: dict[str, int] = {}
    result = []
    for name in names:
        count = seen[name] = seen.get(name, 0) + 1
        segment = name.translate(_ESCAPES) or "%"
        result.append(segment if count == 1 else f"{segment}#{count}")
    return result


def join(path: str, segment: str) -> str:
    """The path of a child or component."""
    return f"{path.rstrip('/')}/{segment}"


def branches(node: Node) -> dict[str, Node]:
    """A node's components and children, by path segment."""
    below = node.components + node.children
    return dict(zip(segments(each.name for each in below), below, strict=True))


def leaves(node: Node) -> dict[str, Datum | Link]:
    """A node's data, links and internal state, by path segment."""
    entries: tuple[Datum | Link, ...] = (*node.data, *node.links, *node.internal)
    return dict(zip(segments(each.name for each in entries), entries, strict=True))


def walk(root: Node) -> Iterator[tuple[str, Node]]:
    """Every node and component with its path, parents first."""
    pending = [("/", root)]
    while pending:
        path, node = pending.pop()
        yield path, node
        pending.extend((join(path, name), each) for name, each in reversed(branches(node).items()))


def find(root: Node, path: str) -> Node | Datum | Link:
    """What `path` names. Where nothing else fits, `/` and `.` stand for each other."""
    found: Node | Datum | Link = root
    rest = path if path.startswith(("/", ".")) else f"/{path}"
    while rest.strip("/"):
        wants_leaf = rest.lstrip("/").startswith(".")
        rest = rest.lstrip("/").removeprefix(".")
        step = _step(found, rest, wants_leaf) if isinstance(found, Node) else None
        if step is None:
            raise PathError(f"{found.name or '/'!r} has no {rest!r}{_choices(found)}", path)
        found, rest = step
    return found


def _step(node: Node, rest: str, wants_leaf: bool) -> tuple[Node | Datum | Link, str] | None:
    tables = (leaves(node), branches(node))
    ends = [index for index, letter in enumerate(rest + "/") if letter in "/."]
    # Longer heads let a name be typed with its dots and slashes unescaped.
    for end in ends:
        for table in tables if wants_leaf else tables[::-1]:
            for head in (rest[:end], rest[:end].translate(_ESCAPES)):
                if head in table:
                    return table[head], rest[end:]
    return None


def _choices(found: Node | Datum | Link) -> str:
    names = [*leaves(found), *branches(found)] if isinstance(found, Node) else []
    if not names:
        return ""
    return f"; it has {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}"
