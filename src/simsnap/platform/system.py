"""Which system this is."""

import os
import sys

_LINUX_ON = os.uname().machine if sys.platform == "linux" and sys.maxsize > 2**32 else None

#: Every engine works here, and the matrix runs here.
IS_X86_64_LINUX = _LINUX_ON == "x86_64"
#: simsnap can redirect a library's imports here.
IS_64_BIT_LINUX = _LINUX_ON in ("x86_64", "aarch64")
