"""What a file keeps of a run's past, and what a resumed scene can repeat without the rest."""

import signal

import simsnap
from simsnap.engines.sofa import adapters, records, wire
from simsnap.engines.sofa.history import History
from simsnap.formats import dumps

import numpy as np
import pytest

from tests.conformance import run, started
from tests.engines.sofa.cases import DIRECT, REPLAYED, method, through_a_file, with_internal

pytestmark = pytest.mark.slow

FEM, ROPE = DIRECT["fem"], DIRECT["mapping"]


@pytest.mark.parametrize(("case", "grows"), [(FEM, False), (REPLAYED, True)])
def test_only_a_replay_keeps_every_set(case, grows):
    scene = started(case)
    early = len(dumps(simsnap.save(scene)))
    run(case, scene, 40, 400)
    assert (len(dumps(simsnap.save(scene))) > early + 400 * 24) == grows


def test_a_direct_restore_takes_as_many_requests_however_long_the_run():
    scene, counts = started(FEM), set()
    for start in (40, 240):
        run(FEM, scene, start, 200)
        other = FEM.build()
        simsnap.restore(other, through_a_file(scene))
        counts.add(other._run.worker.sent)
    assert len(counts) == 1


def resumed():
    scene = ROPE.build()
    simsnap.restore(scene, through_a_file(started(ROPE)))
    return scene


def retuned(scene):
    run(ROPE, scene, 40, 5)
    scene.set("/rope/both/stretch/DistanceMapping1.restLengths", [1, 0.9, 1])  # Needs a replay.
    run(ROPE, scene, 45, 5)
    return scene


def test_a_resumed_scene_is_replayed_from_where_it_was_resumed():
    snap, other = through_a_file(retuned(resumed())), ROPE.build()
    assert method(snap) == "replay"
    assert snap["/.resumed at"] == 40
    simsnap.restore(other, snap)
    assert other._run.worker.sent < 40
    assert not simsnap.diff(snap, simsnap.save(other))
    assert run(ROPE, other, 50, 20) == run(ROPE, retuned(started(ROPE)), 50, 20)


def test_a_resumed_scene_survives_a_crash():
    scene = resumed()
    run(ROPE, scene, 40, 5)
    scene._run.worker._process.send_signal(signal.SIGKILL)
    with pytest.raises(simsnap.SnapshotError, match="SOFA crashed"):
        scene.step()
    assert run(ROPE, scene, 45, 10) == run(ROPE, ROPE.build(), 0, 55)[45:]


def test_a_file_remembers_which_objects_were_set():
    assert simsnap.save(resumed())["/.edited objects"] == ("/rope/push",)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"resumed at": 0}, "count of steps is out of range"),
        ({"resumed at": 42}, "`set` calls are out of order"),
        ({"resumed from": b"\xff" * 9}, "cut short"),
        ({"resumed from": wire.pack([9])}, "layout is unknown"),
        ({"resumed from": wire.pack([2])}, "no root"),
    ],
    ids=["zero", "after an edit", "garbage", "layout", "empty"],
)
def test_a_forged_point_of_resumption_is_refused(damage, message):
    scene = retuned(resumed())
    damage = {
        k: np.frombuffer(v, np.uint8) if isinstance(v, bytes) else v for k, v in damage.items()
    }
    forged = with_internal(simsnap.save(scene), **damage)
    with pytest.raises(simsnap.SnapshotError, match=r"changed after|damaged"):
        simsnap.restore(scene, forged)
    with pytest.raises(simsnap.SnapshotError, match=message):
        digest = adapters._digest(records.from_tree(forged.root), History.read(forged.root), True)
        simsnap.restore(scene, with_internal(forged, digest=digest))
    assert run(ROPE, scene, 50, 5) == run(ROPE, retuned(started(ROPE)), 50, 5)


@pytest.mark.parametrize("case", [FEM, REPLAYED], ids=["direct", "replay"])
def test_a_seed_reaches_rand_and_lasts_through_a_file(case):
    scene, other, states = started(case), case.build(), []
    snap = simsnap.save(scene)
    for seed in (None, 1, 2, 1):
        simsnap.restore(scene, snap, seed=seed)
        states.append(simsnap.save(scene)["/.rand"].tobytes())
    assert len(set(states)) == 3 and states[1] == states[3]
    simsnap.restore(other, through_a_file(scene))
    assert simsnap.save(other)["/.rand"].tobytes() == states[1]
