"""The paths that users give to a Data, as the bridge and the tree spell them."""

from __future__ import annotations

import functools
import operator
import re
from urllib.parse import unquote

from simsnap.engines.sofa import wire
from simsnap.model import paths
from simsnap.model.errors import PathError


@functools.lru_cache(maxsize=1024)
def owner_of(path: str) -> str:
    """The path, as the tree spells it, of the object that has the Data at `path`."""
    parts = address_of(path)[1:-2]
    names = [paths.segments([str(name)])[0] for name in parts[::2]]
    ranks = ["" if rank == 1 else f"#{rank!r}" for rank in parts[1::2]]
    return "/" + "/".join(map(operator.add, names, ranks))


@functools.lru_cache(maxsize=1024)
def address_of(path: str) -> tuple[wire.Part, ...]:
    """A path as the bridge takes it: a count, then each name with its rank among equals."""
    owner, dot, data = path.removeprefix("@").rpartition(".")
    if not dot or "/" in data:
        raise PathError("a Data's path looks like /node/component.data", path)
    segments = [*filter(None, owner.split("/")), data]
    parts: list[wire.Part] = [len(segments)]
    for segment in segments:
        ranked = re.fullmatch(r"(.*)#([0-9]{1,9})", segment)
        name = ranked[1] if ranked else segment
        parts += ["" if name == "%" else unquote(name), int(ranked[2]) if ranked else 1]
    return tuple(parts)
