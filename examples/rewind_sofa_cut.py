"""Cut a slab in SOFA, rewind to before the cut, and go on as if it had never happened.

python examples/rewind_sofa_cut.py
"""

from pathlib import Path

import simsnap

import numpy as np

SLAB = Path(__file__).with_name("sofa_slab.scn")


def cut(scene, depth):
    """Remove the tetrahedra of one slice, from the top down to `depth`."""
    corners = scene.data("/slab/dofs.rest_position")[scene.data("/slab/mesh.tetrahedra")]
    x, y, _ = corners.mean(axis=1).T
    doomed = np.flatnonzero((abs(x - 2.25) < 0.25) & (y > 1.5 - depth))
    scene.set("/slab/knife.tetrahedraToRemove", doomed)
    scene.set("/slab/knife.timeToRemove", 0)


def finish(scene, label):
    scene.step(40)
    positions = scene.data("/slab/dofs.position")
    count = len(scene.data("/slab/mesh.tetrahedra"))
    print(f"{label}: {count} tetrahedra, lowest point at {positions[:, 1].min():.4f}")
    return positions.tobytes()


def main():
    scene = simsnap.sofa.load(SLAB)
    scene.step(20)
    before_the_cut = simsnap.save(scene)
    for depth in (0.5, 1.0):
        cut(scene, depth)
        finish(scene, f"cut {depth} deep")
        simsnap.restore(scene, before_the_cut)
    rewound = finish(scene, "rewound")

    untouched = simsnap.sofa.load(SLAB)
    untouched.step(20)
    print("the same bytes:", finish(untouched, "never cut") == rewound)


if __name__ == "__main__":
    main()
