"""Random object graphs, and random damage to their trees."""

import collections
import contextlib
import dataclasses
import functools
import itertools
import os
import random
from xml.etree import ElementTree

import simsnap
from simsnap.formats import dumps, loads
from simsnap.model.snapshot import Snapshot
from simsnap.model.tree import Node

import numpy as np
import pygame
import pytest
from scipy.spatial import KDTree

from tests.capture import scenes
from tests.capture.test_in_place import Box

MAKERS = (list, dict, Box, collections.deque, collections.OrderedDict, lambda: np.arange(6.0))


def mutate(pool, dice, count):
    """Rewire a graph at random: cycles, aliases, views and tuples arise."""
    for _ in range(count):
        holder, key = dice.choice(pool), dice.choice("abc")
        value = dice.choice([dice.random(), dice.choice(pool), (1, dice.choice(pool)), None])
        if dice.random() < 0.3:
            pool.append(value := dice.choice(MAKERS)())
        if isinstance(value, np.ndarray) and dice.random() < 0.5:
            pool.append(value := value[dice.randrange(2) :: dice.choice((1, 2, -1))])
        if isinstance(holder, np.ndarray):
            holder += dice.random()
        elif isinstance(holder, list | collections.deque):
            holder.pop() if holder and value is None else holder.append(value)
        else:
            table = holder if isinstance(holder, dict) else vars(holder)
            table.pop(key, None) if value is None else table.update({key: value})


def graph(seed):
    pool = [{"kept": 0}]
    mutate(pool, random.Random(seed), 60)
    return pool


def shape(value, seen):
    """Everything about a graph, found without simsnap."""
    if value is None or isinstance(value, int | float):
        return value
    if id(value) in seen:
        return "alias", seen[id(value)][0]
    seen[id(value)] = len(seen), value
    if isinstance(value, np.ndarray):
        arrays = [each for _, each in seen.values() if isinstance(each, np.ndarray)]
        return value.tolist(), [np.shares_memory(value, each) for each in arrays]
    if isinstance(value, dict | Box):
        items = value if isinstance(value, dict) else vars(value)
        return type(value), [(key, shape(item, seen)) for key, item in items.items()]
    return type(value), [shape(item, seen) for item in value]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(60))
def test_any_graph_comes_back_in_itself_and_in_any_other(seed):
    pool, other = graph(seed), graph(seed + 1000)[0]
    expected = shape(pool[0], {})
    snap = simsnap.save(pool[0])
    mutate(pool, random.Random(-seed), 60)
    pool[0]["kept"] = 1
    assert shape(pool[0], {}) != expected
    simsnap.restore(other, loads(dumps(snap)))
    assert shape(other, {}) == expected
    simsnap.restore(pool[0], snap)
    assert shape(pool[0], {}) == expected


def damaged(node, dice):
    field = dice.choice([f for f in ("data", "links", "children", "internal") if getattr(node, f)])
    items = list(getattr(node, field))
    index = dice.randrange(len(items))
    item = items[index]
    if dice.random() < 0.15:
        del items[index]
    elif isinstance(item, Node):
        is_deep = (item.data or item.internal) and dice.random() < 0.8
        classname = dice.choice(["list", "set", "tuple", "cell", "function", "numpy:ndarray", "?"])
        items[index] = (
            damaged(item, dice) if is_deep else dataclasses.replace(item, classname=classname)
        )
    elif field == "links":
        items[index] = dataclasses.replace(item, value=dice.choice(["/", "/rng", "/nowhere"]))
    else:
        value = dice.choice([None, -1, 10**30, "dn", b"\2" * 16, ((),), np.zeros(2), 0.5])
        items[index] = dataclasses.replace(item, value=value)
    return dataclasses.replace(node, **{field: tuple(items)})


class Assortment:
    """One of each object whose native fields a restore writes."""

    def __init__(self):
        grid, rows = np.full((2, 2), None), np.zeros(2, [("x", "f8")])
        self.rng, self.grid, self.column, self.row = random.Random(0), grid, grid[:, 0], rows[1]
        self.ids, self.keys = itertools.count(0.5, 2), iter(dict.fromkeys(range(99)))
        self.pairs = enumerate(zip(itertools.cycle(np.arange(3)), reversed([0] * 99), strict=False))
        self.some = itertools.islice(itertools.chain(map(abs, range(99)), iter(b"ab")), 1, 90)
        self.cached, self.error = functools.lru_cache(2)(scenes.low_pass(0.5)), KeyError(1)
        self.tree, self.canvas = KDTree(np.eye(3)), pygame.Surface((2, 2))
        self.xml, self.mask = ElementTree.fromstring("<a><b/></a>"), pygame.Mask((2, 2))

    def step(self, t):
        return self.cached(t), [next(each) for each in (self.ids, self.keys, self.pairs, self.some)]


@pytest.mark.filterwarnings("ignore::simsnap.InexactWarning")
@pytest.mark.slow
@pytest.mark.parametrize("build", [scenes.Swarm, Assortment])
def test_a_damaged_tree_gives_an_error_and_changes_nothing(build):
    saved = build()
    for t in range(40):
        saved.step(t)
    snap, dice, refused = simsnap.save(saved), random.Random(0), 0
    for _ in range(int(os.environ.get("SIMSNAP_SEEDS", "150"))):
        sim = build()
        before = simsnap.save(sim)
        with contextlib.suppress(simsnap.SnapshotError):
            simsnap.restore(sim, Snapshot(damaged(snap.root, dice), snap.origin))
            # What was accepted may be nonsense, but it must not crash Python.
            with contextlib.suppress(Exception):
                sim.step(0)
            continue
        refused += 1
        assert simsnap.diff(before, simsnap.save(sim)) == []
    assert refused > 50
