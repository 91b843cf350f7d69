"""An engine's memory, by address. Addresses come from the engine, never from a file."""

from __future__ import annotations

import ctypes

import numpy as np


class _Memory:
    def __init__(self, address: int, size: int, owner: object) -> None:
        self.owner = owner
        self.__array_interface__ = {"data": (address, False), "shape": (size,), "typestr": "|u1"}


def live_bytes(address: int, size: int, owner: object = None) -> np.ndarray:
    """An engine's memory, in place. The array keeps `owner` alive."""
    return np.asarray(_Memory(int(address), int(size), owner)) if size else np.empty(0, np.uint8)


def read_word(address: int) -> int:
    """The pointer at an address."""
    return ctypes.c_size_t.from_address(address).value


def write_word(address: int, value: int) -> None:
    ctypes.c_size_t.from_address(address).value = value
