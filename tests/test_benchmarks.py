"""The benchmarks run and report. No test looks at a time."""

import subprocess
import sys

import pytest

from benchmarks import floor, mpc, vector
from benchmarks.rows import plangym
from tests.conformance import ROOT, Scene, suite

pytestmark = pytest.mark.slow


def scene_of(target):
    # plangym turns Atari's sticky actions off, and is then exact too.
    inexact = None if "Breakout" in target.name else target.baseline
    return Scene(target.name, target.build, target.step, steps=60, inexact=inexact)


TestExactOnPlangym = suite([scene_of(row.target) for row in plangym.ROWS])


def rows_in(table):
    return [line.strip("| ").split(" | ") for line in table.splitlines() if line.startswith("| ")]


def test_the_command_prints_its_table_and_draws_its_chart(tmp_path):
    chart = tmp_path / "chart.png"
    command = [
        "-m",
        "benchmarks",
        "60 boxes",
        "--quick",
        "--seconds=0",
        f"--chart={chart}",
    ]
    output = subprocess.check_output([sys.executable, *command], cwd=ROOT, text=True)
    header, _, first, second, planning, _, *others = rows_in(output)
    assert len(header) == len(first) == len(second)
    assert [(row[0], len(row)) for row in others] == [
        (r[0], len(planning)) for r in (first, second)
    ]
    assert first[:2] == ["MuJoCo, 60 boxes", "mj_getState, mj_setState"]
    assert "`import simsnap` takes" in output
    assert chart.read_bytes().startswith(b"\x89PNG")


def test_the_floor_stands_beside_the_peer(capsys):
    floor.main(["--boxes=4", "--seconds=0"])
    _, peer, ours, *others = rows_in(capsys.readouterr().out)
    assert (peer[0], peer[2], ours[0]) == ("mj_getState, mj_setState", "1", "simsnap")
    assert sum(row[0].startswith("memcpy") for row in others) == 2


def test_a_checkpoint_stands_beside_the_libraries_own_files(capsys):
    from benchmarks import training

    training.main(["--megabytes=10", "--repeats=1"])
    works = [row[1] for row in rows_in(capsys.readouterr().out)]
    assert works.count("peer: save") == works.count("save and write") == 3


def test_the_pool_stands_beside_a_loop_and_mujocos_threads(capsys):
    mpc.main(["--rollouts=4", "--steps=2", "--seconds=0"])
    _, _, _, loop, pool, threads = rows_in(capsys.readouterr().out)
    assert (loop[3], pool[1], threads[4]) == ("1.00", "Pool, local", "1.00")


def test_a_vector_environment_stands_beside_its_step(capsys):
    vector.main(["CartPole-v1", "--envs=2", "--seconds=0"])
    assert rows_in(capsys.readouterr().out)[1][0] == "2 of CartPole-v1"
