"""What sets the loaded build apart from others. The build is asked, never its version."""

from __future__ import annotations

from typing import Any

from simsnap.engines._kit.gate import confirm

import pymunk
from pymunk._chipmunk_cffi import ffi, lib

# Places, in 8-byte words, that all layouts share.
_SPACE_TIME_STEP, _SPACE_CACHE, _SET_AFTER_SPARES = 11, 22, 5


def _lists_by_age() -> bool:
    """An empty hash set has no newest item, where the older layout has its list of blocks."""
    space = pymunk.Space()
    space.step(0.375)
    time_step = ffi.cast("double *", space._space)[_SPACE_TIME_STEP]
    confirm(time_step == 0.375, "it does not lay out a space as expected")
    return not ffi.cast("uintptr_t **", space._space)[_SPACE_CACHE][_SET_AFTER_SPARES]


#: Pymunk 6: Chipmunk's collision handlers, shapes listed by id, and shapes that own their body.
CHIPMUNK = hasattr(lib, "cpSpaceAddDefaultCollisionHandler")
#: From Pymunk 7.4 on: hash sets list their items by age, and trees list their leaves.
LISTED = _lists_by_age()
#: Up to Pymunk 6.2: each Python callback has a C function of its own.
CLOSURES = not hasattr(lib, "ext_cpBodyVelocityFunc")
#: From Pymunk 7.4 on; else None.
SOLVER_MODE: Any = getattr(pymunk.space, "SolverMode", None)
#: What Pymunk stores for "no space" and "no body": None, or a weak reference that is dead.
NOWHERE: Any = pymunk.Shape._space

HANDLER_CLASS: type = vars(pymunk.space)["CollisionHandler"]
