import json
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

SCRIPT = """
import dataclasses
import numpy as np

@dataclasses.dataclass
class Event:
    t: int

drift = 0.0

def build():
    global drift
    drift = 0.0
    print("chatter")
    return {"x": np.ones(2), "events": []}

def step(sim, t):
    global drift
    drift += %s
    sim["events"].append(Event(t))
    sim["x"] = np.cos(sim["x"] + drift + len(sim["events"]))
    return sim["x"]
"""


def verify(*arguments):
    command = [sys.executable, "-m", "simsnap", "verify", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_main_job():
    done = verify("gym:Ant-v5", "--baseline")
    assert done.returncode == 0, done.stderr
    lines = done.stdout.splitlines()
    assert lines[-1].startswith("exact") and "snapshot size" in done.stdout
    assert "diverged" in next(line for line in lines if line.startswith("baseline"))


def test_a_script_is_exact_and_its_printing_stays_out_of_the_json(tmp_path):
    # Named as a module of Python's is, whose classes are never state.
    (tmp_path / "turtle.py").write_text(SCRIPT % 0)
    done = verify(f"{tmp_path}/turtle.py:build", "--json", "--steps", 20, "--every-step")
    report = json.loads(done.stdout)
    assert done.returncode == 0 and report["exact"] and len(report["checks"]) == 6


def test_a_divergence_exits_with_1_and_gets_a_page(tmp_path):
    (tmp_path / "sim.py").write_text(SCRIPT % 1e-9)
    done = verify(f"{tmp_path}/sim.py:build", "--steps", 20, "--report", tmp_path / "page.html")
    assert done.returncode == 1
    assert "diverged at step 5" in done.stdout and "module global: sim.drift" in done.stdout
    assert "sim.drift" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("target", "cause"),
    [("nothing", "not a target"), ("none.xml", "no such file"), ("gym:None-v0", "None")],
)
def test_a_bad_target_exits_with_2(target, cause):
    done = verify(target)
    assert done.returncode == 2 and cause in done.stderr and "Traceback" not in done.stderr
