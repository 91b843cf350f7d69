"""The adapter for arrays and keys. They never change, so a restore only puts them in place."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from simsnap.capture.adapter import Loader, References, Replaced, Writer
from simsnap.capture.builtin.base import Standard
from simsnap.capture.protocols import Twins
from simsnap.engines.jax import compat, decode, encode, keys, saved_array
from simsnap.engines.jax.saved_array import SavedArray
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Node


class ArrayAdapter(Standard):
    hidden = None
    yields_to_hooks = True

    def save(self, obj: Any) -> tuple[SavedArray, References]:
        return saved_array.take(obj), None

    def ready(self, obj: Any, state: SavedArray) -> None:
        if state.contents is not None and obj.is_deleted():
            raise Replaced("this array has been donated or deleted since the save")

    def engine(self, obj: Any, state: Any) -> Engine:
        return compat.engine()

    def describe(self, obj: Any, state: SavedArray, writer: Writer) -> Node:
        return encode.describe(state)

    def check(self, obj: Any, node: Node) -> None:
        decode.parse(node)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        return saved_array.make(decode.parse(node))

    def transfer(self, twin: Any, obj: Any, state: SavedArray, twins: Twins) -> Any:
        return saved_array.make(state)

    def reseeded(self, obj: Any, seed: Callable[[], Any], path: str) -> Any:
        return keys.like(obj, seed()) if keys.is_key(obj, path) else obj
