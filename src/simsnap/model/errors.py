"""The errors that simsnap raises."""


class SnapshotError(Exception):
    """The base of every simsnap error. Catch it to catch them all.

    Attributes:
        cause: What went wrong, and what to do about it.
        path: The place in the tree, or the file, that is at fault. None if there is none.

    Examples:
        >>> str(SnapshotError("it cannot be saved", "/agent.socket"))
        '/agent.socket: it cannot be saved'
    """

    def __init__(self, cause: str, path: str | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.path = path

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}" if self.path else self.cause


class UnsupportedError(SnapshotError):
    """Something in the simulation cannot be captured. Exclude it, or write an adapter for it."""


class MismatchError(SnapshotError):
    """The snapshot is of another simulation, engine version or platform. Nothing was changed."""


class FormatError(SnapshotError):
    """A file or a tree is damaged, is no snapshot, or is past a limit of the format."""


class StorageError(SnapshotError):
    """A file or a directory cannot be read or written, or another manager is writing there."""


class PathError(SnapshotError, KeyError):
    """A path names nothing in the snapshot's tree."""


class InexactWarning(UserWarning):
    """The restore went ahead without the promise of exactness."""


def add_note(error: BaseException, note: str) -> None:
    """`error.add_note(note)`, which Python 3.10 lacks. There, a traceback does not print it."""
    error.__dict__.setdefault("__notes__", []).append(note)
