import simsnap
from simsnap.capture import _native, exclusion
from simsnap.capture.twin.copy_rules import CopyRules
from simsnap.capture.twin.restore import IntoTwin
from simsnap.targets import resolve
from simsnap.targets.gymnasium import target

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces, wrappers

from tests.conformance import as_bytes
from tests.engines.gymnasium import sweep
from tests.engines.gymnasium.scenes import made, started

_PACKAGES = [f"gymnasium.envs.{kind}" for kind in ("classic_control", "toy_text", "mujoco")]


@pytest.mark.parametrize("name", sweep.registered(*_PACKAGES))
@pytest.mark.slow
def test_each_environment(name):
    control_diverged = sweep.check(sweep.gym_scene(name, steps=40))
    assert control_diverged


@pytest.mark.parametrize("name", ["CartPole-v1", "Blackjack-v1", "FrozenLake-v1", "Taxi-v4"])
@pytest.mark.parametrize("rendered_first", [False, True])
@pytest.mark.slow
def test_rendering_goes_on_after_a_restore(name, rendered_first):
    def frames(env):
        return as_bytes([(target.step(env, t), env.render()) for t in range(3)])

    env, fresh, used = (made(name, render_mode="rgb_array") for _ in range(3))
    frames(used)
    if rendered_first:
        frames(env)
    snap = simsnap.save(env)
    expected = frames(env)
    for restored in (env, fresh, used):
        target.step(restored, 7)
        simsnap.restore(restored, snap)
        assert frames(restored) == expected


def test_a_window_keeps_its_sprites():
    env = made("FrozenLake-v1", render_mode="human")
    window, sprite = env.unwrapped.window_surface, env.unwrapped.ice_img
    simsnap.restore(env, simsnap.save(made("FrozenLake-v1")))
    assert env.unwrapped.window_surface is window
    assert env.unwrapped.ice_img is sprite


@pytest.mark.filterwarnings("error::simsnap.InexactWarning")
def test_a_run_without_rendering_can_be_watched():
    env = made("CartPole-v1", render_mode="rgb_array")
    simsnap.restore(env, simsnap.save(made("CartPole-v1")))
    assert env.render().shape == (400, 600, 3)


def test_another_render_mode_is_a_warning_if_a_step_depends_on_it():
    env = made("LunarLander-v3", render_mode="rgb_array")  # Its exhaust is bodies in the world.
    message = r"render_mode=None and .* render_mode=rgb_array\. LunarLander\.step"
    with pytest.warns(simsnap.InexactWarning, match=message):
        simsnap.restore(env, simsnap.save(made("LunarLander-v3")))


def test_mujocos_renderer_is_left_alone():
    assert list(simsnap.save(made("Hopper-v5")).left_alone) == ["/env/env/env.mujoco_renderer"]


def stacked(depth):
    return started(wrappers.FrameStackObservation(gym.make("CartPole-v1"), depth))


@pytest.mark.filterwarnings("ignore:.*out of date")
@pytest.mark.parametrize(
    ("saved", "live", "message"),
    [
        (
            lambda: made("CartPole-v1"),
            lambda: made("CartPole-v0"),
            "its id is CartPole-v1, this one's is CartPole-v0",
        ),
        (lambda: made("Hopper-v5"), lambda: made("Ant-v5"), "HopperEnv where .*AntEnv"),
        (
            lambda: made("FrozenLake-v1"),
            lambda: made("FrozenLake-v1", map_name="8x8"),
            r"observation space is Discrete\(16\), this one's is Discrete\(64\)",
        ),
        (lambda: stacked(2), lambda: stacked(3), r"observation space is Box\(\(2, 4\)"),
        (
            lambda: stacked(2),
            lambda: made("CartPole-v1"),
            "FrameStackObservation where .*TimeLimit",
        ),
    ],
)
def test_another_environment_is_refused(saved, live, message):
    env = live()
    before = simsnap.save(env)
    with pytest.raises(simsnap.SnapshotError, match=message):
        simsnap.restore(env, simsnap.save(saved()))
    assert not simsnap.diff(before, simsnap.save(env))


def test_the_tree_tells_the_spaces_that_were_saved():
    env = made("CartPole-v1")
    before = simsnap.save(env)
    env.unwrapped.action_space = spaces.Discrete(3)
    simsnap.restore(made("CartPole-v1"), before)
    with pytest.raises(simsnap.SnapshotError, match=r"action space is Discrete\(3\)"):
        simsnap.restore(made("CartPole-v1"), simsnap.save(env))


def test_a_hidden_attribute_is_known_by_its_text():
    env = made("CartPole-v1").unwrapped
    del env.render_mode
    vars(env)["_".join(["render", "mode"])] = None  # Unlike a literal, this is not interned.
    assert "/.render_mode" not in simsnap.save(env)
    assert "/.gravity" in simsnap.save(env)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("CartPool-v1", "Did you mean: `CartPole`"),
        ("CartPole-v9", "`v9` .* doesn't exist"),
        ("absent_module:Thing-v0", "absent_module"),
        ("", "Malformed"),
    ],
)
def test_an_unknown_id_is_named(name, message):
    with pytest.raises(simsnap.SnapshotError, match=f"gym:{name}: .*{message}"):
        resolve(f"gym:{name}")


def test_the_baseline_is_the_engines_recipe_or_else_deepcopy():
    assert "mj_getState" in resolve("gym:Hopper-v5").baseline.name
    assert "cloneState" in resolve("gym:PongNoFrameskip-v4").baseline.name
    assert resolve("gym:Taxi").baseline.name == "deepcopy"


@pytest.mark.parametrize(
    "space",
    [
        spaces.Discrete(1000, start=-500),
        spaces.Box(-0.4, 0.4, (2, 3)),
        spaces.Box(0, np.inf, (2,)),
        spaces.Dict(a=spaces.MultiBinary(9), b=spaces.MultiDiscrete([30, 40])),
    ],
)
def test_actions_depend_on_the_step_alone(space):
    actions = [target.action(space, t) for t in (1, 2, 1)]
    assert all(space.contains(action) for action in actions)
    first, second, again = map(as_bytes, actions)
    assert first == again != second


@pytest.mark.slow
@pytest.mark.parametrize("name", ["CartPole-v1", "Blackjack-v1", "FrozenLake-v1", "Taxi-v4"])
def test_a_copy_renders_after_its_original_is_closed(name):
    env = started(gym.make(name, render_mode="rgb_array"))
    frame = env.render()
    twin = simsnap.copy(env)
    assert twin.render_mode == "rgb_array"
    assert np.array_equal(twin.render(), frame)
    env.close()
    assert np.array_equal(twin.render(), frame)


def test_a_copy_has_a_renderer_for_its_own_model():
    env = started(gym.make("Hopper-v5")).unwrapped
    twin = simsnap.copy(env)
    assert twin.mujoco_renderer is not env.mujoco_renderer
    assert twin.mujoco_renderer.data is twin.data is not env.data
    assert twin.mujoco_renderer.model is twin.model
    twin.close()


@pytest.mark.parametrize("name", ["CartPole-v1", "Hopper-v5"])
def test_another_instance_and_a_copy_need_no_tree(name):
    def build():
        return started(wrappers.NormalizeObservation(gym.make(name)))

    env, other = build(), build()
    target.step(env, 0)
    capture = simsnap.save(env)._capture
    method = IntoTwin(other, capture, ())
    method.check()
    method.write()
    twin = _native.Twins(capture, CopyRules(capture, exclusion.NOTHING)).write()
    assert len({as_bytes(target.step(each, 1)) for each in (env, other, twin)}) == 1
