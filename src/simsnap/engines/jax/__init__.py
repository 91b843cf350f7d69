"""JAX. Pytrees, such as `mjx.Data` and optax's states, are plain objects around its arrays."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Adapter
from simsnap.engines.jax import code
from simsnap.engines.jax.adapters import ArrayAdapter

import jax


def adapter_for(subject: Any) -> Adapter | None:
    """The adapter for a class that derives from one of JAX's."""
    if not isinstance(subject, type) or issubclass(subject, jax.core.Tracer):
        return None
    if issubclass(subject, jax.Array):
        return ArrayAdapter()
    # JAX does not export this class, which each of Flax's NNX modules holds.
    is_code = issubclass(subject, code.CLASSES) or subject.__name__ == "OpaqueTraceState"
    return code.CodeAdapter() if is_code else None
