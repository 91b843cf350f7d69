"""Box2D, through the stock `box2d` or `box2d-py` package."""

from __future__ import annotations

from simsnap.capture.adapter import Adapter


def adapter_for(subject: object) -> Adapter | None:
    if not isinstance(subject, type):
        return None
    from simsnap.engines.box2d.compat import GATE

    GATE.tier()
    # Importing it hooks into the binding, which a process that never saves is spared.
    from simsnap.engines.box2d.adapters import adapter_for_class

    return adapter_for_class(subject)
