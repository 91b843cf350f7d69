"""simsnap installed away from the checkout, as users get it."""

import json
import os
import subprocess
import sys
import tarfile
from importlib import metadata

import pytest
from packaging.requirements import Requirement

from tests.conformance import ROOT

pytestmark = pytest.mark.slow

UV = ROOT / "scripts/uv"
PYTHON = "{}.{}".format(*sys.version_info)


def run(*command, cwd=ROOT, status=0, **variables):
    environment = {**os.environ, "PYTHONPATH": "", **variables}
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=environment, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout[-2000:] + done.stderr[-4000:]
    return done.stdout


def install(folder, *arguments, **variables):
    """The folder of a new environment's commands."""
    run(UV, "venv", "--python", sys.executable, "env", cwd=folder)
    run(UV, "pip", "install", "--python", "env", *arguments, cwd=folder, **variables)
    return folder / "env/bin"


def locked(*names):
    return [f"{name}=={metadata.version(name)}" for name in names]


@pytest.fixture(scope="module")
def wheel():
    run(ROOT / "scripts/wheels", PYTHON)
    (found,) = ROOT.glob(f"dist/*-cp{PYTHON.replace('.', '')}-*manylinux_2_17_*.whl")
    return found


@pytest.fixture(scope="module")
def commands(wheel, tmp_path_factory):
    requirements = [f"simsnap[gym,view] @ {wheel.as_uri()}", *locked("gymnasium", "mujoco")]
    return install(tmp_path_factory.mktemp("wheel"), "--only-binary", ":all:", *requirements)


def test_the_wheel_does_the_main_job_with_no_compiler(commands, tmp_path):
    verify = [commands / "simsnap", "verify", "gym:Ant-v5", "--report", "page.html"]
    output = run(*verify, cwd=tmp_path, PATH=str(commands))
    assert output.splitlines()[-1].startswith("exact") and (tmp_path / "page.html").exists()


def test_the_wheel_has_the_sources_of_the_bridge_to_sofa(commands, tmp_path):
    scene = ROOT / "tests/engines/sofa/scenes/fem.scn"
    output = run(commands / "simsnap", "verify", scene, "--steps", "8", cwd=tmp_path)
    assert output.splitlines()[-1].startswith("exact")


def test_requirements_have_lower_bounds_only(commands):
    (found,) = commands.parent.glob("lib/*/site-packages/simsnap-*.dist-info")
    requirements = list(map(Requirement, metadata.Distribution.at(found).requires))
    assert {each.operator for one in requirements for each in one.specifier} == {">="}
    # Each of these would overwrite the files of another that the user may have.
    assert not {one.name for one in requirements} & {"box2d", "box2d-py", "pygame", "pygame-ce"}


def test_the_source_distribution_has_every_source(tmp_path):
    run(UV, "build", "--sdist", "--out-dir", tmp_path)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    assert packed >= set(run("git", "ls-files", "src", "CMakeLists.txt").splitlines())


def test_a_build_from_git_refuses_by_name_an_engine_that_it_leaves_out(tmp_path):
    source = f"simsnap @ git+{ROOT.as_uri()}@{run('git', 'rev-parse', 'HEAD').strip()}"
    engines = locked("gymnasium", "pybullet")
    arguments = ["--refresh-package", "simsnap", source, *engines]
    commands = install(tmp_path, *arguments, SIMSNAP_ENGINES="")
    simsnap = commands / "simsnap"
    assert run(simsnap, "verify", "gym:CartPole-v1", cwd=tmp_path).splitlines()[-1][:5] == "exact"

    program = """
import simsnap, pybullet
pybullet.connect(pybullet.DIRECT)
try:
    simsnap.save({"physics": pybullet})
except simsnap.SnapshotError as error:
    print(error)
"""
    refusal = run(commands / "python", "-c", program, cwd=tmp_path)
    assert "leaves out PyBullet" in refusal
    report = json.loads(run(simsnap, "doctor", "--json", cwd=tmp_path))
    assert {row["name"]: row["status"] for row in report["engines"]}["PyBullet"] == "left out"
