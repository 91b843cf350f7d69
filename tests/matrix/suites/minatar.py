"""MinAtar, which has its own interface."""

import functools

import minatar

from tests.conformance import Scene, suite


def build(game):
    env = minatar.Environment(game)
    env.seed(0)
    env.reset()
    return env


def step(env, t):
    reward, is_over = env.act(t * t % 11 % env.num_actions())
    state = env.state()
    if is_over:
        env.reset()
    return reward, state


TestExact = suite(
    [Scene(game, functools.partial(build, game), step, 40, 100) for game in ("asterix", "seaquest")]
)
