"""What simsnap costs on PyBullet, beyond the benchmark's row.

overhead  processor time of a run that is never saved, with and without simsnap
files     file size, write time and restore time after 1,000 and 100,000 steps
memory    growth over 100,000 cycles, and the size of 1,000 snapshots
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent

NEVER_SAVED = """
import math, sys, time
if sys.argv[1] == "with":
    import simsnap
import pybullet as p, pybullet_data
p.connect(p.DIRECT)
p.setAdditionalSearchPath(pybullet_data.getDataPath())

def build(model, cubes):
    p.resetSimulation()
    p.setGravity(0, 0, -9.81)
    p.loadURDF(model, useFixedBase=True)
    if cubes:
        p.loadURDF("plane.urdf")
    for index in range(cubes):
        p.loadURDF("cube_small.urdf", (0.5 + index // 4 * 0.1, 0, 0.03 + index % 4 * 0.055))

def step(t):
    for joint in range(p.getNumJoints(0)):
        p.setJointMotorControl2(0, joint, p.POSITION_CONTROL, targetPosition=math.sin(t / 99))
        p.getJointState(0, joint)
    p.stepSimulation()

scene = ("cartpole.urdf", 0) if sys.argv[2] == "cartpole" else ("kuka_iiwa/model.urdf", 12)
build(*scene)
for line in sys.stdin:
    start = time.thread_time()
    for t in range(int(line)):
        if sys.argv[2] == "connections":
            p.disconnect()
            p.connect(p.DIRECT)
        build(*scene) if sys.argv[2] in ("resets", "connections") else step(t)
    print("seconds", time.thread_time() - start, flush=True)
"""


def seconds(child, count):
    print(count, file=child.stdin, flush=True)
    return float(next(line for line in child.stdout if "seconds" in line).split()[-1])


def overhead():
    """Processes with and without simsnap take turns. Three pairs even out their layouts."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    for work, count in (("arm", 20), ("cartpole", 300), ("resets", 1), ("connections", 1)):
        ratios = []
        for _ in range(3):
            with never_saved("without", work) as plain, never_saved("with", work) as hooked:
                ratios += [seconds(hooked, count) / seconds(plain, count) for _ in range(30)]
        low, middle, high = (ratio - 1 for ratio in statistics.quantiles(ratios))
        print(f"{work}: {middle:+.1%} (quartiles {low:+.1%}, {high:+.1%})", flush=True)


def never_saved(*arguments):
    command = [sys.executable, "-c", NEVER_SAVED, *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def files():
    from benchmarks.rows.pybullet import build, step

    def step_episodes(client, t):
        if t % 100 == 0:
            client.removeBody(2 + t // 100 % 12)
            client.loadURDF("cube_small.urdf", (0.5, 0, 0.3))
        step(client, t)

    for name, advance in (("steps", step), ("steps, with a new cube every 100", step_episodes)):
        for steps in (1000, 100_000):
            if child := os.fork():  # Each run starts with nothing kept from the last.
                os.waitpid(child, 0)
                continue
            client, start = build(), time.perf_counter()
            for t in range(steps):
                advance(client, t)
            print(f"{steps:,} {name}: run {time.perf_counter() - start:.2f} s")
            time_file(client)
            sys.exit()


def time_file(client):
    """The first write starts the helper process and builds the world there."""
    import simsnap

    restoring = "import sys, scripts.measure_pybullet as m; m.time_restore(sys.argv[1])"
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "run.simsnap")
        for which in ("first", "second"):
            snap, start = simsnap.save(client), time.perf_counter()
            snap.write(file)
            print(f"  {which} write: {time.perf_counter() - start:.3f} s")
        print(f"  {file.stat().st_size:,} bytes, {snap.origin.engines[0].method}", flush=True)
        subprocess.run([sys.executable, "-c", restoring, file], cwd=ROOT, check=True)


def time_restore(file):
    import simsnap

    from benchmarks.rows.pybullet import build

    client, snap = build(), simsnap.read(file)
    for which in ("first", "second"):
        start = time.perf_counter()
        simsnap.restore(client, snap)
        print(f"  {which} restore in a new process: {time.perf_counter() - start:.3f} s")


def resident():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def memory():
    import simsnap

    from benchmarks.rows.pybullet import build, step

    client = build()
    for t in range(100):
        step(client, t)
    for cycles in (1000, 100_000):
        before = resident()
        for t in range(cycles):
            snap = simsnap.save(client)
            step(client, t)
            simsnap.restore(client, snap)
        print(f"{cycles:,} cycles: {(resident() - before) / 1e6:+.2f} MB")
    before, kept = resident(), []
    for t in range(1000):
        step(client, t)
        kept.append(simsnap.save(client))
    print(f"{len(kept):,} snapshots: {(resident() - before) / 1e6:+.0f} MB")


if __name__ == "__main__":
    sys.path.insert(0, str(ROOT))
    measures = {each.__name__: each for each in (overhead, files, memory)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    measures[parser.parse_args().measure]()
