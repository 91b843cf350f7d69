"""Which of a snapshot's tensors share a storage, and which share memory with NumPy's arrays."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

from simsnap.engines.torch.saved_tensor import DATA, VIEW_OF, SavedTensor

import numpy as np
import torch


class Sharing:
    def __init__(self, objects: Iterable[Any], state_of: Callable[[Any], Any]) -> None:
        self._arrays: list[np.ndarray] = []
        self._by_storage: dict[int, list[tuple[Any, SavedTensor]]] = {}
        self._is_shared: dict[int, bool] = {}
        for obj in objects:
            if issubclass(type(obj), np.ndarray):
                self._arrays.append(obj)
            elif issubclass(type(obj), torch.Tensor):
                saved = state_of(obj)
                if isinstance(saved, SavedTensor) and VIEW_OF not in saved.references:
                    self._by_storage.setdefault(id(saved.storage), []).append((obj, saved))

    def first_on_storage(self, saved: SavedTensor) -> Any:
        """The tensor that the others on its storage link to."""
        return next((tensor for tensor, _ in self._by_storage.get(id(saved.storage), ())), None)

    def shares_with_numpy(self, saved: SavedTensor) -> bool:
        """Whether an array, other than those of the storage's own tensors, lies in it."""
        key = id(saved.storage)
        if DATA in saved.references and key not in self._is_shared:
            own = {id(each.references.get(DATA)) for _, each in self._by_storage[key]}
            low, high = self._bounds
            start = saved.storage.data_ptr()
            inside = np.flatnonzero((low < start + saved.storage.nbytes()) & (high > start))
            self._is_shared[key] = any(id(self._arrays[index]) not in own for index in inside)
        return self._is_shared.get(key, False)

    @functools.cached_property
    def _bounds(self) -> np.ndarray:
        # NumPy 2 moved this function.
        byte_bounds = getattr(np.lib, "array_utils", np).byte_bounds
        return np.array([byte_bounds(each) for each in self._arrays], np.uint64).T
