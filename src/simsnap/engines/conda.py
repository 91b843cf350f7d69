"""Installs conda-forge packages into simsnap's cache, without root and without conda."""

from __future__ import annotations

import asyncio
import fcntl
import hashlib
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from simsnap.model.errors import SnapshotError
from simsnap.platform.cache import cache_folder
from simsnap.platform.interpreter import SAFE_PATH

_COMPLETE = ".complete"


def install(name: str, specs: Sequence[str]) -> Path:
    """The prefix that holds `specs` and their dependencies, installed first if need be."""
    key = hashlib.sha256("\n".join([platform.machine(), *sorted(specs)]).encode()).hexdigest()
    prefix = cache_folder() / f"{name}-{key[:12]}"
    if (prefix / _COMPLETE).exists():
        return prefix
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{prefix}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (prefix / _COMPLETE).exists():
                _install_afresh(prefix, specs, lock.fileno())
    except OSError as error:
        raise SnapshotError(
            f"cannot install {', '.join(specs)} here ({error.strerror}); "
            "set SIMSNAP_CACHE to a folder that you can write to",
            str(prefix.parent),
        ) from error
    return prefix


def _install_afresh(prefix: Path, specs: Sequence[str], lock: int) -> None:
    shutil.rmtree(prefix, ignore_errors=True)
    # A child keeps rattler's threads out of the simulation's process and works under a running
    # event loop. It shares the lock, so nobody else starts while it outlives a killed parent.
    child = subprocess.run(
        [sys.executable, *SAFE_PATH, "-m", __name__, prefix, *specs],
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
            "Check the network and the free space, then try again.",
            str(prefix),
        )
    (prefix / _COMPLETE).touch()


async def _download_and_link(prefix: Path, specs: Sequence[str]) -> None:
    import rattler
    from rattler.install import InstallerReporter
    from tqdm import tqdm

    class Progress(InstallerReporter):
        def on_download_start(self, cache_entry: int) -> int:
            return cache_entry

        def on_populate_cache_start(self, operation: int, package_name: str) -> int:
            return operation

        def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
            received[download_idx] = progress
            bar.update(sum(received.values()) - bar.n)

    received: dict[int, int] = {}
    downloads = prefix.parent / "conda"
    print(f"simsnap: installing {', '.join(specs)} into {prefix}", file=sys.stderr)
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    size = sum(record.size or 0 for record in records)
    with tqdm(total=size, desc=f"{len(records)} packages", unit="B", unit_scale=True) as bar:
        reporter = Progress()  # type: ignore[abstract]  # The other callbacks do nothing.
        await rattler.install(records, prefix, cache_dir=downloads / "files", reporter=reporter)
        bar.update(size - bar.n)


if __name__ == "__main__":
    status = 0
    try:
        asyncio.run(_download_and_link(Path(sys.argv[1]), sys.argv[2:]))
    except (Exception, KeyboardInterrupt) as failure:
        print(failure, flush=True)
        status = 1
    # rattler's threads may still call into Python while the interpreter shuts down.
    os._exit(status)
