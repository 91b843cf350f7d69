"""`simsnap doctor` and `simsnap install`, on the real engines and on damaged installs of them."""

import ctypes.util
import importlib.metadata
import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from simsnap.platform import _native

import pytest

pytestmark = pytest.mark.slow

ENGINES = {
    "MuJoCo": "mujoco",
    "Gymnasium": "gymnasium",
    "ALE": "ale-py",
    "Box2D": "box2d",
    "Pymunk": "pymunk",
    "PyBullet": "pybullet",
}


def command(*arguments, status=0, **variables):
    done = subprocess.run(
        [sys.executable, "-m", "simsnap", *arguments],
        env={**os.environ, **{name: str(value) for name, value in variables.items()}},
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stderr
    return done


def engines_of(report):
    return {row["name"]: row for row in report["engines"]}


def path_with(folder):
    return os.pathsep.join([str(folder), *filter(None, [os.environ.get("PYTHONPATH")])])


def test_it_lists_every_engine_and_downloads_nothing(tmp_path):
    done = command("doctor", "--json", SIMSNAP_CACHE=tmp_path, SOFA_ROOT="", CONDA_PREFIX="")
    report = json.loads(done.stdout)
    rows = engines_of(report)
    for name, distribution in ENGINES.items():
        found = [rows[name][key] for key in ("status", "version", "tier")]
        assert found == ["ready", importlib.metadata.version(distribution), "native"], rows[name]
    assert (rows["SOFA"]["status"], rows["SOFA"]["fix"]) == ("missing", "simsnap install sofa")
    assert rows["ODE"]["fix"] == (
        None if ctypes.util.find_library("ode") else "simsnap install ode"
    )
    assert report["page_tracking"] == _native.tracks_pages()
    assert {each.name for each in tmp_path.iterdir()} <= {"self-checks"}
    assert done.stderr == ""


def test_it_outlives_engines_that_crash_or_fail_to_load(tmp_path):
    """A copy that was cut short, as a full disk leaves one, and an install that lacks a part."""
    library = Path(importlib.util.find_spec("pybullet").origin)
    with library.open("rb") as whole:
        (tmp_path / library.name).write_bytes(whole.read(100_000))
    package = Path(importlib.util.find_spec("pymunk").origin).parent
    shutil.copytree(package, tmp_path / "pymunk", ignore=shutil.ignore_patterns("*.so"))
    done = command("doctor", PYTHONPATH=path_with(tmp_path), SIMSNAP_COMPARE_PAGES=1)
    lines = {line.split()[0]: line for line in done.stdout.splitlines() if line}
    for name, problem in (("PyBullet", "crashed"), ("Pymunk", "raised ModuleNotFoundError")):
        same_version = f"{ENGINES[name]}=={importlib.metadata.version(ENGINES[name])}"
        assert f"broken: loading it {problem}" in lines[name]
        assert f"--force-reinstall --no-deps {same_version}`" in lines[name]
    assert "ready, native tier" in lines["MuJoCo"]
    assert "off" in lines["Page"] and "unset SIMSNAP_COMPARE_PAGES" in lines["Page"]


def test_what_was_installed_ahead_of_time_works_without_a_network(tmp_path):
    offline = {"SIMSNAP_CACHE": tmp_path, "SIMSNAP_OFFLINE": 1}
    assert "SIMSNAP_OFFLINE forbids" in command("install", "ode", status=2, **offline).stderr
    first = command("install", "ode", "--json", SIMSNAP_CACHE=tmp_path)
    assert "downloading libode" in first.stderr
    (library,) = json.loads(first.stdout)["installed"]["ode"]
    assert Path(library).is_relative_to(tmp_path) and Path(library).is_file()
    again = command("install", "ode", **offline)
    assert library in again.stdout and again.stderr == ""


def test_an_installed_sofa_is_ready():
    command("install", "sofa")
    row = engines_of(json.loads(command("doctor", "--json").stdout))["SOFA"]
    assert row["status"] == "ready" and row["version"].startswith("25.12"), row


def test_a_forbidden_download_of_sofa_says_what_to_do(tmp_path):
    scene = Path(__file__).parents[1] / "engines/sofa/scenes/fem.scn"
    variables = {"SIMSNAP_CACHE": tmp_path, "SOFA_ROOT": "", "CONDA_PREFIX": ""}
    done = command("verify", str(scene), status=2, SIMSNAP_OFFLINE=1, **variables)
    assert "simsnap install sofa" in done.stderr
