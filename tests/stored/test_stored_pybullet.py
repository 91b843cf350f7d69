"""pybullet-2 and pybullet-3 are `build` in those layouts. Never write them again."""

import simsnap
from simsnap.targets import resolve

import pybullet
import pytest
from pybullet_utils.bullet_client import BulletClient

from tests.stored.test_stored import HERE, TARGETS, differing


def build():
    client = BulletClient(pybullet.DIRECT)
    client.setGravity(0, 0, -10)
    client.createMultiBody(0, client.createCollisionShape(client.GEOM_PLANE))
    box = client.createCollisionShape(client.GEOM_BOX, halfExtents=(0.1, 0.1, 0.1))
    for _ in range(2):
        client.removeBody(client.createMultiBody(1, box))
    for rigid in (False, True):
        client.createMultiBody(1, box, -1, (0, 0, 0.1 + 0.2 * rigid), useMaximalCoordinates=rigid)
    client.createConstraint(1, -1, -1, -1, client.JOINT_POINT2POINT, *[(0, 0, 0.1)] * 3)
    for steps in (10, 20):
        for _ in range(steps):
            client.stepSimulation()
        client.saveState()
    return {"client": client}


# It may have been written under another Python, or on another processor.
@pytest.mark.filterwarnings("ignore::simsnap.InexactWarning")
@pytest.mark.parametrize("layout", [2, 3])
def test_fields_restore_whole(layout):
    stored, sim = (
        simsnap.read(HERE / f"pybullet-{layout}.simsnap"),
        {"client": BulletClient(pybullet.DIRECT)},
    )
    assert [each.method for each in stored.origin.engines] == ["fields"]
    assert differing(stored, sim)
    simsnap.restore(sim, stored)
    assert differing(stored, sim) == []
    sim["client"].restoreState(0)
    assert differing(stored, sim)
    sim["client"].restoreState(1)
    height = sim["client"].getBasePositionAndOrientation(2)[0][2]
    assert height == stored["/client/world/body2.position"][2]


def test_a_run_from_a_journal_alone_goes_on_with_fields():
    stored, sim = simsnap.read(HERE / "pybullet-1.simsnap"), resolve(TARGETS["pybullet"]).build()
    simsnap.restore(sim, stored)
    methods = [each.origin.engines[0].method for each in (stored, simsnap.save(sim))]
    assert methods == ["replay", "fields"]
