"""The fields and the kinds of objects that `objects.py` and `joints.py` share."""

from __future__ import annotations

from dataclasses import dataclass

from simsnap.engines._kit.fields import Field, consecutive, pointers

_SHAPES = ("sphere", "box", "capsule", "cylinder", "plane", "ray", "convex")
SPACES = ("simple_space", "hash_space", "sweep_space", "quadtree_space")
GEOMS = (*_SHAPES, "transform", "trimesh", "heightfield", *SPACES)
MESH_DATA = ("trimesh_data", "heightfield_data")


class Shown(Field):
    """It stands on each object in the tree. The other fields are columns of one table."""


@dataclass(frozen=True)
class Reference(Field):
    """In memory, a pointer. In the tree, the number of an object of a kind in `to`, or -1."""

    type: str = "u8"
    to: tuple[str, ...] = ()


@dataclass(frozen=True)
class UserPointer(Field):
    """A pointer to something of the user's, or a number that the user stored in its place."""

    type: str = "u8"


def vector(offset: int, kind: type[Field] = Field) -> Field:
    return kind(offset, shape=(3,))


def vectors(offset: int, count: int) -> Field:
    """Vectors and matrix rows are padded to four numbers, and the padding is never set."""
    return Field(offset, shape=(count, 3), strides=(32, 8))


def vector_run(offset: int, names: str) -> dict[str, Field]:
    """Consecutive vectors and quaternions."""
    return {
        name: Field(offset + 32 * index, shape=(4 if "rotation" in name else 3,))
        for index, name in enumerate(names.split())
    }


def numbers(offset: int, names: str) -> dict[str, Field]:
    return consecutive(Field(offset), names)


IN_WORLD = {"world": Reference(8, to=("world",)), "user_data": UserPointer(40)}
LISTED = pointers(next=16, link_to_me=24)
