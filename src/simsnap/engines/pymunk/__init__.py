"""Pymunk, saved and restored field by field."""

from __future__ import annotations

from simsnap.capture.adapter import Adapter


def adapter_for(subject: object) -> Adapter | None:
    """The adapter for one of Pymunk's classes, or for a user's subclass of one."""
    if not isinstance(subject, type):
        return None
    from simsnap.engines.pymunk.compat import GATE

    # The adapters name parts of Pymunk that a refused version may lack.
    GATE.tier()
    from simsnap.engines.pymunk.adapters import ADAPTERS

    return next((ADAPTERS[base] for base in subject.__mro__ if base in ADAPTERS), None)
