"""Simulations whose hidden state shows only when the abandoned future differs from the run."""

import gymnasium
import numpy as np

wind = 0.0
answers = {}
worn = False
ticks = 0


class Field:
    """Each episode has more wind, which a global holds."""

    def __init__(self):
        global wind
        self.x = wind = 0.0

    def reset(self):
        global wind
        wind += 1

    def step(self, t):
        self.x += wind + t
        return self.x


class Canvas:
    """A reset paints over what the steps only read."""

    def __init__(self):
        self.x, self.paint = 0.0, [1.0]

    def reset(self, seed):
        self.paint[0] = float(seed)

    def step(self, t):
        self.x += self.paint[0]
        return self.x


class Worn:
    """Its first reset sets a global for good."""

    def reset(self):
        global worn
        worn = True

    def step(self, t):
        return t + worn


def build_memo():
    answers.clear()
    return {"x": 0.0}


def step_memo(sim, t):
    """The cache is keyed by the step alone, so it is right only along one future."""
    sim["x"] = answers.setdefault(t, np.cos(sim["x"] + t))
    return sim["x"]


class Lever(gymnasium.Env):
    """Pulling it leaves a mark on the class."""

    action_space = observation_space = gymnasium.spaces.Discrete(2)
    pulls = 0

    def __init__(self):
        Lever.pulls = self.t = 0

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        self.t += 1
        Lever.pulls += int(action)
        return 0, float(self.t + Lever.pulls), False, False, {}


class Episodes(Lever):
    """Counts its episodes on the class."""

    def reset(self, *, seed=None, options=None):
        Lever.pulls += 1
        return 0, {}

    def step(self, action):
        return super().step(0)


gymnasium.register("Episodes-v0", Episodes, disable_env_checker=True)


def step_with_ticks(sim, t):
    global ticks
    ticks += 1
    sim["ticks"] = ticks
    return ticks if t >= 3 else t
