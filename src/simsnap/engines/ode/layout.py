"""The terms in which `fields.py` says where each value lies in ODE's objects."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

#: In the tree, an index into all objects, or -1. In memory, a pointer.
REFERENCE = "reference"
#: A pointer to something of the user's, or a number that the user stored in its place.
FOREIGN = "foreign"


@dataclass(frozen=True)
class Field:
    offset: int
    type: str = "f8"
    shape: tuple[int, ...] = ()
    #: Vectors and matrix rows are padded to four numbers, and the padding is never set.
    strides: tuple[int, ...] | None = None
    #: The values that ODE can run with, where it indexes or branches on them.
    allowed: range | tuple[int, ...] | None = None
    #: The kinds that a reference may lead to.
    targets: tuple[str, ...] = ()
    #: Shown on each object in the tree; the others are columns of one table.
    shown: bool = False

    @property
    def dtype(self) -> np.dtype:
        return np.dtype("u8" if self.type in (REFERENCE, FOREIGN) else self.type)

    def view(self, rows: np.ndarray) -> np.ndarray:
        """This field of every object, in place in their bytes."""
        if not len(rows):
            return np.empty((0, *self.shape), self.dtype)
        inner = self.strides or np.empty(self.shape, self.dtype).strides
        shape, strides = (len(rows), *self.shape), (rows.shape[1], *inner)
        return np.ndarray(shape, self.dtype, rows.data, self.offset, strides)


@dataclass(frozen=True)
class Layout:
    """One kind of object. `fields` are its state; `hidden` are links and counts to be derived."""

    classname: str
    size: int
    fields: dict[str, Field] = field(default_factory=dict)
    hidden: dict[str, Field] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Field:
        return self.fields.get(name) or self.hidden[name]


def vector(offset: int, shown: bool = False) -> Field:
    return Field(offset, shape=(3,), shown=shown)


def vectors(offset: int, count: int) -> Field:
    return Field(offset, shape=(count, 3), strides=(32, 8))


def vector_run(offset: int, names: str) -> dict[str, Field]:
    """Consecutive vectors and quaternions."""
    return {
        name: Field(offset + 32 * index, shape=(4 if "rotation" in name else 3,))
        for index, name in enumerate(names.split())
    }


def numbers(offset: int, names: str) -> dict[str, Field]:
    return {name: Field(offset + 8 * index) for index, name in enumerate(names.split())}


def integer(offset: int, allowed: range | tuple[int, ...] | None = None) -> Field:
    return Field(offset, "i4", allowed=allowed)


def pointers(**offsets: int) -> dict[str, Field]:
    return {name: Field(offset, "u8") for name, offset in offsets.items()}


def reference(offset: int, targets: Iterable[str]) -> Field:
    return Field(offset, REFERENCE, targets=tuple(targets))


_SHAPES = ("sphere", "box", "capsule", "cylinder", "plane", "ray", "convex")
SPACES = ("simple_space", "hash_space", "sweep_space", "quadtree_space")
GEOMS = (*_SHAPES, "transform", "trimesh", "heightfield", *SPACES)
MESH_DATA = ("trimesh_data", "heightfield_data")

IN_WORLD = {"world": reference(8, ["world"]), "user_data": Field(40, FOREIGN)}
LISTED = pointers(next=16, link_to_me=24)
