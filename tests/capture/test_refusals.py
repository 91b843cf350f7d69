import ctypes
import dataclasses
import hashlib
import logging
import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
import threading
import zipfile

import simsnap
from simsnap.model.snapshot import Engine, Snapshot
from simsnap.model.tree import Datum, Link

import numpy as np
import pytest

from tests.capture.test_in_place import Box
from tests.rounding import rounding


class Flaky:
    def __init__(self):
        self.level = 0

    def save_internal_state(self):
        return self.level

    def load_internal_state(self, state):
        if state in REFUSED_LEVELS:
            raise ValueError("out of range")
        self.level = state


REFUSED_LEVELS = (13,)


def with_root(snap, **changes):
    return Snapshot(dataclasses.replace(snap.root, **changes), snap.origin)


@pytest.mark.parametrize(
    "make",
    [
        lambda: (x for x in "ab"),
        hashlib.md5,
        lambda: ctypes.c_void_p(0x12345678),
        lambda: multiprocessing.Pipe()[0],
        random.SystemRandom,
    ],
)
def test_an_unknown_native_object_is_refused_with_its_path_and_the_remedy(make):
    sim = {"agent": Box(parts=[1, make()])}
    with pytest.raises(simsnap.SnapshotError, match=r"^/agent/parts/1: .*save_internal_state"):
        simsnap.save(sim)
    assert list(simsnap.save(sim, exclude=["/agent/parts/1"]).left_alone) == ["/agent/parts.1"]


def test_one_error_lists_every_unknown_object_by_class():
    sim = {"hashes": [hashlib.md5() for _ in range(5)], "agent": Box(plan=(x for x in "ab"))}
    with pytest.raises(simsnap.SnapshotError) as raised:
        simsnap.save(sim)
    assert "5 of _hashlib:HASH" in str(raised.value) and "/hashes/2 and 2 more" in str(raised.value)
    assert "1 of generator" in str(raised.value) and "/agent/plan" in str(raised.value)


def test_excluded_classes_keep_what_they_have_at_the_restore(save):
    sim = {"t": 0, "hashes": [hashlib.md5()], "parts": {"log": Flaky()}}
    snap = save(sim, exclude=[type(hashlib.md5()), Flaky])
    later = hashlib.md5()
    sim["t"], sim["hashes"][0], sim["parts"]["log"].level = 1, later, 5
    simsnap.restore(sim, snap)
    assert (sim["t"], sim["hashes"], sim["parts"]["log"].level) == (0, [later], 5)
    assert list(snap.left_alone) == ["/hashes.0", "/parts.log"]


def test_what_is_not_state_is_listed_and_left_alone(save, tmp_path):
    with open(tmp_path / "first", "w") as first, open(tmp_path / "second", "w") as second:
        sim = Box(t=0, log=logging.getLogger(), lock=threading.Lock(), out=first, window=None)
        snap = save(sim)
        sim.t, sim.out, sim.window, sim.later = 1, second, threading.Event(), sys.stdout
        simsnap.restore(sim, snap)
    assert (sim.t, sim.out) == (0, second) and sim.window is not None
    assert list(snap.left_alone) == ["/.log", "/.lock", "/.out"]


@pytest.mark.parametrize("paths", [["/agent/replay", "/agent.seen"], ["*.replay", "agent.se*"]])
def test_excluded_paths_keep_what_they_have_at_the_restore(save, paths):
    agent = Box(replay=[1], seen=0, size=0)
    sim = {"agent": agent, "also": agent.replay}
    snap = save(sim, exclude=paths)
    agent.replay.append(2)
    agent.seen = agent.size = 5
    simsnap.restore(sim, snap)
    assert (agent.replay, agent.seen, agent.size) == ([1, 2], 5, 0) and sim["also"] is agent.replay


def test_excluding_a_path_that_is_not_there_is_an_error():
    with pytest.raises(simsnap.SnapshotError, match="no 'repaly'"):
        simsnap.save({"replay": []}, exclude=["repaly"])


@pytest.mark.parametrize("save", ["memory", "file"], indirect=True)
def test_a_restore_that_fails_changes_nothing(save):
    sim = {"array": np.zeros(3), "flaky": Flaky(), "items": [1]}
    sim["flaky"].level = 13
    snap = save(sim)
    sim["array"] += 1
    sim["items"].append(Box())
    sim["flaky"].level = 2
    before = simsnap.save(sim)
    with pytest.raises(simsnap.SnapshotError, match=r"^/flaky: .*ValueError: out of range"):
        simsnap.restore(sim, snap)
    assert simsnap.diff(before, simsnap.save(sim)) == [] and simsnap.diff(before, snap)


def test_register_covers_another_s_native_class(save):
    class Cursor:
        def save_internal_state(self, file):
            return file.tell()

        def load_internal_state(self, file, state):
            file.seek(state)

    class Tape(tempfile.SpooledTemporaryFile):
        pass

    with Tape() as tape:
        tape.write(b"abc")
        assert simsnap.save([tape]).left_alone
        simsnap.register(Tape, Cursor)
        snap = save([tape])
        tape.seek(0)
        simsnap.restore([tape], snap)
        assert tape.tell() == 3


def test_hooks_added_to_a_class_after_a_save_are_seen():
    class Late:
        pass

    sim, loaded = Late(), []
    simsnap.save(sim)
    Late.save_internal_state = lambda self: 5
    Late.load_internal_state = lambda self, state: loaded.append(state)
    simsnap.restore(sim, simsnap.save(sim))
    assert loaded == [5]


def test_an_engine_is_found_through_its_entry_point(tmp_path):
    info = tmp_path / "clockwork-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: clockwork\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[simsnap.engines]\nnumpy = clockwork\n")
    (tmp_path / "clockwork.py").write_text(
        "import simsnap\n"
        "class Iterator(simsnap.Adapter):\n"
        "    def save(self, obj): return None, {'at': obj.iterindex}\n"
        "def adapter_for(subject): return Iterator() if subject.__name__ == 'nditer' else None\n"
    )
    program = "import simsnap, numpy; print(simsnap.save([numpy.nditer([1])])['/0.at'])"
    output = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert output.strip() == "0"


@pytest.mark.parametrize(
    ("saved", "live", "message"),
    [
        (Box(a=1), Flaky(), "^/: .*Box where the simulation has a .*Flaky"),
        ({"x": 1}, {"y": 1}, r"^/\.x: the snapshot has x but the simulation has y"),
        ({"a": Box()}, {"a": Flaky()}, "^/a: .*Box where the simulation has a .*Flaky"),
        ((1, []), (2, []), "cannot be changed in place"),
    ],
)
def test_a_snapshot_of_another_simulation_is_refused(saved, live, message):
    with pytest.raises(simsnap.SnapshotError, match=message):
        simsnap.restore(live, simsnap.save(saved))


def test_another_platform_is_refused_by_name_unless_forced():
    snap = simsnap.save({"t": 1})
    origin = dataclasses.replace(snap.origin, platform="linux-riscv64", engines=(Engine("x", "1"),))
    sim = {"t": 2}
    with pytest.raises(simsnap.SnapshotError, match=f"linux-riscv64 .* {snap.origin.platform}"):
        simsnap.restore(sim, Snapshot(snap.root, origin))
    with pytest.warns(simsnap.InexactWarning):
        simsnap.restore(sim, Snapshot(snap.root, origin), force=True)
    assert sim == {"t": 1}


def test_another_floating_point_mode_is_refused(save):
    sim = {"t": 1}
    snap = save(sim)
    with rounding("down"), pytest.raises(simsnap.SnapshotError, match=r"to nearest.*rounding down"):
        simsnap.restore(sim, snap)


@pytest.mark.parametrize("name", ["posix:system", "eval", f"{__name__}:os", "antigravity:"])
def test_a_tree_cannot_bring_in_code(name):
    snap = with_root(simsnap.save({"f": None}), data=(Datum("f", "name", name),))
    sim = {"f": abs}
    with pytest.raises(simsnap.SnapshotError, match="may not bring it in"):
        simsnap.restore(sim, snap)
    assert sim == {"f": abs} and "antigravity" not in sys.modules


@pytest.mark.parametrize("value", [os.system, os.makedirs, np.zeros(1).tofile])
def test_a_tree_cannot_bring_in_a_library_s_function(value):
    with pytest.raises(simsnap.SnapshotError, match="a file may not"):
        simsnap.restore({"f": None}, with_root(simsnap.save({"f": value})))


def test_a_tree_cannot_have_a_function_run_during_the_restore():
    calls = []
    snap = simsnap.save({"calls": calls, "lazy": map(calls.append, [1]), "error": ValueError()})
    lazy, error = snap.root.children
    link = Link("args", "object", "/lazy")
    order = tuple(
        dataclasses.replace(d, value="l" + d.value[1:])
        for d in error.internal
        if "mapping" in d.name
    )
    forged = dataclasses.replace(
        error, data=error.data[1:], links=(link,), internal=(*error.internal, *order)
    )
    with pytest.raises(simsnap.SnapshotError, match="a map stands where a tuple must"):
        sim = {"calls": calls, "lazy": None, "error": None}
        simsnap.restore(sim, with_root(snap, children=(lazy, forged)))
    assert not calls


def test_a_tree_cannot_create_an_object_that_acts_when_freed():
    snap = simsnap.save({"x": Box()})
    forged = dataclasses.replace(
        snap.root.children[0], classname=f"zipfile:{zipfile.ZipFile.__name__}"
    )
    with pytest.raises(simsnap.SnapshotError, match="may not create one"):
        simsnap.restore({"x": None}, with_root(snap, children=(forged,)))


@pytest.mark.parametrize("sim", [None, 5, logging.getLogger()])
def test_something_without_state_is_refused_as_a_simulation(sim):
    with pytest.raises(simsnap.SnapshotError, match="pass the object"):
        simsnap.save(sim)
