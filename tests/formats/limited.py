"""Real failures of the file system, without root and without a mock."""

import os
from contextlib import contextmanager

NOBODY = 65534


@contextmanager
def disk_full_after(size):
    """Writes past `size` bytes of a file fail. Python ignores the signal that comes with that."""
    import resource  # Windows has none, and imports this module for other tests.

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@contextmanager
def read_only(directory):
    """Root may write anywhere, so it acts as another user meanwhile."""
    user = os.geteuid()
    directory.chmod(0o555)
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)
        directory.chmod(0o755)
