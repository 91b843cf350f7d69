"""Times writing and reading files of 10 MB to 1 GB beside numpy.save and numpy.load.

python -m benchmarks.files [--megabytes 10 100 1000] [--directory D]
"""

import argparse
import gc
import os
import re
import statistics
import tempfile
import time
from pathlib import Path

import simsnap
from simsnap.model.snapshot import Origin, Snapshot
from simsnap.model.tree import Component, Datum, Node
from simsnap.targets import resolve

import numpy as np

REPEATS = 5
# The size of a random double as JSON text, with its space.
BYTES_PER_NUMBER_IN_JSON = 19.3


def megabytes_resident(key):
    return int(re.search(rf"{key}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def measure(action):
    """The seconds that `action` takes, and the megabytes that it needs at its peak."""
    gc.collect()
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = megabytes_resident("VmRSS")
    start = time.perf_counter()
    result = action()
    seconds = time.perf_counter() - start
    peak = megabytes_resident("VmHWM") - before
    del result
    return seconds, peak


def of_one_array(count):
    array = np.random.default_rng(0).random(int(count))
    return array, simsnap.save({"x": array})


def of_bodies(count):
    """Five nodes and fifteen small values for each body."""
    random = np.random.default_rng(0)

    def part(name, below=()):
        values = {"position": random.random(3), "mass": random.random(), "enabled": True}
        return Component(name, "Part", tuple(map(Datum.of, values, values.values())), (), below)

    bodies = tuple(part(f"body {i}", tuple(map(part, "abcd"))) for i in range(count))
    return Snapshot(Node("", "World", components=bodies), Origin())


def save_and_sync(path, array):
    with path.open("wb") as file:
        np.save(file, array)
        file.flush()
        os.fsync(file.fileno())


def beside_numpy(folder, megabytes):
    array, _ = of_one_array(megabytes * 1e6 / 8)
    ours, theirs = folder / "a.simsnap", folder / "a.npy"
    # A snapshot keeps its tree, so each write gets a new one and pays for building it.
    fresh = []
    actions = {
        "write": lambda: fresh.pop().write(ours),
        "save and sync": lambda: save_and_sync(theirs, array),
        # Or else the first reader alone would pay for memory that a virtual machine gave back.
        "warm up": lambda: (simsnap.read(ours), np.load(theirs)),
        "read": lambda: simsnap.read(ours),
        "load": lambda: np.load(theirs),
        "write unsynced": lambda: fresh.pop().write(folder / "b.simsnap", sync=False),
        "save": lambda: np.save(folder / "b.npy", array),
    }
    rounds = []
    for _ in range(REPEATS):
        # The one left at the bottom keeps the pages, so that no write is charged for freeing them.
        fresh[:] = [simsnap.save({"x": array}) for _ in range(3)]
        rounds.append({name: measure(action) for name, action in actions.items()})
        for path in folder.iterdir():
            path.unlink()
    seconds = {name: statistics.median(each[name][0] for each in rounds) for name in actions}
    peaks = {name: max(each[name][1] for each in rounds) for name in actions}

    def against(action, *peers):
        speeds = (f"{seconds[peer] / seconds[action]:.2f}" for peer in peers)
        return f"{seconds[action] * 1e3:,.0f} ms | {' | '.join(speeds)}"

    print(
        f"| {megabytes:,} MB | {against('write', 'save and sync', 'save')}"
        f" | {against('write unsynced', 'save')} | {against('read', 'load')}"
        f" | {peaks['write']:,.0f} MB, {peaks['read']:,.0f} MB |",
        flush=True,
    )


def once(what, snapshot, path):
    writing, writing_peak = measure(lambda: snapshot.write(path))
    reading, reading_peak = measure(lambda: simsnap.read(path))
    print(
        f"| {what} | {path.stat().st_size / 1e6:,.1f} MB | {writing:.2f} s | {reading:.2f} s"
        f" | {writing_peak:,.0f} MB, {reading_peak:,.0f} MB |",
        flush=True,
    )
    path.unlink()


def in_directories(name, count=50, every=10):
    """The bytes per snapshot of a Gymnasium environment: by default, compressed, and shared too."""
    target = resolve(f"gym:{name}")
    sizes = []
    for options in ({}, {"compress": True}, {"compress": True, "share": True}):
        sim = target.build()
        with tempfile.TemporaryDirectory() as folder:
            with simsnap.SnapshotManager(sim, folder, every=every, **options) as manager:
                for t in range(count * every):
                    target.step(sim, t)
                    manager.save(t + 1)
            sizes.append(sum(path.stat().st_size for path in Path(folder).iterdir()) / count)
    print(f"| {name} | {' | '.join(f'{size / 1000:,.1f} kB' for size in sizes)} |", flush=True)


def heading(title, *columns):
    print(f"\n{title}\n\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")


def main(argv=()):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--megabytes", type=int, nargs="+", default=[10, 100, 1000])
    parser.add_argument("--directory", help="on the disk to measure (default: the temporary one)")
    parser.add_argument("--binary-only", action="store_true", help="stop after the large arrays")
    arguments = parser.parse_args(argv)
    peak = "Peak memory: write, read"
    for place in (arguments.directory or tempfile.gettempdir(), "/dev/shm"):
        heading(
            f"Binary, in {place}. Speeds are multiples of NumPy's.",
            *("Size", "Write", "vs save and fsync", "vs save", "Write, no sync", "vs save"),
            *("Read", "vs load", peak),
        )
        with tempfile.TemporaryDirectory(dir=place) as folder:
            for megabytes in arguments.megabytes:
                beside_numpy(Path(folder), megabytes)
    if arguments.binary_only:
        return
    heading("Bytes per snapshot, of 50.", "Scene", "Default", "Compressed", "Shared and compressed")
    for name in ("Ant-v5", "ALE/Breakout-v5", "LunarLander-v3"):
        in_directories(name)
    heading("JSON, and trees of many nodes.", "Content", "Size", "Write", "Read", peak)
    with tempfile.TemporaryDirectory(dir=arguments.directory) as folder:
        for megabytes in arguments.megabytes:
            _, snapshot = of_one_array(megabytes * 1e6 / BYTES_PER_NUMBER_IN_JSON)
            once("one array, JSON", snapshot, Path(folder, "a.json"))
        for count in (100, 1000, 10_000):
            snapshot = of_bodies(count)
            once(f"{5 * count:,} nodes, binary", snapshot, Path(folder, "a.simsnap"))
            once(f"{5 * count:,} nodes, JSON", snapshot, Path(folder, "a.json"))


if __name__ == "__main__":
    main(None)
