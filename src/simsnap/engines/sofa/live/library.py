"""The bridge, loaded into this process."""

from __future__ import annotations

import ctypes
from typing import NamedTuple

from simsnap.engines.sofa import wire
from simsnap.engines.sofa.build import Bridge
from simsnap.engines.sofa.worker import RefusedError

_Receive = ctypes.PYFUNCTYPE(None, ctypes.c_bool, ctypes.c_void_p, ctypes.c_size_t)


class Library:
    """Makes requests while holding the GIL, since SOFA may call components written in Python."""

    def __init__(self, bridge: Bridge) -> None:
        self.version = bridge.install.version
        self._call = ctypes.PyDLL(str(bridge.live_library)).simsnap_call
        self._call.argtypes = (ctypes.c_char_p, ctypes.c_size_t, _Receive)
        self._call.restype = None

    def call(self, command: str, *arguments: wire.Part) -> bytes:
        """The reply to one request."""
        replies = []

        def receive(failed: bool, start: int, size: int) -> None:
            replies.append((failed, ctypes.string_at(start, size)))

        message = wire.pack([command, *arguments])
        self._call(message, len(message), _Receive(receive))
        [(failed, reply)] = replies
        if failed:
            raise RefusedError(wire.text(reply))
        return reply

    def number(self, command: str, *arguments: wire.Part) -> int:
        """The reply to a request that gives one number."""
        return wire.number(wire.unpack(self.call(command, *arguments))[0])


class Top(NamedTuple):
    """A root, or a node or component that is in no scene."""

    library: Library
    address: int

    def call(self, command: str, *arguments: wire.Part) -> bytes:
        """The reply to a request about it and all below it."""
        return self.library.call(command, self.address, *arguments)
