"""What the commands that take a group or a manager's directory have in common."""

from __future__ import annotations

import argparse
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from simsnap.manager import DamagedFileWarning, Member, read_members
from simsnap.model.errors import InexactWarning, SnapshotError
from simsnap.model.printable import printable


def add_source(parser: argparse.ArgumentParser) -> None:
    """The arguments that `chosen` reads."""
    parser.add_argument("source", help="a snapshot file, a group, or a manager's directory")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--step", type=int, help="only the snapshot saved last at this step")
    which.add_argument("--id", type=int, help="only the snapshot with this id")


def chosen(
    arguments: argparse.Namespace, *, refuse_damage: bool = False
) -> tuple[Sequence[Member], dict[str, list[str]]]:
    """All the members of the source, or the one that was asked for, and the damage found."""
    with warnings_as_lines() as damage:
        if refuse_damage:
            warnings.simplefilter("error", DamagedFileWarning)
        try:
            members = read_members(arguments.source)
        except DamagedFileWarning as warning:
            raise warning.error from None
    if not members:
        raise SnapshotError("holds no snapshots", arguments.source)
    for key in ("step", "id"):
        wanted = getattr(arguments, key)
        if wanted is None:
            continue
        matching = [member for member in members if getattr(member, key) == wanted]
        if not matching:
            cause = f"has no snapshot with the {key} {wanted}; `simsnap show` lists what it has"
            raise SnapshotError(cause, arguments.source)
        return [max(matching, key=lambda member: member.id)], damage
    return members, damage


@contextmanager
def warnings_as_lines() -> Iterator[dict[str, list[str]]]:
    """Prints warnings without Python's source lines, and ours whatever the filters say.

    Gives what `--json` adds to its answer: the damaged files as `skipped`, if there are any.
    """
    damage: dict[str, list[str]] = {}

    def show(message: Warning | str, *where: object, **more: object) -> None:
        if isinstance(message, DamagedFileWarning):
            damage.setdefault("skipped", []).append(str(message.error))
        print(f"simsnap: warning: {printable(str(message))}", file=sys.stderr)

    with warnings.catch_warnings():
        warnings.simplefilter("always", DamagedFileWarning)
        warnings.simplefilter("always", InexactWarning)
        warnings.showwarning = show
        yield damage
