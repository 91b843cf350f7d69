"""Finds a Chromium for the tests, or fetches one without root."""

import fcntl
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
FLAGS = [
    "--disable-quic",
    "--enable-unsafe-swiftshader",  # WebGL without a graphics card.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
FOLDER = Path(__file__).parents[2] / ".tools" / "chromium"


def executable(playwright):
    """The one on PATH, else Debian's package unpacked under .tools, else Playwright's own."""
    own = playwright.chromium.executable_path
    if found := next(filter(None, map(shutil.which, [*NAMES, own])), None):
        return found
    FOLDER.mkdir(parents=True, exist_ok=True)
    with (FOLDER / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        launcher = FOLDER / "launch"
        if launcher.exists() or (shutil.which("apt-get") and unpack_from_apt(launcher)):
            return str(launcher)
        subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
    return own


def unpack_from_apt(launcher):
    """Downloads the package and the libraries that this machine lacks; installs nothing."""
    state, root = launcher.parent / "apt", launcher.parent / "root"
    for folder in ("lists/partial", "archives/partial"):
        (state / folder).mkdir(parents=True, exist_ok=True)
    apt = ["apt-get", "-qq", f"-oDir::State::lists={state}/lists", f"-oDir::Cache={state}"]
    apt += ["-oDebug::NoLocking=1"]
    subprocess.run([*apt, "update"])
    # Ubuntu has no chromium-common: its package only points to a snap.
    packages = ["chromium", "chromium-common", "fonts-dejavu-core"]
    options = ["--download-only", "--reinstall", "--no-install-recommends"]
    if subprocess.run([*apt, "install", *options, *packages]).returncode:
        return False
    for package in state.glob("archives/*.deb"):
        subprocess.run(["dpkg-deb", "--extract", package, root], check=True)
    shutil.rmtree(state)

    fonts = root / "fonts.conf"
    fonts.write_text(
        '<fontconfig><dir prefix="relative">usr/share/fonts</dir>'
        '<cachedir prefix="xdg">fontconfig</cachedir></fontconfig>'
    )
    platform = sysconfig.get_config_var("MULTIARCH")
    folders = (f"lib/{platform}", f"usr/lib/{platform}", f"usr/lib/{platform}/pulseaudio")
    libraries = os.pathsep.join(str(root / folder) for folder in folders)
    command = ["env", f"LD_LIBRARY_PATH={libraries}", f"FONTCONFIG_FILE={fonts}"]
    command += [str(root / "usr/lib/chromium/chromium")]
    launcher.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    launcher.chmod(0o755)
    return True
