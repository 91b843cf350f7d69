"""The hooks into the binding, which the first save sets. Most keep its proxies from dangling."""

from __future__ import annotations

import sys
from typing import Any, NoReturn

from simsnap.capture.error_paths import warn_inexact
from simsnap.engines.box2d import _native
from simsnap.engines.box2d.binding import CALLBACK_CLASSES, RETIRED_MARK, STOCK_CLASSES
from simsnap.engines.box2d.layout.values import PLAIN
from simsnap.model.errors import SnapshotError

import Box2D
from Box2D import _Box2D

#: The engine's methods that can run a user's callback, as SWIG names them.
_CALLING_BACK = {
    Box2D.b2World: ("Step", "DestroyBody", "QueryAABB", "RayCast", "DrawDebugData"),
    Box2D.b2Body: ("DestroyFixture", "__SetActive", "__SetType", "__SetTransform"),
}


def watch_binding() -> None:
    """Follow every world, and every proxy that may point into one, from now on."""
    plain_sizes = {layout.classname: layout.size for layout in PLAIN}
    runtimes = _swig_runtimes()
    for cls in STOCK_CLASSES:
        _native.watch_class(runtimes, cls, _retired_class(cls), plain_sizes.get(cls.__name__, 0))
    _native.watch_destruction(Box2D.b2World)
    _watch_calls()
    _native.before_first_call(_Box2D.b2Random, _warn_of_rand)

    initialize = _Box2D.b2World_swiginit

    def initialize_and_adopt(world: Any, pointer: Any) -> None:
        initialize(world, pointer)
        _native.adopt(world, [])

    _Box2D.b2World_swiginit = initialize_and_adopt

    existing = _native.existing_proxies()
    callbacks = [obj for obj in existing if isinstance(obj, CALLBACK_CLASSES)]
    for obj in existing:
        if issubclass(type(obj), Box2D.b2World) and hasattr(obj, "this") and obj.thisown:
            _native.adopt(obj, callbacks)
        elif type(obj) in STOCK_CLASSES:
            _native.watch(obj)


def _swig_runtimes() -> list[object]:
    """SWIG's tables of types. A process has one for each version of SWIG's runtime."""
    modules = (each for name, each in list(sys.modules.items()) if name.startswith("swig_runtime"))
    return [each.type_pointer_capsule for each in modules if hasattr(each, "type_pointer_capsule")]


def _watch_calls() -> None:
    _native.unwind_stack_allocator()
    for cls, names in _CALLING_BACK.items():
        for name in names:
            attribute = f"_{cls.__name__}{name}" if name.startswith("__") else name
            # SWIG makes one function for the module and may make another for the class.
            functions = getattr(_Box2D, f"{cls.__name__}_{name}"), getattr(cls, attribute)
            for function in functions:
                _native.watch_call(function, name == "Step")


def _warn_of_rand() -> None:
    warn_inexact(
        "b2Random draws on the C library's rand, which no snapshot holds, so a restore does not "
        "rewind it. Use a random.Random or a NumPy generator that is in the simulation instead"
    )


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
        RETIRED_MARK: True,
    }
    return type(cls.__name__, (cls,), members)
