"""Files of each format version, as they were first written. They must open forever."""

from pathlib import Path

from simsnap import formats
from simsnap.formats import binary, json_tree

import pytest

from tests.formats.trees import VALUES, bits, scene

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("name", ["v1.simsnap", "v1.json", "v1-group.simsnap"])
def test_it_reads_as_it_was_written(name):
    first, *others = formats.read_group(STORED / name)
    assert bits(first.snapshot) == bits(scene())
    assert (first.step, first.label, first.metrics) == (20, "stored", {"loss": 0.5})
    assert len(others) == ("group" in name)
    for member in others:
        assert member.parent == first.id
        assert bits(member.snapshot) == bits(scene(VALUES | {"tenth": 0.2}))


def test_the_versions_written_today_have_their_files():
    assert (STORED / f"v{binary.VERSION}.simsnap").exists()
    assert (STORED / f"v{json_tree.VERSION}.json").exists()
