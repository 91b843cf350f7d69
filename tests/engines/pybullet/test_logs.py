"""A log is no state: it goes on through saves and restores, and changes no result."""

import json
import struct

import simsnap

import pybullet as p
import pytest

from tests.conformance import diverges_at, run, started
from tests.engines.pybullet import scenes
from tests.engines.pybullet.programs import run_program

PILE = scenes.SCENES[0]


def logged_steps(file):
    """The step counter of each record: the first number after its two marker bytes."""
    _, letters, records = file.read_bytes().split(b"\n", 2)
    size = 2 + struct.calcsize(f"<{letters.decode()}")
    return {struct.unpack_from("<I", records, at + 2)[0] for at in range(0, len(records), size)}


@pytest.mark.parametrize("kind", [p.STATE_LOGGING_GENERIC_ROBOT, p.STATE_LOGGING_CONTACT_POINTS])
def test_a_log_has_every_step_that_was_taken(kind, tmp_path):
    sim, file = started(PILE), tmp_path / "log"
    before = simsnap.save(sim)
    scenes.reset(sim)  # The log starts in another world than the one that it goes on in.
    log = sim["client"].startStateLogging(kind, str(file))
    simsnap.restore(sim, before)
    simsnap.save(sim).write(tmp_path / "run.simsnap")
    run(PILE, sim, 900, 10)
    simsnap.restore(sim, simsnap.read(tmp_path / "run.simsnap"))
    assert diverges_at(PILE, sim, PILE.save_at) is None
    during = simsnap.save(sim)
    sim["client"].stopStateLogging(log)
    simsnap.restore(sim, during)
    run(PILE, sim, 900, 10)
    assert len(logged_steps(file)) == 10 + PILE.steps


@pytest.mark.slow
def test_a_log_of_timings_covers_every_connection(tmp_path):
    program = """
        import sys
        from tests.engines.pybullet.test_logs import *
        profiler, other = started(PILE), started(PILE)
        snaps = simsnap.save(profiler), simsnap.save(other)
        log = profiler["client"].startStateLogging(p.STATE_LOGGING_PROFILE_TIMINGS, sys.argv[1])
        for sim, snap in zip((profiler, other), snaps):
            sim["client"].submitProfileTiming("abandoned")
            run(PILE, sim, 900, 5)
            sim["client"].submitProfileTiming()
            simsnap.restore(sim, snap)
        futures = [run(PILE, sim, PILE.save_at, 5) for sim in (profiler, other)]
        other["client"].disconnect()
        profiler["client"].stopStateLogging(log)
        say(futures == 2 * [run(PILE, started(PILE), PILE.save_at, 5)])
    """
    assert run_program(program, tmp_path / "timings") == "True"
    events = json.loads((tmp_path / "timings_0.json").read_text())["traceEvents"]
    names = [event["name"].rstrip("0123456789") for event in events if event["ph"] == "B"]
    assert (names.count("abandoned"), names.count("CMD_STEP_FORWARD_SIMULATION")) == (2, 20)


def test_a_minitaur_log_is_refused_by_name(tmp_path):
    client = scenes.new_client()
    snap = simsnap.save(client)
    minitaur = client.loadURDF("quadruped/minitaur.urdf")
    client.startStateLogging(p.STATE_LOGGING_MINITAUR, str(tmp_path / "log"), [minitaur])
    for attempt in (lambda: simsnap.save(client), lambda: simsnap.restore(client, snap)):
        with pytest.raises(simsnap.SnapshotError, match="startStateLogging for a Minitaur"):
            attempt()
