"""Gives a saved tensor's state to another tensor: the one in its place, or else a new one."""

from __future__ import annotations

import weakref
from typing import Any

from simsnap.engines._kit.nodes import require
from simsnap.engines.torch import composite
from simsnap.engines.torch.layout import Layout
from simsnap.engines.torch.saved_tensor import SavedTensor, is_dense, lies_at, note_change, plain

import numpy as np
import torch

# For each restore under way, the live storages that have been given to a saved one, by id.
_taken: weakref.WeakKeyDictionary[Any, dict[int, Any]] = weakref.WeakKeyDictionary()
# For each transfer under way, the counterparts of the saved storages, by id.
_twins: weakref.WeakKeyDictionary[Any, dict[int, Any]] = weakref.WeakKeyDictionary()


def storage_for(live: Any, layout: Layout, restore: object) -> Any:
    """The live tensor's storage, so that views held elsewhere see the state; else a new one.

    A new one is torch's own, since its alignment decides how BLAS rounds.
    """
    taken = _taken.setdefault(restore, {})
    if live is not None and is_dense(data := plain(live)) and data.device == layout.device:
        storage = data.untyped_storage()
        # A storage that cannot be resized may be an array's, which has its own saved contents.
        fits = storage.nbytes() == layout.storage_bytes and storage.resizable()
        if fits and id(storage) not in taken:
            return taken.setdefault(id(storage), storage)
    return torch.UntypedStorage(layout.storage_bytes, device=layout.device)


def twin_storage(live: Any, saved: SavedTensor, transfer: object) -> Any:
    """The same for all the tensors that were on one storage."""
    assert saved.layout is not None
    found = _twins.setdefault(transfer, {})
    if id(saved.storage) not in found:
        found[id(saved.storage)] = storage_for(live, saved.layout, transfer)
    return found[id(saved.storage)]


def dense(live: Any, cls: type, layout: Layout, storage: Any, contents: Any) -> Any:
    """A tensor on `storage`. `contents` is a tensor, or None if the elements are there."""
    fits = storage.nbytes() >= layout.bytes_reached and storage.device == layout.device
    require(fits, "the tensor", "does not fit the storage that it shares")
    if contents is not None:
        layout.elements(storage).copy_(contents)
    if _is_leaf(live) and is_dense(plain(live)) and lies_at(live, layout, storage):
        note_change(live)
        return live
    made = layout.tensor(storage)
    if not _can_become(live, made):
        return _as(cls, made)
    # The gradient would no longer fit. The saved one is attached afterwards.
    live.requires_grad, live.grad = False, None
    live.data = made
    note_change(live)
    return live


def over_array(live: Any, cls: type, layout: Layout, array: np.ndarray) -> Any:
    """A tensor in the memory of `array`, as `torch.from_numpy` gives."""
    if is_over(live, layout, array):
        return dense(live, cls, layout, plain(live).untyped_storage(), None)
    tensor = torch.from_numpy(array)
    strides = zip(tensor.stride(), layout.strides, strict=True)
    layout = layout._replace(strides=tuple(new if old else 0 for new, old in strides), offset=0)
    return dense(live, cls, layout, tensor.untyped_storage(), None)


def is_over(live: Any, layout: Layout, array: np.ndarray) -> bool:
    if live is None or not is_dense(data := plain(live)):
        return False
    return bool(Layout.of(data) == layout and data.data_ptr() == array.ctypes.data)


def view(live: Any, leaf: Any, layout: Layout) -> Any:
    """A view through which gradients reach `leaf`."""
    storage = plain(leaf).untyped_storage()
    require(storage.nbytes() >= layout.bytes_reached, "the view", "exceeds its tensor")
    if live is not None and live.grad_fn is not None and lies_at(live, layout, storage):
        return live
    with torch.enable_grad():
        return leaf.as_strided(layout.shape, layout.strides, layout.offset)


def from_parts(live: Any, cls: type, parts: dict[str, Any]) -> Any:
    made = composite.from_parts(parts, check=True)
    if not _can_become(live, made) or live.dtype != made.dtype:
        return _as(cls, made)
    with torch.no_grad():
        composite.assign(live, made)
    return live


def _is_leaf(live: Any) -> bool:
    return live is not None and live.grad_fn is None


def _can_become(live: Any, made: Any) -> bool:
    if not _is_leaf(live) or (data := plain(live)).is_inference() or data.is_nested:
        return False
    kinds = [(each.layout, each.is_quantized, each.is_meta) for each in (data, made)]
    return kinds[0] == kinds[1]


def _as(cls: type, tensor: Any) -> Any:
    if issubclass(cls, torch.nn.Parameter):
        return torch.nn.Parameter.__new__(cls, tensor, False)
    return tensor if cls is torch.Tensor else tensor.as_subclass(cls)


def is_an_engine_s(array: Any) -> bool:
    """Whether the memory of a restored array is not NumPy's own, as with MuJoCo's `qpos`."""
    while isinstance(array, np.ndarray):
        array = array.base
    return array is not None and not isinstance(array, torch.Tensor)
