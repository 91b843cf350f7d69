"""The ODE library that the user's binding has loaded."""

from __future__ import annotations

import ctypes
import functools
import os
import re
import sys
import threading
from collections.abc import Iterable
from typing import Any

from simsnap.engines._kit.gate import Unconfirmed
from simsnap.engines._kit.memory import live_bytes, read_word
from simsnap.engines._kit.records import Layout
from simsnap.engines.ode import _native
from simsnap.engines.ode.layout.objects import layouts

import numpy as np

#: Held while a library or a binding is hooked and confirmed, which must happen only once.
FIRST_USE = threading.RLock()

_NEEDED = {"ODE_double_precision", "ODE_EXT_opcode"}
_UNKNOWN = {"ODE_OPC_16bit_indices"}


class _Symbol(ctypes.Structure):
    _fields_ = (
        ("file", ctypes.c_char_p),
        ("base", ctypes.c_void_p),
        ("name", ctypes.c_char_p),
        ("address", ctypes.c_void_p),
    )


_libc = ctypes.CDLL(None)


def is_pyode(module: object) -> bool:
    """Many programs have a module of their own called `ode`."""
    return hasattr(module, "_geom_c2py_lut")


def symbol_at(address: int) -> tuple[str, str]:
    """The file and the name of the symbol that `address` lies in; empty where there is none."""
    found = _Symbol()
    _libc.dladdr(ctypes.c_void_p(address), ctypes.byref(found))
    return os.fsdecode(found.file or b""), (found.name or b"").decode()


def is_mapped(address: int) -> bool:
    """Whether a number could be a pointer in this process."""
    page = ctypes.c_void_p(address - address % os.sysconf("SC_PAGESIZE"))
    status: int = _libc.mincore(page, ctypes.c_size_t(1), ctypes.byref(ctypes.c_char()))
    return status == 0


def gather(addresses: Iterable[int], size: int) -> np.ndarray:
    """A copy of the bytes at each address, one row each."""
    places = np.fromiter(addresses, np.uint64)
    rows = np.empty((len(places), size), np.uint8)
    _native.gather(places, rows)
    return rows


def class_of(address: int) -> tuple[str, str]:
    """The file and the C++ class of the object that may be at `address`; empty if it is none."""
    if address <= 0 or address >= 1 << 63 or address % 8 or not is_mapped(address):
        return "", ""
    # A pipe reports a page that is mapped but unreadable, where reading it would crash.
    reading, writing = os.pipe()
    try:
        readable = _libc.write(writing, ctypes.c_void_p(address), ctypes.c_size_t(8)) == 8
    finally:
        os.close(reading)
        os.close(writing)
    file, name = symbol_at(read_word(address)) if readable else ("", "")
    vtable = re.fullmatch(r"_ZTV\d+(dx\w+)", name)
    return (file, vtable[1]) if vtable else ("", "")


def configuration(path: str) -> set[str]:
    """The options that the library at `path` was built with; none if it does not say."""
    ask = getattr(ctypes.CDLL(path), "dGetConfiguration", None)
    if ask is None:
        return set()
    ask.restype = ctypes.c_char_p
    return set(ask().decode().split())


class Library:
    """Watches the library's allocations from now on. Get one by `watched` or `confirmed`."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._dll = ctypes.CDLL(path)
        self._functions: dict[str, Any] = {}
        options = configuration(path)
        if "ODE_single_precision" in options:
            raise Unconfirmed(f"{path} computes in single precision")
        if sys.maxsize < 2**32 or options & _UNKNOWN or not options >= _NEEDED:
            raise Unconfirmed(f"{path} is configured as '{' '.join(sorted(options))}'")
        self.has_assertions = "ODE_EXT_no_debug" not in options
        limits_threads = hasattr(self._dll, "dWorldSetSteppingThreadingParameters")
        self.layouts: dict[str, Layout] = layouts(8 if limits_threads else 0)
        self.native = _native.Engine.watch(path, [each.size for each in self.layouts.values()])
        #: The two vtables of the store for each of ODE's ways to keep face angles.
        self.angle_stores: list[bytes] = []

    def call(self, name: str, *arguments: Any) -> int:
        """Call a function whose result, if it is used, is a pointer or an integer."""
        if (function := self._functions.get(name)) is None:
            try:
                function = self._functions[name] = self._dll[name]
            except AttributeError:
                raise Unconfirmed(f"{self.path} lacks {name}") from None
            function.restype = ctypes.c_uint64
        result: int = function(*map(_argument, arguments))
        return result

    def new_array(self, items: np.ndarray) -> int:
        """A copy that ODE may `delete[]`; null if there are no items."""
        if not items.size:
            return 0
        address = self.call("_Znam", items.nbytes)
        ctypes.memmove(address, items.tobytes(), items.nbytes)
        return address

    def delete_array(self, address: int) -> None:
        self.call("_ZdaPv", address)

    def reseed(self, world: int, seed: np.random.SeedSequence) -> None:
        self.native.restore_seed(world, int(seed.generate_state(1)[0]))

    def view(self, kind: str, address: int, name: str) -> np.ndarray:
        """One field of one live object."""
        layout = self.layouts[kind]
        return layout[name].view(live_bytes(address, layout.size)[None])[0, ...]


def _argument(value: Any) -> Any:
    if isinstance(value, float):
        return ctypes.c_double(value)
    if isinstance(value, np.ndarray):
        return ctypes.c_void_p(value.ctypes.data)
    return ctypes.c_int64(value) if isinstance(value, int) else value


_watched = functools.cache(Library)


def watched(path: str) -> Library:
    """The library, whose layout has not been confirmed yet."""
    with FIRST_USE:
        return _watched(os.path.realpath(path))


def path_behind(function: Any) -> str:
    """The library that a ctypes function is in."""
    return symbol_at(ctypes.cast(function, ctypes.c_void_p).value or 0)[0]
