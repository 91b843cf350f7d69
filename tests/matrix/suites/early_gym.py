"""gym before 0.26 and Gymnasium before 0.28, which get their tier from the self-check."""

import functools

import simsnap

import pytest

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


SCENES = [scene_of("CartPole-v1"), scene("sync", False)]

# Until 0.22, a worker cannot be asked to call anything.
if hasattr(gym.vector.AsyncVectorEnv, "call"):
    SCENES.append(scene("async", True))
else:

    def test_an_async_vector_is_refused():
        with pytest.raises(simsnap.SnapshotError, match="use SyncVectorEnv"):
            simsnap.save(vector(True))


TestExact = suite(SCENES)
