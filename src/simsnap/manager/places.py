"""Paths and URLs, of directories and of files."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from simsnap.formats import Member, read_group
from simsnap.formats.files import FilePath
from simsnap.manager import lineage
from simsnap.manager.directory import DirectoryStore
from simsnap.manager.folder import Folder, LocalFolder
from simsnap.manager.remote import RemoteFolder

_URL = re.compile(r"([\w+.-]+::)*[\w+.-]+://")


def _local_path(place: FilePath) -> str | None:
    path = os.fspath(place).removeprefix("file://")
    return None if _URL.match(path) else path


def folder_at(place: FilePath) -> Folder:
    """The directory at a path or URL."""
    path = _local_path(place)
    return RemoteFolder(os.fspath(place)) if path is None else LocalFolder(path)


def folder_and_name(place: FilePath) -> tuple[Folder, str]:
    """The directory of a file, and its name there."""
    directory, slash, name = os.fspath(place).rpartition("/")
    return folder_at(directory + slash), name


def is_directory(place: FilePath) -> bool:
    """Whether a path or URL is to be read as a manager's directory."""
    path = _local_path(place)
    return not RemoteFolder(os.fspath(place)).is_file() if path is None else os.path.isdir(path)


def read_members(place: FilePath) -> Sequence[Member]:
    """The snapshots in a file, a group or a manager's directory. A writer is not disturbed."""
    if is_directory(place):
        return lineage.listing(DirectoryStore(folder_at(place)).members())
    if (path := _local_path(place)) is not None:
        return read_group(path)
    folder, name = folder_and_name(place)
    return folder.read_group(name)
