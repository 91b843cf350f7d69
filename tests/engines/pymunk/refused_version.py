"""The matrix runs this on a version that cannot be captured."""

import simsnap

import pymunk
import pytest


def test_the_refusal_names_the_version_and_those_that_work():
    with pytest.raises(simsnap.SnapshotError, match=r"It works with Pymunk 6\.2") as refusal:
        simsnap.save({"space": pymunk.Space()})
    assert pymunk.version in str(refusal.value) and "Error" not in str(refusal.value)
