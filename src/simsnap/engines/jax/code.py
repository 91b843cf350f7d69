"""Jitted functions, tree structures, devices and the like. They are code, and a file names them."""

from __future__ import annotations

import functools
import inspect
import re
from typing import Any

from simsnap.capture.adapter import Loader
from simsnap.capture.builtin.base import Standard, restoring
from simsnap.capture.code_identity import short_digest
from simsnap.capture.error_paths import warn_inexact
from simsnap.capture.global_use import cell_contents
from simsnap.capture.naming import name_of
from simsnap.capture.protocols import Twins
from simsnap.model.errors import MismatchError
from simsnap.model.tree import Node

import jax

_FUNCTIONS = (type(jax.jit(abs)), jax.custom_jvp, jax.custom_vjp, jax.numpy.ufunc)
CLASSES = (
    *_FUNCTIONS,
    jax.stages.Compiled,
    jax.tree_util.PyTreeDef,
    jax.ShapeDtypeStruct,
    jax.Device,
    jax.sharding.Sharding,
    jax.sharding.Mesh,
    jax.sharding.PartitionSpec,
)
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")


class CodeAdapter(Standard):
    """A restore takes the one that the simulation has, or else the one that its module defines."""

    hidden = None

    def values(self, obj: Any, state: Any) -> dict[str, Any]:
        return dict(zip(("name", "code", "numbers"), _marks(obj), strict=True))

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        marks = node.value("name", str), node.value("code", str), node.value("numbers", str)
        if obj is not None and _marks(obj) == marks:
            return obj
        held = (each for each in (obj, *loader.objects()) if type(each) is cls)
        namesakes = [each for each in held if _marks(each)[0] == marks[0]]
        if not namesakes and issubclass(cls, _FUNCTIONS):
            namesakes = [restoring(loader).allowed_code.named(marks[0])]
        if not namesakes:
            raise MismatchError(
                f"the snapshot holds {marks[0][:200]}, which a file cannot make; "
                "have the simulation hold it when built"
            )
        best = max(namesakes, key=lambda each: (_marks(each) == marks, _marks(each)[1] == marks[1]))
        if _marks(best) != marks:
            warn_inexact(
                f"the jitted function {marks[0]} had other code, or closed over other numbers, at "
                "the save. It stays as it was built; pass what changes to it as an argument"
            )
        return best

    def transfer(self, twin: Any, obj: Any, state: Any, twins: Twins) -> Any:
        return twin if twin is not None and _marks(twin) == _marks(obj) else obj

    def blank(self, obj: Any) -> Any:
        return obj


def _marks(obj: Any) -> tuple[str, str, str]:
    """Its name; and for a function, a digest of its code and the numbers that it closes over."""
    if not isinstance(obj, _FUNCTIONS):
        return _ADDRESS.sub("", repr(obj)), "", ""
    function: Any = inspect.unwrap(obj)
    held: list[Any] = []
    if isinstance(function, functools.partial):
        held = [*function.args, *function.keywords.values()]
        function = function.func
    if not hasattr(function, "__code__"):
        return name_of(obj), "", ""
    held += map(cell_contents, function.__closure__ or ())
    numbers = [each for each in held if isinstance(each, int | float)]
    return name_of(obj), short_digest(function.__code__), repr(numbers)
