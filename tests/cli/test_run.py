import json
import os
import pty
import runpy
import signal
import subprocess
import sys
import termios
from dataclasses import replace
from pathlib import Path

import simsnap
from simsnap.cli import main
from simsnap.formats import write_group
from simsnap.manager import read_members

import pytest

from tests.manager import walk

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def arguments(options, target=walk.__file__):
    return ["run", f"{target}:build", "--dir", "run", *options.split()]


def steps():
    return [member.step for member in read_members("run")]


def last_state():
    sim = walk.build()
    simsnap.SnapshotManager(sim, "run").restore()
    return walk.state(sim)


def test_it_saves_the_start_every_kth_step_and_the_end(capsys):
    assert main(arguments("--steps 25 --every 10 --resume")) == 0
    assert (steps(), last_state()) == ([0, 10, 20, 25], walk.state_after(25))
    for start in (25, 45):
        capsys.readouterr()
        assert main(arguments("--steps 45 --every 10 --resume --keep 2 --json")) == 0
        report = json.loads(capsys.readouterr().out)
        assert report == {"step": 45, "finished": True, "resumed_from": start}
        assert (steps(), last_state()) == ([40, 45], walk.state_after(45))


@pytest.mark.parametrize(
    ("options", "cause"),
    [("--steps 30", "go on with --resume"), ("--steps 5 --resume", "at step 20 already")],
)
def test_an_earlier_run_is_not_written_over(capsys, options, cause):
    main(arguments("--steps 20 --every 1000s"))
    assert main(arguments(options)) == 2
    assert cause in capsys.readouterr().err
    assert steps() == [0, 20]


@pytest.mark.parametrize("options", ["--steps -1", "--steps 5 --every 0", "--steps 5 --every 1h"])
def test_wrong_numbers(options):
    with pytest.raises(SystemExit, match="2"):
        main(arguments(options))


def test_a_second_run_is_refused(capsys):
    with simsnap.SnapshotManager(walk.build(), "run") as manager:
        manager.save(0)
        assert main(arguments("--steps 5 --resume")) == 2
    assert "another manager is writing" in capsys.readouterr().err


def test_resuming_past_damage(capsys):
    main(arguments("--steps 20 --every 10"))
    max(Path("run").glob("*.simsnap")).write_bytes(b"")
    assert main(arguments("--steps 30 --every 10 --resume")) == 0
    output = capsys.readouterr()
    assert "warning: passing over" in output.err
    assert "resumed from step 10" in output.out
    assert main(["show", "run", "--check"]) == 2
    for path in Path("run").glob("*.simsnap"):
        path.write_bytes(b"")
    assert main(arguments("--steps 30 --resume")) == 2


def test_force_resumes_from_another_platform(capsys):
    main(arguments("--steps 5"))
    path = max(Path("run").glob("*.simsnap"))
    (member,) = read_members(path)
    origin = replace(member.snapshot.origin, platform="plan9-mips")
    write_group(
        [replace(member, load=lambda: simsnap.Snapshot(member.snapshot.root, origin))], path
    )
    for option, status in (("", 2), ("--force", 0)):
        assert main(arguments(f"--steps 9 --resume {option}")) == status
        assert "plan9-mips" in capsys.readouterr().err
    assert last_state() == walk.state_after(9)


def test_a_step_that_fails_leaves_the_last_whole_step(capfd):
    step = "def step(sim, t): print(1 / (7 - t)); os.write(1, b'from an engine')"
    Path("failing.py").write_text(f"import os\nbuild = dict\n{step}")
    assert main(arguments("--steps 9 --every 5 --json", "failing.py")) == 2
    assert "step 7 failed: ZeroDivisionError" in json.loads(capfd.readouterr().out)["error"]
    assert steps() == [0, 5]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_lets_the_step_finish_then_saves(number):
    Path("signalled.py").write_text(
        "import signal\n"
        "from tests.manager import walk\n"
        "build = walk.build\n"
        "def step(sim, t):\n"
        f"    if t == 6: signal.raise_signal({int(number)})\n"
        "    walk.step(sim, t)\n"
    )
    handler = signal.getsignal(number)
    assert main(arguments("--steps 20 --every 5", "signalled.py")) == 128 + number
    assert (steps(), last_state()) == ([0, 5, 7], walk.state_after(7))
    assert main(arguments("--steps 20 --every 5 --resume", "signalled.py")) == 0
    assert last_state() == walk.state_after(20)
    assert signal.getsignal(number) is handler


def test_a_terminal_gets_a_progress_bar():
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    command = [sys.executable, "-m", "simsnap", *arguments("--steps 5")]
    subprocess.run(command, stdout=theirs, stderr=theirs, check=True)
    assert b"5/5" in os.read(ours, 10_000)
    os.close(ours)
    os.close(theirs)


def kill_and_resume(*options):
    command = [sys.executable, ROOT / "scripts/kill_and_resume.py", *options]
    return subprocess.run(command, capture_output=True, text=True)


def test_killed_at_random_moments_it_ends_with_the_same_bytes():
    result = kill_and_resume("gym:Hopper-v5", "--kills", "8", "--steps", "300")
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("8 kills")


def test_the_kills_show_state_that_is_not_saved():
    Path("leaky.py").write_text(
        "import itertools\n"
        "calls = itertools.count()\n"
        "build = dict\n"
        "def step(sim, t): sim['calls'] = next(calls)\n"
    )
    result = kill_and_resume("leaky.py:build", "--kills", "3", "--steps", "200")
    assert "ended unlike the unbroken run" in result.stderr


KILLED_AT_THIRD_FILE = """
import itertools, os, runpy, signal, sys
files = itertools.count(1)

def watch(event, names):
    if event == "os.rename" and str(names[1]).endswith(".simsnap") and next(files) == 3:
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(watch)
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def test_the_example_resumes_after_a_kill(capsys):
    example = ROOT / "examples/resume.py"
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_THIRD_FILE, example, "killed"])
    assert killed.returncode == -signal.SIGKILL
    resume = runpy.run_path(str(example))["main"]
    resume("killed")
    resume("unbroken")
    start, total, _, unbroken_total = capsys.readouterr().out.splitlines()
    assert 0 < int(start.split()[-1]) < 3000
    assert total == unbroken_total
