"""Many snapshots in one file."""

from dataclasses import replace

import simsnap
from simsnap import formats
from simsnap.formats import Member
from simsnap.model.errors import FormatError

import numpy as np
import pytest

from tests.formats.trees import bits, holding

RANDOM = np.random.default_rng(0)
MESHES = {
    "one array": {"mesh": RANDOM.random((40_000, 3))},
    "small arrays": {f"part {i}": RANDOM.random(120) for i in range(1000)},
    "a tuple": {"mesh": tuple(RANDOM.random(100_000).tolist())},
    "text": {"mesh": RANDOM.bytes(500_000).hex()},
}


def members(count, values):
    return [Member(lambda i=i: holding(**values(i)), id=i, step=10 * i) for i in range(count)]


@pytest.mark.parametrize("name", ["a.simsnap", "a.json"])
def test_members_keep_their_facts(tmp_path, name):
    first, second = members(2, lambda i: {"time": i / 3})
    notes = {"label": "../é", "tags": ("a", "b"), "metrics": {"loss": float("inf")}, "pinned": True}
    second = replace(second, parent=0, ancestry=((0, 0),), **notes)
    formats.write_group([first, second], tmp_path / name)
    found = formats.read_group(tmp_path / name)
    assert list(map(repr, found)) == [repr(first), repr(second)]
    assert found[1].ancestry == second.ancestry
    assert [bits(each.snapshot) for each in found] == [bits(first.snapshot), bits(second.snapshot)]


@pytest.mark.parametrize("mesh", MESHES)
@pytest.mark.slow
def test_what_does_not_change_is_stored_once(tmp_path, mesh):
    count = 1000 if mesh == "one array" else 50
    run = members(count, lambda i: {"before": "x" * (i % 7), **MESHES[mesh], "time": i / 3})
    formats.write_group(run, tmp_path / "a")
    assert (tmp_path / "a").stat().st_size < len(formats.dumps(run[0].snapshot)) + count * 1000
    assert bits(formats.read_group(tmp_path / "a")[-1].snapshot) == bits(run[-1].snapshot)


@pytest.mark.parametrize("change", [1, 20])
def test_a_scene_that_changes_once_costs_a_few_copies(tmp_path, change):
    mesh = MESHES["a tuple"]["mesh"][:20_000]
    other = tuple(x / 3 for x in mesh)
    run = members(60, lambda i: {"mesh": mesh if i < change else other, "time": i})
    formats.write_group(run, tmp_path / "a")
    assert (tmp_path / "a").stat().st_size < 4.5 * len(formats.dumps(run[0].snapshot))
    for written, found in zip(run, formats.read_group(tmp_path / "a"), strict=True):
        assert found.snapshot["/.mesh"] == written.snapshot["/.mesh"]


def test_a_member_is_read_without_the_others(tmp_path):
    formats.write_group(members(3, lambda i: {"x": np.full(500, i + 0.5)}), tmp_path / "a")
    content = (tmp_path / "a").read_bytes()
    for i in (0, 2):
        content = content.replace(np.full(500, i + 0.5).tobytes(), bytes(4000))
    (tmp_path / "a").write_bytes(content)
    found = formats.read_group(tmp_path / "a")
    assert found[1].snapshot["/.x"][0] == 1.5
    with pytest.raises(FormatError, match="checksum"):
        found[2].load()


def test_members_outlast_their_file(tmp_path):
    formats.write_group(members(2, lambda i: {"x": i}), tmp_path / "a")
    found = formats.read_group(tmp_path / "a")
    formats.write_group(found[:1], tmp_path / "a")
    assert simsnap.read(tmp_path / "a")["/.x"] == 0
    (tmp_path / "a").unlink()
    assert found[1].snapshot["/.x"] == 1


def test_single_files_pasted_into_an_array_stay_apart(tmp_path):
    for i in range(2):
        holding(x=i).write(tmp_path / f"{i}.json")
    texts = [(tmp_path / f"{i}.json").read_text() for i in range(2)]
    (tmp_path / "a").write_text(f"[{','.join(texts)}]")
    assert [(m.id, m.snapshot["/.x"]) for m in formats.read_group(tmp_path / "a")] == [
        (0, 0),
        (1, 1),
    ]
