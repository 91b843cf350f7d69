import shutil

import simsnap
from simsnap.capture.twin.restore import IntoTwin
from simsnap.engines.ale.cloned_state import reseeded

import ale_py
import gymnasium as gym
import numpy as np
import pytest
from ale_py.vector_env import AtariVectorEnv

from tests.conformance import as_bytes
from tests.engines.ale.consoles import console, frame, future, rom

_GENERATORS = {"/.env_random", "/.system_random"}


def changed(before, after):
    return {each.path.removesuffix("_position") for each in simsnap.diff(before, after)}


def test_a_seed_changes_the_sticky_actions_and_nothing_else():
    ale, other = console("breakout"), console("breakout")
    snap = simsnap.save(ale)
    futures = [future(ale, snap, seed) for seed in (None, None, 1, 2)]
    assert futures[0] == futures[1] and len(set(futures)) == 3
    assert future(other, snap, 1) == futures[2]
    simsnap.restore(ale, snap, seed=1)
    assert changed(snap, simsnap.save(ale)) == _GENERATORS


def test_each_game_of_a_vector_gets_its_own_streams():
    env = AtariVectorEnv("pong", 2, repeat_action_probability=0.5)
    env.reset(seed=1)
    snap = simsnap.save(env.ale)
    simsnap.restore(env.ale, snap, seed=1)
    seeded = simsnap.save(env.ale)
    names = ("env_random", "system_random", "vector_random")
    paths = {f"/{game}.{name}" for game in "01" for name in names}
    assert changed(snap, seeded) == paths
    assert len({seeded[path].tobytes() for path in paths}) == 6


# The public tier relies on this. These games have each kind of cartridge that keeps state.
@pytest.mark.slow
@pytest.mark.parametrize("game", ["breakout", "montezuma_revenge", "elevator_action", "pitfall2"])
def test_ales_own_calls_can_change_the_generators_alone(game):
    ale = console(game, sound_obs=True)
    for t in range(200):
        frame(ale, t)
    before = simsnap.save(ale)
    ale.restoreState(reseeded(ale.cloneState(include_rng=True), 1))
    # ALE rounds the phase of Pitfall II's music to eight digits.
    assert changed(before, simsnap.save(ale)) - {"/.dpc_fractional_clocks"} == _GENERATORS


def test_an_environment_takes_anothers_state_without_the_tree():
    env, other = (gym.make("ALE/Breakout-v5") for _ in range(2))
    env.reset(seed=1)
    other.reset(seed=2)
    for action in range(4):  # At first, Gymnasium's checker holds an array over ALE's memory.
        env.step(action)
    snap = simsnap.save(env)
    method = IntoTwin(other, snap._capture, ())
    method.check()
    method.write()
    assert not simsnap.diff(snap, simsnap.save(other))


@pytest.mark.slow
def test_a_vector_is_copied_with_its_options():
    options = {"grayscale": False, "img_height": 60, "img_width": 50, "stack_num": 3}
    options |= {"frameskip": 2, "maxpool": False, "noop_max": 7, "use_fire_reset": False}
    options |= {"episodic_life": True, "reward_clipping": False, "full_action_space": True}
    options |= {"autoreset_mode": "SameStep", "repeat_action_probability": 0.3}
    env = AtariVectorEnv("breakout", 1, max_num_frames_per_episode=40, **options)
    env.reset(seed=1)

    def play(each):
        steps = [each.step(np.array([t % 18]))[:4] for t in range(50)]
        return as_bytes([steps, each.reset(seed=2)[0], each.step(np.array([3]))[:4]])

    assert play(simsnap.copy(env)) == play(env)


def test_a_copy_needs_the_same_rom_file(tmp_path):
    ale, path = ale_py.ALEInterface(), tmp_path / "pong.bin"
    assert simsnap.save(simsnap.copy(ale))["/game"] is None
    ale.loadROM(str(shutil.copy(rom("pong"), path)))
    shutil.copy(rom("breakout"), path)
    with pytest.raises(simsnap.SnapshotError, match="load the same ROM"):
        simsnap.copy(ale)
    path.unlink()
    with pytest.raises(simsnap.SnapshotError, match="is gone; put it back"):
        simsnap.copy(ale)
