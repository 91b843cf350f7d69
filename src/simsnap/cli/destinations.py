"""The one rule for where a command may write.

It writes a new file, or over an earlier file that simsnap wrote of the same kind. The contents
decide, not the name, so the rule holds through links and whatever the letter case.
"""

from __future__ import annotations

import enum
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from simsnap.formats import Member, StorageError, binary, files, storage
from simsnap.manager import directory, places
from simsnap.manager.folder import LOCK_NAME, Folder, LocalFolder
from simsnap.model.errors import SnapshotError
from simsnap.targets import TARGET_SUFFIXES

_START_BYTES = 1 << 16
_LEASE = re.compile(rb"([0-9a-f]{32} [0-9.]+)?")


class Kind(enum.Enum):
    """What a command writes."""

    PAGE = "a page"
    BINARY = "a binary snapshot"
    JSON = "a JSON snapshot"


# How each kind starts. Reading cannot tell: nearly any JSON reads as another program's snapshot.
_STARTS = {
    Kind.PAGE: re.compile(
        rb"<!doctype html>.{,1000}?<title>[^<]* \xc2\xb7 simsnap</title>\s*<style>", re.DOTALL
    ),
    Kind.BINARY: re.compile(re.escape(binary.MAGIC)),
    Kind.JSON: re.compile(
        rb'[\s[]*\{\s*"name":\s*"(\\.|[^"\\])*",\s*"classname":\s*"(\\.|[^"\\])*",'
        rb'\s*("escaped":\s*true,\s*)?"simsnap":'
    ),
}


def check_page(path: str | os.PathLike[str]) -> None:
    """Raise unless a page can be written at `path` without destroying anything."""
    _check_local(Path(path), Kind.PAGE, str(path))


def check_snapshots(destination: str, source: str, members: Sequence[Member]) -> None:
    """Like `check_page`, for writing these members of `source`."""
    kind = Kind.JSON if files.names_json(destination) else Kind.BINARY
    folder, name = places.folder_and_name(destination)
    if not isinstance(folder, LocalFolder):
        is_file = not places.is_directory(destination)
        if is_file and _check_start(_remote_start(destination), name, kind, destination):
            _check_snapshots_kept(destination, folder, name, members)
        return
    path = Path(folder.path(name))
    if not _check_local(path, kind, destination):
        return
    source_folder, source_name = places.folder_and_name(source)
    origin = Path(source_folder.path(source_name))
    real = path.resolve()
    if origin.exists() and real.samefile(origin):
        # In place, as to compress it, and with all that it holds.
        if len(members) < len(places.read_members(source)):
            _refuse("is the source, and would lose its other snapshots", destination)
    elif origin.exists() and real.parent.samefile(origin) and directory.is_checkpoint(real.name):
        _refuse("is one of the source's checkpoints", destination)
    else:
        _check_snapshots_kept(destination, LocalFolder(real.parent), real.name, members)


def check_directory(place: str | os.PathLike[str]) -> None:
    """Raise unless `--dir` is a directory, or can become one."""
    folder = places.folder_at(place)
    if isinstance(folder, LocalFolder):
        path = Path(folder.path(""))
        nearest = next((each for each in (path, *path.parents) if os.path.lexists(each)), None)
        obstacle = None if nearest is None or nearest.is_dir() else str(nearest)
    else:
        obstacle = None if places.is_directory(place) else str(place)
        # Behind a URL, the lock is a file that is written and then deleted.
        lock = folder.path(LOCK_NAME)
        if (
            not obstacle
            and LOCK_NAME in folder.names()
            and not _LEASE.fullmatch(_remote_start(lock))
        ):
            _refuse("is another program's lock", lock)
    if obstacle:
        raise SnapshotError(f"--dir needs a directory, and {obstacle} is a file; choose another")


def _check_local(path: Path, kind: Kind, shown: str) -> bool:
    """Whether an earlier file of this kind is there."""
    real = Path(os.path.realpath(path))
    with storage.naming(shown, "write"):
        if not real.parent.is_dir():
            raise StorageError(f"cannot write: there is no directory {real.parent}", shown)
        if not real.exists():
            return False
        if not real.is_file():
            _refuse("is a directory" if real.is_dir() else "is not a regular file", shown)
        with real.open("rb") as file:
            is_earlier = _check_start(file.read(_START_BYTES), real.name, kind, shown)
        # Files are replaced by renaming, which their own permissions would not stop.
        if not (real.stat().st_mode & 0o222 and os.access(real, os.W_OK)):
            _refuse("is write-protected", shown)
    return is_earlier


def _remote_start(url: str) -> bytes:
    import fsspec

    system, key = fsspec.core.url_to_fs(url)
    with storage.naming(url, "read"):
        return bytes(system.head(key, _START_BYTES))


def _check_start(start: bytes, name: str, kind: Kind, shown: str) -> bool:
    # `mktemp` leaves an empty file to write to, but an empty `__init__.py` or pin has a meaning.
    has_meaning = Path(name).suffix.lower() in TARGET_SUFFIXES or directory.is_reserved(name)
    if not start and not has_meaning:
        return False
    found = next((each for each, pattern in _STARTS.items() if pattern.match(start)), None)
    if found is None:
        _refuse(f"is not {kind.value} that simsnap wrote", shown)
    if found is not kind:
        _refuse(f"is {found.value}, not {kind.value}", shown)
    return True


def _check_snapshots_kept(place: str, folder: Folder, name: str, members: Sequence[Member]) -> None:
    if directory.is_checkpoint(name) and LOCK_NAME in folder.names():
        _refuse("is a checkpoint of a run", place)
    if len(members) == 1 and (count := len(folder.read_group(name))) > 1:
        _refuse(f"is a group of {count:,} snapshots, not a single one", place)


def _refuse(what: str, shown: str) -> NoReturn:
    raise SnapshotError(f"{what}, so simsnap does not replace it; choose another name", shown)
