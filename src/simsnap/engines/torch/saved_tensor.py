"""What a snapshot keeps of a tensor, and putting that back into the same tensor."""

from __future__ import annotations

import weakref
from dataclasses import dataclass
from typing import Any

from simsnap.engines.torch import autograd, composite
from simsnap.engines.torch.layout import INTEGERS, Layout
from simsnap.model.errors import UnsupportedError

import torch

# The names of references.
DATA, GRAD, VIEW_OF = "data", "grad", "view of"
# `register_hook` and its like keep their functions here. No call lists them.
HOOKS = ("_backward_hooks", "_post_accumulate_grad_hooks")
# From this size on, a tensor that has not changed shares its copy with the snapshot before.
_SHARED_FROM = 1 << 16

_latest_copies: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_arrays: weakref.WeakValueDictionary[tuple[int, Layout], Any] = weakref.WeakValueDictionary()


@dataclass(slots=True, eq=False)
class SavedTensor:
    requires_grad: bool
    references: dict[str, Any]
    #: None for a sparse or quantized tensor, whose parts are among the references.
    layout: Layout | None = None
    storage: Any = None
    #: A copy of the elements, unless a reference has them or there are none.
    contents: Any = None
    had_graph: bool = False


def take(tensor: Any) -> SavedTensor:
    data = plain(tensor)
    if data.is_nested or data.is_neg():
        kind = "nested" if data.is_nested else "lazily negated"
        raise UnsupportedError(f"a {kind} tensor cannot be captured; keep a dense copy instead")
    references = {name: hooks for name in HOOKS if (hooks := getattr(tensor, name)) is not None}
    saved = SavedTensor(tensor.requires_grad, references, had_graph=tensor.grad_fn is not None)
    if not saved.had_graph and tensor.grad is not None:
        references[GRAD] = tensor.grad
    if not is_dense(data):
        references |= composite.parts_of(data)
        return saved
    layout = saved.layout = Layout.of(data)
    storage = saved.storage = data.untyped_storage()
    if layout.bytes_reached > layout.storage_bytes:
        return saved
    if saved.had_graph and (leaf := autograd.viewed_leaf(tensor)) is not None:
        references[VIEW_OF] = leaf
    elif data.is_cpu and not storage.resizable() and data.numel():
        # NumPy may share this memory. As an array, the walk sees what it overlaps.
        references[DATA] = _array(layout, storage)
    elif not data.is_meta:
        saved.contents = _copy(id(tensor), layout.elements(storage))
    return saved


def can_put_back(tensor: Any, saved: SavedTensor) -> bool:
    """False after the few changes that only a new tensor undoes."""
    if tensor.grad_fn is not None and not saved.had_graph:
        return False
    if saved.layout is None or VIEW_OF in saved.references:
        return True
    if DATA in saved.references:
        address = saved.references[DATA].__array_interface__["data"][0]
        return bool(address == saved.layout.elements(saved.storage).data_ptr())
    return bool(saved.storage.nbytes() >= saved.layout.bytes_reached)


def put_back(tensor: Any, saved: SavedTensor) -> None:
    if saved.layout is None:
        with torch.no_grad():
            composite.assign(tensor, composite.from_parts(saved.references, check=False))
    elif VIEW_OF not in saved.references:
        if not lies_at(tensor, saved.layout, saved.storage):
            tensor.data = saved.layout.tensor(saved.storage)
        if saved.contents is not None:
            saved.layout.elements(saved.storage).copy_(saved.contents)
        note_change(tensor)
    set_autograd_state(tensor, saved.requires_grad, saved.references)


def set_autograd_state(tensor: Any, requires_grad: bool, references: dict[str, Any]) -> None:
    if tensor.grad_fn is None:
        if tensor.requires_grad != requires_grad:
            tensor.requires_grad = requires_grad
        if tensor.grad is not references.get(GRAD):
            tensor.grad = references.get(GRAD)
        for name in HOOKS:
            if name in references and getattr(tensor, name) is not references[name]:
                setattr(tensor, name, references[name])
            elif name not in references and getattr(tensor, name):
                getattr(tensor, name).clear()


def note_change(tensor: Any) -> None:
    """Make a graph that was built on the abandoned values fail, rather than use the new ones."""
    if not (data := plain(tensor)).is_inference():
        torch.autograd.graph.increment_version(data)


def lies_at(tensor: Any, layout: Layout, storage: Any) -> bool:
    data = plain(tensor)
    return data.untyped_storage() is storage and Layout.of(data)[:-1] == layout[:-1]


def is_dense(tensor: Any) -> bool:
    return bool(tensor.layout == torch.strided and not (tensor.is_quantized or tensor.is_nested))


def plain(tensor: Any) -> Any:
    """The tensor's memory, without its graph and without what a subclass overrides."""
    if torch.nn.parameter.is_lazy(tensor):
        return torch.empty(0, dtype=tensor.dtype, device=tensor.device)
    data = torch.Tensor.detach(tensor)
    return data if type(data) is torch.Tensor else data.as_subclass(torch.Tensor)


def _array(layout: Layout, storage: Any) -> Any:
    """The same array on each save, so that snapshots share the pages that have not changed."""
    key = storage.data_ptr(), layout
    if (array := _arrays.get(key)) is None:
        array = _arrays[key] = layout.elements(storage).numpy()
    return array


def _copy(key: int, elements: Any) -> Any:
    if elements.nbytes < _SHARED_FROM or elements.itemsize not in INTEGERS:
        return elements.clone(memory_format=torch.contiguous_format)
    copy = _latest_copies.get(key)
    if copy is None or not _same_bytes(copy, elements):
        copy = _latest_copies[key] = elements.clone(memory_format=torch.contiguous_format)
    return copy


def _same_bytes(first: Any, second: Any) -> bool:
    if (first.dtype, first.device) != (second.dtype, second.device):
        return False
    return bool(torch.equal(*(each.view(INTEGERS[each.itemsize]) for each in (first, second))))
