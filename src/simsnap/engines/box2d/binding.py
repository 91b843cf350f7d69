"""The Python binding's classes, and the hooks that keep their proxies from dangling."""

from __future__ import annotations

import gc
import sys
from typing import Any, NoReturn

from simsnap.capture.adapter import Adapter
from simsnap.engines.box2d import _native
from simsnap.engines.box2d.value_layouts import PLAIN
from simsnap.model.errors import SnapshotError
from simsnap.model.snapshot import Engine

import Box2D
from Box2D import _Box2D

ENGINE = Engine("box2d", Box2D.__version__, precision="single")

#: The module in which SWIG 4.0 to 4.3 keeps its tables.
SWIG_RUNTIME = "swig_runtime_data4"

_RETIRED_MARK = "_simsnap_retired"

#: The classes that wrap a C++ class.
STOCK_CLASSES = frozenset(
    cls for cls in vars(Box2D.Box2D).values() if isinstance(cls, type) and "thisown" in vars(cls)
)


class ProxyAdapter(Adapter):
    hidden = frozenset({"this"})
    fixed = False

    def engine(self, obj: Any, state: Any) -> Engine:
        return ENGINE


def stock_class(cls: type) -> type | None:
    """The nearest of the binding's own classes among `cls` and its bases."""
    return next((base for base in cls.__mro__ if base in STOCK_CLASSES), None)


def construct(cls: type, *bases: Any, reuse: Any = None) -> Any:
    """`reuse`, or else a blank `cls`, made without running the `__init__` of a user's subclass."""
    if reuse is not None:
        return reuse
    made: Any = object.__new__(cls.__mro__[1] if _RETIRED_MARK in vars(cls) else cls)
    for base in bases:
        base.__init__(made)
    return made


def open_library() -> None:
    _native.open(_Box2D.__file__, type(Box2D.b2Vec2().this))


def watch_proxies() -> None:
    """Follow every world, and every proxy that may point into one, from now on."""
    plain_sizes = {layout.classname: layout.size for layout in PLAIN}
    runtime = sys.modules[SWIG_RUNTIME].type_pointer_capsule
    for cls in STOCK_CLASSES:
        _native.watch_class(runtime, cls, _retired_class(cls), plain_sizes.get(cls.__name__, 0))
    _native.watch_destruction(Box2D.b2World)
    _native.watch_calls()

    initialize = _Box2D.b2World_swiginit

    def initialize_and_adopt(world: Any, pointer: Any) -> None:
        initialize(world, pointer)
        _native.adopt(world)

    _Box2D.b2World_swiginit = initialize_and_adopt

    for obj in gc.get_objects():
        if issubclass(type(obj), Box2D.b2World) and hasattr(obj, "this") and obj.thisown:
            _native.adopt(obj)
        elif type(type(obj)) is type and type(obj) in STOCK_CLASSES:
            _native.watch(obj)


def _retired_class(cls: type) -> type:
    """What a proxy turns into while the thing that it points to does not exist."""

    def refuse(self: object, *_: object) -> NoReturn:
        raise SnapshotError(
            f"this {cls.__name__} no longer exists: a restore undid it or its world is gone; "
            "drop it, or restore a snapshot that has it"
        )

    def equals(self: object, other: object) -> bool:
        return type(other) is type(self) and _native.address(other) == _native.address(self)

    public = (name for base in cls.__mro__ for name in vars(base) if not name.startswith("_"))
    members: dict[str, Any] = {
        **{name: property(refuse, refuse) for name in public if name != "thisown"},
        # The walk puts classes back early; this one must change only along with the world.
        "__class__": property(type, lambda self, cls: None),
        "__eq__": equals,
        "__ne__": lambda self, other: not equals(self, other),
        "__hash__": lambda self: _native.address(self),
        "__repr__": lambda self: f"<{cls.__name__} that no longer exists>",
        "__module__": cls.__module__,
        "__slots__": (),
        _RETIRED_MARK: True,
    }
    return type(cls.__name__, (cls,), members)
