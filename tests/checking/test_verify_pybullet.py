import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

SCRIPT = """
import pybullet as p

def build():
    p.connect(p.DIRECT)
    p.setGravity(0, 0, -10)
    return {"p": p, "ball": p.createMultiBody(1, p.createCollisionShape(p.GEOM_SPHERE))}

def step(sim, t):
    p.stepSimulation()
    return sim["ball"], p.getBasePositionAndOrientation(sim["ball"])
"""


def test_each_build_of_a_script_on_the_bare_module_gets_connection_zero(tmp_path):
    (tmp_path / "ball.py").write_text(SCRIPT)
    command = [sys.executable, "-m", "simsnap", "verify", "ball.py:build", "--steps", "20"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
