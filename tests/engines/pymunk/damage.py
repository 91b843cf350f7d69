"""Snapshots that are well formed as files but wrong as spaces.

`python -m tests.engines.pymunk.damage SEED COUNT` tries many of them.
"""

import random
import sys
from dataclasses import replace

import simsnap
from simsnap.model.tree import Link

import numpy as np

from tests.engines.pymunk import scenes
from tests.engines.pymunk.any_version import on_collision
from tests.engines.pymunk.helpers import future


def rewritten(node, change):
    """The tree with `change` applied to each datum and link."""
    return replace(
        node,
        **{
            group: tuple(map(change, getattr(node, group)))
            for group in ("data", "links", "internal")
        },
        components=tuple(rewritten(each, change) for each in node.components),
        children=tuple(rewritten(each, change) for each in node.children),
    )


def edited(snap, name, edit):
    """The snapshot with `edit` applied to every value of that name."""

    def change(entry):
        return replace(entry, value=edit(entry.value)) if entry.name == name else entry

    return simsnap.Snapshot(rewritten(snap.root, change), snap.origin)


def damaged(snap, rng):
    """The snapshot with one index, count, name or link changed."""
    entries = []
    rewritten(snap.root, lambda entry: entries.append(entry) or entry)
    links = [each for each in entries if isinstance(each, Link)]
    own = [each for each in snap.root.internal if not each.name.startswith("python:")]
    tables = [each for each in own if np.ndim(each.value) and len(each.value)]
    typed = [each for each in entries if each.name in ("idle_time", "mass")]
    counts = [each for each in own if type(each.value) is int]
    victim = rng.choice(rng.choices([tables, links, typed, counts], [20, 4, 1, 1])[0])

    value = victim.value
    if isinstance(victim, Link):
        value = rng.choice(links).value
    elif isinstance(value, float):
        value = 1.0 if value == np.inf else np.inf
    elif isinstance(value, int):
        value += rng.choice((-1, 1, 2**40))
    elif isinstance(value, tuple):
        value = tuple(_shuffled(np.array(value), rng).tolist())
    elif value.dtype == np.int32 and rng.random() < 0.75:
        value = value.copy()
        at = rng.randrange(value.size)
        near = (int(value.flat[at]) + rng.choice((-1, 1))) % 2**31
        value.flat[at] = rng.choice((near, near, rng.choice(value.flat), -1, -2, 341, 2**31 - 1))
    else:
        value = _shuffled(value, rng)

    def change(entry):
        return replace(entry, value=value) if entry is victim else entry

    return simsnap.Snapshot(rewritten(snap.root, change), snap.origin)


def _shuffled(rows, rng):
    order = list(range(len(rows)))
    first, second = rng.choices(order, k=2)
    action = rng.choice(("drop", "repeat", "swap"))
    if action == "drop":
        del order[first]
    elif action == "repeat":
        order.insert(second, first)
    else:
        order[first], order[second] = second, first
    return rows[order]


def specimen(hashed):
    """A space with something in every table."""
    space = scenes.sleepers()
    for body in list(space.bodies)[6:15]:
        scenes.take_out(space, body)
    on_collision(space, scenes.CRATE, separate=_ignore)
    if hashed:
        space.use_spatial_hash(60, 40)
    for _ in range(40):
        space.step(scenes.DT)
    next(iter(space.bodies)).activate()
    space.step(scenes.DT)
    return space


def _ignore(arbiter, space, data):
    pass


def try_damage(seed, count):
    """How many were refused. A refusal must change nothing, and the rest must be safe to run."""
    rng = random.Random(seed)
    space = specimen(hashed=seed % 2)
    whole = simsnap.save(space)
    expected, refused = future(space, 5), 0
    for _ in range(count):
        simsnap.restore(space, whole)
        try:
            simsnap.restore(space, damaged(whole, rng))
        except simsnap.SnapshotError:
            refused += 1
            assert future(space, 5) == expected
        else:
            _wake_step_and_empty(space)
    return refused


def _wake_step_and_empty(space):
    space.step(scenes.DT)
    for body in space.bodies:
        body.activate()
    for _ in range(5):
        space.step(scenes.DT)
    space.remove(*space.constraints, *space.shapes, *space.bodies)
    space.step(scenes.DT)


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    refused = try_damage(first, count) + try_damage(first + 1, count)
    print(f"{2 * count} damaged snapshots: {refused} refused, the others ran")
