"""Finds a SOFA that the bridge fits and a compiler for the bridge, or installs them."""

from __future__ import annotations

import logging
import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from simsnap.engines._kit import conda
from simsnap.model.errors import SnapshotError

SERIES = "25.12"
_OLDEST_GCC = 12
# The worker asks glibc whether there are threads, which 2.32 was the first to tell.
_COMPILER = [f"gxx_impl_linux-64 {_OLDEST_GCC}.*", "sysroot_linux-64 2.34.*"]

_log = logging.getLogger("simsnap.sofa")


@dataclass(frozen=True)
class Install:
    """A SOFA with its headers."""

    prefix: Path
    version: str

    @property
    def plugin_folders(self) -> list[Path]:
        """Where `RequiredPlugin` looks."""
        return [self.prefix / "lib", *sorted(self.prefix.glob("plugins/*/lib"))]


def find() -> Install:
    """`SOFA_ROOT` or the active conda environment if it fits, else the one in the cache."""
    for variable in ("SOFA_ROOT", "CONDA_PREFIX"):
        if prefix := os.environ.get(variable):
            if found := install_at(Path(prefix)):
                return found
            level = logging.WARNING if variable == "SOFA_ROOT" else logging.DEBUG
            _log.log(
                level,
                "%s=%s is not SOFA %s in double precision with its own, Boost's and Eigen's "
                "headers; using conda-forge's",
                *(variable, prefix, SERIES),
            )
    cached = conda.install("sofa", [f"libsofa {SERIES}.*", f"sofa-devel {SERIES}.*"])
    found = install_at(cached)
    if found is None:
        raise SnapshotError("this copy of SOFA is damaged; delete it and try again", str(cached))
    return found


def compiler() -> list[str]:
    """`CXX`, or the machine's g++ if it is new enough, else conda-forge's."""
    if chosen := os.environ.get("CXX"):
        return shlex.split(chosen)
    if shutil.which("g++"):
        asked = subprocess.run(["g++", "-dumpversion"], capture_output=True, text=True, check=False)
        major = asked.stdout.strip().partition(".")[0]
        if major.isdigit() and int(major) >= _OLDEST_GCC:
            return ["g++"]
    return [str(conda.install("sofa", _COMPILER) / "bin/x86_64-conda-linux-gnu-g++")]


def install_at(prefix: Path) -> Install | None:
    """The SOFA in a folder, if the bridge fits it."""
    include = prefix / "include"
    needed = (prefix / "lib/libSofa.Component.so", include / "eigen3/Eigen", include / "boost")
    try:
        headers = "".join(
            (include / "Sofa.Config/sofa" / name).read_text(errors="replace")
            for name in ("version.h", "config.h")
        )
    except OSError:
        return None
    version = re.search(rf'SOFA_VERSION_STR "({re.escape(SERIES)}\.\d+)"', headers)
    is_double = re.search(r"^#define SOFA_DOUBLE\b", headers, re.MULTILINE)
    if version and is_double and all(path.exists() for path in needed):
        return Install(prefix.resolve(), version[1])
    return None
