"""Whether a SOFA file grows with the run: its size, its write, and a new process's first restore.

    scripts/uv run python scripts/measure_sofa.py [--steps 1000 100000]

The scene is one tetrahedron. Times are the least of five tries. A restore is in processor time,
with that of the scene's process; it includes reading the file, and not loading the scene.
"""

import argparse
import math
import os
import tempfile
import time
from pathlib import Path

import simsnap
from simsnap.platform.worker_process import call_in_new_process

SCENE = """<Node name="root" dt="0.01" gravity="0 -9.81 0">
  <DefaultAnimationLoop/>
  <EulerImplicitSolver/>
  <CGLinearSolver name="solver" iterations="5" tolerance="1e-12" threshold="1e-12"/>
  <MeshTopology position="0 0 0  1 0 0  0 1 0  0 0 1" tetrahedra="0 1 2 3"/>
  <MechanicalObject name="dofs"/>
  <UniformMass totalMass="1"/>
  <TetrahedronFEMForceField youngModulus="100" poissonRatio="0.3" method="large"/>
  <FixedProjectiveConstraint indices="0 2"/>
  <ConstantForceField name="push" indices="1" totalForce="0 0 1"/>
</Node>"""
TRIES = 5


def left_alone(scene, t):
    pass


def controlled(scene, t):
    scene.set("/push.totalForce", [0, 0, math.sin(t / 20)])


def retuned(scene, t):
    scene.set("/solver.iterations", 4 + t % 2)


def processor_seconds():
    """Of this process and its scenes."""
    children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    busy = [Path("/proc", pid, "schedstat").read_text().split()[0] for pid in children]
    return time.process_time() + sum(map(int, busy)) / 1e9


def time_write(scene, file):
    """In elapsed time, since most of the work is done by a fork of the scene's process."""
    start = time.perf_counter()
    simsnap.save(scene).write(file)
    return time.perf_counter() - start


def time_restore(source, file):
    scene = simsnap.sofa.load(source)
    start = processor_seconds()
    simsnap.restore(scene, simsnap.read(file))
    return processor_seconds() - start


def measure(drive, lengths, folder):
    source, file = folder / "scene.scn", folder / "run.simsnap"
    source.write_text(SCENE)
    scene, done = simsnap.sofa.load(source), 0
    for steps in sorted(lengths):
        for t in range(done, steps):
            drive(scene, t)
            scene.step()
        done = steps
        write = min(time_write(scene, file) for _ in range(TRIES))
        restore = min(call_in_new_process(time_restore, source, file) for _ in range(TRIES))
        (engine,) = simsnap.read(file).origin.engines
        print(
            f"| {drive.__name__.replace('_', ' ')} | {engine.method} | {steps:,} "
            f"| {file.stat().st_size:,} | {write * 1e3:,.0f} | {restore * 1e3:,.0f} |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, nargs="+", default=[1000, 100_000])
    lengths = parser.parse_args().steps
    print("| Scene | Method | Steps | Bytes | Write, ms | Restore, ms |\n" + "|---" * 6 + "|")
    for drive in (left_alone, controlled, retuned):
        with tempfile.TemporaryDirectory() as folder:
            measure(drive, lengths, Path(folder))


if __name__ == "__main__":
    main()
