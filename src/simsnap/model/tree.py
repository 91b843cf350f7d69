"""The tree that every snapshot reads as, whatever the engine."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from simsnap.model.errors import FormatError

import numpy as np

# Types of the data that stand in for what a snapshot does not hold; the value is a class name.
LEFT_ALONE = "left alone"
EXCLUDED = "excluded"


@dataclass(frozen=True, slots=True, eq=False)
class Datum:
    """A named value.

    Attributes:
        name: Its name in the node.
        type: What its owner calls its type, such as `list` or `vector<Vec3d>`.
        value: None, a bool, int, float, complex, str, bytes or NumPy scalar, a tuple of these
            (nested or not), or a read-only NumPy array of any dtype without objects. Files keep
            its type and every bit.

    Examples:
        >>> Datum.of("mass", 1.5)
        Datum(name='mass', type='float', value=1.5)
    """

    name: str
    type: str
    value: Any

    @classmethod
    def of(cls, name: str, value: Any) -> Datum:
        """A datum typed after its value. An array is made read-only, not copied."""
        if isinstance(value, np.ndarray):
            value.flags.writeable = False
        return cls(name, type(value).__name__, value)


@dataclass(frozen=True, slots=True)
class Link:
    """A named reference to another part of the tree. `value` is the path of its target."""

    name: str
    type: str
    value: str


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Node:
    """An object of the simulation, in the tree.

    Attributes:
        name: Its name in its parent.
        classname: The name of the object's class.
        data: Its values.
        links: Its references to other parts of the tree.
        components: The parts of it that an engine owns.
        children: The nodes below it.
        internal: State that the object's public interface does not show.

    Examples:
        >>> ball = Node("ball", "Body", data=(Datum.of("mass", 1.5),))
        >>> ball.get("mass"), ball.get("colour", "none"), ball.value("mass", float)
        (1.5, 'none', 1.5)
    """

    name: str
    classname: str
    data: tuple[Datum, ...] = ()
    links: tuple[Link, ...] = ()
    components: tuple[Component, ...] = ()
    children: tuple[Node, ...] = ()
    internal: tuple[Datum, ...] = ()

    def get(self, name: str, default: Any = None) -> Any:
        """The value of the first datum, or else internal datum, of that name."""
        for group in (self.data, self.internal):
            for datum in group:
                if datum.name == name:
                    return datum.value
        return default

    def value(self, name: str, kind: type | tuple[type, ...]) -> Any:
        """Like `get`, for a tree that may be damaged: the value must be there and of `kind`."""
        value = self.get(name, _MISSING)
        if value is _MISSING:
            raise FormatError(f"{self.classname} lacks the datum {name!r}")
        if not isinstance(value, kind):
            raise FormatError(f"the datum {name!r} cannot be a {type(value).__name__}")
        return value

    def array(self, name: str, dtype: Any, shape: tuple[int | None, ...]) -> np.ndarray:
        """Like `value`, for an array of this dtype and shape; None stands for any length."""
        array: np.ndarray = self.value(name, np.ndarray)
        fits = array.ndim == len(shape) and all(
            wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
        )
        if array.dtype != dtype or not fits:
            raise FormatError(
                f"the datum {name!r} is {array.dtype}{list(array.shape)}, "
                f"expected {np.dtype(dtype)}{list(shape)}"
            )
        return array

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} {self.name!r} ({self.classname}): {len(self.data)} data, "
            f"{len(self.links)} links, {len(self.components)} components, "
            f"{len(self.children)} children>"
        )


class Component(Node):
    """A part of a node that an engine owns. Its `components` are its sub-components."""

    __slots__ = ()

    @property
    def slaves(self) -> tuple[Component, ...]:
        """SOFA's word for sub-components."""
        return self.components


_MISSING = object()
