"""The callback."""

import os
import signal

import simsnap
from simsnap.manager import read_members
from simsnap.sb3 import Checkpoint

import pytest
from stable_baselines3.common.callbacks import BaseCallback, EveryNTimesteps

from tests.engines.stable_baselines3.train import MODELS, weights
from tests.killing import assert_resumes, lives_of

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error::simsnap.InexactWarning")]


def test_every_algorithm_killed_at_random_moments_ends_with_the_same_weights(tmp_path):
    program, cases = "tests/engines/stable_baselines3/train.py", [[name] for name in MODELS]
    preload = ["simsnap.sb3", "simsnap.capture.tree.restore", "torch._dynamo"]
    for unbroken, lives in lives_of(tmp_path, program, cases, preload):
        assert_resumes(unbroken, lives)


class At(BaseCallback):
    """Does something at one timestep. A checkpoint holds neither."""

    def __init__(self, step, action):
        super().__init__()
        self.step, self.action = step, action

    def _on_step(self):
        return self.num_timesteps != self.step or self.action() is not False


def learn(name, timesteps, *callbacks, **options):
    return MODELS[name]().learn(timesteps, list(callbacks), **options)


def steps_in(directory):
    return [member.step for member in read_members(directory)]


def terminate():
    os.kill(os.getpid(), signal.SIGTERM)


def test_checkpoints_fall_at_the_first_rollout_after_each_interval_and_change_nothing(tmp_path):
    model = learn("A2C", 40, Checkpoint(tmp_path, every=12, keep=None))
    assert steps_in(tmp_path) == [0, 15, 25, 40]
    assert weights(model) == weights(learn("A2C", 40))


@pytest.mark.parametrize("name", ["A2C", "DQN"])
def test_sigterm_finishes_the_rollout_saves_and_exits(name, tmp_path):
    before = signal.getsignal(signal.SIGTERM)
    with pytest.raises(SystemExit, match="143"):
        learn(name, 90, Checkpoint(tmp_path, exclude=[At]), At(44, terminate))
    assert steps_in(tmp_path) == [0, 45] and signal.getsignal(signal.SIGTERM) is before
    resumed = learn(name, 90, Checkpoint(tmp_path, exclude=[At]), At(11, pytest.fail))
    assert weights(resumed) == weights(learn(name, 90))


def test_a_finished_run_does_nothing_more_unless_it_is_asked_for_more(tmp_path):
    finished = weights(learn("A2C", 20, Checkpoint(tmp_path)))
    assert weights(learn("A2C", 20, Checkpoint(tmp_path))) == finished
    assert weights(learn("A2C", 40, Checkpoint(tmp_path))) == weights(learn("A2C", 40))


def test_a_stop_within_a_rollout_is_not_saved(tmp_path):
    learn("A2C", 40, Checkpoint(tmp_path, every=10, exclude=[At]), At(13, lambda: False))
    assert steps_in(tmp_path) == [0, 10]


def test_state_of_the_user_s_own_comes_back(tmp_path):
    learn("A2C", 10, Checkpoint(tmp_path, also={"level": 3}))
    learn("A2C", 10, Checkpoint(tmp_path, also=(own := {"level": 0})))
    assert own == {"level": 3}


def test_several_calls_of_learn_resume_from_a_directory_each(tmp_path):
    def run(*others):
        model = learn("A2C", 18, Checkpoint(tmp_path / "first"))
        second = Checkpoint(tmp_path / "second", exclude=[At])
        return model.learn(20, [second, *others], reset_num_timesteps=False)

    with pytest.raises(SystemExit):
        run(At(27, terminate))
    model = run(At(0, None))
    assert weights(model) == weights(learn("A2C", 40))
    with pytest.raises(simsnap.SnapshotError, match="a directory of its own"):
        model.learn(20, Checkpoint(tmp_path / "first"), reset_num_timesteps=False)


def test_the_callback_can_be_used_again_after_learn_has_raised(tmp_path):
    checkpoint = Checkpoint(tmp_path, every=10, exclude=[At])
    with pytest.raises(ZeroDivisionError):
        learn("A2C", 30, checkpoint, At(22, lambda: 1 / 0))
    assert weights(learn("A2C", 30, checkpoint, At(0, None))) == weights(learn("A2C", 30))


def test_after_learn_has_raised_a_signal_goes_to_its_own_handler_again(tmp_path):
    received, checkpoint = [], Checkpoint(tmp_path, exclude=[At], signals=[signal.SIGUSR1])
    before = signal.signal(signal.SIGUSR1, lambda number, _: received.append(number))
    with pytest.raises(ZeroDivisionError):
        learn("A2C", 10, checkpoint, At(2, lambda: 1 / 0))
    signal.raise_signal(signal.SIGUSR1)
    signal.signal(signal.SIGUSR1, before)
    assert received == [signal.SIGUSR1]


def test_a_damaged_last_checkpoint_is_passed_over(tmp_path):
    wanted = weights(learn("PPO", 40, Checkpoint(tmp_path, every=20)))
    [last] = tmp_path.glob("step-*40.*.simsnap")
    contents = bytearray(last.read_bytes())
    contents[len(contents) // 2] ^= 1
    last.write_bytes(contents)
    with pytest.warns(simsnap.DamagedFileWarning):
        assert weights(learn("PPO", 40, Checkpoint(tmp_path, every=20))) == wanted


def test_as_another_callback_s_child_it_would_never_save(tmp_path):
    with pytest.raises(simsnap.SnapshotError, match="pass Checkpoint to learn"):
        learn("A2C", 10, EveryNTimesteps(5, Checkpoint(tmp_path)))
