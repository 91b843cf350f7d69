"""What an adapter may ask about the rest of a snapshot, on the way to and from the tree."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Protocol

from simsnap.model.tree import Link, Node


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

    @property
    def copying(self) -> Copying | None:
        """None unless this is a copy."""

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


class Copying(Protocol):
    """What `Adapter.load` may ask in `simsnap.copy`, where the originals are at hand."""

    #: For adapters whose objects share something: it lasts for this one copy.
    notes: dict[Any, Any]

    def original(self, node: Node) -> Any:
        """The object that the node has just been saved of."""

    def originals(self) -> Iterable[Any]:
        """The captured objects of which the copy gets its own."""

    def twin(self, original: Any) -> Any:
        """The copy of one of them. Its attributes and items may not be filled yet."""
