from functools import partial

from tests.conformance import Scene, suite
from tests.engines.box2d.environments import make, reset, step, step_and_render


def scene(label, name, step=step, save_at=130, **options):
    """Saved in a later episode than the one that a new process starts with."""
    build = partial(make, name, max_episode_steps=save_at - 30, **options)
    return Scene(label, build, step, save_at=save_at, disturb=reset)


TestExact = suite(
    [
        scene("lander", "LunarLander-v3"),
        scene("lander-in-wind", "LunarLander-v3", continuous=True, enable_wind=True),
        scene("lander-rendered", "LunarLander-v3", step_and_render, render_mode="rgb_array"),
        scene("walker", "BipedalWalker-v3"),
        scene("walker-hardcore", "BipedalWalkerHardcore-v3"),
        scene("car", "CarRacing-v3", save_at=90, domain_randomize=True),
    ]
)
