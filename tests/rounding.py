"""Changes the processor's rounding mode, as a library might."""

import platform
from contextlib import contextmanager

from simsnap.platform.c_library import C_LIBRARY

_ARM = {"down": 0x800000, "up": 0x400000}
#: FE_DOWNWARD and FE_UPWARD, by the name that each system gives its processor.
_MODES = {
    "x86_64": {"down": 0x400, "up": 0x800},
    "AMD64": {"down": 0x100, "up": 0x200},
    "aarch64": _ARM,
    "arm64": _ARM,
}


@contextmanager
def rounding(direction):
    """Fails if the mode is another one at the end."""
    mode = _MODES[platform.machine()][direction]
    assert C_LIBRARY.fesetround(mode) == 0
    try:
        yield
        assert C_LIBRARY.fegetround() == mode
    finally:
        C_LIBRARY.fesetround(0)
