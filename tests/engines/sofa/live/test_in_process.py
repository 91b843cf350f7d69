import os
import subprocess
import sys
from pathlib import Path

from simsnap.engines.sofa.build import bridge

import pytest


@pytest.mark.slow
def test_live_scenes():
    """In a process of their own, since this one has loaded the system's older C++ library."""
    preloaded = map(str, bridge().install.prefix.glob("lib/libstdc++.so.6"))
    command = [sys.executable, "-m", "pytest", "-q", Path(__file__).with_name("in_process.py")]
    environment = os.environ | {"LD_PRELOAD": " ".join(preloaded)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
