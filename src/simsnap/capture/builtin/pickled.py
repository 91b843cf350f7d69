"""Native classes that can be pickled: their own `__reduce__` says what their state is.

Nothing is ever pickled. The walk captures the parts that `__reduce__` returns, as it does any other
objects. Native code trusts what its `__setstate__` is given, so a file may make or change only the
classes in `_FROM_FILES`; an instance of any other must already equal the saved one.
"""

from __future__ import annotations

import copyreg
import functools
import types
import weakref
from typing import Any

from simsnap.capture import catalog
from simsnap.capture._native import Kind
from simsnap.capture.adapter import Loader, References, Replaced
from simsnap.capture.builtin.base import Selective, checked_tuple, restoring
from simsnap.capture.naming import module_of, name_of, resolve
from simsnap.model.errors import MismatchError, UnsupportedError
from simsnap.model.tree import Node

import numpy as np

# Each parses or checks what it is given, and runs no code that its state names.
_FROM_FILES = frozenset(
    """
    decimal:Context scipy.spatial.transform shapely.geometry pyspiel:State pyspiel:Game
    """.split()  # noqa: SIM905
)
_MAKERS_FROM_FILES = frozenset({"shapely.io:from_wkb"})
_PICKLING = ("__reduce__", "__reduce_ex__", "__getstate__", "__getnewargs__")
# Their `__setstate__` does nothing to an instance that has a value already.
_BINDING_METACLASSES = ("pybind11_type", "nb_type")
_PROTOCOL = 4
_CLASS, _NEW = "class", "new"
_DEEPEST = 32


@functools.lru_cache(maxsize=1024)
def has_own_pickling(cls: type) -> bool:
    """Whether native code says what its state is. A subclass in Python may leave anything out."""
    own = [
        vars(base)[name] for base in cls.__mro__[:-1] for name in _PICKLING if name in vars(base)
    ]
    is_native = bool(own) and not any(type(each) is types.FunctionType for each in own)
    return is_native or catalog.listed(cls, _FROM_FILES)


class Pickled(Selective):
    exempt_kind = Kind.UNKNOWN
    fallible = True
    holds_values = True
    yields_to_hooks = True
    # Its state must be filled before it is made, which only the tree can do.
    transfer: Any = None

    def __init__(self) -> None:
        self._works: weakref.WeakSet[type] = weakref.WeakSet()

    def is_exempt(self, obj: Any) -> bool:
        if type(obj) not in self._works:
            try:
                _reduced(obj)
            # Cython gives each class a `__reduce__`, also where it can only raise.
            except Exception:
                return True
            self._works.add(type(obj))
        return False

    def save(self, obj: Any) -> tuple[Any, References]:
        _, arguments, state = parts = _reduced(obj)
        return parts, {"arguments": arguments, "state": state}

    def ready(self, obj: Any, state: Any) -> None:
        now = _reduced(obj)
        if not _same(now[1], state[1]) or not (_takes_state(obj) or _same(now[2], state[2])):
            raise Replaced(f"this {name_of(type(obj))} has changed, and cannot be set in place")

    def restore(self, obj: Any, state: Any) -> None:
        if _same(_reduced(obj)[2], state[2]):
            return
        obj.__setstate__(state[2])
        if not _same(_reduced(obj)[2], state[2]):
            raise UnsupportedError(
                f"a {name_of(type(obj))} does not take back the state that it gave; "
                "call simsnap.register for its class"
            )

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"made by": state[0]}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        maker, arguments = (
            node.value("made by", str),
            checked_tuple(loader.reference(node, "arguments")),
        )
        state = loader.reference(node, "state")
        # Native code reads these at once, so they cannot wait for the later stages.
        restoring(loader).fill_below(node)
        now = None if obj is None else _reduced(obj)
        if now is not None and _same(now, (maker, arguments, state)):
            return obj
        is_own = restoring(loader).is_from_this_process
        if not (is_own or catalog.listed(cls, _FROM_FILES)):
            raise MismatchError(
                f"this {name_of(cls)} differs from the saved one, and a file may not set a native "
                "object's state; call simsnap.register for its class, or build an equal one"
            )
        if now is None or not (_takes_state(obj) and _same(now[1], arguments)):
            obj = _make(cls, maker, arguments, is_own)
        if state is not None:
            obj.__setstate__(state)
        return obj


def _reduced(obj: Any) -> tuple[str, tuple[Any, ...], Any]:
    """What makes the object, from which arguments, and the state that it is then given."""
    cls: Any = type(obj)
    parts = obj.__reduce_ex__(_PROTOCOL)
    if isinstance(parts, str) or any(parts[3:]) or not has_own_pickling(cls):
        raise UnsupportedError(f"a {name_of(type(obj))} does not say what its state is")
    maker, arguments, state = parts[0], parts[1], parts[2] if len(parts) > 2 else None
    if maker is copyreg.__newobj__:  # type: ignore[attr-defined]
        return _NEW, arguments[1:], state
    return _CLASS if maker is type(obj) else name_of(maker), arguments, state


def _make(cls: Any, maker: str, arguments: tuple[Any, ...], is_own: bool) -> Any:
    if maker in (_CLASS, _NEW):
        return cls(*arguments) if maker == _CLASS else cls.__new__(cls, *arguments)
    is_cython_s = maker == f"{module_of(cls)}:__pyx_unpickle_{cls.__name__}"
    function = resolve(maker) if is_own or is_cython_s or maker in _MAKERS_FROM_FILES else None
    if function is None:
        raise MismatchError(f"a {name_of(cls)} cannot be made again by {maker}")
    return function(*arguments)


def _takes_state(obj: Any) -> bool:
    is_bound = type(type(obj)).__name__.startswith(_BINDING_METACLASSES)
    return hasattr(obj, "__setstate__") and not is_bound


def _same(first: Any, second: Any, depth: int = 0) -> bool:
    """Equal to the bit. Each call of `__reduce__` may make its parts anew."""
    cls = type(first)
    if first is second or cls is not type(second) or depth > _DEEPEST:
        return first is second
    if isinstance(first, np.ndarray | np.generic | float | complex):
        one, other = np.asarray(first), np.asarray(second)
        if (one.dtype, one.shape) != (other.dtype, other.shape):
            return False
        if one.dtype.hasobject:
            return _same(one.tolist(), other.tolist(), depth + 1)
        return one.tobytes() == other.tobytes()
    if isinstance(first, dict):
        return _same(list(first.items()), list(second.items()), depth + 1)
    if isinstance(first, tuple | list):
        pairs = zip(first, second, strict=False)
        return len(first) == len(second) and all(_same(*pair, depth + 1) for pair in pairs)
    if isinstance(first, int | str | bytes | bytearray | set | frozenset | np.dtype):
        return bool(first == second)
    try:
        return _same(_reduced(first), _reduced(second), depth + 1)
    except Exception:
        return False
