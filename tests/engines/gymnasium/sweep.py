"""Checks many environments briefly. `python -m tests.engines.gymnasium.sweep` checks them all."""

import functools
import sys
import warnings

import simsnap
from simsnap.formats import dumps, loads
from simsnap.targets.gymnasium import target

import gymnasium as gym

from tests.conformance import Scene, run
from tests.engines.gymnasium.scenes import control, control_step


def registered(*packages):
    """The latest version of each environment whose code is in one of these packages."""
    specs = [s for s in gym.registry.values() if str(s.entry_point).startswith(packages)]
    return list({spec.name: spec.id for spec in sorted(specs, key=lambda s: s.version)}.values())


def check(scene):
    """Restores in memory, and through a file into another instance. The control does neither."""
    sim = scene.build()
    run(scene, sim, 0, scene.save_at)
    snap = simsnap.save(sim)
    never_saved = scene.build()
    expected = run(scene, never_saved, 0, scene.save_at + scene.steps)[scene.save_at :]
    run(scene, sim, 10_000, 11)
    control_run = run(scene, sim, scene.save_at, scene.steps)
    for restored, source in ((sim, snap), (scene.build(), loads(dumps(snap)))):
        simsnap.restore(restored, source)
        assert run(scene, restored, scene.save_at, scene.steps) == expected
    return control_run != expected


def gym_scene(name, steps):
    return Scene(name, functools.partial(target.build, name), target.step, 20, steps)


def _everything():
    import ale_py  # noqa: F401  (registers the games)
    from dm_control import suite

    own = [f"gymnasium.envs.{kind}" for kind in ("classic_control", "toy_text", "mujoco")]
    names = registered(*own) + [name for name in registered("ale_py") if name.startswith("ALE/")]
    yield from (gym_scene(name, 300) for name in names)
    for domain, task in suite.ALL_TASKS:
        build = functools.partial(control, domain, task)
        yield Scene(f"dm_control/{domain}-{task}", build, control_step, 20, 300)


def main(wanted=""):
    warnings.simplefilter("ignore")
    failures = 0
    for scene in (scene for scene in _everything() if wanted in scene.name):
        try:
            verdict = "exact" if check(scene) else "exact, but so is the control"
        except Exception as error:
            verdict = f"FAILED: {error!r}"
            failures += 1
        print(f"{scene.name:45} {verdict}", flush=True)
    return failures


if __name__ == "__main__":
    sys.exit(bool(main(*sys.argv[1:])))
