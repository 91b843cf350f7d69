"""The snapshot: a tree, and where it was taken."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from typing import Any, ClassVar, Protocol

from simsnap.model import paths, summary
from simsnap.model.errors import SnapshotError
from simsnap.model.printable import printable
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


class Formats(Protocol):
    """What a snapshot needs of the file formats, which the model does not know."""

    def write(
        self,
        snapshot: Snapshot,
        path: str | os.PathLike[str],
        *,
        compress: bool,
        sync: bool,
        assets: bool,
    ) -> None: ...

    def dumps(self, snapshot: Snapshot) -> bytes: ...

    def loads(self, data: bytes) -> Snapshot: ...


class Snapshot:
    """The state of a simulation at one moment, from `simsnap.save` or `simsnap.read`.

    It never changes, and can be restored any number of times. It reads as a tree:
    `snap["/node.datum"]` gives a value, `snap["/node"]` a `Node`, and `path in snap` says whether
    there is one. Pickling it, as multiprocessing and Ray do, sends its binary file.

    Examples:
        >>> import simsnap
        >>> snap = simsnap.save({"score": 3, "agent": {"speed": 0.5}})
        >>> snap["/agent.speed"], "/.lives" in snap
        (0.5, False)
    """

    __slots__ = ("__weakref__", "_contents")
    #: Set by the `simsnap` package, which joins the layers.
    _formats: ClassVar[Callable[[], Formats]]

    def __init__(self, root: Node, origin: Origin) -> None:
        self._contents = (root, origin)

    def _decoded(self, *, for_file: bool = False) -> tuple[Node, Origin]:
        """With `for_file`, a datum's value may be an `UnreadArray`."""
        return self._contents

    @property
    def root(self) -> Node:
        """The top `Node` of the tree."""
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
        self,
        path: str | os.PathLike[str],
        *,
        compress: bool = False,
        sync: bool = True,
        assets: bool = True,
    ) -> None:
        """Write the snapshot to a file, whole or not at all.

        Args:
            path: A path or fsspec URL. The file is JSON if the name ends in `.json`, else binary.
            compress: Compress a binary file with zstd.
            sync: Wait until the file is on the disk. Without that it survives a killed process,
                but perhaps not a power cut.
            assets: With False, large model data such as meshes and textures is left out. A
                restore takes it from the simulation, and is refused if it differs there.

        Raises:
            StorageError: The file cannot be written. An earlier file of that name is kept.
            UnsupportedError: Something in the snapshot can be restored only in this process.

        Examples:
            >>> import simsnap, tempfile
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     simsnap.save({"score": 3}).write(f"{folder}/run.simsnap", compress=True)
        """
        Snapshot._formats().write(self, path, compress=compress, sync=sync, assets=assets)

    def __reduce__(self) -> tuple[Any, ...]:
        formats = Snapshot._formats()
        return formats.loads, (formats.dumps(self),)

    def __copy__(self) -> Snapshot:
        return self

    def __deepcopy__(self, memo: object) -> Snapshot:
        return self

    def __repr__(self) -> str:
        try:
            return f"<{self._headline()}>"
        except SnapshotError as error:
            return f"<Snapshot whose tree cannot be read: {printable(str(error))}>"

    def _repr_html_(self) -> str:
        try:
            return summary.html(self.root, self._headline())
        except SnapshotError:
            return escape(repr(self))

    def _headline(self) -> str:
        engines = ", ".join(f"{each.name} {each.version}" for each in self.origin.engines)
        return summary.headline(self.root, engines)
