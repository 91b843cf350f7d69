"""The snapshot: a tree, and where it was taken."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

from simsnap.model import paths
from simsnap.model.tree import EXCLUDED, LEFT_ALONE, Node


@dataclass(frozen=True, slots=True)
class Engine:
    """An engine in a snapshot.

    `method` is how a file restores it: `fields` or `replay`. `tier` is how simsnap reached its
    state: `native` or `public`, and empty in a file that does not say.
    """

    name: str
    version: str
    precision: str = "double"
    method: str = "fields"
    tier: str = ""


@dataclass(frozen=True, slots=True)
class Origin:
    """What has to be the same for a restore to be exact. Empty where a file does not say."""

    platform: str = ""
    float_mode: str = ""
    engines: tuple[Engine, ...] = ()
    python: str = ""
    numpy: str = ""
    #: The C library and its version.
    libc: str = ""
    #: The processor's features, separated by spaces.
    cpu: str = ""


class Snapshot:
    """The state of a simulation at one moment. It never changes."""

    __slots__ = ("__weakref__", "_contents")

    def __init__(self, root: Node, origin: Origin) -> None:
        self._contents = (root, origin)

    def _decoded(self, *, for_file: bool = False) -> tuple[Node, Origin]:
        """With `for_file`, a datum's value may be an `UnreadArray`."""
        return self._contents

    @property
    def root(self) -> Node:
        """The top node of the tree."""
        return self._decoded()[0]

    @property
    def origin(self) -> Origin:
        """The platform, floating-point mode, engines and libraries that it was taken on."""
        return self._decoded()[1]

    @property
    def left_alone(self) -> dict[str, str]:
        """The paths that a restore does not touch, each with the class found there."""
        return {
            f"{path}.{name}": entry.value
            for path, node in paths.walk(self.root)
            for name, entry in paths.leaves(node).items()
            if entry.type in (LEFT_ALONE, EXCLUDED)
        }

    def __getitem__(self, path: str) -> Any:
        """The value of the datum or link at `path`, or the node there."""
        found = paths.find(self.root, path)
        return found if isinstance(found, Node) else found.value

    def __contains__(self, path: str) -> bool:
        try:
            paths.find(self.root, path)
        except KeyError:
            return False
        return True

    def write(
        self, path: str | os.PathLike[str], *, compress: bool = False, sync: bool = True
    ) -> None:
        """Write a file, whole or not at all: JSON if the name ends in `.json`, else binary.

        `sync=False` does not wait for the disk. The file then survives a killed process, but
        perhaps not a power cut.
        """
        from simsnap.formats import write

        write(self, path, compress=compress, sync=sync)

    def __reduce__(self) -> tuple[Any, ...]:
        # multiprocessing and Ray send a snapshot as its binary form, never as live objects.
        from simsnap.formats import dumps, loads

        return loads, (dumps(self),)

    def __copy__(self) -> Snapshot:
        return self

    def __deepcopy__(self, memo: object) -> Snapshot:
        return self

    def __repr__(self) -> str:
        from simsnap.model.summary import text

        return text(self)

    def _repr_html_(self) -> str:
        from simsnap.model.summary import html

        return html(self)
