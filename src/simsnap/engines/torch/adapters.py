"""The adapter for tensors and parameters."""

from __future__ import annotations

from typing import Any

from simsnap.capture._native import Kind
from simsnap.capture.adapter import Loader, References, Replaced, Writer
from simsnap.capture.builtin.base import Selective
from simsnap.capture.protocols import Twins
from simsnap.engines.torch import autograd, decode, encode, rebuild, saved_tensor
from simsnap.engines.torch.compat import ENGINE
from simsnap.engines.torch.saved_tensor import DATA, VIEW_OF, SavedTensor
from simsnap.model.snapshot import Engine
from simsnap.model.tree import Node

import torch


class TensorAdapter(Selective):
    """A tensor stands for its own elements, and not for the rest of a storage that it views."""

    exempt_kind = Kind.UNKNOWN
    refusal = autograd.REFUSAL
    yields_to_hooks = True
    pins_references = True

    def __init__(self, cls: type) -> None:
        self.is_data = cls is torch.Tensor

    def is_exempt(self, obj: Any) -> bool:
        return obj.grad_fn is not None and autograd.is_in_live_graph(obj)

    def is_pinned(self, obj: Any) -> bool:
        """An optimizer that is not in the simulation may hold it."""
        return bool(obj.requires_grad and obj.is_leaf)

    def save(self, obj: Any) -> tuple[SavedTensor, References]:
        saved = saved_tensor.take(obj)
        return saved, saved.references

    def ready(self, obj: Any, state: SavedTensor) -> None:
        if not saved_tensor.can_put_back(obj, state):
            raise Replaced("this tensor has entered a graph or lost its memory since the save")

    def restore(self, obj: Any, state: SavedTensor) -> None:
        saved_tensor.put_back(obj, state)

    def engine(self, obj: Any, state: Any) -> Engine:
        return ENGINE

    def describe(self, obj: Any, state: SavedTensor, writer: Writer) -> Node:
        return encode.describe(obj, state, writer)

    def check(self, obj: Any, node: Node) -> None:
        decode.check(node)

    def load(self, obj: Any, cls: type, node: Node, loader: Loader) -> Any:
        # A tensor made in inference mode could never be trained.
        with torch.inference_mode(False):
            tensor = decode.load(obj, cls, node, loader)
        # A view of it may be made before `attach`, and must find this set.
        if tensor.grad_fn is None and tensor.requires_grad != node.get("requires grad"):
            tensor.requires_grad = node.get("requires grad")
        return tensor

    def attach(self, obj: Any, node: Node, references: Any) -> None:
        saved_tensor.set_autograd_state(obj, node.get("requires grad"), references or {})

    def transfer(self, twin: Any, obj: Any, state: SavedTensor, twins: Twins) -> Any:
        if DATA in state.references or state.layout is None:
            return NotImplemented
        with torch.inference_mode(False):
            if VIEW_OF in state.references:
                return rebuild.view(twin, twins[state.references[VIEW_OF]], state.layout)
            storage = rebuild.twin_storage(twin, state, twins)
            twin = rebuild.dense(twin, type(obj), state.layout, storage, state.contents)
        requires_grad = state.requires_grad and not state.had_graph
        references = {name: twins[each] for name, each in state.references.items()}
        saved_tensor.set_autograd_state(twin, requires_grad, references)
        return twin
