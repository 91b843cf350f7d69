"""Finds random keys, and makes others for `restore(..., seed=)`."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from simsnap.capture.error_paths import warn_inexact
from simsnap.engines.jax import saved_array

import jax
import numpy as np

_NAME_OF_A_KEY = re.compile("key|rng|seed|random", re.IGNORECASE)
# The words of a key of each of JAX's generators.
_RAW_WORDS = {"threefry2x32": 2, "rbg": 4, "unsafe_rbg": 4}


def is_key(array: Any, path: str) -> bool:
    """What `PRNGKey` gives is a plain array, which only its shape and its name tell from data."""
    if array.is_deleted():
        return False
    if saved_array.is_typed_key(array):
        return True
    words = _RAW_WORDS.get(jax.config.jax_default_prng_impl)
    if array.dtype != np.uint32 or array.shape[-1:] != (words,):
        return False
    if not _NAME_OF_A_KEY.search(path):
        warn_inexact(
            f"{path} has the dtype and shape of a raw key but is not named like one, so the seed "
            "leaves it. If it is a key, make it with jax.random.key, or have 'key' in its name"
        )
        return False
    return True


def like(key: Any, seed: np.random.SeedSequence) -> Any:
    """A key, or as many, of the same kind and on the same device."""
    saved = saved_array.take(key)
    assert saved.contents is not None
    words = seed.generate_state(saved.contents.size).reshape(saved.contents.shape)
    return saved_array.make(replace(saved, contents=words))
