"""Nothing in a directory is lost: to damage, a full disk, a second writer, or a kill."""

import errno
import fcntl
import gc
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path

from simsnap import InexactWarning, Snapshot, SnapshotError, SnapshotManager
from simsnap.formats import StorageError, files
from simsnap.manager import DamagedFileWarning, locks, read_members

import fsspec
import pytest

from tests.formats.limited import disk_full_after, read_only
from tests.manager import walk
from tests.manager.walk import run, state, state_after


def saved(directory, steps=3, **options):
    sim = walk.build()
    with SnapshotManager(sim, directory, **options) as manager:
        run(manager, sim, 0, steps)
    return sorted(Path(directory).glob("*.simsnap"))


def test_a_new_manager_goes_on_where_the_last_one_ended(directory, sim):
    saved(directory)
    with SnapshotManager(sim, directory) as manager:
        manager.pin(1)
    with SnapshotManager(sim, directory, keep=2) as manager:
        run(manager, sim, manager.restore(), 5)
    assert state(sim) == state_after(5)
    found = [(each.step, each.id, each.parent, each.pinned) for each in read_members(directory)]
    assert found == [(1, 0, None, True), (4, 3, 0, False), (5, 4, 3, False)]


def test_a_group_in_the_directory(directory, sim):
    saved(directory)
    SnapshotManager(sim, directory).write_group(f"{directory}/all.json")
    assert SnapshotManager.read_group(sim, f"{directory}/all.json").restore(2) == 2
    assert state(sim) == state_after(2)


def flip(content):
    return content[:100] + bytes([content[100] ^ 1]) + content[101:]


@pytest.mark.parametrize("damage", [flip, lambda content: content[:-1], lambda content: b""])
def test_a_damaged_latest_file_is_reported_and_passed_over(tmp_path, sim, damage):
    *_, latest = saved(tmp_path, keep=2)
    latest.write_bytes(damage(latest.read_bytes()))
    with SnapshotManager(sim, tmp_path, keep=2) as manager:
        with pytest.warns(DamagedFileWarning, match=latest.name):
            assert manager.restore() == 2
        run(manager, sim, 2, 3)
        assert (manager.steps(), manager.restore(), state(sim)) == ([2, 3], 3, state_after(3))
    assert latest.exists()


@pytest.mark.filterwarnings("ignore::simsnap.manager.DamagedFileWarning")
def test_without_a_whole_file_the_damage_is_the_error(tmp_path, sim):
    for path in saved(tmp_path):
        path.write_bytes(flip(path.read_bytes()))
    for step in (3, None):
        with pytest.raises(SnapshotError, match="checksum"):
            SnapshotManager(sim, tmp_path).restore(step)
    assert state(sim) == state_after(0)


def test_a_renamed_file_is_not_taken_for_another_step(tmp_path, sim):
    first, *_ = saved(tmp_path)
    first.rename(tmp_path / "step-0000000009.9.simsnap")
    with pytest.warns(DamagedFileWarning, match="renamed"):
        assert SnapshotManager(sim, tmp_path).restore() == 3


def test_another_platform_is_refused_unless_forced(tmp_path, sim):
    (path,) = saved(tmp_path, steps=1)
    (member,) = read_members(path)
    snapshot = member.snapshot
    foreign = Snapshot(snapshot.root, replace(snapshot.origin, platform="plan9-mips"))
    with path.open("wb") as file:
        files.write_members(
            file, path, [replace(member, load=lambda: foreign)], group=False, compress=False
        )
    with pytest.raises(SnapshotError, match="plan9-mips") as refusal:
        SnapshotManager(sim, tmp_path).restore()
    assert snapshot.origin.platform in str(refusal.value)
    with pytest.warns(InexactWarning):
        SnapshotManager(sim, tmp_path, force=True).restore()
    assert state(sim) == state_after(1)


def test_labels_never_become_paths_and_other_files_stay(tmp_path, sim):
    directory = tmp_path / "run"
    directory.mkdir()
    for name in ("notes.txt", "mine.simsnap", "mine.pin", ".simsnap-0123456789abcdef.tmp"):
        (directory / name).write_text("x")
    with SnapshotManager(sim, directory, keep=1) as manager:
        for step, label in enumerate(["../escape", str(tmp_path / "absolute"), "a\0/b"]):
            manager.save(step, label=label, tags=[label])
    assert os.listdir(tmp_path) == ["run"]
    kept = {".lock", "notes.txt", "mine.simsnap", "mine.pin", "step-0000000002.2.simsnap"}
    assert set(os.listdir(directory)) == kept


@pytest.mark.parametrize("background", [False, True])
def test_a_full_disk_costs_no_earlier_snapshot(tmp_path, sim, background):
    with SnapshotManager(sim, tmp_path, keep=1, background=background) as manager:
        run(manager, sim, 0, 1)
        manager.wait()
        with pytest.raises(StorageError, match="cannot write"), disk_full_after(1000):
            run(manager, sim, 1, 3)
        assert len(os.listdir(tmp_path)) == 2
        assert (manager.restore(), state(sim)) == (1, state_after(1))
        run(manager, sim, 1, 2)
        assert manager.steps() == [2]


def test_a_background_error_comes_on_close_or_else_in_the_log(tmp_path, sim, caplog):
    manager = SnapshotManager(sim, tmp_path, background=True)
    with disk_full_after(1000):
        with pytest.raises(StorageError), manager:
            assert manager.save(0)
        manager.save(0)
        for thread in threading.enumerate():
            if thread.name == "simsnap writer":
                thread.join()
    del manager
    gc.collect()
    assert "was not saved" in caplog.text


def test_a_background_save_returns_before_the_disk_does(tmp_path, sim, monkeypatch):
    disk = threading.Event()
    with SnapshotManager(sim, tmp_path, every=10, background=True) as manager:
        manager.lock()
        monkeypatch.setattr(os, "fsync", lambda descriptor: disk.wait(60))
        run(manager, sim, 0, 15)
        assert read_members(tmp_path) == []
        disk.set()
        assert (manager.restore(), state(sim)) == (10, state_after(10))


def test_a_read_only_directory_can_be_restored_from(sim):
    with tempfile.TemporaryDirectory() as name:
        saved(name)
        manager = SnapshotManager(sim, name, keep=1)
        manager.restore(1)  # Imports what it needs while it may.
        with read_only(Path(name)):
            assert manager.restore() == 3
            with pytest.raises(StorageError, match="Permission denied"):
                manager.save(4)
        manager.close()
        assert manager.steps() == [1, 2, 3]


def test_a_second_writer_is_refused_and_readers_are_not(directory, sim):
    second = SnapshotManager(walk.build(), directory)
    with SnapshotManager(sim, directory) as writer:
        for step in (1, 2):
            writer.save(step)
            assert second.restore() == step
        for change in (second.save, second.delete, second.pin):
            with pytest.raises(StorageError, match="another manager is writing"):
                change(1)
    second.save(3)
    del second, change
    with SnapshotManager(sim, directory) as third:
        assert third.save(4).id == 3


WRITER = """
import itertools, os, sys, simsnap
from tests.manager import walk
sim = walk.build()
manager = simsnap.SnapshotManager(sim, sys.argv[1], keep=1)
walk.run(manager, sim, 0, 1)
if os.fork() == 0:
    print(flush=True)
    sys.stdin.read()
    os._exit(0)
walk.run(manager, sim, 1, 10**9)
"""


@pytest.mark.slow
def test_beside_a_busy_writer_in_another_process(tmp_path, sim):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    root = Path(__file__).parents[2]
    with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path], cwd=root, **pipes) as writer:
        try:
            assert writer.stdout.readline()
            reader = SnapshotManager(sim, tmp_path)
            while (step := reader.restore()) < 100:
                assert sim["steps"] == step
            with pytest.raises(StorageError, match="another manager"):
                reader.lock()
        finally:
            writer.kill()
        assert writer.wait() == -signal.SIGKILL
        with reader:
            reader.lock()  # Its forked child is still alive.
            assert state_after(reader.restore()) == state(sim)


def test_a_remote_lease_is_renewed_and_a_dead_one_runs_out(tmp_path, sim, monkeypatch):
    url, lease = f"local://{tmp_path}", tmp_path / ".lock"
    lease.write_text(f"killed {time.time() + 100}")
    with pytest.raises(StorageError, match="try again in 60 seconds"):
        SnapshotManager(sim, url).save(0)
    lease.write_text(f"killed {time.time() - 1}")
    monkeypatch.setattr(locks, "LEASE_SECONDS", 0.1)
    with SnapshotManager(sim, url) as manager:
        manager.save(0)
        seen = {""}
        while len(seen) < 3:
            seen.add(lease.read_text())
    assert not lease.exists()


def test_a_remote_writer_that_lost_its_lease_stops(sim):
    with SnapshotManager(sim, "memory://lost") as manager:
        manager.save(0)
        fsspec.filesystem("memory").pipe_file("/lost/.lock", f"other {time.time() + 9e9}".encode())
        with pytest.raises(StorageError, match="another manager"):
            manager.save(1)


@pytest.mark.parametrize("protocol", ["memory", "local"])
def test_brackets_in_a_url_are_not_a_pattern(tmp_path, sim, protocol):
    url = f"{protocol}://{tmp_path}/lr[0.1]"
    saved(url)
    assert SnapshotManager(sim, url).restore() == 3


def test_an_unknown_protocol(sim):
    with pytest.raises(StorageError, match="Protocol not known"):
        SnapshotManager(sim, "nonesuch://a")


def test_an_unreadable_old_file_is_passed_over_but_the_newest_is_not(tmp_path, sim):
    oldest, _, newest = saved(tmp_path)
    oldest.rename(tmp_path / "away")
    oldest.symlink_to("nowhere")
    manager = SnapshotManager(sim, tmp_path)
    with pytest.warns(DamagedFileWarning, match=oldest.name):
        assert manager.restore() == 3
    (tmp_path / "away").replace(oldest)
    assert manager.steps() == [1, 2, 3]
    newest.unlink()
    newest.symlink_to("nowhere")
    with pytest.raises(StorageError, match=newest.name):
        SnapshotManager(sim, tmp_path).restore()


@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_flock_gets_a_lease(tmp_path, sim, monkeypatch, number):
    def refuse(descriptor, operation):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(fcntl, "flock", refuse)
    second = SnapshotManager(sim, tmp_path)
    with SnapshotManager(sim, tmp_path) as manager:
        run(manager, sim, 0, 1)
        with pytest.raises(StorageError, match="another manager"):
            second.lock()
        run(manager, sim, 1, 2)
    with second:
        run(second, sim, second.restore(), 3)
        assert (second.restore(), state(sim)) == (3, state_after(3))
