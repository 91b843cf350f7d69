"""simsnap installed away from the checkout, as users get it."""

import subprocess
import sys

import pytest

from tests.conformance import ROOT

UV = ROOT / "scripts/uv"


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
    return done.stdout


def from_wheel(folder):
    # Through the source distribution, so that a file missing from it shows too.
    run(UV, "build", "--out-dir", folder / "dist", cwd=ROOT)
    return next(folder.glob("dist/*.whl")).as_uri()


def from_git(folder):
    return f"git+{ROOT.as_uri()}@{run('git', 'rev-parse', 'HEAD', cwd=ROOT).strip()}"


@pytest.mark.parametrize("source", [from_wheel, from_git])
def test_the_main_job_runs(source, tmp_path):
    run(UV, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    requirement = f"simsnap[gym,view] @ {source(tmp_path)}"
    run(UV, "pip", "install", "--python", "env", requirement, cwd=tmp_path)
    command = tmp_path / "env/bin/simsnap"
    output = run(command, "verify", "gym:Ant-v5", "--report", "page.html", cwd=tmp_path)
    assert output.splitlines()[-1].startswith("exact") and (tmp_path / "page.html").exists()
    # SOFA's bridge is compiled from sources that have to come along.
    scene = ROOT / "tests/engines/sofa/scenes/fem.scn"
    output = run(command, "verify", scene, "--steps", "8", cwd=tmp_path)
    assert output.splitlines()[-1].startswith("exact")
