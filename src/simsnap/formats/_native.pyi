from collections.abc import Callable, Iterable
from typing import Any

from simsnap.model.tree import Component, Datum, Link, Node

import numpy as np

def encode_tree(
    root: Node,
    layout_number: Callable[[np.dtype, tuple[int, ...]], bytes],
    extension: Callable[[Any, bool], tuple[int, bytes] | None],
) -> tuple[bytes, list[int]]:
    """The four columns, and the positions of the large assets in them."""

def decode_tree(
    tree: bytes,
    layout_of: Callable[[bytes], tuple[np.dtype, tuple[int, ...]]],
    extension: Callable[[int, bytes, Any], Any],
    assets: set[int],
) -> Node:
    """The tree in the layouts and columns, which are untrusted."""

def make_data(
    names: tuple[str, ...], types: tuple[str, ...], values: Iterable[Any]
) -> tuple[Datum, ...]:
    """`tuple(map(Datum, names, types, values))`, ten times as fast."""

def values_of(data: tuple[Datum, ...], names: tuple[str, ...]) -> tuple[Any, ...] | None:
    """The values of `data`, if they have just these names in this order."""

def make_component(
    name: str,
    classname: str,
    data: tuple[Datum, ...] = (),
    links: tuple[Link, ...] = (),
    components: tuple[Component, ...] = (),
    internal: tuple[Datum, ...] = (),
) -> Component:
    """`Component(...)`, ten times as fast."""

def same_tree(a: Node, b: Node) -> bool:
    """Whether two trees have the same names, types and bits throughout."""
