"""Frames and rendered observations, in a process that has drawn something else, or nothing."""

import os
import subprocess
import sys

import simsnap
from simsnap.targets.gymnasium import target

import gymnasium as gym
import pytest
from gymnasium.wrappers import AddRenderObservation

from tests.conformance import ROOT, as_bytes
from tests.engines.gymnasium.scenes import made

pytestmark = pytest.mark.slow


def in_new_process(function, *arguments, **variables):
    program = f"import sys, {__name__} as m; m.{function.__name__}(*sys.argv[1:])"
    command = [sys.executable, "-c", program, *arguments]
    child = subprocess.run(command, cwd=ROOT, env=os.environ | variables, capture_output=True)
    assert child.returncode == 0, child.stderr.decode()[-4000:]


def frames(env):
    return as_bytes([(target.step(env, t), env.render()) for t in range(3)])


def go_on_rendering(file):
    env = made("Blackjack-v1", render_mode="rgb_array")
    simsnap.restore(env, simsnap.read(file))
    with open(f"{file}.frames", "wb") as output:
        output.write(frames(env))


def test_a_process_that_never_rendered_goes_on_rendering(tmp_path):
    env = made("Blackjack-v1", render_mode="rgb_array")  # It starts pygame's fonts only once.
    env.render()
    simsnap.save(env).write(tmp_path / "run")
    in_new_process(go_on_rendering, tmp_path / "run")
    assert (tmp_path / "run.frames").read_bytes() == frames(env)


def look_through_a_moved_camera():
    def pixels(seed):
        env = gym.make("Reacher-v5", render_mode="rgb_array", width=32, height=32)
        env = AddRenderObservation(env)
        env.reset(seed=seed)
        return env, env.unwrapped.mujoco_renderer.viewer

    env, viewer = pixels(0)
    viewer.cam.azimuth += 30
    snap = simsnap.save(env)
    expected = frames(env)
    simsnap.restore(env, snap)
    viewer.cam.distance *= 2
    assert frames(env) != expected
    viewer.vopt.geomgroup[:] = 0
    simsnap.restore(env, snap)
    assert frames(env) == expected
    other, _ = pixels(1)
    simsnap.restore(other, snap)
    assert frames(other) == expected
    simsnap.restore(env, snap)
    twin = simsnap.copy(env)
    assert twin.unwrapped.mujoco_renderer.viewer not in (None, viewer)
    assert frames(env) == expected
    env.close()
    assert frames(twin) == expected


def test_mujocos_camera_is_state():
    # MuJoCo picks its OpenGL when it is imported. Mesa's EGL needs no display.
    in_new_process(look_through_a_moved_camera, MUJOCO_GL="egl", EGL_PLATFORM="surfaceless")
