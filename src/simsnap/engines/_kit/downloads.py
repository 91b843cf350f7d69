"""Whether simsnap may download an engine."""

import os

from simsnap.model.errors import SnapshotError

#: The environment variable that forbids downloads.
OFFLINE = "SIMSNAP_OFFLINE"


class DownloadForbidden(SnapshotError):
    """Something is not in the cache, and may not be downloaded."""


def is_offline() -> bool:
    """Whether the user has forbidden downloads."""
    return os.environ.get(OFFLINE, "") not in ("", "0")
