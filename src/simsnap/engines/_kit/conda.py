"""Installs conda-forge packages into simsnap's cache, without root and without conda."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import importlib.util
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from simsnap.engines._kit.downloads import OFFLINE, DownloadForbidden, is_offline
from simsnap.model.errors import SnapshotError
from simsnap.platform.cache import cache_folder
from simsnap.platform.interpreter import SAFE_PATH

_COMPLETE = ".complete"


def installed(name: str, specs: Sequence[str]) -> Path | None:
    """The prefix that holds `specs`, if they have been installed."""
    prefix = _prefix(name, specs)
    return prefix if os.path.exists(prefix / _COMPLETE) else None


def install(name: str, specs: Sequence[str]) -> Path:
    """The prefix that holds `specs` for the engine `name`, installed first if need be."""
    prefix = _prefix(name, specs)
    if installed(name, specs):
        return prefix
    if is_offline():
        raise DownloadForbidden(
            f"{', '.join(specs)} is not in the cache, and {OFFLINE} forbids a download; run "
            f"`{OFFLINE}=0 simsnap install {name}` with this cache where there is a network",
            str(prefix.parent),
        )
    with cache_lock(prefix, f"install {', '.join(specs)}") as lock:
        if not installed(name, specs):
            _install_afresh(name, prefix, specs, lock)
    return prefix


@contextlib.contextmanager
def cache_lock(folder: Path, purpose: str) -> Iterator[int]:
    """Lets one process at a time fill a folder of the cache. Gives the lock's descriptor.

    It is a plain `flock`, since a child must inherit it and a library's lock hides its descriptor.
    """
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{folder}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield lock.fileno()
    except OSError as error:
        raise SnapshotError(
            f"cannot {purpose} here ({error.strerror}); "
            "set SIMSNAP_CACHE to a folder that you can write to",
            str(folder.parent),
        ) from error


def _prefix(name: str, specs: Sequence[str]) -> Path:
    key = hashlib.sha256("\n".join([platform.machine(), *sorted(specs)]).encode()).hexdigest()
    return cache_folder() / f"{name}-{key[:12]}"


def _install_afresh(name: str, prefix: Path, specs: Sequence[str], lock: int) -> None:
    if not importlib.util.find_spec("rattler"):
        raise SnapshotError(
            f"downloading {', '.join(specs)} needs py-rattler; run `pip install py-rattler`"
        )
    print(
        f"simsnap: downloading {', '.join(specs)} from conda-forge into {prefix}, once.\n"
        f"simsnap: `simsnap install {name}` does this ahead of time; {OFFLINE}=1 forbids it.",
        file=sys.stderr,
        flush=True,
    )
    shutil.rmtree(prefix, ignore_errors=True)
    # A child keeps rattler's threads out of the simulation's process and works under a running
    # event loop. It shares the lock, so nobody else starts while it outlives a killed parent.
    program = [sys.executable, *SAFE_PATH, str(Path(__file__).with_name("conda_download.py"))]
    child = subprocess.run(
        [*program, f"--cache={prefix.parent / 'conda'}", str(prefix), *specs],
        stdout=subprocess.PIPE,
        text=True,
        pass_fds=[lock],
        check=False,
    )
    if child.returncode != 0:
        shutil.rmtree(prefix, ignore_errors=True)
        cause = child.stdout.strip() or f"the installer ended with status {child.returncode}"
        raise SnapshotError(
            f"could not install {', '.join(specs)} from conda-forge: {cause}\n"
            f"Check the network and the free space, then run `simsnap install {name}`.",
            str(prefix),
        )
    (prefix / _COMPLETE).touch()
