"""highway-env. Each reset makes a new road, new vehicles and new spaces."""

from simsnap.targets.gymnasium import target

from tests.conformance import suite
from tests.engines.gymnasium.any_version import scene_of


def step(env, t):
    result = target.step(env, t)
    if "reset" in result:
        # It comes from the new action space, which nobody seeded, so no run repeats it.
        del result["reset"][1]["action"]
    return result


_IDS = ("highway-fast-v0", "parking-v0")

TestExact = suite(
    [scene_of(f"highway_env:{name}", step=step, save_at=5, steps=12) for name in _IDS]
)
