"""The errors that simsnap raises."""


class SnapshotError(Exception):
    """Base of every simsnap error. `path` is the place in the tree, or the file, at fault."""

    def __init__(self, cause: str, path: str | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.path = path

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}" if self.path else self.cause


class UnsupportedError(SnapshotError):
    """Something in the simulation cannot be captured."""


class MismatchError(SnapshotError):
    """The snapshot is of another simulation, engine version or platform."""


class FormatError(SnapshotError):
    """A file or a tree is damaged, or past a limit."""


class PathError(SnapshotError, KeyError):
    """A path leads nowhere."""


class InexactWarning(UserWarning):
    """The restore went ahead without the promise of exactness."""


def add_note(error: BaseException, note: str) -> None:
    """`error.add_note(note)`, which Python 3.10 lacks. There, a traceback does not print it."""
    error.__dict__.setdefault("__notes__", []).append(note)
