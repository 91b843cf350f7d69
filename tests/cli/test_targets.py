"""Targets as users' editors and systems name and save them."""

import os
import subprocess
import sys

import simsnap
from simsnap.targets import resolve

import pytest

pytestmark = pytest.mark.slow

SCRIPT = """# A résumé
def build():
    return {"name": "café"}

def step(sim, t):
    pass
"""
MODEL = '<mujoco><worldbody><body><joint/><geom size="1"/></body></worldbody></mujoco>'


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("SIM.PY", SCRIPT.encode()),
        ("My sim (v1.2).Py", SCRIPT.encode("utf-8-sig")),
        ("模型.pyw", SCRIPT.replace("\n", "\r\n").encode()),
        ("old.py", f"# coding: latin-1\n{SCRIPT}".replace("\n", "\r").encode("latin-1")),
    ],
)
def test_a_script_is_read_as_python_reads_it(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    assert resolve(f"{tmp_path / name}:build").build() == {"name": "café"}


def test_a_link_to_a_script_without_an_extension_and_a_home_directory(tmp_path, monkeypatch):
    (tmp_path / "walker").write_bytes(SCRIPT.encode())
    (tmp_path / "walker.py").symlink_to("walker")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert resolve("~/walker.py").build() == {"name": "café"}


def test_letter_case_is_free_for_engines_too(tmp_path):
    (tmp_path / "ARM.MJCF").write_bytes(MODEL.encode("utf-8-sig"))
    assert resolve(str(tmp_path / "ARM.MJCF")).build().model.nq == 1
    assert resolve("GYM:CartPole-v1").name == "gym:CartPole-v1"


@pytest.mark.parametrize(
    ("name", "content", "remedy"),
    [
        ("wide.py", SCRIPT.encode("utf-16"), "save it as UTF-8"),
        ("undeclared.py", SCRIPT.encode("latin-1"), "save it as UTF-8"),
        ("wide.xml", MODEL.encode("utf-16-be"), "save it as UTF-8"),
        ("wide.urdf", MODEL.encode("utf-32"), "save it as UTF-8"),
        (os.fsdecode(b"caf\xe9.xml"), MODEL.encode(), "rename it"),
        ("leaves.py", b"raise SystemExit(0)", "__main__"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_remedy(name, content, remedy, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(simsnap.SnapshotError, match=remedy):
        resolve(str(tmp_path / name))


def test_an_upper_case_script_verifies_on_an_ascii_terminal(tmp_path):
    (tmp_path / "CAFÉ 1.2.PY").write_bytes(SCRIPT.encode())
    done = subprocess.run(
        [sys.executable, "-m", "simsnap", "verify", "CAFÉ 1.2.PY:build", "--steps", "4"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.startswith("CAF\\xc9 1.2.PY:build")
