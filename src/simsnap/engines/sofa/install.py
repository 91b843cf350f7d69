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
from simsnap.engines.sofa.series import NAMES, SERIES
from simsnap.model.errors import SnapshotError

_CHOICE = "SIMSNAP_SOFA"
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
        """Where `RequiredPlugin` looks after SOFA_PLUGIN_PATH.

        The user's SOFA may lack the headers that the bridge needs, and still has their plugins.
        """
        prefixes = dict.fromkeys([self.prefix, *_users_prefixes().values()])
        folders = [prefix / name for prefix in prefixes for name in ("lib", "plugins")]
        return [folder for folder in folders if os.path.isdir(folder)]


def find() -> Install:
    """`SOFA_ROOT` or the active conda environment if it fits, else the one in the cache."""
    series = _wanted_series()
    for variable, prefix in _users_prefixes().items():
        found = install_at(prefix)
        if found and found.version.startswith(series):
            return found
        level = logging.WARNING if variable == "SOFA_ROOT" and not found else logging.DEBUG
        _log.log(
            level,
            "%s=%s is not SOFA %s in double precision with its own, Boost's and Eigen's "
            "headers; using conda-forge's %s",
            *(variable, prefix, NAMES, series),
        )
    cached = conda.install("sofa", [f"libsofa {series}.*", f"sofa-devel {series}.*"])
    found = install_at(cached)
    if found is None:
        raise SnapshotError("this copy of SOFA is damaged; delete it and try again", str(cached))
    return found


def _users_prefixes() -> dict[str, Path]:
    named = {variable: os.environ.get(variable) for variable in ("SOFA_ROOT", "CONDA_PREFIX")}
    return {variable: Path(prefix).resolve() for variable, prefix in named.items() if prefix}


def _wanted_series() -> str:
    """The chosen one, else that of the user's SOFA, for which their plugins are built."""
    if chosen := os.environ.get(_CHOICE):
        if chosen not in SERIES:
            raise SnapshotError(f"{_CHOICE} is {chosen!r}; set it to {NAMES}, or unset it")
        return chosen
    for prefix in _users_prefixes().values():
        for series in SERIES:
            if any(prefix.glob(f"lib/libSofa.Core.so.{series}.*")):
                return series
    return SERIES[0]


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
    version = re.search(r'SOFA_VERSION_STR "((\d+\.\d+)\.\d+)"', headers)
    is_double = re.search(r"^#define SOFA_DOUBLE\b", headers, re.MULTILINE)
    if version and version[2] in SERIES and is_double and all(path.exists() for path in needed):
        return Install(prefix.resolve(), version[1])
    return None
