"""Makes the gate of Gymnasium or gym.

Both are plain Python, so the walk is enough for environments: the public tier. The native tier
adds AsyncVectorEnv, whose workers keep state in the local variables of their loop.
"""

from __future__ import annotations

import importlib
from collections.abc import Collection
from typing import Any

from simsnap.engines._kit.gate import NATIVE, PUBLIC, Gate, confirm
from simsnap.engines.gymnasium import check_scene, worker_loop


def make_gate(module: str, library: Any, *, tested: Collection[str], supported: str) -> Gate:
    """The gate that `module` holds for `library`."""

    def confirm_environments() -> None:
        confirm(issubclass(library.Wrapper, library.Env), "its wrappers are not environments")

    def confirm_workers() -> None:
        confirm_environments()
        vectors = importlib.import_module(f"{library.__name__}.vector.async_vector_env")
        worker_loop.confirm_loops(vars(vectors))

    gate: Gate = Gate(
        module,
        library.__name__,
        library.__version__,
        {NATIVE: confirm_workers, PUBLIC: confirm_environments},
        tested,
        supported,
        scene=lambda: check_scene.scene(library, gate.tier()),
        files=lambda: [library.__file__],
    )
    return gate
