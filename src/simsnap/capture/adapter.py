"""What an engine implements. `protocols.py` has the optional parts."""

from __future__ import annotations

from typing import Any

from simsnap.capture._native import SharedMembers
from simsnap.capture.optional_defaults import OptionalDefaults
from simsnap.capture.tree_access import Loader, Writer
from simsnap.model.errors import MismatchError, SnapshotError
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Component, Node

__all__ = [
    "Adapter",
    "Loader",
    "NeedsTree",
    "NotState",
    "References",
    "Replaced",
    "Unlike",
    "Writer",
]

# Python objects that native state refers to. The walk captures them and keeps them alive.
References = dict[str, Any] | tuple[Any, ...] | SharedMembers | None


class Adapter(OptionalDefaults):
    """Saves and restores the objects of one class.

    `save` and `restore` are the hot path, on one object in one process; either may be a native
    function. `describe`, `check` and `load` cross to files and to other instances, through the
    tree. Errors need no path: simsnap adds it.
    """

    #: Attributes that the walk skips because the adapter answers for them; None skips all.
    hidden: frozenset[str] | None = frozenset()
    #: Only the user's code can build one, so a snapshot and a simulation must both have it.
    fixed = True

    def save(self, obj: Any) -> tuple[Any, References]:
        """An immutable copy of the state, and the references. Must not disturb the run."""
        return None, None

    def restore(self, obj: Any, state: Any) -> None:
        """Put `state` back. Runs after all plain Python state is back."""

    def engine(self, obj: Any, state: Any) -> Engine | None:
        """The engine whose version a restore from the tree must match.

        `state` is None when the question is about the live object's version.
        """
        return None

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        """`state` as a tree without pointers, at any later time; the walk names its top."""
        return Component("", "")

    def check(self, obj: Any, node: Node) -> None:
        """Raise if `node`, which is untrusted, does not fit. Runs before anything is written.

        `obj` is the object at the same path, or None if there is none and `fixed` is false.
        """

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        """Give `obj` the state in `node` and return it, or return another `cls` in its place.

        If any load fails, simsnap undoes them all by `restore`.
        """
        return obj


class Replaced(MismatchError):
    """The engine object was closed since the save."""


class Unlike(MismatchError):
    """From `check` or `recognize`: the tree seems to be another's, but `force` goes on."""


class NeedsTree(SnapshotError):
    """A transfer met a case that is not plain. The tree knows it, or explains the refusal."""


class NotState(Adapter):
    """Marks a class as no state at all, such as a window: it is listed and left alone."""
