import subprocess
import sys


def test_importing_simsnap_imports_no_engine():
    program = "import sys, simsnap; simsnap.save({'t': 0}); print(*sys.modules)"
    modules = set(subprocess.check_output([sys.executable, "-c", program], text=True).split())
    engines = {"ale_py", "Box2D", "gymnasium", "mujoco", "ode", "odepy", "pybullet", "pymunk"}
    assert "simsnap.capture" in modules and not modules & engines
