"""Gets the builds of ODE and PyODE that the tests run on, without root, and loads one.

SIMSNAP_TEST_ODE chooses it: `debian`, or a version on conda-forge. By default it is the one that
a user gets by importing odepy.
"""

import ctypes
import ctypes.util
import fcntl
import functools
import importlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from simsnap.engines._kit import conda

CONDA_VERSIONS = ("0.16.2", "0.16.5", "0.16.6")


@functools.cache
def debian_files():
    """Debian's PyODE and the library that it links, unpacked from the machine's apt sources."""
    folder = conda.cache_folder() / "debian-pyode"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=folder.parent) as work:
                _unpack(Path(work), "python3-pyode", "libode8", "libccd2").rename(folder)
    return folder


def _unpack(work, *packages):
    (work / "lists" / "partial").mkdir(parents=True)
    apt = ["apt-get", "-qq", "-o", f"Dir::State::lists={work}/lists", "-o", f"Dir::Cache={work}"]
    # A source that cannot be reached fails the update, though the others may have the packages.
    subprocess.run([*apt, "update"], cwd=work, check=False)
    subprocess.run([*apt, "download", *packages], cwd=work, check=True)
    for package in work.glob("*.deb"):
        subprocess.run(["dpkg-deb", "-x", package, work / "files"], check=True)
    return work / "files"


def library_file(build):
    if build != "debian":
        return conda.install("ode", [f"libode =={build}"]) / "lib" / "libode.so"
    ctypes.CDLL(next(debian_files().glob("usr/lib/*/libccd.so.2")))
    return next(debian_files().glob("usr/lib/*/libode.so.8"))


@functools.cache
def odepy():
    search = ctypes.util.find_library
    if build := os.environ.get("SIMSNAP_TEST_ODE"):
        ctypes.util.find_library = lambda name: str(library_file(build))
    try:
        module = importlib.import_module("odepy")
    finally:
        ctypes.util.find_library = search
    module.dInitODE()
    return module


@functools.cache
def pyode():
    """PyODE, on the library that odepy has if that has the name which PyODE asks for."""
    shared = odepy()
    try:
        ctypes.CDLL("libode.so.8", os.RTLD_NOLOAD)
    except OSError:
        ctypes.CDLL(library_file("debian"))
    else:
        shared.dCloseODE()  # PyODE starts it again.
    sys.path.append(str(debian_files() / "usr/lib/python3/dist-packages"))
    return importlib.import_module("ode")
