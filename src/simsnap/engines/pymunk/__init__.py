"""Pymunk, saved and restored field by field."""

from __future__ import annotations

from simsnap.capture.adapter import Adapter


def adapter_for(subject: object) -> Adapter | None:
    """The adapter for one of Pymunk's classes, or for a user's subclass of one."""
    if not isinstance(subject, type):
        return None
    # The modules below name parts of Pymunk that another version may lack.
    from simsnap.engines.pymunk.version import require_confirmed

    require_confirmed()
    from simsnap.engines.pymunk.adapters import find

    return find(subject)
