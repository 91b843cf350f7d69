"""Trees that a valid file could hold, with wrong numbers in them.

`python -m tests.engines.mujoco.damage ROUNDS SEED` restores many and runs on from those accepted.
A crash ends the process, and the last line printed names the damage.
"""

import contextlib
import dataclasses
import sys

import simsnap
from simsnap.model import paths
from simsnap.model.tree import Node

import mujoco
import numpy as np

from tests.engines.mujoco.scenes import boxes, load, split_step


def with_value(snap, path, change):
    """The snapshot with `change` applied to the value at `path`."""
    old = paths.find(snap.root, path)
    value = change(old.value.copy() if isinstance(old.value, np.ndarray) else old.value)
    new = dataclasses.replace(old, value=value)

    def rebuilt(item):
        if not isinstance(item, Node):
            return new if item is old else item
        groups = ("data", "internal", "components", "children")
        return dataclasses.replace(
            item, **{g: tuple(map(rebuilt, getattr(item, g))) for g in groups}
        )

    return simsnap.Snapshot(rebuilt(snap.root), snap.origin)


def put(value, index=0):
    """A change that writes one element, or the number itself."""

    def change(old):
        if not isinstance(old, np.ndarray):
            return int(value)
        old.flat[index % old.size] = np.array(value).astype(old.dtype)
        return old

    return change


def at_random(snap, places, rng):
    """The snapshot with one integer changed, a little or a lot, and what was done."""
    path, index = rng.choice(places), int(rng.integers(1 << 20))
    old = np.asarray(snap[path])
    near = int(old.flat[index % old.size]) % (1 << 62) + int(rng.choice([-8, -1, 1, 8]))
    value = int(rng.choice([near, near, -1, 0, 1, 3, 200, -70_000, 70_000, 2**31 - 1]))
    return with_value(snap, path, put(value, index)), f"{path}[{index % old.size}] = {value}"


def integers(snap, skipped=()):
    """The paths of the integers and arrays of integers."""
    return [
        f"{path}.{name}"
        for path, node in paths.walk(snap.root)
        for name, leaf in paths.leaves(node).items()
        if isinstance(leaf.value, int | np.ndarray)
        and not any(word in f"{path}.{name}" for word in skipped)
        if np.asarray(leaf.value).dtype.kind in "iu" and np.size(leaf.value)
    ]


def _follow_indices(data):
    model = data.model
    for index in range(data.ncon):
        mujoco.mj_contactForce(model, data, index, np.zeros(6))
    mujoco.mj_rnePostConstraint(model, data)
    for t in range(3):
        split_step(data, t)


def main(rounds, seed):
    mujoco.set_mju_user_warning(lambda message: None)
    rng = np.random.default_rng(seed)
    scenes = [
        load("workshop"),
        load("workshop", solver=0, jacobian=1, cone=1),
        load("workshop", integrator=4, jacobian=1),
        load("cloth", solver=2),
        boxes(6, asleep=True),
    ]
    refused = 0
    for data in scenes:
        mujoco.mj_forward(data.model, data)
        for t in range(60):
            split_step(data, t)
        snap = simsnap.save(data)
        # Options that change between the halves of a step break it with or without a file.
        places = integers(snap, skipped=("/geoms", "/vis", "/opt."))
        of_data = [path for path in places if not path.startswith("/model")]
        for _ in range(rounds):
            damaged, what = at_random(snap, of_data if rng.random() < 0.8 else places, rng)
            print(what, flush=True)
            try:
                simsnap.restore(data, damaged)
            except simsnap.SnapshotError:
                refused += 1
                continue
            with contextlib.suppress(mujoco.FatalError):
                _follow_indices(data)
            mujoco.mj_resetData(data.model, data)
            simsnap.restore(data, snap)
    print(f"refused {refused} of {rounds * len(scenes)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
