"""Files that hold fields in place of the run's calls."""

import math
import random

import simsnap
from simsnap.engines.pybullet import _native
from simsnap.engines.pybullet.journal_records import BODIES, SKIPPED, own_record
from simsnap.formats import dumps

import numpy as np
import pybullet as p
import pytest

from tests.conformance import as_bytes, diverges_at, started
from tests.engines.pybullet import random_worlds, scenes
from tests.engines.pybullet.test_journal import add_cloth, branch_of, edited, future, history_of

PILE = scenes.SCENES[0]


def replay_because(sim):
    return random_worlds.world_of(sim).get("replay because")


@pytest.fixture(scope="module")
def snap():
    return simsnap.save(started(PILE))


def with_table(snap, name, change):
    """`change` gets a copy of the table, to change or to replace by what it returns."""
    fields = dict(history_of(snap).fields)
    table = fields[name].copy()
    replacement = change(table)
    return edited(snap, fields={**fields, name: table if replacement is None else replacement})


def setting(column, value, rows=0):
    return lambda table: (table[column] if column else table).__setitem__(rows, value)


@pytest.mark.slow
def test_random_worlds_go_on_exactly_in_a_new_process():
    assert random_worlds.check(range(3, 6)) == ({"": 3}, "[]")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("points", setting("local_point_a", 0, slice(None))),
        ("manifolds", setting("contact_breaking_threshold", 1e-6, slice(None))),
    ],
    ids=["points", "manifolds"],
)
def test_control_hidden_fields_decide_the_future(snap, name, change):
    sim = PILE.build()
    simsnap.restore(sim, with_table(snap, name, change))
    assert diverges_at(PILE, sim, PILE.save_at) is not None


def episode(sim, number):
    """What environments do between episodes, short of resetSimulation."""
    client, bodies = sim["client"], sim["bodies"]
    client.removeBody(bodies.pop(number % 2))
    bodies.append(scenes.add_cube(client, number))
    for hopper in client.loadMJCF("mjcf/hopper.xml"):
        client.removeBody(hopper)
    client.changeVisualShape(0, -1, rgbaColor=(1, 0, number % 5 / 5, 1))
    client.changeDynamics(bodies[0], -1, mass=1 + number % 3)
    tether, state = scenes.tether(sim), client.saveState()
    for t in range(3):
        scenes.step(sim, t)
    client.restoreState(state)
    client.removeState(state)
    client.removeConstraint(tether)


def next_ids(sim):
    client = sim["client"]
    (ant,) = client.loadMJCF("mjcf/ant.xml")
    texture = client.loadTexture("colors16.png")
    return ant, client.getJointInfo(ant, 0)[1], texture, scenes.tether(sim), scenes.body_ids(client)


@pytest.mark.slow
def test_a_file_does_not_grow_with_steps_or_episodes():
    sim, sizes = scenes.pile(3), []
    for episodes in (range(6), range(6, 60)):
        for number in episodes:
            episode(sim, number)
        sizes.append(len(history_of(simsnap.save(sim)).calls))
    assert sizes[1] - sizes[0] < 54 * 2  # Each cube used up one id for a texture.
    other = branch_of(sim)
    for each in (sim, other):
        episode(each, 60)
    worlds = [random_worlds.hidden_state(random_worlds.world_of(each)) for each in (sim, other)]
    assert worlds[0] == worlds[1]
    assert (next_ids(other), future(other)) == (next_ids(sim), future(sim))


def test_a_twin_follows_many_snapshots_of_one_world():
    sim, twin = scenes.pile(3), scenes.pile(1)
    connections = _native.connections()
    for _ in range(4):
        simsnap.restore(twin, snap := simsnap.save(sim))
        assert snap.origin.engines[0].method == "fields"
        assert future(twin) == future(sim)
    assert set(_native.connections()) <= set(connections)


def test_a_restored_snapshot_writes_the_same_file():
    sim = started(PILE)
    other = branch_of(sim)
    assert dumps(simsnap.save(other)) == dumps(simsnap.save(sim))


def test_stable_pd_keeps_the_gains_of_joints_that_a_call_leaves_out():
    def drive(sim, joints):
        count, turn = len(joints), p.getQuaternionFromEuler((0.4, 0, 0))
        sim["client"].setJointMotorControlMultiDofArray(
            sim["human"],
            joints,
            p.STABLE_PD_CONTROL,
            targetPositions=[turn] * count,
            forces=[[900] * 3] * count,
            positionGains=[900] * count,
            velocityGains=[20] * count,
        )
        sim["client"].stepSimulation()
        return as_bytes(sim["client"].getJointStatesMultiDof(sim["human"], [1, 2, 12]))

    sim = scenes.pile(1)
    sim["human"] = sim["client"].loadURDF("humanoid/humanoid.urdf", (0, 0, 9))
    drive(sim, [1, 2, 12])
    other = branch_of(sim)
    assert replay_because(sim) == ""
    assert drive(other, [1]) == drive(sim, [1])


def test_inverse_dynamics_keeps_the_masses_of_its_first_use():
    def masses(sim):
        return sim["client"].calculateMassMatrix(sim["pole"], [0.0, math.pi / 3])

    sim = scenes.pile(1)
    sim["pole"] = sim["client"].loadURDF("cartpole.urdf")
    first = masses(sim)
    sim["client"].changeDynamics(sim["pole"], 1, mass=7)
    assert replay_because(sim) == ""
    assert masses(branch_of(sim)) == masses(sim) == first


def use_simple_broadphase(sim):
    sim["client"].resetSimulation(p.RESET_USE_SIMPLE_BROADPHASE)
    sim["bodies"] = [scenes.add_cube(scenes.ground(sim["client"]), 0)]


@pytest.mark.parametrize(
    ("change", "reason"), [(add_cloth, "soft body"), (use_simple_broadphase, "btSimpleBroadphase")]
)
def test_a_run_that_began_with_fields_can_fall_back_to_replay(change, reason):
    sim = branch_of(started(PILE))
    change(sim)
    future(sim)
    assert reason in replay_because(sim)
    assert [each.method for each in simsnap.save(sim).origin.engines] == ["replay"]
    assert future(branch_of(sim)) == future(sim)


WRONG_TABLES = [
    ("order of colliders", setting(None, 1), "names something twice"),
    ("order of colliders", lambda table: table[1:], "has 6 rows, but the world needs 7"),
    ("order of proxies", setting(None, 7), "outside 0 to 6"),
    ("tree nodes", lambda table: np.sort(table)[::-1], "tree"),
    ("proxies", setting("stage", 3), "outside 0 to 2"),
    ("pairs", lambda table: table[[0, 0]], "has one twice"),
    ("algorithms", setting("kind", 0), "does not fit its shapes"),
    ("algorithms", setting("manifold", 1 << 20, slice(None)), "manifold of other bodies"),
    ("manifolds", setting("cached_points", 5), "outside 0 to 4"),
    ("colliders", setting("collision_flags", 8), "no call can set"),
    ("multibodies", setting("dof_count", 9), "does not fit the world"),
    ("multibody buffers", lambda table: table.astype(np.float32), "wrong type"),
    ("free body ids", setting(None, 0), "does not fit the bodies"),
]


@pytest.mark.parametrize(("name", "change", "cause"), WRONG_TABLES, ids=lambda _: "")
def test_a_wrong_table_is_refused_and_nothing_changes(snap, name, change, cause):
    sim = scenes.pile(1)
    with pytest.raises(simsnap.SnapshotError, match=f"'{name}' .*{cause}"):
        simsnap.restore(sim, with_table(snap, name, change))
    assert future(sim) == future(scenes.pile(1))


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (own_record(BODIES, [0], 0, 0), "in use"),
        (own_record(BODIES, [1 << 30], 0, 0), "outside"),
        (own_record(SKIPPED, [999], 0), "outside"),
    ],
    ids=["used", "huge", "texture"],
)
def test_wrong_ids_are_refused(snap, record, cause):
    with pytest.raises(simsnap.SnapshotError, match=cause):
        simsnap.restore(scenes.pile(1), edited(snap, calls=history_of(snap).calls + record))


def test_random_damage_is_refused_or_harmless(snap):
    rng, sim, refused = random.Random(2), scenes.pile(1), 0
    fields = history_of(snap).fields
    names = [name for name, table in fields.items() if len(table) and table.itemsize < 64]
    for name in rng.sample(names, 10):
        place, byte = rng.randrange(fields[name].nbytes), rng.randrange(256)
        damaged = with_table(snap, name, lambda t, p=place, b=byte: t.view("u1").put(p, b))
        try:
            simsnap.restore(sim, damaged)
        except simsnap.SnapshotError as error:
            assert "crashed" not in str(error)
            refused += 1
        future(sim)
    assert refused > 3
