"""Installing from conda-forge, on a package of a few kilobytes."""

import os
import signal
import subprocess
import sys

import simsnap
from simsnap.engines._kit import conda

import pytest

SPECS = ["pthread-stubs"]
PROGRAM = f"from simsnap.engines._kit import conda; print(conda.install('tiny', {SPECS}))"


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMSNAP_CACHE", str(tmp_path / "a cache"))
    return tmp_path / "a cache"


def start(**options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", PROGRAM], **pipes, **options)


def test_cache_folder(tmp_path, monkeypatch):
    monkeypatch.delenv("SIMSNAP_CACHE", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", "relative")
    assert conda.cache_folder() == tmp_path / ".cache" / "simsnap"
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    assert conda.cache_folder() == tmp_path / "xdg" / "simsnap"
    monkeypatch.setenv("SIMSNAP_CACHE", "~/mine")
    assert conda.cache_folder() == tmp_path / "mine"


@pytest.mark.slow
def test_one_of_two_callers_installs_after_an_interruption(cache, monkeypatch):
    killed = start(start_new_session=True)
    assert "downloading pthread-stubs from conda-forge" in killed.stderr.readline()
    assert "SIMSNAP_OFFLINE=1 forbids it" in killed.stderr.readline()
    assert killed.stderr.read(1)  # The progress bar has begun.
    os.killpg(killed.pid, signal.SIGKILL)
    assert killed.communicate()[0] == ""

    outputs = [each.communicate() for each in (start(), start())]
    assert sum("downloading" in said and "100%" in said for _, said in outputs) == 1
    monkeypatch.setenv("SIMSNAP_OFFLINE", "1")
    prefix = conda.install("tiny", SPECS)
    assert [printed.strip() for printed, _ in outputs] == [str(prefix)] * 2
    assert prefix.parent == cache and list(prefix.glob("conda-meta/pthread-stubs-*.json"))


@pytest.mark.slow
def test_a_version_that_does_not_exist(cache):
    with pytest.raises(simsnap.SnapshotError, match=r"could not install libode ==99 .*candidates"):
        conda.install("tiny", ["libode ==99"])
    assert not [each for each in cache.glob("tiny-*") if each.is_dir()]


def test_a_download_can_be_forbidden(cache, monkeypatch):
    monkeypatch.setenv("SIMSNAP_OFFLINE", "1")
    with pytest.raises(simsnap.SnapshotError, match=r"SIMSNAP_OFFLINE forbids.*install tiny"):
        conda.install("tiny", SPECS)
    assert not cache.exists()


def test_a_cache_that_cannot_be_written(cache):
    cache.touch()
    with pytest.raises(simsnap.SnapshotError, match="SIMSNAP_CACHE"):
        conda.install("tiny", SPECS)
