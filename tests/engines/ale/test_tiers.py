import subprocess
import sys

import simsnap
from simsnap.engines._kit.gate import NATIVE

import ale_py
import pytest

from tests.conformance import ROOT
from tests.engines.ale.consoles import console


@pytest.mark.slow
def test_the_public_tier():
    command = [sys.executable, "-m", "pytest", "-q", "tests/engines/ale/public_tier.py"]
    child = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert child.returncode == 0, child.stdout[-4000:]


def test_the_native_tier_leaves_ales_methods_alone():
    [engine] = simsnap.save(console("tetris")).origin.engines
    assert engine.tier == NATIVE
    assert "simsnap" not in repr(getattr(ale_py.ALEInterface.act, "__module__", ""))


@pytest.mark.slow
def test_a_wrong_layout_is_refused_and_not_followed():
    """The native module is told the wrong size of strings, so most pointers it finds are none."""
    program = """
from simsnap.engines.ale import _native, compat
from tests.engines.ale.consoles import console
ale = console("tetris")
_native.set_build(compat.RELEASE, not compat.HAS_OLD_STRINGS)
_native.Emulator(ale).save()
"""
    child = subprocess.run(
        [sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True
    )
    assert child.returncode == 1 and "is not laid out as simsnap expects" in child.stderr
