"""Finds, for a version of Python, an interpreter and a build of simsnap."""

import os
import shutil
import subprocess
from pathlib import Path

import tomllib

from tests.matrix.row import ROOT, MatrixError

_WHEELS = ROOT / "scripts/wheels"


def interpreter(version):
    """One that the machine has, pyenv's among them; else conda-forge's."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    found = [shutil.which(f"python{version}"), *pyenv.glob(f"versions/{version}.*/bin/python")]
    for python in filter(None, found):
        # pyenv puts a command on the PATH for every version, and most of them only fail.
        probe = [python, "-c", "import sys; print(sys._base_executable)"]
        answer = subprocess.run(probe, capture_output=True, text=True)
        if answer.returncode == 0:
            return answer.stdout.strip()
    return _output(_WHEELS, "--python", version).splitlines()[-1]


def wheel(version, folder=None):
    """The wheel in `folder`. With no folder it is built, which is quick if little has changed."""
    if folder is None:
        _output(_WHEELS, version)
    folder = folder or ROOT / "dist"
    found = sorted(folder.glob(f"simsnap-*-{_tag(version, 'cp')}-*.whl"), key=os.path.getmtime)
    if not found:
        raise MatrixError(f"{folder} has no wheel for Python {version}; scripts/wheels builds it")
    return found[-1].resolve()


def source_dependencies(version):
    """What to install beside this checkout's `src`, which must hold the built modules."""
    if not any((ROOT / "src/simsnap/capture").glob(f"_native.{_tag(version, 'cpython-')}*")):
        raise MatrixError(f"src has no native modules for Python {version}")
    return tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]


def _tag(version, prefix):
    return prefix + version.replace(".", "")


def _output(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise MatrixError(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout
