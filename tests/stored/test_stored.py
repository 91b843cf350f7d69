"""Snapshots of each engine as the first release wrote them. They must restore forever.

Never write one of these files again: add one for a new layout.
"""

import warnings
from pathlib import Path

import simsnap
from simsnap.checking.observe import differences, observe_tree
from simsnap.targets import resolve

import pytest

from tests.conformance import ROOT

HERE = Path(__file__).parent
TARGETS = {
    "python": f"{HERE}/scenes.py:build",
    "pymunk": f"{HERE}/scenes.py:build_pymunk",
    "pybullet": f"{HERE}/scenes.py:build_pybullet",
    "ode": f"{ROOT}/examples/ode_crane.py:build",
    "mujoco": f"{HERE}/scenes.py:build_mujoco",
    "box2d": "gym:LunarLander-v3",
    "ale": "gym:ALE/Pong-v5",
    "sofa": f"{ROOT}/tests/engines/sofa/scenes/fem.scn",
}


def differing(stored, sim):
    found = differences(observe_tree(stored), observe_tree(simsnap.save(sim)))
    # A SOFA solver's log of its last residuals is shown in the tree, but only a step writes it.
    return [each for each in found if not each.path.endswith("/solver.graph")]


@pytest.mark.parametrize("name", TARGETS)
def test_it_restores_whole(name):
    stored, sim = simsnap.read(HERE / f"{name}-1.simsnap"), resolve(TARGETS[name]).build()
    assert differing(stored, sim)
    with warnings.catch_warnings():
        # The machine's ODE may be another of the confirmed versions.
        warnings.simplefilter("ignore", simsnap.InexactWarning)
        simsnap.restore(sim, stored, force=name == "ode")
    assert differing(stored, sim) == []
