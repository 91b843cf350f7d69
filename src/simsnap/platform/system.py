"""Which system this is."""

import os
import sys

#: Every engine works here, and the matrix runs here.
IS_X86_64_LINUX = sys.platform == "linux" and os.uname().machine == "x86_64" and sys.maxsize > 2**32
