"""Python converts floats to and from text correctly only in the default floating-point mode."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager

_C = ctypes.CDLL(None)
_FE_DFL_ENV = ctypes.c_void_p(-1)
_ROOM_FOR_FENV_T = 256


@contextmanager
def default_float_mode() -> Iterator[None]:
    """This thread rounds to nearest and keeps subnormals meanwhile, whatever a library has set."""
    before = ctypes.create_string_buffer(_ROOM_FOR_FENV_T)
    _C.fegetenv(before)
    _C.fesetenv(_FE_DFL_ENV)
    try:
        yield
    finally:
        _C.fesetenv(before)
