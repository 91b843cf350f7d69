"""What a file records of JAX. There is no gate, since no layout of JAX's is read."""

from simsnap.engines._kit.gate import PUBLIC
from simsnap.model.snapshot import Engine

import jax


def engine() -> Engine:
    """Without x64, JAX would silently round a saved float64 to float32."""
    precision = "double" if jax.config.jax_enable_x64 else "single"
    return Engine("jax", jax.__version__, precision, tier=PUBLIC)
