"""A simulation that holds functions and ordinary objects. Files name its lines: never edit it."""

import functools
import itertools
import time

import numpy as np
import pygame

DENSE = lambda x: -x  # noqa: E731
SPARSE = lambda x: float(x < 1)  # noqa: E731


class Settings:
    gain = 0.5


@functools.cache
def square(x):
    return x * x


def low_pass(weight):
    level = 0.0

    def update(value):
        nonlocal level
        level += weight * (value - level)
        return level

    return update


class Task:
    def __init__(self):
        self.rng = np.random.RandomState(1)
        self.reward, self.filter, self.square, self.settings = DENSE, None, square, Settings
        self.shapings = [lambda x: x + 1, lambda x: x * 3]
        self.shaping = self.shapings[0]
        self.spent, self.turns, self.ids = iter([1]), itertools.cycle([1, 2, 3]), itertools.count()
        self.flags = {"done": np.False_, "kind": np.bool_, "squash": np.tanh, "top": np.max}
        self.row = np.zeros(2, [("x", "f8")])[1]
        self.started, self.sprite = time.gmtime(0), pygame.Surface((2, 2))

    def step(self, t):
        if t == 2:
            self.reward, self.filter, self.shaping = SPARSE, low_pass(0.25), self.shapings[1]
            self.flags["done"] = np.True_
        self.row["x"] += self.rng.randint(9) + next(self.turns) + next(self.spent, 0)
        value = self.shaping(self.reward(t) + self.square(next(self.ids))) * self.settings.gain
        value += float(self.row["x"]) + bool(self.flags["done"])
        return self.filter(value) if self.filter else value
