"""What a snapshot keeps of an array or a key, and making one from that."""

from __future__ import annotations

import weakref
from dataclasses import dataclass
from typing import Any

from simsnap.model.errors import MismatchError, UnsupportedError

import jax
import jax.numpy as jnp
import numpy as np


@dataclass(frozen=True, eq=False)
class SavedArray:
    #: A copy on the host, since donating an array to a jitted function deletes it. None if that
    #: had happened already.
    contents: np.ndarray | None
    #: For a typed key, the name of its generator; `contents` is then the key's data.
    generator: str = ""
    #: A weak type gives way to the other operand's, as that of a Python number does.
    is_weak: bool = False
    #: None for an array that follows its operands from device to device.
    sharding: Any = None
    #: The original, kept so that its id stays its own.
    array: Any = None


# An array never changes, so all the snapshots that hold it share one copy.
_by_id: weakref.WeakValueDictionary[int, SavedArray] = weakref.WeakValueDictionary()


def take(array: Any) -> SavedArray:
    if array.is_deleted():
        return SavedArray(None)
    if (saved := _by_id.get(id(array))) is None:
        saved = _by_id[id(array)] = _copied(array)
    return saved


def make(saved: SavedArray) -> Any:
    """A new array, which can be donated without harm to any other."""
    if saved.contents is None:
        deleted = jax.device_put(np.zeros(0, np.float32))
        deleted.delete()
        return deleted
    # On the CPU, JAX may take over the memory that it is given.
    array = jax.device_put(saved.contents.copy())
    if array.dtype != saved.contents.dtype:
        raise MismatchError(f"JAX makes no {saved.contents.dtype} array unless x64 is enabled")
    if saved.generator:
        array = jax.random.wrap_key_data(array, impl=saved.generator)
    elif saved.is_weak:
        array = jax.jit(_weaken)(array)
    return array if saved.sharding is None else jax.device_put(array, saved.sharding)


def is_typed_key(array: Any) -> bool:
    return bool(jax.dtypes.issubdtype(array.dtype, jax.dtypes.prng_key))


def _copied(array: Any) -> SavedArray:
    if not array.is_fully_addressable:
        raise UnsupportedError("an array that spans several processes cannot be captured")
    sharding = array.sharding if array.committed else None
    if not is_typed_key(array):
        return SavedArray(np.array(array), "", array.weak_type, sharding, array)
    data, generator = jax.random.key_data(array), str(jax.random.key_impl(array))
    return SavedArray(np.array(data), generator, False, sharding, array)


def _weaken(array: Any) -> Any:
    """An update keeps the weak type of the array that it updates."""
    number = np.zeros((), array.dtype).item()
    return jnp.full(array.shape, number).at[...].set(array)
