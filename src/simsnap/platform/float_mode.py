"""Python converts floats to and from text correctly only in the default floating-point mode."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from simsnap.platform.c_library import C_LIBRARY

_ROOM_FOR_FENV_T = 256
_WINDOWS_ROUNDING_AND_SUBNORMALS = 0x03000300


@contextmanager
def default_float_mode() -> Iterator[None]:
    """This thread rounds to nearest and keeps subnormals meanwhile, whatever a library has set."""
    before = ctypes.create_string_buffer(_ROOM_FOR_FENV_T)
    C_LIBRARY.fegetenv(before)
    _set_default()
    try:
        yield
    finally:
        C_LIBRARY.fesetenv(before)


def _set_default() -> None:
    # FE_DFL_ENV is a macro, which each C library defines in its own way.
    if sys.platform == "win32":
        C_LIBRARY._control87(0, _WINDOWS_ROUNDING_AND_SUBNORMALS)
    elif sys.platform == "linux":
        C_LIBRARY.fesetenv(ctypes.c_void_p(-1))
    else:
        name = "_FE_DFL_ENV" if sys.platform == "darwin" else "__fe_dfl_env"
        C_LIBRARY.fesetenv(ctypes.byref(ctypes.c_char.in_dll(C_LIBRARY, name)))
