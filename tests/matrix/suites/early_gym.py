"""gym before 0.26 and Gymnasium before 0.28, which get their tier from the self-check."""

import functools

from tests.conformance import Scene, suite
from tests.engines.gymnasium.any_version import (
    library,
    native_vector_step,
    reseed,
    scene_of,
    started,
)

gym = library()


def vector(asynchronous):
    return started(gym.vector.make("CartPole-v1", 2, asynchronous=asynchronous))


def scene(name, asynchronous):
    build = functools.partial(vector, asynchronous)
    return Scene(name, build, native_vector_step, save_at=20, steps=60, disturb=reseed)


TestExact = suite([scene_of("CartPole-v1"), scene("sync", False), scene("async", True)])
