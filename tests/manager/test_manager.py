"""Saving by step, going back, and branching, wherever the snapshots are kept."""

import random

import simsnap
from simsnap import SnapshotError, SnapshotManager

import numpy as np
import pytest

from tests.manager import walk
from tests.manager.walk import run, state, state_after


def parents(manager):
    members = {member.id: member for member in manager.members()}
    return [
        (m.step, None if m.parent is None else members[m.parent].step) for m in members.values()
    ]


def test_latest_is_by_number(managed, sim):
    manager = managed()
    for step in (9, np.int64(100), 10**12, 10):
        sim["steps"] = int(step)
        manager.save(step)
    assert manager.steps() == [9, 10, 100, 10**12]
    assert manager.restore() == sim["steps"] == 10**12
    assert manager.restore(9) == sim["steps"] == 9


def test_labels_tags_and_metrics(managed, sim):
    manager = managed(every=10)
    assert manager.save(3) is None
    saved = manager.save(3, label="start", tags="one", metrics={"x": np.float32(2)}, now=True)
    run(manager, sim, 3, 10)
    first = manager.members()[0]
    assert (first.label, first.tags, first.metrics) == ("start", ("one",), {"x": 2.0})
    for which in ("start", saved, first):
        assert manager.restore() == 10
        assert manager.restore(which) == manager.current.step == 3
        assert state(sim) == state_after(0)


def test_delete_and_pin(managed, sim):
    manager = managed(keep=2)
    run(manager, sim, 0, 1)
    manager.pin(1)
    run(manager, sim, 1, 6)
    manager.delete(5)
    with pytest.raises(SnapshotError, match="unpin it first"):
        manager.delete(1)
    assert parents(manager) == [(1, None), (6, 1)]
    manager.unpin(1)
    run(manager, sim, 6, 7)
    assert manager.steps() == [6, 7]


def test_rewind_replays_from_the_nearest_snapshot(managed, sim):
    def advance(sim, t):
        replayed.append(t)
        walk.step(sim, t)

    manager = managed(every=10)
    run(manager, sim, 0, 35)
    for target, expected in ((12, [10, 11]), (31, [30]), (20, [])):
        replayed = []
        assert state(sim) != state_after(target)
        assert manager.rewind(target, advance) == target
        assert (state(sim), replayed) == (state_after(target), expected)
    with pytest.raises(SnapshotError, match="at or before step 5; the steps are 10, 20, 30"):
        manager.rewind(5, advance)


def test_going_on_from_a_restore_makes_a_branch(managed, sim):
    manager = managed()
    run(manager, sim, 0, 3)
    abandoned = manager.current
    manager.restore(1)
    run(manager, sim, 1, 2, push=1)
    pushed = state(sim)
    assert parents(manager) == [(1, None), (2, 1), (2, 1), (3, 2)]
    assert manager.steps() == [1, 2, 3]
    manager.rewind(3, walk.step)
    assert state(sim) != state_after(3)
    manager.restore(2)
    assert state(sim) == pushed
    manager.restore(abandoned)
    manager.restore(2)
    assert state(sim) == state_after(2) != pushed


def test_undo_and_redo(managed, sim):
    manager = managed()
    run(manager, sim, 0, 3)
    for move, step in zip([manager.undo] * 2 + [manager.redo] * 2, (2, 1, 2, 3), strict=True):
        assert (move(), state(sim)) == (step, state_after(step))
    with pytest.raises(SnapshotError, match="to redo"):
        manager.redo()
    manager.restore(1)
    with pytest.raises(SnapshotError, match="to undo"):
        manager.undo()
    run(manager, sim, 1, 2, push=1)
    pushed = state(sim)
    assert (manager.undo(), manager.redo(), state(sim)) == (1, 2, pushed)
    with pytest.raises(SnapshotError, match="to redo"):
        manager.redo()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_random_use_agrees_with_a_plain_family_tree(managed, sim, seed):
    manager, chance = managed(), random.Random(seed)
    parent_of, states, current = {}, {}, None
    for _ in range(60):
        members = manager.members()
        action = chance.choice(["save", "save", "restore", "delete"]) if members else "save"
        if action == "save":
            walk.step(sim, 0, chance.random())
            saved = manager.save(sim["steps"]).id
            parent_of[saved], states[saved], current = current, state(sim), saved
        elif action == "restore":
            member = chance.choice(members)
            manager.restore(member)
            current = member.id
            assert state(sim) == states[current]
        else:
            member = chance.choice(members)
            manager.delete(member)
            del states[member.id]
        for member in manager.members():
            ancestor = parent_of[member.id]
            while ancestor is not None and ancestor not in states:
                ancestor = parent_of[ancestor]
            assert member.parent == ancestor
        assert {member.id for member in manager.members()} == states.keys()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["all.simsnap", "all.json"])
def test_a_group_carries_all_to_another_simulation(managed, sim, tmp_path, name):
    manager = managed(compress=True)
    run(manager, sim, 0, 3)
    manager.restore(1)
    manager.pin(manager.save(1, label="again"))
    manager.write_group(tmp_path / name)
    other = walk.build()
    group = SnapshotManager.read_group(other, tmp_path / name)
    assert list(map(repr, group.members())) == list(map(repr, manager.members()))
    run(group, other, group.restore(), 4)
    group.write_group(str(tmp_path / name))
    assert (group.undo(), group.undo(), state(other)) == (3, 2, state_after(2))
    assert SnapshotManager.read_group(sim, tmp_path / name).restore() == 4
    assert state(sim) == state_after(4)


def test_excluded_paths_are_left_alone(managed, sim):
    sim["log"] = []
    manager = managed(exclude=["/log"])
    manager.save(0)
    sim["log"].append("kept")
    manager.restore()
    assert sim["log"] == ["kept"]


@pytest.mark.parametrize(
    "misuse",
    [
        lambda manager: manager.save(-1),
        lambda manager: manager.save(1.5),
        lambda manager: manager.save("../a"),
        lambda manager: manager.save(1, label=3),
        lambda manager: manager.save(1, tags=[None]),
        lambda manager: manager.save(1, metrics={"a": "high"}),
        lambda manager: manager.restore(),
        lambda manager: manager.restore(4),
        lambda manager: manager.delete("none"),
        lambda manager: manager.undo(),
    ],
)
def test_misuse_is_refused(sim, misuse):
    manager = simsnap.SnapshotManager(sim)
    with pytest.raises(SnapshotError):
        misuse(manager)
    assert manager.steps() == []
