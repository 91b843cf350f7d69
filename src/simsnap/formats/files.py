"""Chooses the format: by name to write, by content to read."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import BinaryIO

from simsnap.formats import binary, json_tree, storage
from simsnap.formats.member import Member
from simsnap.model.errors import FormatError, SnapshotError
from simsnap.model.snapshot import Snapshot

FilePath = str | os.PathLike[str]


def write(snapshot: Snapshot, path: FilePath, *, compress: bool = False, sync: bool = True) -> None:
    """Write a file, whole or not at all: JSON if the name ends in `.json`, else binary."""
    with storage.replacing(path, sync=sync) as file:
        write_members(file, path, [Member(lambda: snapshot)], group=False, compress=compress)


def write_group(members: Iterable[Member], path: FilePath, *, compress: bool = False) -> None:
    """Like `write`, for many snapshots. Only one of them is in memory at a time."""
    with storage.replacing(path) as file:
        write_members(file, path, members, group=True, compress=compress)


def write_members(
    file: BinaryIO, name: FilePath, members: Iterable[Member], *, group: bool, compress: bool
) -> None:
    """Write a group, or one snapshot with its step and label, in the format that `name` says."""
    if not names_json(name):
        binary.write(file, members, group=group, compress=compress)
    elif compress:
        raise SnapshotError("JSON is not compressed; write a .simsnap file instead", str(name))
    else:
        json_tree.write(file, members, group=group)


def names_json(name: FilePath) -> bool:
    """Whether a file of this name is to be written as JSON."""
    return os.fspath(name).lower().endswith(".json")


def dumps(snapshot: Snapshot) -> bytes:
    """The binary file, in memory."""
    file = io.BytesIO()
    binary.write(file, [Member(lambda: snapshot)], group=False, compress=False)
    return file.getvalue()


def read(path: FilePath) -> Snapshot:
    """The snapshot in a file of either format, checked in full."""
    return only(read_group(path), path).snapshot


def loads(data: bytes) -> Snapshot:
    """Like `read`, from memory."""
    name = "<bytes>"
    return only(members_in(storage.opener(name, lambda: io.BytesIO(data)), name), name).snapshot


def read_group(path: FilePath) -> Sequence[Member]:
    """The members of a file, each read when asked for. A single snapshot is a group of one."""
    return members_in(storage.file_opener(path), path)


def members_in(open_file: storage.Opener, name: object) -> Sequence[Member]:
    """Like `read_group`, for a file anywhere."""
    with open_file() as file:
        members = binary.read(file, open_file) if is_binary(file) else json_tree.read(file, name)
        return _with_distinct_ids(members)


def _with_distinct_ids(members: list[Member]) -> list[Member]:
    if len({member.id for member in members}) == len(members):
        return members
    # Someone pasted single files into one array.
    return [
        replace(member, id=position, parent=None, ancestry=())
        for position, member in enumerate(members)
    ]


def is_binary(file: BinaryIO) -> bool:
    """Whether a file, just opened, is in the binary format or is the stump of such a file."""
    start = file.read(len(binary.MAGIC))
    return bool(start) and binary.MAGIC[:5].startswith(start[:5])


def only(members: Sequence[Member], name: object) -> Member:
    """The member of a file that should have just one."""
    if len(members) != 1:
        raise FormatError(
            f"is a group of {len(members)} snapshots; open it with SnapshotManager.read_group, "
            "or take one out with `simsnap convert --step`",
            str(name),
        )
    return members[0]
