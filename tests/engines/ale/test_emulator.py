import functools

import simsnap

import ale_py
import numpy as np
import pytest

from tests.conformance import Scene, diverges_at, started
from tests.engines.ale.consoles import console, frame, rom
from tests.engines.gymnasium import sweep
from tests.engines.mujoco.damage import at_random, integers, put, with_value


# One game for each kind of cartridge not in the scenes, and the one whose scoring holds a map.
@pytest.mark.slow
@pytest.mark.parametrize(
    "game", ["asterix", "crossbow", "elevator_action", "klax", "pitfall2", "robotank", "riverraid"]
)
def test_each_kind_of_game(game):
    build = functools.partial(console, game, color_averaging=True, sound_obs=True)
    assert sweep.check(Scene(game, build, frame, save_at=70, steps=60))


def test_ales_own_restore_keeps_the_abandoned_sticky_action():
    def paddles_after_restoring(save, restore):
        ale = console("breakout")
        ale.setFloat("repeat_action_probability", 0.9)
        ale.loadROM(ale_py.roms.get_rom_path("breakout"))
        saved, results = save(ale), set()
        for abandoned in (ale_py.Action.LEFT, ale_py.Action.RIGHT):
            for _ in range(60):
                ale.act(abandoned)
            restore(ale, saved)
            for _ in range(5):
                ale.act(ale_py.Action.NOOP)
            results.add(ale.getRAM().tobytes())
        return results

    cls = ale_py.ALEInterface
    assert len(paddles_after_restoring(cls.cloneSystemState, cls.restoreSystemState)) == 2
    assert len(paddles_after_restoring(simsnap.save, simsnap.restore)) == 1


def test_settings_mode_and_difficulty_come_back():
    ale, other = console("breakout"), console("breakout")
    ale.setMode(ale.getAvailableModes()[2])
    ale.setDifficulty(1)
    ale.setInt("random_seed", 77)
    ale.reset_game()
    snap = simsnap.save(ale)
    assert snap["/mode"] == ale.getAvailableModes()[2]
    assert np.array_equal(snap["/screen"], ale.getScreen())
    assert simsnap.diff(snap, simsnap.save(other))
    simsnap.restore(other, snap)
    assert not simsnap.diff(snap, simsnap.save(other))
    assert other.getInt("random_seed") == 77


def test_another_game_is_refused():
    ale = console("pong")
    snap = simsnap.save(ale)
    ale.loadROM(ale_py.roms.get_rom_path("breakout"))
    for other, name in ((ale, "Breakout"), (ale_py.ALEInterface(), "no game")):
        with pytest.raises(simsnap.SnapshotError, match=f"is of Pong .*, and {name} .*is loaded"):
            simsnap.restore(other, snap)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("tia_positions", 400),
        ("tia_mask_offset", 10**6),
        ("tia_mask_table", 3),
        ("tia_frame_offset", -1),
        ("cartridge_banks", 2),
        ("env_sticky_action", 30),
        ("env_random_position", 10**6),
        ("mode", 99),
    ],
)
def test_a_wrong_index_is_refused(name, value):
    ale = console("asterix")
    with pytest.raises(simsnap.SnapshotError, match="out of range"):
        simsnap.restore(ale, with_value(simsnap.save(ale), f"/{name}", put(value)))


@pytest.mark.slow
def test_random_damage_is_refused_or_runs():
    ale, rng = console("pitfall2", sound_obs=True), np.random.default_rng(0)
    snap, outcomes = simsnap.save(ale), set()
    places = integers(snap, skipped=("frame_skip",))
    for _ in range(150):
        try:
            simsnap.restore(ale, at_random(snap, places, rng)[0])
        except simsnap.SnapshotError:
            outcomes.add("refused")
        else:
            ale.act(1)
            outcomes.add("ran")
    assert outcomes == {"refused", "ran"}


def test_a_cloned_state_is_not_taken_from_a_tree():
    ale = console("pong")
    sim = {"ale": ale, "start": ale.cloneState()}
    snap = simsnap.save(sim)
    sim["start"] = None
    with pytest.raises(simsnap.SnapshotError, match="no bounds checks"):
        simsnap.restore(dict(sim), simsnap.Snapshot(snap.root, snap.origin))
    simsnap.restore(sim, snap)
    assert sim["start"] == ale.cloneState()


def test_settings_that_wait_for_the_next_load_come_back():
    def after_loading(ale):
        ale.loadROM(rom("pong"))
        return simsnap.save(ale)["/game"]

    ale, other = console("pong"), console("pong")
    unchanged = simsnap.save(ale)
    ale.setBool("sound_obs", True)
    ale.setString("cpu", "high")
    snap = simsnap.save(ale)
    simsnap.restore(other, simsnap.Snapshot(snap.root, snap.origin))
    assert "cpu High, sound" in after_loading(other)
    simsnap.restore(ale, unchanged)
    assert after_loading(ale) == unchanged["/game"]


def test_a_game_loaded_with_other_settings_is_exact_or_refused():
    scene = Scene("", functools.partial(console, "breakout"), frame, steps=60)
    snap, other = simsnap.save(started(scene)), ale_py.ALEInterface()
    for name, value in (("frame_skip", 3), ("paddle_max", 500_000), ("reward_max", 0)):
        other.setInt(name, value)
    other.setInt("max_num_frames_per_episode", 50)
    other.setFloat("repeat_action_probability", 0)
    other.setBool("color_averaging", True)
    other.loadROM(rom("breakout"))
    assert diverges_at(scene, other, scene.save_at) is not None
    simsnap.restore(other, snap)
    assert diverges_at(scene, other, scene.save_at) is None
    with pytest.raises(simsnap.SnapshotError, match=r"sound\) is loaded"):
        simsnap.restore(console("breakout", sound_obs=True), snap)
