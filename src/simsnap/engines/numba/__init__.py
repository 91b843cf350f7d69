"""Instances of Numba's `jitclass`, such as a compiled controller. Their fields are native."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Adapter, Loader, References
from simsnap.model.errors import MismatchError
from simsnap.model.tree import Datum, Node


def adapter_for(subject: object) -> Adapter | None:
    """Numba makes one Python class for each jitclass, with a property for each field."""
    return _Instance() if isinstance(subject, type) and hasattr(subject, "_numba_type_") else None


class _Instance(Adapter):
    hidden = None

    def save(self, obj: Any) -> tuple[dict[str, Any], References]:
        fields = {name: getattr(obj, name) for name in obj._numba_type_.struct}
        return fields, fields

    def restore(self, obj: Any, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(obj, name, value)

    def describe(self, obj: Any, state: Any, writer: Any) -> Node:
        return Node("", "", internal=(Datum.of("fields", _signature(obj)),))

    def check(self, obj: Any, node: Node) -> None:
        if (saved := node.value("fields", str)) != _signature(obj):
            raise MismatchError(f"the saved jitclass has {saved}, and this has {_signature(obj)}")

    def blank(self, obj: Any) -> Any:
        from simsnap.engines.numba.allocation import allocator

        return allocator(obj._numba_type_)()

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        """In a copy, two Python objects for one instance must again have one instance."""
        if not (copying := loader.copying):
            return obj
        from simsnap.engines.numba.allocation import address_of

        return copying.notes.setdefault((cls, address_of(copying.original(node))), obj)

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        self.restore(obj, {name: references[name] for name in obj._numba_type_.struct})


def _signature(obj: Any) -> str:
    return ", ".join(obj._numba_type_.struct)
