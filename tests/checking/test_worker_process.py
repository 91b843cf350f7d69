import os
import signal
import subprocess
import sys
import threading

from simsnap.model.errors import MismatchError, SnapshotError
from simsnap.platform.worker_process import call_in_new_process

import pytest


def test_a_lambda_runs_elsewhere_with_our_path_and_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pid, *seen = call_in_new_process(
        lambda name: (os.getpid(), sys.path, os.getcwd(), os.environ[name]), "X", env={"X": "1"}
    )
    assert pid != os.getpid()
    assert seen == [sys.path, str(tmp_path), "1"]


def test_an_exception_comes_back_with_its_traceback():
    with pytest.raises(SnapshotError, match="raised ZeroDivisionError") as caught:
        call_in_new_process(lambda: 1 / 0)
    assert "in <lambda>" in caught.value.__cause__.__notes__[0]


def test_our_own_errors_keep_their_class_and_path():
    def refuse():
        raise MismatchError("no", "/arm")

    with pytest.raises(MismatchError, match="/arm: no"):
        call_in_new_process(refuse)


def test_a_crash_is_noticed_though_a_forked_child_lives_on(tmp_path):
    os.mkfifo(gate := tmp_path / "gate")

    def crash():
        if os.fork() == 0:
            gate.read_bytes()  # Blocks until the test opens the other end.
            os._exit(0)
        os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(SnapshotError, match="signal 9"):
        call_in_new_process(crash)
    gate.write_bytes(b"")


@pytest.mark.parametrize("call", [(print, threading.Lock()), (threading.Lock,)])
def test_what_cannot_be_pickled_is_named(call):
    with pytest.raises(SnapshotError, match=r"cannot send.*lock"):
        call_in_new_process(*call)


def test_a_script_needs_no_guard_and_keeps_its_classes(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from simsnap.platform.worker_process import call_in_new_process\n"
        "class Result:\n"
        "    def scale(self): return SCALE\n"
        "SCALE = 1\n"
        "result = call_in_new_process(Result)\n"
        "SCALE = 2\n"
        "print(type(result) is Result, result.scale())\n"
    )
    assert subprocess.check_output([sys.executable, script], text=True) == "True 2\n"
