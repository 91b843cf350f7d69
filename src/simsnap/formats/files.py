"""Chooses the format: by name to write, by content to read."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, BinaryIO

from simsnap.formats import binary, json_tree, storage
from simsnap.formats.member import Member
from simsnap.formats.packs import PackReader
from simsnap.formats.places import Place, place_at
from simsnap.formats.storage import FilePath
from simsnap.model.assets import leave_out
from simsnap.model.errors import FormatError, SnapshotError
from simsnap.model.snapshot import Snapshot
from simsnap.model.tree import Node


def write(
    snapshot: Snapshot,
    path: FilePath,
    *,
    compress: bool = False,
    sync: bool = True,
    assets: bool = True,
) -> None:
    """Does the work of `Snapshot.write`."""
    member = Member(lambda: snapshot)
    write_file(path, [member], group=False, compress=compress, sync=sync, assets=assets)


def write_group(members: Iterable[Member], path: FilePath, *, compress: bool = False) -> None:
    """Like `write`, for many snapshots. Only one of them is in memory at a time."""
    write_file(path, members, group=True, compress=compress)


def write_file(
    path: FilePath | Place,
    members: Iterable[Member],
    *,
    sync: bool = True,
    assets: bool = True,
    **options: Any,
) -> None:
    """`write_members` to a path or URL, whole or not at all."""
    place = place_at(path)
    if not assets:
        lean = partial(_without_assets, is_json=names_json(str(place)))
        members = (replace(member, load=partial(lean, member)) for member in members)
    with place.replacing(sync=sync) as file:
        write_members(file, str(place), members, **options)


def _without_assets(member: Member, is_json: bool) -> Snapshot:
    root, origin = member.snapshot._decoded(for_file=not is_json)
    return Snapshot(leave_out(root), origin)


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
    """Read a snapshot from a file, and check all of it. Reading runs no code from the file.

    Args:
        path: The path or fsspec URL of a file. Its content tells the format, not its name.

    Returns:
        The snapshot, for `simsnap.restore` or to look at.

    Raises:
        StorageError: The file cannot be read.
        FormatError: It is damaged, is no snapshot, or is a group of several.

    Examples:
        >>> import simsnap, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     simsnap.save({"score": 3}).write(f"{folder}/run.simsnap")
        ...     simsnap.read(f"{folder}/run.simsnap")["/.score"]
        3
    """
    return read_whole(place_at(path))


def read_whole(place: Place, spare: Node | None = None) -> Snapshot:
    """Like `read`. What is damaged in a shared directory is taken from `spare` if it is there."""
    return only(members_in(place.opener(whole=True), place, spare), place).snapshot


def loads(data: bytes) -> Snapshot:
    """Like `read`, from memory."""
    name = "<bytes>"
    return only(members_in(storage.opener(name, lambda: io.BytesIO(data)), name), name).snapshot


def read_group(path: FilePath | Place) -> Sequence[Member]:
    """The members of a file, each read when asked for. A single snapshot is a group of one."""
    place = place_at(path)
    return members_in(place.opener(), place)


def members_in(
    open_file: storage.Opener, name: Place | str, spare: Node | None = None
) -> Sequence[Member]:
    """Like `read_group`, for a file anywhere."""
    packs = partial(PackReader, name if isinstance(name, Place) else None, spare)
    with open_file() as file:
        # A stump of a binary file counts as one, so that its error says that it is cut short.
        start = file.read(len(binary.MAGIC))[:5]
        is_binary = start and binary.MAGIC.startswith(start)
        members = binary.read(file, open_file, packs) if is_binary else json_tree.read(file, name)
    if len({member.id for member in members}) == len(members):
        return members
    # Someone pasted single files into one array.
    return [
        replace(member, id=position, parent=None, ancestry=())
        for position, member in enumerate(members)
    ]


def only(members: Sequence[Member], name: object) -> Member:
    """The member of a file that should have just one."""
    if len(members) != 1:
        raise FormatError(
            f"is a group of {len(members)} snapshots; open it with SnapshotManager.read_group, "
            "or take one out with `simsnap convert --step`",
            str(name),
        )
    return members[0]
