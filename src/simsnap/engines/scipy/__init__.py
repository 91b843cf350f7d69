"""SciPy's sparse matrices and arrays. They are plain objects around NumPy's arrays."""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Adapter
from simsnap.engines.scipy.adapters import SparseAdapter
from simsnap.engines.scipy.validate import CHECKS

import scipy.sparse


def adapter_for(subject: Any) -> Adapter | None:
    """The adapter for a format whose indices native code follows. That of keys is just a dict."""
    for name in CHECKS if isinstance(subject, type) else ():
        classes = tuple(getattr(scipy.sparse, f"{name}_{kind}") for kind in ("matrix", "array"))
        if issubclass(subject, classes):
            return SparseAdapter()
    return None
