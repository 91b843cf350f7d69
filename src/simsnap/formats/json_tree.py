"""The JSON file, in the shape of SOFA's snapshot proposal. docs/format.md lists our extra keys."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, BinaryIO

from simsnap.formats import json_text, json_values, limits, values
from simsnap.formats.member import Member, facts, member_from, origin_from
from simsnap.formats.plain import integer, keyed, listed, text
from simsnap.formats.storage import naming
from simsnap.model import paths
from simsnap.model.assets import Asset, is_large_asset
from simsnap.model.errors import FormatError, SnapshotError
from simsnap.model.gc_pause import collection_paused
from simsnap.model.snapshot import Snapshot
from simsnap.model.tree import Component, Datum, Link, Node
from simsnap.platform.float_mode import default_float_mode

VERSION = 1
_SURROGATE = re.compile("[\ud800-\udfff]")
_dumps = json.JSONEncoder(check_circular=False).encode


def write(file: BinaryIO, members: Iterable[Member], *, group: bool) -> None:
    """Write the members, one at a time, with each datum on a line of its own."""
    file.write(b"[\n" if group else b"")
    for position, member in enumerate(members):
        file.write(b",\n" if position else b"")
        snapshot = member.snapshot
        root, origin = snapshot.root, snapshot.origin
        try:
            with default_float_mode():
                extra = {"simsnap": {"version": VERSION} | facts(member, origin)}
                file.writelines(map(str.encode, _node_text(root, False, 1, extra)))
        except SnapshotError as error:
            raise values.blame(root, error) from None
    file.write(b"\n]\n" if group else b"\n")
    limits.require(file.tell(), limits.JSON_BYTES, "the size of the JSON text")


def _node_text(node: Node, as_component: bool, depth: int, extra: dict[str, Any]) -> Iterator[str]:
    limits.require(depth, limits.TREE_DEPTH, "the depth of the tree")
    values.check([datum.value for datum in (*node.data, *node.internal)])
    head = _strings({"name": node.name, "classname": node.classname}) | extra
    if isinstance(node, Component) != as_component:
        head["component"] = not as_component
    indent = "\n" + "  " * (2 * depth - 1)
    yield _dumps(head)[:-1]
    leaves: dict[str, Sequence[Datum | Link]]
    leaves = {"data": node.data, "links": node.links, "internal": node.internal}
    for key, entries in leaves.items():
        if entries or key != "internal":
            yield f',{indent}"{key}": ['
            for position, entry in enumerate(entries):
                yield f"{',' if position else ''}{indent}  {_dumps(entry_data(entry))}"
            yield "]"
    below = {"slaves" if as_component else "components": node.components, "children": node.children}
    for key, nodes in below.items():
        if nodes or key != "children" or not as_component:
            yield f',{indent}"{key}": ['
            for position, each in enumerate(nodes):
                yield f"{',' if position else ''}{indent}  "
                yield from _node_text(each, key != "children", depth + 1, {})
            yield "]"
    yield "}"


def entry_data(entry: Datum | Link) -> dict[str, Any]:
    """A datum or a link as a JSON object."""
    string, form = entry.value, "str"
    if isinstance(entry, Datum):
        string, form = json_values.encode(entry.value, entry.type)
    found = _strings({"name": entry.name, "type": entry.type, "value": string})
    if form != "str":
        found["as"] = form
    if is_large_asset(entry):
        found["asset"] = True
    return found


def _strings(strings: dict[str, Any]) -> dict[str, Any]:
    for string in strings.values():
        if type(string) is not str or not string.isascii():
            values.check_names(list(strings.values()))
            if _SURROGATE.search(string):
                escaped = {key: json_values.escape(each) for key, each in strings.items()}
                return escaped | {"escaped": True}
    return strings


@collection_paused()
def read(file: BinaryIO, name: object) -> list[Member]:
    """The members of a file. The text is parsed now; a member's values, when it is asked for."""
    document = json_text.parse(file)
    members = []
    for position, root in enumerate(_objects(document if type(document) is list else [document])):
        found = keyed(root.get("simsnap"))
        version = integer(found.get("version", VERSION))
        if version != VERSION:
            raise FormatError(
                f"is in JSON version {version}, and this simsnap reads {VERSION}; upgrade simsnap"
            )
        members.append(member_from(found, position, partial(_snapshot, root, found, name)))
    return members


@collection_paused()
def _snapshot(root: dict[str, Any], found: dict[str, Any], name: object) -> Snapshot:
    with naming(name, "read"), default_float_mode():
        return Snapshot(_node(root, False, 1), origin_from(found))


def _objects(found: Any) -> list[dict[str, Any]]:
    return [keyed(each) for each in listed(found) if each is not None]


def _node(found: dict[str, Any], as_component: bool, depth: int) -> Node:
    limits.require(depth, limits.TREE_DEPTH, "the depth of the tree")
    name = _string(found, "name")
    try:
        parts = _objects(found.get("components")) + _objects(found.get("slaves"))
        components: Any = tuple([_node(each, True, depth + 1) for each in parts])
        return (Component if found.get("component", as_component) is True else Node)(
            name,
            _string(found, "classname"),
            tuple(map(_datum, _objects(found.get("data")))),
            tuple(map(_link, _objects(found.get("links")))),
            components,
            tuple([_node(each, False, depth + 1) for each in _objects(found.get("children"))]),
            tuple(map(_datum, _objects(found.get("internal")))),
        )
    except FormatError as error:
        here = f"/{paths.segments([name])[0]}" if depth > 1 else ""
        below = error.path or ""
        error.path = here + below if here or below.startswith("/") else f"/{below}"
        raise


def _link(found: dict[str, Any]) -> Link:
    return Link(_string(found, "name"), _string(found, "type"), _string(found, "value"))


def _datum(found: dict[str, Any]) -> Datum:
    name = _string(found, "name")
    try:
        value = json_values.decode(_string(found, "value"), found.get("as", "str"))
        return (Asset if found.get("asset") is True else Datum)(name, _string(found, "type"), value)
    except FormatError as error:
        error.path = f".{paths.segments([name])[0]}"
        raise


def _string(found: dict[str, Any], key: str) -> str:
    string = found.get(key)
    if type(string) is not str:
        string = _in_sofa_syntax(string)
    return json_values.unescape(string) if found.get("escaped") is True else string


def _in_sofa_syntax(found: Any) -> str:
    """The string in whose place someone put another JSON value."""
    if isinstance(found, list):
        return " ".join(map(_in_sofa_syntax, found))
    if isinstance(found, bool):
        return str(int(found))
    return "" if found is None else text(found)
