"""Where a dense tensor's elements lie in its storage, and their bytes."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import torch

# The dtypes that NumPy has too. Any other is copied as the integers of its size.
_NAMES = "bool uint8 int8 int16 int32 int64 float16 float32 float64 complex64 complex128"
_IN_NUMPY = {getattr(torch, name): np.dtype(name) for name in _NAMES.split()}
INTEGERS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


class Layout(NamedTuple):
    dtype: Any
    device: Any
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    is_conjugate: bool
    storage_bytes: int

    @classmethod
    def of(cls, tensor: Any) -> Layout:
        place = tuple(tensor.shape), tensor.stride(), tensor.storage_offset()
        size = tensor.untyped_storage().nbytes()
        return cls(tensor.dtype, tensor.device, *place, tensor.is_conj(), size)

    @property
    def stored_shape(self) -> tuple[int, ...]:
        """The shape without the repeats of an expanded tensor."""
        if 0 not in self.strides:
            return self.shape
        pairs = zip(self.shape, self.strides, strict=True)
        return tuple(length if stride else min(length, 1) for length, stride in pairs)

    @property
    def stored_dtype(self) -> Any:
        return self.dtype if self.dtype in _IN_NUMPY else INTEGERS[self.dtype.itemsize]

    @property
    def numpy_dtype(self) -> np.dtype:
        return _IN_NUMPY[self.stored_dtype]

    @property
    def bytes_reached(self) -> int:
        """How large the storage must be."""
        if 0 in self.shape:
            return 0
        pairs = zip(self.shape, self.strides, strict=True)
        last = self.offset + sum((length - 1) * stride for length, stride in pairs)
        return int((last + 1) * self.dtype.itemsize)

    def elements(self, storage: Any) -> Any:
        """A plain tensor over the elements, which autograd does not know and any mode may write."""
        return self._over(storage, self.stored_dtype, self.stored_shape)

    def tensor(self, storage: Any) -> Any:
        """A new tensor with this layout."""
        tensor = self._over(storage, self.dtype, self.shape)
        return tensor.conj().detach() if self.is_conjugate else tensor

    def _over(self, storage: Any, dtype: Any, shape: tuple[int, ...]) -> Any:
        empty = torch.empty(0, dtype=dtype, device=self.device)
        return empty.set_(storage, self.offset, shape, self.strides)
