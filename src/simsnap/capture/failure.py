"""Gives an error the path at which it happened."""

from __future__ import annotations

from simsnap.model.errors import SnapshotError


def located(error: Exception, path: str, doing: str) -> SnapshotError:
    """`error` as a SnapshotError that names `path`, unless it names a place already."""
    if isinstance(error, SnapshotError):
        error.path = error.path or path
        return error
    wrapped = SnapshotError(f"{doing} failed: {type(error).__name__}: {error}", path)
    wrapped.__cause__ = error
    return wrapped
