"""A shared directory stores what its snapshots have in common once, and loses nothing."""

import itertools
import os
import shutil
import subprocess
import sys
import tracemalloc
import warnings
from pathlib import Path

import simsnap
from simsnap import SnapshotManager
from simsnap.cli import main
from simsnap.formats import StorageError, dumps, loads, sharing
from simsnap.formats.packs import PIECE_SIZE, PackReader, Piece
from simsnap.formats.places import place_at
from simsnap.manager import DamagedFileWarning, KeepBytes, read_members
from simsnap.model.errors import FormatError

import numpy as np
import pytest
import xxhash

from tests.formats.limited import disk_full_after
from tests.manager import learner
from tests.manager.learner import run, state, state_after

STORED = Path(__file__).parents[1] / "formats/stored/v2-shared"


def saved(directory, end, start=0, **options):
    sim = learner.build()
    with SnapshotManager(sim, directory, share=True, **options) as manager:
        run(manager, sim, manager.restore(start) if start else 0, end)


def size(directory):
    return sum(path.stat().st_size for path in directory.iterdir())


def restored(directory, step=None):
    sim = learner.build()
    step = SnapshotManager(sim, directory).restore(step)
    assert state(sim) == state_after(step)
    return step


def assert_no_waste(directory):
    needed = {pack for member in read_members(directory) for pack in member.packs}
    assert {path.name for path in directory.glob("*.pack")} == needed
    assert not list(directory.glob(".*.tmp"))


def flip(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 4] ^= 1
    path.write_bytes(content)


def cut(path):
    os.truncate(path, 10)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"compress": True}, {"background": True}])
def test_every_snapshot_restores(directory, options):
    saved(directory, 3, **options)
    saved(directory, 5, start=3, **options)
    assert [restored(directory, step) for step in range(1, 6)] == [1, 2, 3, 4, 5]


def test_a_checkpoint_costs_what_changed_also_after_a_resume(tmp_path):
    saved(tmp_path, 1)
    first = size(tmp_path)
    assert first < learner.build()["mesh"].nbytes + 3 * PIECE_SIZE
    saved(tmp_path, 3, start=1)
    assert size(tmp_path) - first < 2 * (PIECE_SIZE + 5000)
    assert len(dumps(simsnap.save(learner.build()))) > 10 * PIECE_SIZE


@pytest.mark.slow
def test_what_no_snapshot_needs_is_deleted(tmp_path, sim):
    saved(tmp_path, 40, keep=2)
    assert_no_waste(tmp_path)
    assert size(tmp_path) < 1.5 * len(dumps(simsnap.save(learner.build())))
    assert (restored(tmp_path, 39), restored(tmp_path)) == (39, 40)
    with SnapshotManager(sim, tmp_path) as plain:
        plain.delete(39)
        plain.delete(40)
    assert os.listdir(tmp_path) == [".lock"]


def test_a_pack_that_is_mostly_unused_is_given_up(tmp_path):
    random = np.random.default_rng(0)
    sim = {"fixed": random.random(40_000), "once": random.random(400_000)}
    with SnapshotManager(sim, tmp_path, keep=1, share=True) as manager:
        for step in range(3):
            manager.save(step)
            sim["once"] = None
    assert size(tmp_path) < 1.1 * sim["fixed"].nbytes


def test_a_budget_counts_the_packs_once(tmp_path):
    budget = learner.build()["mesh"].nbytes + 5.5 * PIECE_SIZE
    saved(tmp_path, 8, keep=KeepBytes(budget))
    assert budget - 2 * PIECE_SIZE < size(tmp_path) <= budget
    assert len(read_members(tmp_path)) > 1


@pytest.mark.slow
@pytest.mark.parametrize("damage", [flip, cut, os.unlink])
def test_no_one_file_takes_both_snapshots_with_it(tmp_path, damage):
    saved(tmp_path / "whole", 2)
    steps = set()
    for path in (tmp_path / "whole").glob("s*"):
        directory = shutil.copytree(tmp_path / "whole", tmp_path / f"without {path.name}")
        damage(directory / path.name)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DamagedFileWarning)
            steps.add(step := restored(directory))
            saved(directory, 3, start=step)
            # What is saved from then on needs nothing that is damaged.
            assert read_members(directory)[-1].snapshot["/.steps"] == 3
    assert steps == {1, 2}


def test_a_damaged_model_is_reported_and_taken_only_from_the_same_build(tmp_path):
    saved(tmp_path, 2)
    flip(max(tmp_path.glob("*.pack"), key=lambda path: path.stat().st_size))
    with pytest.warns(DamagedFileWarning, match=r"\.pack: damaged.*nothing is lost"):
        assert restored(tmp_path) == 2
    other = learner.build()
    other["mesh"] += 1
    with pytest.raises(FormatError, match=r"\.pack: damaged"):
        SnapshotManager(other, tmp_path).restore(2)


@pytest.mark.parametrize("checked", [1 << 22, 1])
@pytest.mark.parametrize("damage", [flip, os.unlink])
def test_a_writer_stops_building_on_damage(tmp_path, monkeypatch, damage, checked):
    monkeypatch.setattr(sharing, "_CHECKED_PER_SAVE", checked)
    sim = learner.build()
    with SnapshotManager(sim, tmp_path, share=True) as manager:
        run(manager, sim, 0, 1)
        for path in tmp_path.glob("*.pack"):
            damage(path)
        end = 14 if (damage, checked) == (flip, 1) else 2
        run(manager, sim, 1, end)
    assert read_members(tmp_path)[-1].snapshot["/.steps"] == end


@pytest.mark.filterwarnings("ignore::simsnap.manager.DamagedFileWarning")
def test_a_damaged_file_keeps_its_packs_so_that_it_can_be_mended(tmp_path):
    saved(tmp_path, 2)
    path = max(tmp_path.glob("*.simsnap"))
    content = path.read_bytes()
    cut(path)
    saved(tmp_path, 4, start=1, keep=1)
    path.write_bytes(content)
    assert read_members(path)[0].snapshot["/.steps"] == 2


def test_a_full_disk_costs_nothing_and_leaves_nothing(tmp_path):
    sim = learner.build()
    with SnapshotManager(sim, tmp_path, keep=1, share=True) as manager:
        run(manager, sim, 0, 1)
        with pytest.raises(StorageError, match="cannot write"), disk_full_after(1000):
            run(manager, sim, 1, 2)
        assert_no_waste(tmp_path)
        assert restored(tmp_path) == 1
        run(manager, sim, 2, 3)
    assert restored(tmp_path) == 3


KILLED = """
import itertools, os, signal, sys, simsnap
from tests.manager import learner

def write(directory, deadly):
    changes = itertools.count()

    def watch(event, names):
        is_change = event in ("os.rename", "os.remove") and str(names[0]).startswith(directory)
        if is_change and next(changes) == deadly:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
    sim = learner.build()
    learner.run(simsnap.SnapshotManager(sim, directory, keep=1, share=True), sim, 0, 3)

simsnap.save(learner.build()).write(f"{sys.argv[1]}/imports the writer")
for deadly in itertools.count():
    if os.fork() == 0:
        write(f"{sys.argv[1]}/{deadly}", deadly)
        os._exit(0)
    if not os.WIFSIGNALED(os.wait()[1]):
        break
"""


@pytest.mark.slow
def test_a_kill_before_each_rename_and_deletion(tmp_path):
    root = Path(__file__).parents[2]
    subprocess.run([sys.executable, "-c", KILLED, tmp_path], cwd=root, check=True)
    reached = []
    for directory in itertools.takewhile(Path.exists, (tmp_path / str(i) for i in range(99))):
        members = read_members(directory)
        reached.append(max([member.snapshot["/.steps"] for member in members], default=0))
        saved(directory, 4, start=reached[-1], keep=1)
        assert restored(directory) == 4
        assert_no_waste(directory)
    assert reached == sorted(reached) and set(reached) == {0, 1, 2, 3}


def test_a_member_needs_its_directory_until_it_is_converted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = ["run", f"{learner.__file__}:build", "--steps", "2", "--every", "1", "--dir", "run"]
    assert main([*command, "--share"]) == 0
    member = max(Path("run").glob("*.simsnap"))
    Path("latest").symlink_to(member)
    expected = simsnap.read("latest")
    with pytest.raises(FormatError, match="simsnap convert"):
        simsnap.read(shutil.copy(member, "copied"))
    with pytest.raises(FormatError, match="simsnap convert"):
        loads(member.read_bytes())
    assert main(["convert", "run", "one", "--step", "2"]) == main(["convert", "run", "all"]) == 0
    shutil.rmtree("run")
    assert simsnap.diff(simsnap.read("one"), expected) == []
    assert simsnap.diff(read_members("all")[-1].snapshot, expected) == []


def test_forged_pieces_cannot_fill_the_memory(tmp_path):
    content = bytes(range(256))
    piece = Piece(0, 0, 0, 256, 256, xxhash.xxh3_128_digest(content))
    (tmp_path / piece.pack).write_bytes(content)
    beside = place_at(tmp_path / "a")
    assert PackReader(beside).read([piece]) == content
    for pieces, cause in [
        ([piece] * 2, "shorter than the pieces"),
        ([piece._replace(size=1 << 31)], "decompressed size"),
        ([piece._replace(size=1)], "longer than its content"),
        ([piece._replace(offset=1)], "hash of the piece"),
    ]:
        with pytest.raises(FormatError, match=cause):
            PackReader(beside).read(pieces)


@pytest.mark.parametrize("options", [{}, {"share": True}, {"compress": True}])
def test_a_large_array_is_written_in_the_background_from_its_one_copy(
    tmp_path, monkeypatch, options
):
    monkeypatch.setattr(sharing, "_PACK_SIZE", 1 << 20)
    sim = {"buffer": np.arange(2_000_000.0)}
    with SnapshotManager([], tmp_path / "imports the writer", **options) as manager:
        manager.save(0)
    tracemalloc.start()  # It sees Python's and NumPy's memory, not the snapshot's own pages.
    try:
        with SnapshotManager(sim, tmp_path / "run", background=True, **options) as manager:
            manager.save(0)
            sim["buffer"][:] = 0
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < sim["buffer"].nbytes / 4
    manager.restore()
    assert np.array_equal(sim["buffer"], np.arange(2_000_000.0))


def test_the_stored_directory_reads_as_it_was_written():
    first, second = (member.snapshot for member in read_members(STORED))
    for step, snapshot in enumerate((first, second)):
        assert np.array_equal(snapshot["/.table"], np.arange(70_000, dtype="i4") % 7)
        assert (snapshot["/.rom"], snapshot["/.step"]) == (b"ROM" * 100_000, step)
