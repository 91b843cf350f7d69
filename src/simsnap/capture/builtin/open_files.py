"""Files that a simulation reads as it runs, and memory maps. Files that it writes stay alone."""

from __future__ import annotations

import io
import os
from typing import Any

from simsnap.capture.adapter import Adapter, Loader, References
from simsnap.capture.builtin.base import Selective
from simsnap.model.errors import MismatchError, UnsupportedError
from simsnap.model.tree import Node

_OPENED = (io.TextIOWrapper, io.BufferedReader)


class _Positioned(Selective):
    hidden = None
    fallible = True

    def ready(self, obj: Any, state: Any) -> None:
        if obj.closed:
            raise UnsupportedError(
                "this file was being read at the save and has been closed since; keep it open, "
                "read it into memory, or exclude this path"
            )

    def check(self, obj: Any, node: Node) -> None:
        saved = node.value("file", str)
        if obj is None or self._identity(obj) != saved:
            raise MismatchError(
                f"the saved run was reading {saved} here, and a snapshot may not open a file; "
                "have the simulation open it when built"
            )

    def _identity(self, obj: Any) -> str:
        raise NotImplementedError


class Reader(_Positioned):
    """Its state is how far it has been read."""

    yields_to_hooks = True

    def is_exempt(self, obj: Any) -> bool:
        try:
            is_read = obj.readable() and not obj.writable() and obj.seekable()
            return not is_read or getattr(obj, "name", None) == "<stdin>"
        # It is closed, or detached from its buffer.
        except (ValueError, AttributeError, OSError):
            return True

    def save(self, obj: Any) -> tuple[Any, References]:
        try:
            return (obj.tell(), self._identity(obj)), None
        except OSError as error:
            raise UnsupportedError(
                f"the position in this file cannot be told ({error}); read it with readline(), "
                "read it into memory, or exclude this path"
            ) from None

    def restore(self, obj: Any, state: Any) -> None:
        obj.seek(state[0])

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"position": state[0], "file": state[1]}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        obj.seek(node.value("position", int))
        return obj

    def blank(self, obj: Any) -> Any:
        """The same file, opened again."""
        if not isinstance(getattr(obj, "name", None), str | bytes) or type(obj) not in _OPENED:
            raise UnsupportedError("a copy cannot open this file again; read it into memory")
        text = {"encoding": obj.encoding, "errors": obj.errors} if "b" not in obj.mode else {}
        again = open(obj.name, obj.mode, **text)  # noqa: SIM115
        if not os.path.sameopenfile(obj.fileno(), again.fileno()):
            again.close()
            raise UnsupportedError(f"{obj.name} is no longer the file that was opened")
        return again

    def _identity(self, obj: Any) -> str:
        name = getattr(obj, "name", None)
        return os.path.basename(os.fsdecode(name)) if isinstance(name, str | bytes) else "a file"


class MemoryMap(_Positioned):
    """Where arrays or ctypes objects lie over a map, they are what a snapshot captures."""

    def is_exempt(self, obj: Any) -> bool:
        try:
            obj.resize(-1)
        except BufferError:
            return True
        # The size is refused, but only after the check for views that is wanted here.
        except (ValueError, TypeError, SystemError, AttributeError):
            pass
        return bool(obj.closed)

    def save(self, obj: Any) -> tuple[Any, References]:
        contents = None if memoryview(obj).readonly else obj[:]
        return (obj.tell(), self._identity(obj), contents), None

    def restore(self, obj: Any, state: Any) -> None:
        if state[2] is not None:
            obj[:] = state[2]
        obj.seek(state[0])

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return dict(zip(("position", "file", "contents"), state, strict=True))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        self.restore(obj, (node.value("position", int), None, node.get("contents")))
        return obj

    def _identity(self, obj: Any) -> str:
        return f"a map of {len(obj)} bytes"

    def blank(self, obj: Any) -> Any:
        raise UnsupportedError("a copy cannot map this file again; read it into memory")


READER = Reader()
ADAPTERS: dict[str, Adapter] = {"mmap:mmap": MemoryMap()}
