"""`simsnap doctor`."""

from __future__ import annotations

import argparse
import importlib.util
import os
import platform
import sys
from importlib import metadata
from typing import Any

from simsnap.cli.engine_status import MISSING, READY, Status, pip_install, statuses
from simsnap.cli.output import report
from simsnap.engines._kit.downloads import OFFLINE, is_offline
from simsnap.platform import _native
from simsnap.platform.cache import cache_folder

import numpy as np

#: For each optional feature: the package that it needs.
_FEATURES = {"Viewer": "plotly", "Remote files": "fsspec", "Ray clusters": "ray"}
_COMPARE_PAGES = "SIMSNAP_COMPARE_PAGES"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It downloads nothing, and exits with 0 whatever it finds."


def run(arguments: argparse.Namespace) -> int:
    found: dict[str, Any] = {
        "simsnap": _version("simsnap"),
        "python": platform.python_version(),
        "numpy": np.__version__,
        "platform": f"{sys.platform}-{platform.machine()}",
        "cache": str(cache_folder()),
        "downloads_allowed": not is_offline(),
        "page_tracking": _native.tracks_pages(),
        "engines": statuses(),
        "features": [_feature(*each) for each in _FEATURES.items()],
    }
    report(arguments, found, _lines(found))
    return 0


def _version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def _feature(name: str, package: str) -> Status:
    if importlib.util.find_spec(package):
        return Status(name, READY, _version(package))
    return Status(name, MISSING, problem=f"it needs {package}", fix=pip_install(package))


def _why_pages_are_compared() -> str:
    if os.environ.get(_COMPARE_PAGES, "") not in ("", "0"):
        return f"run `unset {_COMPARE_PAGES}` to turn it on"
    return "it needs Linux 6.7 or later, and a container must allow userfaultfd"


def _lines(found: dict[str, Any]) -> list[str]:
    tracking = f"off, which only makes large saves slower; {_why_pages_are_compared()}"
    lines = [
        f"simsnap {found['simsnap'] or '(not installed)'}, Python {found['python']}, "
        f"NumPy {found['numpy']}, {found['platform']}",
        f"Page tracking: {'on' if found['page_tracking'] else tracking}",
        f"Downloads: {'allowed' if found['downloads_allowed'] else f'forbidden by {OFFLINE}'}",
        f"Cache: {found['cache']}",
    ]
    rows: list[Status] = [*found["engines"], *found["features"]]
    width = max(len(row.version or "-") for row in rows)
    for group in ("engines", "features"):
        lines.append("")
        for row in found[group]:
            state = f"{row.status}, {row.tier} tier" if row.tier else row.status
            problem = f": {' '.join(row.problem.split())}" if row.problem else ""
            fix = f". Run `{row.fix}`" if row.fix else ""
            lines.append(f"{row.name:13}{row.version or '-':{width}}  {state}{problem}{fix}")
    return lines
