import subprocess
import sys

import pytest

from tests.conformance import ROOT

pytestmark = pytest.mark.slow


def test_the_cheetah_runs():
    command = [sys.executable, ROOT / "examples" / "planner.py", "60"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    seconds, _, metres, _ = output.splitlines()[-1].split()
    assert float(seconds) == 3  # The futures that it tried took no simulated time.
    assert float(metres) > 3
