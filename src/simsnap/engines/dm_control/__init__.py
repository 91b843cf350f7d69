"""dm_control's PyMJCF, whose models are thousands of Python objects that seldom change.

The general walk captures them exactly too, only slowly. So it takes over for a version of
dm_control that keeps its models in another way than these adapters expect.
"""

from __future__ import annotations

from typing import Any

from simsnap.capture.adapter import Adapter


def adapter_for(subject: Any) -> Adapter | None:
    """The adapter for one of PyMJCF's classes."""
    from simsnap.engines.dm_control.compat import is_confirmed

    if not isinstance(subject, type) or not is_confirmed():
        return None
    from simsnap.engines.dm_control.adapters import ADAPTERS

    return next((ADAPTERS[cls] for cls in subject.__mro__ if cls in ADAPTERS), None)
