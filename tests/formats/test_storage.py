"""A file is whole or absent."""

import errno
import os
import stat
import tempfile
import threading
from pathlib import Path

import simsnap
from simsnap import formats

import numpy as np
import pytest

from tests.formats.limited import disk_full_after, read_only
from tests.formats.trees import holding


def test_sync_then_rename_then_sync_the_directory(tmp_path, monkeypatch):
    seen = []
    fsync = os.fsync

    def noting(descriptor):
        status = os.fstat(descriptor)
        seen.append(
            ("directory" if stat.S_ISDIR(status.st_mode) else status.st_size, path.exists())
        )
        fsync(descriptor)

    path = tmp_path / "a"
    monkeypatch.setattr(os, "fsync", noting)
    holding(x=1).write(path)
    assert seen == [(path.stat().st_size, False), ("directory", True)]
    holding(x=2).write(path, sync=False)
    assert len(seen) == 2 and simsnap.read(path)["/.x"] == 2


@pytest.mark.parametrize("sync", [True, False])
@pytest.mark.parametrize("name", ["a.simsnap", "a.json"])
def test_a_failed_write_leaves_the_earlier_file(tmp_path, name, sync):
    holding(x=1).write(tmp_path / name)
    with pytest.raises(formats.StorageError, match=f"{name}: cannot write"), disk_full_after(5000):
        holding(x=np.ones(10_000)).write(tmp_path / name, sync=sync)
    with pytest.raises(simsnap.SnapshotError, match="class list"):
        holding(x=[]).write(tmp_path / name, sync=sync)
    assert os.listdir(tmp_path) == [name]
    assert simsnap.read(tmp_path / name)["/.x"] == 1


def test_a_full_disk_is_named_with_its_remedy():
    with pytest.raises(formats.StorageError, match="No space left on device; free some space"):  # noqa: SIM117
        with formats.storage.naming("a", "write"), open("/dev/full", "wb", buffering=0) as file:
            file.write(b"x")


def test_a_read_only_directory():
    with tempfile.TemporaryDirectory() as name:
        path = Path(name, "a")
        holding(x=1).write(path)
        with pytest.raises(formats.StorageError, match="Permission denied"), read_only(path.parent):
            holding(x=2).write(path)
        assert simsnap.read(path)["/.x"] == 1


def test_overwriting_keeps_permissions_and_links(tmp_path):
    holding(x=1).write(tmp_path / "a")
    (tmp_path / "a").chmod(0o600)
    (tmp_path / "link").symlink_to("a")
    holding(x=2).write(tmp_path / "link")
    assert simsnap.read(tmp_path / "a")["/.x"] == 2
    assert stat.S_IMODE((tmp_path / "a").stat().st_mode) == 0o600


def test_a_pipe_is_read_and_never_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with pytest.raises(formats.StorageError, match="not a regular file"):
        holding(x=1).write(pipe)
    threading.Thread(target=pipe.write_bytes, args=(formats.dumps(holding(x=1)),)).start()
    assert simsnap.read(pipe)["/.x"] == 1


@pytest.mark.parametrize(
    ("name", "cause"), [("missing/a", "No such file"), (".", "directory|regular")]
)
def test_a_wrong_path(tmp_path, name, cause):
    for action in (simsnap.read, holding(x=1).write):
        with pytest.raises(simsnap.SnapshotError, match=cause):
            action(tmp_path / name)


@pytest.mark.parametrize(("number", "is_told"), [(errno.EIO, True), (errno.EINVAL, False)])
def test_a_directory_that_cannot_be_synced(tmp_path, monkeypatch, caplog, number, is_told):
    def failing(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(number, os.strerror(number))

    monkeypatch.setattr(os, "fsync", failing)
    holding(x=1).write(tmp_path / "a")
    assert simsnap.read(tmp_path / "a")["/.x"] == 1
    assert ("a power cut may lose it" in caplog.text) == is_told
