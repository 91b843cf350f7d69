"""The protocol between the general walk and an engine."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Protocol

from simsnap.model.errors import MismatchError
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Component, Link, Node

import numpy as np

# Python objects that native state refers to. The walk captures them and keeps them alive.
References = dict[str, Any] | tuple[Any, ...] | None


class Writer(Protocol):
    """What `Adapter.describe` may ask about the rest of the snapshot."""

    def state_of(self, obj: object) -> Any:
        """What the adapter of another captured object saved for it; else KeyError."""

    def attributes_of(self, obj: object) -> Mapping[str, Any]:
        """The attributes that a captured object had, without those that its adapter hides."""

    def link(self, name: str, address: int) -> Link | None:
        """A link to the part that an adapter's `addresses` lists, or into a captured buffer."""

    def link_to(self, name: str, obj: object) -> Link | None:
        """A link to a Python object, if it was captured."""

    def is_destroyed(self, address: int) -> bool:
        """Whether an adapter's `addresses` lists it as destroyed."""

    def objects(self) -> Iterable[Any]:
        """All the captured objects."""


class Loader(Protocol):
    """What `Adapter.load` may ask about the rest of the restore."""

    def references(self, node: Node) -> Any:
        """The node's references, as `save` gave them. Their contents may not be filled yet."""

    def reference(self, node: Node, name: str) -> Any:
        """One of the references, without touching the others."""

    def linked(self, link: Link) -> Any:
        """The object of a `link_to`. Its contents may not be filled yet."""

    def follow(self, link: Link) -> tuple[Any, int]:
        """The owner of a linked part, loaded first if need be, and the part's address now."""

    def objects(self) -> Iterable[Any]:
        """All the objects that the simulation had before the restore."""


class Adapter:
    """Saves and restores the objects of one class.

    `save` and `restore` are the hot path, on one object in one process; either may be a native
    function. `describe`, `check`, `load` and `attach` cross to files and to other instances,
    through the tree. Errors need no path: the walk adds it.
    """

    #: Attributes that the walk skips because the adapter answers for them; None skips all.
    hidden: frozenset[str] | None = frozenset()
    #: Only the user's code can build one, so a snapshot and a simulation must both have it.
    fixed = True
    #: Though not `fixed`, it is a whole world, and is captured where code uses it through a global.
    is_world = False
    #: `restore` may fail after `ready` passed, so the walk takes a backup before each restore.
    fallible = False
    #: Saved after all others, by `save(obj, objects)`, with the adapted objects met so far.
    last = False

    def save(self, obj: Any) -> tuple[Any, References]:
        """An immutable copy of the state, and the references. Must not disturb the run."""
        return None, None

    def owner(self, obj: Any) -> Any:
        """For a handle: the object without which it means nothing. Asked on every save."""

    def held_by(self, obj: Any, state: Any, capture: Any) -> None:
        """Told what holds the snapshot's references, for objects that act on being freed."""

    def ready(self, obj: Any, state: Any) -> None:
        """Raise if `restore` cannot be done. Runs before anything is written.

        After `Replaced`, the restore goes through the tree into whatever now stands in its place.
        """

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

        `obj` is the object at the same place, or None if there is none and `fixed` is false.
        """

    def recognize(self, obj: Any, node: Node, referenced: Mapping[str, Any], is_root: bool) -> None:
        """After `check`, raise `Unlike` if the nodes of the references are another scene's."""

    def check_sharing(self, obj: Any, objects: Iterable[Any]) -> None:
        """Raise if loading `obj` would change another simulation than the one of `objects`."""

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        """Give `obj` the state in `node` and return it, or return another `cls` in its place.

        If any load fails, the walk undoes them all by `restore`.
        """
        return obj

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        """Take the references, once every object is loaded and has its attributes."""

    def addresses(self, obj: Any, state: Any) -> Mapping[int, str | None]:
        """The native parts by address, each with its path below `obj` (None: destroyed).

        Integers and ctypes pointers in the simulation that hold one become links in the tree.
        """
        return {}

    def adopt(self, obj: Any, pointer: Any) -> bool:
        """Offered a ctypes pointer that `addresses` lacks: true if the next `save` covers it."""
        return False

    def locate(self, obj: Any, part: str) -> int:
        """The address, after `load`, of a part that `addresses` named. `part` is untrusted."""
        raise KeyError(part)

    def arrays(self, obj: Any) -> Mapping[str, np.ndarray]:
        """Live arrays over the native memory, so that users' views of it stay views."""
        return {}

    def saved_arrays(self, obj: Any, state: Any) -> Mapping[str, np.ndarray]:
        """`arrays` as it was at the save. It differs only if the engine moves its arrays."""
        return self.arrays(obj)


class Replaced(MismatchError):
    """The engine object was closed since the save."""


class Unlike(MismatchError):
    """From `check` or `recognize`: the tree seems to be another's, but `force` goes on."""


class NotState(Adapter):
    """Marks a class as no state at all, such as a window: it is listed and left alone."""
