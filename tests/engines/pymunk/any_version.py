"""One way to say what Pymunk's versions say differently."""

from simsnap.engines.pymunk.variant import CHIPMUNK, LISTED, SOLVER_MODE

import pymunk
from pymunk._chipmunk_cffi import ffi

_SHAPE_NUMBER = 23  # In words. Pymunk shows it as `_hashid` from 6.5 on.


def _accept(*_):
    return True


#: The callback that leaves a collision as it is.
NO_CALLBACK = _accept if CHIPMUNK else pymunk.empty_callback
SOLVER_MODES = list(SOLVER_MODE or ())
HAS_BODY_IDS = hasattr(pymunk.Body, "id")
HAS_SPRING_FUNCTIONS = hasattr(pymunk.DampedSpring, "spring_force")


def on_collision(space, *types, data=None, **callbacks):
    """As in Pymunk 7, but a `begin` or a `pre_solve` ends with `return process(...)`."""
    if not CHIPMUNK:
        return space.on_collision(*types, data=data, **callbacks)
    kind = ("default_", "wildcard_", "")[len(types)]
    handler = getattr(space, f"add_{kind}collision_handler")(*types)
    handler.data.update(dict.fromkeys(data or ()))
    for name, callback in callbacks.items():
        setattr(handler, name, callback)


def allow_wildcards(space):
    """Chipmunk crashes if a space gets its first wildcard handler while shapes touch."""
    if CHIPMUNK:
        space.add_default_collision_handler()
    return space


def process(arbiter, wanted):
    if not CHIPMUNK:
        arbiter.process_collision = wanted
    return wanted


def number(shape):
    """How many shapes were added to its space before it."""
    return ffi.cast("uintptr_t *", shape._shape)[_SHAPE_NUMBER]


def keep_shapes(body, shapes):
    """Pymunk 6 lists a body's shapes in a set that does not keep them alive."""
    if CHIPMUNK:
        body._kept = shapes


def shapes_of(body):
    return body._kept if CHIPMUNK else list(body.shapes)


def mix_separation(total, shape):
    """Depends on the order of the calls, on the versions in which addresses do not decide that."""
    return ((31 if LISTED else 1) * total + number(shape) + 1) % 10**9
