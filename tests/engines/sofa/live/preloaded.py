"""Runs tests with SOFA's C++ library, where this process has loaded the system's older one."""

import os
import subprocess
import sys

from simsnap.engines.sofa.build import bridge


def assert_tests_pass(file):
    preloaded = map(str, bridge().install.prefix.glob("lib/libstdc++.so.6"))
    command = [sys.executable, "-m", "pytest", "-q", file]
    environment = os.environ | {"LD_PRELOAD": " ".join(preloaded)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
