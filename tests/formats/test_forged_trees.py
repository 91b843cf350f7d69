"""Whole files of real simulations, with one index, count or entry wrong."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

SCRIPT = Path(__file__).parents[2] / "scripts/fuzz_restore.py"
TRUSTING = """
import os

class Table:
    def save_internal_state(self):
        return 3

    def load_internal_state(self, index):
        if index != 3:
            os._exit(9)

build = Table
def step(sim, t): pass
"""


def fuzz(target, cases):
    command = [sys.executable, SCRIPT, target, "--cases", str(cases)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize("target", ["gym:Hopper-v5", "gym:LunarLander-v3"])
def test_they_are_refused_or_harmless(target):
    result = fuzz(target, 40)
    assert result.returncode == 0, result.stdout + result.stderr
    assert " refused" in result.stdout


def test_a_crash_is_noticed(tmp_path):
    (tmp_path / "trusting.py").write_text(TRUSTING)
    result = fuzz(f"{tmp_path}/trusting.py:build", 3)
    assert result.returncode == 1
    assert "died (9) while restoring" in result.stdout
