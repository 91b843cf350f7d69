"""`simsnap show SOURCE [PATH]`."""

from __future__ import annotations

import argparse
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from simsnap.cli.members import add_source, chosen
from simsnap.cli.output import report
from simsnap.formats import Member, json_tree
from simsnap.model import paths
from simsnap.model.errors import SnapshotError
from simsnap.model.snapshot import Snapshot
from simsnap.model.summary import brief
from simsnap.model.tree import Datum, Link, Node
from simsnap.viewer.origin import origin_lines


def configure(parser: argparse.ArgumentParser) -> None:
    add_source(parser)
    parser.add_argument("path", nargs="?", default="/", help="a node, or a value to print in full")
    parser.add_argument("--depth", type=int, default=math.inf, help="print only this many levels")
    parser.add_argument("--internal", action="store_true", help="print internal state too")
    parser.add_argument("--check", action="store_true", help="read all the members, to find damage")


def run(arguments: argparse.Namespace) -> int:
    members, damage = chosen(arguments, refuse_damage=arguments.check)
    if len(members) == 1:
        facts, lines = _one(members[0], arguments)
    elif arguments.path != "/":
        cause = f"holds {len(members)} snapshots; choose one with --step or --id"
        raise SnapshotError(cause, arguments.source)
    else:
        for member in members if arguments.check else ():
            member.load()
        facts, lines = {"members": list(map(_facts, members))}, _table(members)
    report(arguments, facts | damage, lines, indent=1)
    return 0


def _one(member: Member, arguments: argparse.Namespace) -> tuple[dict[str, Any], Iterator[str]]:
    snapshot = member.snapshot
    found = paths.find(snapshot.root, arguments.path)
    if not isinstance(found, Node):
        entry = json_tree.entry_data(found)
        return entry, iter([entry["value"]])
    if not arguments.json:
        return {}, _page(member, snapshot, found, arguments)
    tree = _node_data(found, arguments.depth)
    facts = _facts(member) | asdict(snapshot.origin)
    return facts | {"left_alone": snapshot.left_alone, "tree": tree}, iter(())


def _facts(member: Member) -> dict[str, Any]:
    facts = {
        key: getattr(member, key) for key in ("id", "step", "parent", "label", "tags", "pinned")
    }
    # JSON has no NaN and no infinity.
    metrics = {
        name: each if math.isfinite(each) else str(each) for name, each in member.metrics.items()
    }
    return facts | {"metrics": metrics}


def _notes(member: Member) -> str:
    notes = [repr(member.label)] if member.label else []
    notes += [f"#{tag}" for tag in member.tags]
    notes += [f"{name}={value:g}" for name, value in member.metrics.items()]
    return " ".join(notes + ["(pinned)"] * member.pinned)


def _table(members: Sequence[Member]) -> Iterator[str]:
    yield f"{'step':>10} {'id':>6} {'parent':>6}"
    for member in members:
        parent = "-" if member.parent is None else member.parent
        yield f"{member.step:>10} {member.id:>6} {parent:>6}  {_notes(member)}".rstrip()
    yield f"{len(members):,} snapshots; see one with --step or --id"


def _page(
    member: Member, snapshot: Snapshot, top: Node, arguments: argparse.Namespace
) -> Iterator[str]:
    yield from _node_lines(top, "", arguments.depth, arguments.internal)
    # Below the tree, where it stays in sight however long that is.
    yield ""
    if member.step or _notes(member):
        yield f"step {member.step} {_notes(member)}".rstrip()
    yield from origin_lines(snapshot.origin)
    for path, classname in snapshot.left_alone.items():
        yield f"left alone: {path} ({classname})"


def _node_lines(node: Node, indent: str, depth: float, internal: bool) -> Iterator[str]:
    yield f"{indent}{node.name or '/'} ({node.classname})"
    indent += "  "
    for datum in node.data:
        yield f"{indent}.{datum.name}: {datum.type} = {brief(datum.value)}"
    for link in node.links:
        yield f"{indent}.{link.name} -> {link.value}"
    if internal:
        for datum in node.internal:
            yield f"{indent}.{datum.name} (internal): {datum.type} = {brief(datum.value)}"
    elif node.internal:
        yield f"{indent}[{len(node.internal):,} internal; see --internal]"
    below = node.components + node.children
    if depth > 0:
        for each in below:
            yield from _node_lines(each, indent, depth - 1, internal)
    elif below:
        yield f"{indent}[{len(below):,} below; see --depth]"


def _node_data(node: Node, depth: float) -> dict[str, Any]:
    data: dict[str, Any] = {"name": node.name, "classname": node.classname}
    for key in ("data", "links", "internal"):
        data[key] = list(map(_entry_data, getattr(node, key)))
    for key in ("components", "children") if depth > 0 else ():
        data[key] = [_node_data(each, depth - 1) for each in getattr(node, key)]
    return data


def _entry_data(entry: Datum | Link) -> dict[str, str]:
    shown = entry.value if isinstance(entry, Link) else brief(entry.value)
    return {"name": entry.name, "type": entry.type, "summary": shown}
