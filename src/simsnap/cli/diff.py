"""`simsnap diff A B`."""

from __future__ import annotations

import argparse
import json
import sys

from simsnap.checking.diff import PathFilter, diff
from simsnap.formats import read
from simsnap.model import paths
from simsnap.model.errors import SnapshotError
from simsnap.model.printable import printable
from simsnap.model.snapshot import Origin, Snapshot


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", help="a snapshot file")
    parser.add_argument("b", help="another, in either format")
    for option, purpose in (("include", "compare only"), ("exclude", "do not compare")):
        parser.add_argument(
            f"--{option}",
            action="append",
            default=[],
            metavar="PATH",
            help=f"{purpose} this path and what is below it; * is any text; may be repeated",
        )
    parser.add_argument(
        "--tolerance", type=float, metavar="ERROR", help="ignore absolute errors up to this"
    )


def run(arguments: argparse.Namespace) -> int:
    a, b = read(arguments.a), read(arguments.b)
    for pattern in arguments.include:
        # A mistyped path must not pass for "no differences".
        if not any(_holds(snapshot, PathFilter(pattern)) for snapshot in (a, b)):
            raise SnapshotError("--include matches nothing in either snapshot", pattern)
    differences = diff(
        a, b, include=arguments.include, exclude=arguments.exclude, tolerance=arguments.tolerance
    )
    if (first := _described(a.origin, b.origin)) != (second := _described(b.origin, a.origin)):
        print(f"note: taken on {first} and on {second}", file=sys.stderr)
    if arguments.json:
        listed = [difference.to_json() for difference in differences]
        print(json.dumps({"same": not differences, "differences": listed}, indent=2))
    else:
        for difference in differences:
            print(difference)
        print(f"{len(differences) or 'no'} difference{'s' * (len(differences) != 1)}")
    return 1 if differences else 0


def _holds(snapshot: Snapshot, wanted: PathFilter) -> bool:
    return any(
        wanted.covers(path) or any(wanted.covers(f"{path}.{name}") for name in paths.leaves(node))
        for path, node in paths.walk(snapshot.root)
    )


def _described(origin: Origin, other: Origin) -> str:
    """Libraries and features are given only where both files record them, and differently."""
    parts = [origin.platform, origin.float_mode]
    parts += (f"{engine.name} {engine.version}" for engine in origin.engines)
    for name, own, theirs in (
        ("Python", origin.python, other.python),
        ("NumPy", origin.numpy, other.numpy),
        ("C library", origin.libc, other.libc),
    ):
        if own and theirs and own != theirs:
            parts.append(f"{name} {own}")
    if other.cpu:
        parts += sorted(set(origin.cpu.split()) - set(other.cpu.split()))
    facts = ", ".join(filter(None, parts))
    return f"({printable(facts) or 'unknown'})"
