"""Copies, and restores into another instance that take no tree."""

import copy
import gc

import simsnap
from simsnap.engines.pybullet import _native
from simsnap.formats import dumps, loads

import pybullet as p
import pytest

from tests.conformance import run, started
from tests.engines.pybullet import random_worlds, scenes
from tests.engines.pybullet.programs import run_program
from tests.engines.pybullet.test_implied import ByClient, ById, ByNumber, drop
from tests.engines.pybullet.test_journal import add_cloth, future


class ByClientAndNumber(ByNumber):
    def __init__(self):
        self.client = scenes.BulletClient(p.DIRECT)
        self.number = int(self.client._client)
        drop(self.number)


KINDS = [ByClient, ById, ByNumber, ByClientAndNumber]


@pytest.fixture(params=["directly", "through the tree"])
def way(request):
    """A call that fields do not cover sends a copy through the tree."""

    def prepare(sim):
        client = sim.client._client if hasattr(sim, "client") else sim.number
        if request.param == "through the tree":
            add_cloth({"client": scenes.ground(scenes.Through(client))})
        return sim

    return prepare


@pytest.fixture
def no_tree(monkeypatch):
    def refuse(*arguments):
        raise AssertionError("it went through the tree")

    monkeypatch.setattr("simsnap.engines.pybullet.world_adapter.read_history", refuse)


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_a_copy_has_its_own_connection_until_it_is_dropped(kind, way):
    sim = way(kind())
    sim.step()
    gc.collect()
    before = set(_native.open_ids())
    twin = simsnap.copy(sim)
    (own,) = set(_native.open_ids()) - before
    expected = [sim.step() for _ in range(3)]
    assert len(set(expected)) == 3
    sim.client.disconnect() if hasattr(sim, "client") else p.disconnect(sim.number)
    assert [twin.step() for _ in range(3)] == expected
    del twin
    gc.collect()
    assert not p.isConnected(own)


def test_dropping_a_closed_copy_leaves_the_next_user_of_its_id_alone():
    twin = simsnap.copy(ById())
    number = int(twin.number)
    p.disconnect(number)
    others = [p.connect(p.DIRECT)]
    while others[-1] != number:
        others.append(p.connect(p.DIRECT))
    del twin
    gc.collect()
    assert all(map(p.isConnected, others))
    for each in others:
        p.disconnect(each)


@pytest.mark.parametrize("kind", KINDS)
def test_another_instance_keeps_its_own_id(kind, no_tree):
    sim, other = kind(), kind()
    sim.step()
    simsnap.restore(other, simsnap.save(sim))
    assert [other.step(), other.step()] == [sim.step(), sim.step()]


def test_a_deep_copy_of_a_copy_is_told_from_it():
    sim = ById()
    twin = simsnap.copy(sim)
    with pytest.raises(simsnap.SnapshotError, match="as a deepcopy does"):
        simsnap.restore(copy.deepcopy(twin), simsnap.save(sim))


def test_fresh_snapshots_reach_a_twin_that_went_its_own_way(no_tree):
    sim = scenes.arm_and_cubes()
    twin = simsnap.copy(sim)
    for t in range(4):
        scenes.step_arm(sim, 200 * t)
        snap = simsnap.save(sim)
        expected = future(sim)
        twin["client"].enableJointForceTorqueSensor(twin["arm"], t)
        twin["client"].setCollisionFilterPair(0, 1, -1, -1, 0)
        twin["client"].removeBody(twin["bodies"].pop())
        simsnap.restore(twin, snap)
        assert future(twin) == expected
        if t == 1:
            scenes.tether(sim)
        if t == 2:
            sim["bodies"].append(scenes.add_cube(sim["client"], 7))


def test_a_twin_writes_the_file_of_its_source():
    sim = started(scenes.SCENES[0])
    assert dumps(simsnap.save(simsnap.copy(sim))) == dumps(simsnap.save(sim))


def test_a_twin_can_still_fall_back_to_replay():
    twin = simsnap.copy(started(scenes.SCENES[0]))
    add_cloth(twin)
    other = scenes.pile(1)
    simsnap.restore(other, loads(dumps(simsnap.save(twin))))
    assert future(other) == future(twin)


def follows(seed, rounds, steps):
    """Whether a twin that gets a snapshot of a random world every few steps goes on as it does."""
    scene = random_worlds.scene(seed)
    sim, twin = scene.build(), random_worlds.build(seed + 1)
    for start in range(0, rounds * steps, steps):
        simsnap.restore(twin, simsnap.save(sim))
        if run(scene, twin, start, steps) != run(scene, sim, start, steps):
            return False
    return True


@pytest.mark.slow
def test_a_twin_follows_random_worlds():
    assert all(follows(seed, 6, 15) for seed in (3, 4))


REFUSED = """
    import pybullet as p
    import simsnap
    from simsnap.engines.pybullet import _native
    class WithoutId:
        def step(self):
            p.stepSimulation()
    class HoldsItsId(WithoutId):
        def __init__(self, client):
            self.client = client
    class ReadsWithoutId:
        def __init__(self, client):
            self.client = client
            self.count()
        def count(self):
            return p.getNumBodies()
    class ByGlobal:
        def step(self):
            p.stepSimulation(physicsClientId=NUMBER)
    class ByLocal:
        def __init__(self, number):
            self.number = number
        def step(self):
            number = self.number
            p.stepSimulation(physicsClientId=number)
    def refusal(sim):
        try:
            simsnap.copy(sim)
        except simsnap.UnsupportedError as error:
            return str(error)
"""


@pytest.mark.slow
def test_a_copy_that_would_reach_the_original_is_refused():
    program = """
    client = p.connect(p.DIRECT)
    NUMBER = int(client)
    errors = [refusal(sim) for sim in (p, ByGlobal(), ByLocal(NUMBER), ReadsWithoutId(client))]
    p.setGravity(0, 0, -10)
    errors += refusal(WithoutId()), refusal(HoldsItsId(client))
    control = refusal(client)
    p.stepSimulation()
    say(*errors, refusal(client), control, _native.open_ids())
    """
    said = run_program(REFUSED + program)
    assert said.count("pass it to every call as `physicsClientId`") == 7
    for cause in (
        "the pybullet module stands for a connection",
        "ByGlobal calls pybullet.stepSimulation with an id that is no attribute",
        "the code of ByLocal does not tell",
        "ReadsWithoutId calls pybullet.getNumBodies without an id",
        "WithoutId calls pybullet.stepSimulation without an id",
        "HoldsItsId calls pybullet.stepSimulation without an id",
        "stepSimulation is called without an id",
    ):
        assert cause in said
    assert said.endswith("None [0]")


@pytest.mark.slow
def test_a_world_from_before_simsnap_is_copied_only_after_a_reset():
    said = run_program("""
        import pybullet as p
        from pybullet_utils.bullet_client import BulletClient
        client = BulletClient(p.DIRECT)
        client.createMultiBody(1, client.createCollisionShape(p.GEOM_SPHERE))
        import simsnap
        try:
            simsnap.copy(client)
        except simsnap.UnsupportedError as error:
            client.resetSimulation()
            client.createMultiBody(1, client.createCollisionShape(p.GEOM_SPHERE))
            twin = simsnap.copy(client)
            say(twin.getNumBodies(), error)
    """)
    assert said.startswith("1 ") and "import simsnap before you connect" in said
