"""What depends on a build of PyBullet: its hooks, and the places of its fields."""

import dataclasses

import simsnap

import pytest

from tests.conformance import started, suite
from tests.engines.pybullet import scenes, test_early, test_logs

SCENES = [
    dataclasses.replace(scene, steps=40)
    for scene in scenes.SCENES
    if scene.name in ("arm", "cloth")
]
TestExact = suite(SCENES)


@pytest.mark.parametrize("scene", scenes.SCENES, ids=lambda scene: scene.name)
def test_files_hold_fields(scene):
    """A wrong offset would fail the trial, and files would quietly hold a replay."""
    (engine,) = (e for e in simsnap.save(started(scene)).origin.engines if e.name == "PyBullet")
    assert engine.method == ("replay" if scene.name == "cloth" else "fields")


def test_a_connection_from_before_the_import(tmp_path):
    test_early.test_its_file_restores_into_the_same_build("arm", tmp_path)


def test_a_log(tmp_path):
    test_logs.test_a_log_of_timings_covers_every_connection(tmp_path)
