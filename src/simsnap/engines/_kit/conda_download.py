"""A program that downloads conda-forge packages into a folder. It imports nothing of simsnap's.

It prints the cause of a failure, and nothing else, on standard output.
"""

from __future__ import annotations

import argparse
import asyncio
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any


async def download(prefix: Path, specs: Sequence[str], cache: Path, platform: str | None) -> None:
    """Install `specs` and their dependencies, for this machine unless `platform` names another."""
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
    target: Any = rattler.Platform(platform) if platform else None
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=cache / "index"),
        platforms=[target, "noarch"] if target else None,
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    size = sum(record.size or 0 for record in records)
    with tqdm(total=size, desc=f"{len(records)} packages", unit="B", unit_scale=True) as bar:
        reporter = Progress()  # type: ignore[abstract]  # The other callbacks do nothing.
        files = cache / "files"
        await rattler.install(records, prefix, cache_dir=files, platform=target, reporter=reporter)
        bar.update(size - bar.n)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help="where downloads are kept")
    parser.add_argument("--platform", help="such as win-64")
    parser.add_argument("prefix", type=Path)
    parser.add_argument("specs", nargs="+")
    status = 0
    try:
        asyncio.run(download(**vars(parser.parse_args())))
    except (Exception, KeyboardInterrupt) as failure:
        print(failure, flush=True)
        status = 1
    # rattler's threads may still call into Python while the interpreter shuts down.
    os._exit(status)
