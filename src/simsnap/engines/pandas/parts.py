"""A pandas object, taken apart: nested dicts of numbers, strings, tuples and NumPy arrays."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from simsnap.capture.adapter import Loader, Writer
from simsnap.capture.buffers import address_of, extent
from simsnap.engines._kit.nodes import data_of, find_link, require
from simsnap.model.tree import Node

import numpy as np

Parts = dict[str, Any]

_ARRAY, _MEMORY = "array", "memory"
_LARGEST_SPAN = 1 << 40


@dataclass(frozen=True, eq=False)
class Array:
    """The strides are kept because they decide in which order NumPy adds the elements."""

    values: np.ndarray
    strides: tuple[int, ...]
    address: int = 0
    #: A restored array of the simulation's own in which these values lie, with their offset.
    memory: tuple[np.ndarray, int] | None = None

    @classmethod
    def of(cls, values: np.ndarray) -> Array:
        return cls(values, values.strides, address_of(values))

    def make(self) -> np.ndarray:
        shape, dtype = self.values.shape, self.values.dtype
        if not self.values.size:
            return self.values.copy()
        reach = [(length - 1) * stride for length, stride in zip(shape, self.strides, strict=True)]
        before = -sum(each for each in reach if each < 0)
        span = sum(map(abs, reach)) + dtype.itemsize
        require(span < _LARGEST_SPAN and not dtype.hasobject, "an array", "cannot be made")
        if self.memory and 0 <= self.memory[1] - before <= self.memory[0].nbytes - span:
            raw = self.memory[0].reshape(-1, order="A").view(np.uint8)
            return np.ndarray(shape, dtype, raw, self.memory[1], self.strides)
        made = np.ndarray(shape, dtype, np.zeros(span, np.uint8), before, self.strides)
        made[...] = self.values
        return made


def frozen(parts: Any, earlier: Any) -> Any:
    """The parts with copies of their arrays. Those that `earlier` has already are shared."""
    if type(parts) is dict:
        earlier = earlier if type(earlier) is dict else {}
        return {name: frozen(part, earlier.get(name)) for name, part in parts.items()}
    if type(parts) is not Array:
        return parts
    values = earlier.values if same(parts, earlier) else parts.values.copy(order="K")
    return Array(values, parts.strides, parts.address)


def same(first: Any, second: Any) -> bool:
    """Equal to the bit."""
    if type(first) is not type(second):
        return False
    if type(first) is dict:
        return first.keys() == second.keys() and all(same(first[k], second[k]) for k in first)
    if type(first) is not Array:
        return bool(first == second)
    one, other = first.values, second.values
    if (one.dtype, one.shape, first.strides) != (other.dtype, other.shape, second.strides):
        return False
    if one.itemsize not in (1, 2, 4, 8):
        return bool(one.tobytes() == other.tobytes())
    return np.array_equal(one.view(f"u{one.itemsize}"), other.view(f"u{one.itemsize}"))


def to_node(name: str, parts: Parts | Array, writer: Writer) -> Node:
    if isinstance(parts, Array):
        link = writer.link(_MEMORY, parts.address) if parts.values.size else None
        data = data_of({"values": parts.values, "strides": parts.strides})
        return Node(name, _ARRAY, data, (link,) if link else ())
    inner = {key: part for key, part in parts.items() if type(part) in (dict, Array)}
    data = data_of({key: part for key, part in parts.items() if key not in inner})
    return Node(
        name, "parts", data, children=tuple(to_node(*each, writer) for each in inner.items())
    )


def from_node(node: Node, loader: Loader) -> Any:
    """The node is untrusted. pandas checks the parts when it builds from them."""
    if node.classname != _ARRAY:
        inner = {child.name: from_node(child, loader) for child in node.children}
        return {datum.name: datum.value for datum in node.data} | inner
    memory = None
    if link := find_link(node, _MEMORY):
        owner, address = loader.follow(link)
        if type(owner) is np.ndarray and owner.flags.writeable and not owner.dtype.hasobject:
            memory = owner, address - extent(owner)[0]
    return Array(node.value("values", np.ndarray), node.value("strides", tuple), memory=memory)
