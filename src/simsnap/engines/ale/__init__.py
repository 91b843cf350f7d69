"""The Arcade Learning Environment."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Adapter, References, Writer
from simsnap.model.errors import MismatchError, UnsupportedError
from simsnap.model.tree import Component, Datum, Node


class _ClonedState(Adapter):
    """An ALEState that the user took, which never changes."""

    fixed = False

    def describe(self, obj: Any, state: None, writer: Writer) -> Node:
        return Component("", "ALEState", internal=(Datum.of("serialized", obj.serialize()),))

    def check(self, obj: Any, node: Node) -> None:
        if obj is None or obj.serialize() != node.value("serialized", bytes):
            raise MismatchError(
                "an ALEState cannot come from a file, since ALE reads it with no bounds checks; "
                "keep a snapshot of simsnap's in its place, or exclude this path"
            )


class _Vectorizer(Adapter):
    def save(self, obj: Any) -> tuple[Any, References]:
        raise UnsupportedError(
            "ALE's native vector environment keeps its state in threads of its own; "
            'use gymnasium.make_vec(..., vectorization_mode="sync") or "async"'
        )


def adapter_for(subject: Any) -> Adapter | None:
    """The adapter for one of ALE's classes."""
    import ale_py

    if not isinstance(subject, type):
        return None
    if issubclass(subject, ale_py.ALEInterface):
        from simsnap.engines.ale.interface import InterfaceAdapter

        return InterfaceAdapter()
    if issubclass(subject, ale_py.ALEState):
        return _ClonedState()
    return _Vectorizer() if subject.__name__ == "ALEVectorInterface" else None
