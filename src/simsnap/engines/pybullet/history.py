"""What a file holds of a world: the calls to repeat, and the fields to write after them."""

from __future__ import annotations

import functools
import hashlib
from dataclasses import dataclass

from simsnap.engines.pybullet.model_files import ModelFile
from simsnap.engines.pybullet.tables import Tables

#: Of the tree. The first has only calls, and no record after `carried`. The second has no counters.
LAYOUTS = 1, 2, 3


@dataclass(frozen=True, eq=False)
class History:
    """All that a replay needs."""

    calls: bytes
    rendering: bytes
    files: tuple[ModelFile, ...]
    search_path: bytes
    spans_resets: bool
    #: If there are any, `calls` only build the world.
    fields: Tables
    #: The process-wide counters at the end. None leaves them as the calls do.
    counters: tuple[int, int] | None = None
    #: `calls` go on from a world that was built before simsnap was imported.
    starts_midway: bool = False

    @functools.cached_property
    def digest(self) -> str:
        """Of everything that the engine is given."""
        files = [(each.position, each.path, each.digest) for each in self.files]
        digest = hashlib.sha256(ascii((len(self.calls), self.rendering, files)).encode())
        digest.update(self.calls)
        if self.counters:
            digest.update(ascii((self.counters, self.starts_midway)).encode())
        for name, table in self.fields.items():
            digest.update(ascii((name, table.dtype.str, table.shape)).encode() + table.tobytes())
        return digest.hexdigest()

    def continues(self, earlier: History) -> bool:
        """Whether this is `earlier` with more calls after it."""
        count = len(earlier.files)
        return self is earlier or (
            self.calls.startswith(earlier.calls)
            and self.files[:count] == earlier.files
            and all(each.position >= len(earlier.calls) for each in self.files[count:])
        )
