"""Code that calls the module and holds no engine object, and copies that share a connection."""

import copy
import textwrap

import simsnap
from simsnap.engines.pybullet.call_sites import DEFAULT, UNKNOWN, Source, calls_in

import pybullet as p
import pytest
from pybullet_utils.bullet_client import BulletClient

from tests.engines.pybullet import scenes
from tests.engines.pybullet.programs import run_program


def drop(client):
    """A falling ball."""
    p.setGravity(0, 0, -10, client)
    shape = p.createCollisionShape(p.GEOM_SPHERE, physicsClientId=client)
    p.createMultiBody(1, shape, physicsClientId=client)


def height(client):
    return p.getBasePositionAndOrientation(0, client)[0][2]


class ByNumber:
    def __init__(self):
        self.number = int(p.connect(p.DIRECT))
        drop(self.number)

    def step(self):
        p.stepSimulation(physicsClientId=self.number)
        return height(self.number)


class ById(ByNumber):
    def __init__(self):
        self.number = p.connect(p.DIRECT)
        drop(self.number)


class ByClient:
    def __init__(self):
        self.client = BulletClient(p.DIRECT)
        drop(self.client._client)

    def step(self):
        self.client.stepSimulation()
        return self.client.getBasePositionAndOrientation(0)[0][2]


class Unclear:
    def step(self, client):
        p.stepSimulation(client)


class OnlyMathematics:
    def turn(self):
        return p.getQuaternionFromEuler((0, 0, p.JOINT_FIXED))


@pytest.mark.parametrize(
    ("call", "source"),
    [
        ("p.stepSimulation()", DEFAULT),
        ("stepSimulation()", DEFAULT),
        ("p.setGravity(0, f(1, 2, 3, 4), -g if g else h(physicsClientId=1))", DEFAULT),
        ("p.setGravity(0, 0, gravZ=self.g)", DEFAULT),
        ("p.setGravity(0, 0, 0, 3)", Source(number=3)),
        ("p.setGravity(g, g, g, self.a.b)", Source("self", False, ("a", "b"))),
        ("p.stepSimulation(physicsClientId=CLIENT)", Source("CLIENT", True)),
        ("p.stepSimulation(physicsClientId=f())", UNKNOWN),
        ("p.stepSimulation(**g)", UNKNOWN),
        ("self.step = p.stepSimulation", UNKNOWN),
    ],
)
def test_the_id_of_a_call_is_read_from_its_code(call, source):
    code = compile(f"def method(self, g): self.p.removeBody(0); {call}", "", "exec")
    assert [found for _, found in calls_in(code, frozenset({"p", "stepSimulation"}))] == [source]


def test_plain_numbers_lead_to_their_connections_and_to_no_other():
    sims, other = [ByNumber(), ByNumber()], ByNumber()
    snap = simsnap.save(sims)
    first, unrestored = ([each.step() for each in (*sims, other)] for _ in range(2))
    simsnap.restore(sims, snap)
    assert [each.step() for each in sims] == first[:2] != unrestored[:2]
    assert other.step() < unrestored[2]
    twins = [ByNumber(), ByNumber()]
    numbers = [each.number for each in twins]
    simsnap.restore(twins, snap)
    assert [each.step() for each in twins] == first[:2]
    assert [each.number for each in twins] == numbers


def test_code_that_does_not_tell_its_connection_is_refused():
    sims = ById(), ById()
    with pytest.raises(simsnap.SnapshotError, match=r"Unclear calls PyBullet.*put the id"):
        simsnap.save(Unclear())
    assert len(simsnap.save([Unclear(), sims[0]]).origin.engines) == 1


def test_code_that_uses_no_world_captures_none():
    sims = ById(), ById()
    with pytest.warns(simsnap.InexactWarning, match="the snapshot holds none"):
        assert simsnap.save([OnlyMathematics(), len(sims)]).origin.engines == ()


WITHOUT_IDS = """
    import sys
    {first}
    import pybullet as p
    from pybullet_utils.bullet_client import BulletClient
    def advance():
        p.stepSimulation()
    class Env:
        def __init__(self):
            p.connect(p.DIRECT)
            self.planner = {planner}
            p.setGravity(0, 0, -10)
            self.ball = p.createMultiBody(1, p.createCollisionShape(p.GEOM_SPHERE))
        def step(self):
            advance()
            return p.getBasePositionAndOrientation(self.ball)[0][2]
    env, unrelated = Env(), p.connect(p.DIRECT)
    import simsnap
"""


@pytest.mark.parametrize(
    ("first", "planner"),
    [("import simsnap", "None"), ("import simsnap", "BulletClient(p.DIRECT)"), ("", "None")],
)
@pytest.mark.slow
def test_calls_without_an_id_lead_to_the_first_connection(first, planner, tmp_path):
    build = textwrap.dedent(WITHOUT_IDS.format(first=first, planner=planner))
    saving = """
env.step()
snap = simsnap.save(env)
snap.write(sys.argv[1])
heights = env.step(), env.step()
simsnap.restore(env, snap)
say(*heights, env.step())
"""
    expected, unrestored, restored = run_program(build + saving, tmp_path / "file").split()
    loading = "simsnap.restore(env, simsnap.read(sys.argv[1])); say(env.step())"
    assert expected == restored == run_program(build + loading, tmp_path / "file") != unrestored


@pytest.mark.slow
@pytest.mark.parametrize("kind", [ByNumber, ById, ByClient])
def test_a_restore_into_a_deep_copy_is_refused(kind, tmp_path):
    sim, reference = kind(), kind()
    snap = simsnap.save(sim)
    snap.write(tmp_path / "run.simsnap")
    twin = copy.deepcopy(sim)
    for source in (snap, simsnap.read(tmp_path / "run.simsnap")):
        assert sim.step() == reference.step()
        with pytest.raises(simsnap.SnapshotError, match="as a deepcopy does"):
            simsnap.restore(twin, source)
    assert sim.step() == reference.step()
    simsnap.restore(sim, simsnap.read(tmp_path / "run.simsnap"))
    assert sim.step() == kind().step()


def test_an_instance_that_resets_the_world_takes_it_over():
    class Reusing(ById):
        def __init__(self, number=None):
            self.number = p.connect(p.DIRECT) if number is None else number
            scenes.Through(self.number).resetSimulation()
            drop(self.number)

    first = Reusing()
    first.step()
    snap, expected = simsnap.save(first), first.step()
    second = Reusing(first.number)
    simsnap.restore(second, snap)
    assert second.step() == expected
