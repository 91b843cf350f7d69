"""The C library that Python and the engines share."""

import ctypes
import sys

C_LIBRARY = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
