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

from simsnap.formats import Member, binary, files, storage
from simsnap.formats.places import LocalPlace, Place, place_at
from simsnap.manager.directory import CHECKPOINT, is_reserved, read_members
from simsnap.manager.locks import LOCK_CONTENT, LOCK_NAME
from simsnap.model.errors import SnapshotError, StorageError
from simsnap.targets import TARGET_SUFFIXES

_START_BYTES = 1 << 16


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


def check_page(path: storage.FilePath) -> None:
    """Raise unless a page can be written at `path` without destroying anything."""
    _check_local(Path(path), Kind.PAGE, str(path))


def check_snapshots(destination: str, source: str, members: Sequence[Member]) -> None:
    """Like `check_page`, for writing these members of `source`."""
    kind = Kind.JSON if files.names_json(destination) else Kind.BINARY
    place = place_at(destination)
    if not isinstance(place, LocalPlace):
        directory, _, name = destination.rpartition("/")
        if place.is_file() and _check_start(place, name, kind, destination):
            _check_snapshots_kept(destination, place_at(f"{directory}/"), name, members)
    elif _check_local(Path(place.path), kind, destination):
        real, origin = Path(place.path).resolve(), Path(str(place_at(source)))
        if origin.exists() and real.samefile(origin):
            # In place, as to compress it, and with all that it holds.
            if len(members) < len(read_members(source)):
                _refuse("is the source, and would lose its other snapshots", destination)
        elif origin.exists() and real.parent.samefile(origin) and CHECKPOINT.fullmatch(real.name):
            _refuse("is one of the source's checkpoints", destination)
        else:
            _check_snapshots_kept(destination, place_at(real.parent), real.name, members)


def check_directory(where: storage.FilePath) -> None:
    """Raise unless `--dir` is a directory, or can become one."""
    place = place_at(where, absolute=True)
    if isinstance(place, LocalPlace):
        path = Path(place.path)
        nearest = next((each for each in (path, *path.parents) if os.path.lexists(each)), None)
        obstacle = None if nearest is None or nearest.is_dir() else str(nearest)
    else:
        obstacle = str(place) if place.is_file() else None
        # Behind a URL, the lock is a file that is written and then deleted.
        if not obstacle and not LOCK_CONTENT.fullmatch((place / LOCK_NAME).read_note()):
            _refuse("is another program's lock", str(place / LOCK_NAME))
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
        is_earlier = _check_start(place_at(real), real.name, kind, shown)
        # Files are replaced by renaming, which their own permissions would not stop.
        if not (real.stat().st_mode & 0o222 and os.access(real, os.W_OK)):
            _refuse("is write-protected", shown)
    return is_earlier


def _check_start(place: Place, name: str, kind: Kind, shown: str) -> bool:
    with place.opener()() as file:
        start = file.read(_START_BYTES)
    # `mktemp` leaves an empty file to write to, but an empty `__init__.py` or pin has a meaning.
    has_meaning = Path(name).suffix.lower() in TARGET_SUFFIXES or is_reserved(name)
    if not start and not has_meaning:
        return False
    found = next((each for each, pattern in _STARTS.items() if pattern.match(start)), None)
    if found is None:
        _refuse(f"is not {kind.value} that simsnap wrote", shown)
    if found is not kind:
        _refuse(f"is {found.value}, not {kind.value}", shown)
    return True


def _check_snapshots_kept(shown: str, folder: Place, name: str, members: Sequence[Member]) -> None:
    if CHECKPOINT.fullmatch(name) and LOCK_NAME in folder.names():
        _refuse("is a checkpoint of a run", shown)
    if len(members) == 1 and (count := len(files.read_group(folder / name))) > 1:
        _refuse(f"is a group of {count:,} snapshots, not a single one", shown)


def _refuse(what: str, shown: str) -> NoReturn:
    raise SnapshotError(f"{what}, so simsnap does not replace it; choose another name", shown)
