"""Starting this Python again."""

import sys

#: Keeps the working folder off a new process's import path. Python 3.10 has no such option.
SAFE_PATH = ("-P",) if sys.version_info >= (3, 11) else ()
