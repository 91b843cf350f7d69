"""A GUI connection. It needs Debian's `xvfb`, `libgl1` and `libgl1-mesa-dri`."""

import os
import subprocess

import pytest

from tests.engines.pybullet.test_remote import check


@pytest.fixture
def display():
    """A screen of its own, on which Xvfb picks a free number."""
    reader, writer = os.pipe()
    command = ["Xvfb", "-displayfd", str(writer), "-nolisten", "tcp", "-screen", "0", "64x64x24"]
    with subprocess.Popen(command, pass_fds=[writer]) as server, open(reader) as numbers:
        os.close(writer)
        yield f":{numbers.readline().strip()}"
        server.terminate()


def test_a_gui(display, tmp_path):
    check("GUI", tmp_path, DISPLAY=display)
