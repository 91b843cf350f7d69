"""The examples that train, killed and resumed."""

import os
import signal
import subprocess
import sys

import pytest

from tests.conformance import ROOT
from tests.killing import assert_resumes, lives_of

pytestmark = pytest.mark.slow


def test_ppo_in_plain_torch(tmp_path):
    cases, preload = [["--updates", "24", "--every", "2"]], ["torch._dynamo", "gymnasium"]
    assert_resumes(*lives_of(tmp_path, "examples/ppo_torch.py", cases, preload)[0])


def test_ppo_on_mjx(tmp_path):
    cases, preload = [["--updates", "200", "--every", "10"]], ["mujoco.mjx", "optax"]
    env = {"JAX_COMPILATION_CACHE_DIR": str(tmp_path / "compiled"), "JAX_PLATFORMS": "cpu"}
    assert_resumes(*lives_of(tmp_path, "examples/ppo_mjx.py", cases, preload, env)[0])


def test_a_job_that_is_signalled_saves_asks_to_be_requeued_and_ends_the_same(tmp_path):
    """The test plays Slurm: it signals the script, and its `scontrol` says what it was asked."""
    (tmp_path / "scontrol").write_text('#!/bin/sh\necho "scontrol $*"\n')
    (tmp_path / "scontrol").chmod(0o755)
    path = os.pathsep.join([str(tmp_path), os.path.dirname(sys.executable), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "SLURM_JOB_ID": "7", "PYTHONUNBUFFERED": "1"}

    def submit(directory):
        command = ["bash", "train_sb3.sbatch", tmp_path / directory, "--timesteps", "4000"]
        return subprocess.Popen(command, cwd=ROOT / "examples", env=env, stdout=-1, text=True)

    def weights(job):
        return job.communicate()[0].splitlines()[-1]

    job = submit("requeued")
    next(line for line in job.stdout if "total_timesteps" in line)
    job.send_signal(signal.SIGTERM)
    assert weights(job) == "scontrol requeue 7" and job.returncode == 143
    assert weights(submit("requeued")) == weights(submit("unbroken")) != ""
