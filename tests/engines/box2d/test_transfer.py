"""Copies, and restores into another instance, which do without the tree."""

import gc
import weakref

import simsnap
from simsnap.capture.twin.restore import IntoTwin

import Box2D
import pytest

from tests.conformance import as_bytes
from tests.engines.box2d import environments, scenes


def transfer(sim, snap):
    """Raises where `simsnap.restore` would fall back on the tree."""
    method = IntoTwin(sim, snap._capture, ())
    method.check()
    method.write()


def play(sim, step, start=0, count=30):
    return as_bytes([step(sim, t) for t in range(start, start + count)])


@pytest.mark.parametrize("name", ["LunarLander-v3", "BipedalWalker-v3"])
@pytest.mark.parametrize("resets", [(0, 0), (1, 0), (0, 1), (2, 1)])
def test_an_environment_takes_anothers_state_after_either_has_reset(name, resets):
    env, other = (environments.make(name) for _ in resets)
    for each, count in zip((env, other), resets, strict=True):
        for _ in range(count):
            each.reset()
    play(env, environments.step)
    snap, expected = simsnap.save(env), play(env, environments.step, 30)
    env.reset()
    assert play(other, environments.step, 30) != expected
    transfer(other, snap)
    assert play(other, environments.step, 30) == expected


def test_proxies_mean_what_they_did_at_the_save():
    """The saved game has since lost some of them and got others back."""
    game, other = scenes.Game(), scenes.Game()
    start = simsnap.save(game)
    play(game, scenes.Game.step, count=150)
    assert game.wrecks
    snap, expected = simsnap.save(game), play(game, scenes.Game.step, 150)
    simsnap.restore(game, start)
    transfer(other, snap)
    assert play(other, scenes.Game.step, 150) == expected


def test_an_undone_body_stays_so_though_another_has_its_address():
    world = scenes.pyramid()
    start = simsnap.save(world)
    undone = scenes.ball(world, 7, 8)
    simsnap.restore(world, start)
    sim = {"world": world, "undone": undone, "successor": scenes.ball(world, 9, 9)}
    assert hash(sim["successor"]) == hash(undone)
    twin = simsnap.copy(sim)
    assert twin["successor"] == twin["world"].bodies[-1]
    with pytest.raises(simsnap.SnapshotError, match="no longer exists"):
        twin["undone"].position  # noqa: B018


class Level(Box2D.b2World):
    def __init__(self, name):
        super().__init__(gravity=(1, 2))
        self.name = name


def test_a_copy_has_its_own_user_data_and_frees_it():
    world = Level("first")
    body = scenes.ball(world, 0, 0)
    body.userData = scenes.Crate(1, body)
    world.renderer = type("Pen", (Box2D.b2Draw,), {})()
    twin = simsnap.copy(world)
    assert (type(twin), twin.name, tuple(twin.gravity)) == (Level, "first", (1, 2))
    assert twin.renderer is None
    crate = twin.bodies[0].userData
    assert crate is not body.userData and crate.body == twin.bodies[0] != body
    gone = [weakref.ref(each) for each in (twin, crate)]
    del twin, crate
    gc.collect()
    assert [each() for each in gone] == [None, None]
