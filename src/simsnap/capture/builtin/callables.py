"""Functions and methods. Their code is never saved, only what they close over or are bound to."""

from __future__ import annotations

import functools
import types
from typing import Any

from simsnap.capture import _native
from simsnap.capture.adapter import Adapter, Loader, References, Writer
from simsnap.capture.builtin.base import Standard, restoring
from simsnap.capture.global_use import uses_of_function
from simsnap.capture.naming import is_library_definition, name_of, resolve, same_name, split
from simsnap.capture.protocols import Twins
from simsnap.model.errors import FormatError
from simsnap.model.tree import Datum, Node

_EXTRAS = ("__defaults__", "__kwdefaults__", "__dict__")
_MARKS, _BY_NAME = "marks", "is defined under its name"


def _same(first: tuple[Any, ...] | None, second: tuple[Any, ...]) -> bool:
    return list(map(id, first or ())) == list(map(id, second))


class Function(Standard):
    hidden = None

    def save(self, obj: Any) -> tuple[Any, References]:
        if is_library_definition(obj):
            return None, None
        if uses_of_function(obj):
            _native.note_user(obj)
        extras = (obj.__defaults__, obj.__kwdefaults__, obj.__dict__)
        references = dict(zip(obj.__code__.co_freevars, obj.__closure__ or (), strict=True))
        references.update(zip(_EXTRAS, extras, strict=True))
        return extras, references

    def restore(self, obj: Any, state: Any) -> None:
        if state is not None:
            obj.__defaults__, obj.__kwdefaults__, obj.__dict__ = state

    def describe(self, obj: Any, state: Any, writer: Writer) -> Node:
        from simsnap.capture.code_identity import marks_of, short_digest

        digest = None if state is None else short_digest(obj.__code__)
        marks = Datum.of(_MARKS, tuple(marks_of(obj.__code__, obj))) if state else None
        data = (Datum.of("function", name_of(obj)), Datum.of("code", digest))
        return Node("", "", data, internal=(marks or Datum.of(_BY_NAME, True),))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        from simsnap.capture.code_identity import Marks

        name, digest = node.value("function", str), node.value("code", (str, type(None)))
        allowed = restoring(loader).allowed_code
        if digest is None:
            return allowed.named(name) if node.get(_BY_NAME) else allowed.namesake(name, obj)
        marks = Marks(*node.get(_MARKS)) if node.get(_MARKS) else None
        code, example = allowed.functions.find(name, digest, marks, obj)
        cells = tuple(loader.reference(node, variable) for variable in code.co_freevars)
        # A top-level function exists once, so the one that is there is the one meant.
        is_single = "<locals>" not in name and example is not obj
        is_single = is_single and (
            resolve(name) is example or allowed.functions.is_only_one_with_its_code(example)
        )
        for candidate in (obj, example if is_single else None):
            if candidate and candidate.__code__ is code and _same(candidate.__closure__, cells):
                return candidate
        function = types.FunctionType(code, example.__globals__, closure=cells)
        module, function.__qualname__ = split(name)
        function.__name__ = function.__qualname__.rpartition(".")[2]
        if not same_name(name_of(function), name):
            function.__module__ = module
        return function

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        if references:
            self.restore(obj, tuple(references[name] for name in _EXTRAS))

    def is_definition(self, obj: Any) -> bool:
        return resolve(name_of(obj)) is obj

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Twins) -> Any:
        if state is None:
            return obj
        cells = tuple(twins[cell] for cell in obj.__closure__ or ())
        is_same = twin is not None and twin.__code__ is obj.__code__
        if not (is_same and twin.__globals__ is obj.__globals__ and _same(twin.__closure__, cells)):
            twin = with_cells(obj, cells)
        self.restore(twin, tuple(twins[each] for each in state))
        return twin


def with_cells(function: Any, cells: tuple[Any, ...]) -> Any:
    """The same function over other variables."""
    made = types.FunctionType(
        function.__code__, function.__globals__, function.__name__, None, cells
    )
    made.__qualname__, made.__module__ = function.__qualname__, function.__module__
    made.__doc__ = function.__doc__
    return made


class Method(Standard):
    hidden = None

    def save(self, obj: Any) -> tuple[Any, References]:
        return None, {"self": obj.__self__, "function": obj.__func__}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        owner = loader.reference(node, "self")
        restoring(loader).allowed_code.add_methods(owner)
        function = loader.reference(node, "function")
        if obj is not None and obj.__self__ is owner and obj.__func__ is function:
            return obj
        return types.MethodType(function, owner)

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Twins) -> Any:
        owner, function = twins[obj.__self__], twins[obj.__func__]
        is_same = twin is not None and twin.__self__ is owner and twin.__func__ is function
        return twin if is_same else types.MethodType(function, owner)


class NativeMethod(Standard):
    """A compiled function, which may be bound to an object with state."""

    hidden = None

    def save(self, obj: Any) -> tuple[Any, References]:
        return None, {"self": obj.__self__} if is_bound(obj) else None

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return {"method": obj.__name__} if is_bound(obj) else {"function": name_of(obj)}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        if node.get("method") is None:
            return restoring(loader).allowed_code.named(node.value("function", str))
        owner, name = loader.reference(node, "self"), node.value("method", str)
        if obj is not None and obj.__self__ is owner and obj.__name__ == name:
            return obj
        return restoring(loader).allowed_code.native_method(owner, name)

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Twins) -> Any:
        if not is_bound(obj) or (owner := twins[obj.__self__]) is obj.__self__:
            return obj
        is_same = twin is not None and twin.__self__ is owner and twin.__name__ == obj.__name__
        return twin if is_same else getattr(owner, obj.__name__)


def is_bound(function: Any) -> bool:
    """Whether a compiled function is a method of an instance."""
    owner = type(function.__self__)
    # pybind11 keeps each function's own record where a method has its instance.
    is_record = owner.__name__ == "PyCapsule" or "function_record" in owner.__name__
    return not (is_record or issubclass(owner, types.ModuleType | type | types.NoneType))


class Partial(Standard):
    def save(self, obj: Any) -> tuple[Any, References]:
        return None, {"func": obj.func, "args": obj.args, "keywords": obj.keywords}

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        func, args, keywords = (loader.reference(node, n) for n in ("func", "args", "keywords"))
        same = obj is not None and obj.func is func and obj.keywords is keywords
        if same and _same(obj.args, args):
            return obj
        made: Any = functools.partial.__new__(cls, func)
        made.__setstate__((func, args, keywords, None))
        return made


class Getter(Standard):
    """operator.itemgetter and operator.attrgetter."""

    def save(self, obj: Any) -> tuple[Any, References]:
        return None, obj.__reduce__()[1]

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        keys = loader.references(node)
        if any(isinstance(key, str) and "__" in key for key in keys):
            raise FormatError("a getter may not reach for special attributes")
        return cls(*keys)


ADAPTERS: dict[str, Adapter] = {
    "function": Function(),
    "method": Method(),
    "builtin_function_or_method": NativeMethod(),
    "builtin_method": NativeMethod(),
    "method-wrapper": NativeMethod(),
    "nanobind:nb_bound_method": NativeMethod(),
    "functools:partial": Partial(),
    "operator:itemgetter": Getter(),
    "operator:attrgetter": Getter(),
}
