"""The optional parts of an adapter. To take one up, define its members."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol

from simsnap.model.tree import Node

import numpy as np


class Fallible(Protocol):
    """Its `restore` can fail. It says so beforehand, or has simsnap take a backup."""

    #: `restore` may fail although `ready` passed, so each restore starts with a backup.
    fallible: bool

    def ready(self, obj: Any, state: Any) -> None:
        """Raise if `restore` cannot be done. Runs before anything is written.

        After `Replaced`, the restore goes through the tree into whatever now stands in its place.
        """


class Handle(Protocol):
    """It stands for a part of another object, such as a body of a world."""

    def owner(self, obj: Any) -> Any:
        """The object without which it means nothing. Asked on every save."""


class World(Protocol):
    """It answers for other objects, such as its bodies.

    With many of them, `save` may give `SharedMembers(obj, references)` in place of a dict of
    references. Snapshots then share their copy of each member whose own state is just `obj`, and
    do not call its adapter's `save`, `ready` or `restore`. Give the same one again until it
    `is_outdated`, or the `save` of the world or of a member would give other references. Nothing
    may delete a member's hidden attributes.
    """

    #: Though not `fixed`, it is captured where code uses it through a global.
    is_world: bool
    #: It is saved after all others, by `save(obj, objects)`, with the adapted objects met so far.
    last: bool

    def held_by(self, obj: Any, state: Any, capture: Any) -> None:
        """Told what holds the snapshot's references, for objects that act on being freed."""


class HoldsReferences(Protocol):
    """Its engine counts references that Python's collector cannot see, such as to user data."""

    def held(self, obj: Any) -> Iterable[Any]:
        """An object for each such reference, so that it is not taken for the program's."""


class Attaches(Protocol):
    """A restore from the tree must hand it the Python objects that it refers to."""

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        """Take the references, once every object is loaded and has its attributes."""


class ChecksContext(Protocol):
    """Its own node does not show whether a tree fits."""

    def check_sharing(self, obj: Any, objects: Iterable[Any]) -> None:
        """Before `check`, raise if loading `obj` would change a simulation besides `objects`."""

    def recognize(self, obj: Any, node: Node, referenced: Mapping[str, Any], is_root: bool) -> None:
        """After `check`, raise `Unlike` if the nodes of the references are another scene's."""


class Addressable(Protocol):
    """Integers and ctypes pointers may hold the addresses of its parts. The tree has links."""

    def addresses(self, obj: Any, state: Any) -> Mapping[int, str | None]:
        """The native parts by address, each with its path below `obj` (None: destroyed)."""

    def locate(self, obj: Any, part: str) -> int:
        """The address, after `load`, of a part that `addresses` named. `part` is untrusted."""

    def adopt(self, obj: Any, pointer: Any) -> bool:
        """Offered a ctypes pointer that `addresses` lacks: true if the next `save` covers it."""


class OwnsArrays(Protocol):
    """Users may hold NumPy views of its native memory, which must stay views."""

    def arrays(self, obj: Any) -> Mapping[str, np.ndarray]:
        """Live arrays over the native memory."""

    def saved_arrays(self, obj: Any, state: Any) -> Mapping[str, np.ndarray]:
        """`arrays` as it was at the save. Needed only if the engine moves its arrays."""


class Twins(Protocol):
    """Maps the objects of a saved simulation to those of the instance that takes its state."""

    def __getitem__(self, obj: Any) -> Any:
        """The counterpart of a captured object. An adapted one has been through `transfer`.

        Plain Python state may not be filled yet. What was not captured stands for itself.
        """

    def __contains__(self, obj: Any) -> bool:
        """Whether the object was captured."""

    def __setitem__(self, obj: Any, twin: Any) -> None:
        """Name a counterpart: a world's own ahead of its return, or a part's, to spare a call."""

    def partner_of(self, obj: Any) -> Any:
        """What `transfer` is given as `twin` for a captured object."""

    def references_of(self, obj: Any) -> tuple[list[Any], bool]:
        """The references that were saved of it, and whether they are keys and values in turn."""

    def state_of(self, obj: Any) -> Any:
        """What the adapter of another captured object saved for it; else KeyError."""

    def after(self, finish: Callable[[], object]) -> None:
        """Have `finish` called once every object has its attributes and items."""


class Transfers(Protocol):
    """It hands a saved state to another object in this process, without the tree.

    `simsnap.copy` and a restore into another instance are fast if every adapter does.
    """

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Twins) -> Any:
        """Give `twin` the `state` that was saved of `obj`, and return it or its replacement.

        `twin` is at the same path and of the same class. It is None in a copy, and where the
        instance has no such object: then make one. It is `obj` if the two simulations share that.
        `obj` has moved on since the save, and may be closed.
        Return `NotImplemented`, or raise, to have everything undone and done through the tree.
        """


class Duplicates(Protocol):
    """It is `fixed` and has native state, so `simsnap.copy` needs it to make a new object."""

    def blank(self, obj: Any) -> Any:
        """An object that shares nothing with `obj`, and that `load` can give its state."""


class Seeded(Protocol):
    """It has a random generator, which `restore(..., seed=)` seeds anew."""

    def reseed(self, obj: Any, seed: np.random.SeedSequence) -> None:
        """Give each generator in `obj` a stream of its own from `seed`. Change nothing else."""


class SeededValue(Protocol):
    """It never changes and may be a generator's state, so a seed puts another in its place."""

    def reseeded(self, obj: Any, seed: Callable[[], np.random.SeedSequence], path: str) -> Any:
        """A value like `obj` from `seed()`, or `obj` itself if it is no generator's state."""
