"""A model between two calls of `learn`, with no callback and no hooks."""

import subprocess
import sys

import simsnap

import pytest

from tests.conformance import ROOT
from tests.engines.stable_baselines3.train import MODELS, build_run, weights
from tests.routes import routes

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::simsnap.InexactWarning")]


def go_on(run):
    run["model"].learn(60, reset_num_timesteps=False)
    return weights(run["model"])


def started(name):
    run = build_run(name)
    go_on(run)
    return run


@routes
@pytest.mark.parametrize("name", ["PPO on dicts", "DQN with HER", "SAC"])
def test_training_goes_on_as_if_never_saved(route, name):
    def disturb(run):
        # A copy shares the global generators, so this must not draw on them.
        run["model"].env.reset()
        next(run["model"].policy.parameters()).data += 1

    wanted = go_on(started(name))
    assert go_on(route(started(name), disturb, lambda: build_run(name))) == wanted


def test_three_lines_resume_every_algorithm_in_a_new_process(tmp_path):
    wanted = []
    for name in MODELS:
        run = started(name)
        simsnap.save(run).write(tmp_path / f"{name}.simsnap")
        wanted.append(go_on(run))
        run["model"].env.close()
    program = f"import sys, {__name__} as test; test.resume_all(sys.argv[1])"
    command = [sys.executable, "-c", program, tmp_path]
    assert subprocess.check_output(command, cwd=ROOT, text=True).split() == wanted


def resume_all(folder):
    for name in MODELS:
        run = build_run(name)
        simsnap.restore(run, simsnap.read(f"{folder}/{name}.simsnap"))
        print(go_on(run))
        run["model"].env.close()


def test_control_the_library_s_own_files_do_not_resume_exactly(tmp_path):
    run = started("DQN")
    run["model"].save(tmp_path / "model")
    run["model"].save_replay_buffer(tmp_path / "buffer")
    wanted = go_on(run)
    run = build_run("DQN")
    run["model"] = run["model"].load(tmp_path / "model", run["model"].env)
    run["model"].load_replay_buffer(tmp_path / "buffer")
    assert go_on(run) != wanted


def test_a_seed_gives_other_futures_that_repeat():
    def future(seed):
        simsnap.restore(run, snap, seed=seed)
        return go_on(run)

    run = started("A2C")
    snap = simsnap.save(run)
    assert future(1) == future(1) != future(2)
