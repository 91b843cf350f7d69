"""A space that the collector frees reports its last separations."""

import gc

import simsnap

import pytest

from tests.engines.pymunk import scenes
from tests.engines.pymunk.helpers import both_ways


def played(game):
    for t in range(25):
        game.step(t)
    return game


def test_a_space_that_a_reset_dropped_calls_back_when_it_is_collected():
    game = played(scenes.Game())
    scenes.new_episode(game)
    gc.collect()
    assert game.score["separate"]


@pytest.mark.slow
@both_ways
def test_the_spaces_of_an_abandoned_future_do_not(save):
    game = played(scenes.Game())
    snap, score = save(game), dict(game.score)
    for _ in range(2):
        for _ in range(2):
            scenes.new_episode(game)
            played(game)
        later = simsnap.save(game)
        simsnap.restore(game, snap)
        del later
        gc.collect()
        assert game.score == score


def test_a_space_that_lives_on_keeps_its_callbacks():
    game, other = scenes.Game(), scenes.Game()
    simsnap.restore(game, simsnap.save(game))
    gc.collect()
    assert played(other).score == played(scenes.Game()).score and other.score["separate"]


def test_all_objects_are_searched_only_after_a_space_was_made(monkeypatch):
    game, searches, search = scenes.Game(), [], gc.get_referrers
    monkeypatch.setattr(gc, "get_referrers", lambda *of: searches.append(of) or search(*of))
    gc.collect()
    for _ in range(5):
        simsnap.restore(game, simsnap.save(game))
    assert len(searches) == 1
