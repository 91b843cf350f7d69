"""Short ways to compare two futures of a space."""

import simsnap
from simsnap import formats
from simsnap.capture import exclusion
from simsnap.capture._native import Twins
from simsnap.capture.twin.copy_rules import CopyRules
from simsnap.capture.twin.restore import IntoTwin

import pytest

from tests.engines.pymunk import scenes


def future(space, steps=60, start=1000):
    return b"".join(scenes.step_space(space, t).tobytes() for t in range(start, start + steps))


def settled(build=scenes.pile, steps=40):
    space = build()
    future(space, steps, start=0)
    return space


def through_a_file(snapshot):
    return formats.loads(formats.dumps(snapshot))


def save_to_file(sim):
    return through_a_file(simsnap.save(sim))


#: Runs a test with the snapshot that `save` gives, and with the one read back from its file.
both_ways = pytest.mark.parametrize("save", [simsnap.save, save_to_file], ids=["memory", "file"])


def transfer(sim, snap):
    """Restore into another instance, or raise where `restore` would go through the tree."""
    method = IntoTwin(sim, snap._capture, ())
    method.check()
    method.write()


def copy_by_transfer(sim):
    """Likewise for `simsnap.copy`."""
    capture = simsnap.save(sim)._capture.expanded()
    return Twins(capture, CopyRules(capture, exclusion.NOTHING)).write()
