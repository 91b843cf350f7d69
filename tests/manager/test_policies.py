"""When to save and what to keep."""

import time

from simsnap import SnapshotError, SnapshotManager
from simsnap.formats import dumps
from simsnap.manager import EverySeconds, KeepBest, KeepBytes, KeepEvery, KeepLast

import pytest

from tests.manager.walk import run

SCORES = [3, 9, float("nan"), 8, 1, 5, 4, 6]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keep", "steps"),
    [
        (None, [0, 1, 2, 3, 4, 5, 6, 7]),
        (3, [5, 6, 7]),
        (KeepEvery(3), [0, 3, 6, 7]),
        (KeepBest("score", 2), [1, 3, 7]),
        ([KeepBest("score", lowest=True), KeepLast(2)], [4, 6, 7]),
        (KeepBest("absent"), [7]),
        (KeepBytes(1), [7]),
        (lambda members: members[:1], [0, 7]),
    ],
)
def test_keep(managed, keep, steps):
    manager = managed(keep=keep)
    for step, score in enumerate(SCORES):
        manager.save(step, metrics={"score": score})
    assert manager.steps() == steps


@pytest.mark.slow
def test_a_budget_caps_the_other_policies(managed, sim):
    size = len(dumps(SnapshotManager(sim).save(0).snapshot))
    manager = managed(keep=[KeepEvery(2), KeepBytes(3.5 * size)])
    manager.pin(manager.save(0))
    run(manager, sim, 0, 10)
    assert manager.steps() == [0, 8, 10]


def test_a_new_branch_is_kept_though_its_steps_are_lower(managed, sim):
    manager = managed(keep=3, every=10)
    run(manager, sim, 0, 50)
    manager.restore(30)
    manager.save(31, now=True)
    assert manager.steps() == [31, 40, 50]


@pytest.mark.parametrize(
    ("every", "steps"),
    [
        (4, [4, 8]),
        (EverySeconds(30), [1, 4, 7, 10]),
        ([5, EverySeconds(30)], [1, 4, 5, 8, 10]),
        (lambda step, seconds: step == 2, [2]),
    ],
)
def test_every(sim, monkeypatch, every, steps):
    monkeypatch.setattr(time, "monotonic", lambda: 10.0 * sim["steps"])
    manager = SnapshotManager(sim, every=every)
    run(manager, sim, 0, 10)
    assert manager.steps() == steps


@pytest.mark.parametrize(
    "options", [{"keep": 0}, {"keep": "3"}, {"every": 0.5}, {"every": -1}, {"every": KeepBytes(1)}]
)
def test_a_wrong_policy_is_refused(sim, options):
    with pytest.raises(SnapshotError):
        SnapshotManager(sim, **options)
