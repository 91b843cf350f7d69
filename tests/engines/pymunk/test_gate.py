from importlib import metadata

import simsnap
from simsnap.engines._kit.gate import NATIVE, run_in_new_process
from simsnap.engines.pymunk.compat import GATE

import pymunk


def test_the_build_passes_the_self_check():
    run_in_new_process(GATE.module, NATIVE)


def test_the_scene_of_the_self_check_has_sleepers_contacts_and_removals():
    scene = GATE.scene()
    heap = scene.build()
    for t in range(40):
        scene.step(heap, t)
    for space in heap.spaces:
        assert {body.is_sleeping for body in space.bodies} == {True, False}
        assert simsnap.save(space)["/.next_shape_id"] > len(space.shapes)
    assert heap.impulse


def test_a_snapshot_records_the_installed_version_and_its_tier():
    (engine,) = simsnap.save(pymunk.Space()).origin.engines
    assert (engine.version, engine.tier) == (metadata.version("pymunk"), NATIVE)
