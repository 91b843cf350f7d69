"""Every way of restoring agrees with a replay, and changes nothing outside the simulation."""

import copy
import os
import warnings

import simsnap

import pytest

from tests.capture.random_programs import CONSTANTS, PlainProgram, Program, describe

SAVE_AT, FURTHER = 120, 60
SEEDS = int(os.environ.get("SIMSNAP_SEEDS", "25"))


def run(program, count):
    return [program.step() for _ in range(count)]


def after(seed, count, cls=Program):
    run(program := cls(seed), count)
    return program


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("way", ["memory", "instance", "run.simsnap", "run.json"])
def test_a_restore_equals_a_replay(seed, way, tmp_path):
    at_the_save, later = describe(after(seed, SAVE_AT)), describe(after(seed, SAVE_AT + FURTHER))
    constants = describe(tuple(CONSTANTS))
    program = after(seed, SAVE_AT)
    snap, targets = simsnap.save(program), [program]
    run(program, 30)
    if way.startswith("run."):
        snap.write(tmp_path / way)
        snap = simsnap.read(tmp_path / way)
    if way != "memory":
        targets += [Program(seed), after(seed + 1000, SAVE_AT)]
    for target in targets:
        log = run(target, 3)
        logged = describe(tuple(log))
        assert describe(target) != at_the_save
        with warnings.catch_warnings():
            warnings.simplefilter("error", simsnap.InexactWarning)
            simsnap.restore(target, snap)
        assert describe(target) == at_the_save
        run(target, FURTHER)
        assert describe(target) == later
        assert describe(tuple(log)) == logged and describe(tuple(CONSTANTS)) == constants


class NoConstants:
    """A copy has arrays of its own where the original points at a module's, so none is offered."""

    def __len__(self):
        return len(CONSTANTS)

    def __getitem__(self, index):
        return copy.deepcopy(CONSTANTS[index])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_copy_equals_a_replay_and_leaves_the_original_alone(seed, monkeypatch):
    monkeypatch.setattr("tests.capture.random_programs.CONSTANTS", NoConstants())
    program = after(seed, SAVE_AT)
    twin, at_the_copy = simsnap.copy(program), describe(program)
    assert describe(twin) == at_the_copy
    run(twin, FURTHER)
    assert describe(program) == at_the_copy != describe(twin)
    run(program, FURTHER)
    assert describe(twin) == describe(program)


@pytest.mark.slow
def test_plain_programs_cross_to_another_instance_without_the_tree():
    without_tree = 0
    for seed in range(SEEDS):
        program = after(seed, SAVE_AT, PlainProgram)
        targets = [PlainProgram(seed), simsnap.copy(program)]
        assert describe(targets[1]) == describe(program)
        for _ in range(3):
            run(program, 5)
            snap, at_the_save = simsnap.save(program), describe(program)
            run(program, FURTHER)
            later = describe(program)
            for target in targets:
                run(target, 3)
                assert describe(target) != at_the_save
                simsnap.restore(target, snap)
                assert describe(target) == at_the_save
                run(target, FURTHER)
                assert describe(target) == later == describe(program)
            without_tree += getattr(snap, "_contents", None) is None
    assert without_tree >= SEEDS
