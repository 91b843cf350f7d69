"""Damaged and forged binary files."""

import io
import struct
import tracemalloc

import simsnap
from simsnap import formats
from simsnap.model.errors import FormatError

import msgpack
import numpy as np
import pytest
import zstandard

from tests.formats.forge import LEAF, Forge, array, array_in, tree
from tests.formats.trees import holding

DOUBLES = [["<f8", [2]]]


def read_all(content):
    name = "a file"
    opener = formats.storage.opener(name, lambda: io.BytesIO(content))
    return [member.snapshot for member in formats.files.members_in(opener, name)]


@pytest.fixture(params=["plain", "compressed", "group"])
def content(request, tmp_path):
    snapshots = [holding(mesh=np.arange(130.0), time=0.1 * step) for step in range(2)]
    path = tmp_path / "a"
    if request.param == "group":
        members = [formats.Member(lambda s=s: s, id=i) for i, s in enumerate(snapshots)]
        formats.write_group(members, path, compress=True)
    else:
        snapshots[0].write(path, compress=request.param == "compressed")
    assert read_all(path.read_bytes())[0]["/.mesh"][-1] == 129
    return path.read_bytes()


def test_every_truncation_is_detected(content):
    for length in range(1, len(content)):
        with pytest.raises(FormatError, match=r"^a file: cut short"):
            read_all(content[:length])


@pytest.mark.slow
def test_every_flipped_bit_is_detected(content):
    for position in range(8 * len(content)):
        damaged = bytearray(content)
        damaged[position // 8] ^= 1 << position % 8
        with pytest.raises(FormatError):
            read_all(bytes(damaged))


def test_appended_bytes_are_detected(content):
    with pytest.raises(FormatError, match="too long"):
        read_all(content + b"\0")


def test_a_file_written_from_the_specification_is_read():
    forge = Forge()
    content = struct.pack("<2d", 1.5, -2)
    compressed = forge.block(zstandard.compress(content * 50), 800)
    values = array(content), array_in(forge.block(content)), array_in(compressed, 1), [1, "a"]
    file = forge.with_values(*values, layouts=[*DOUBLES, ["<f8", [50, 2]]])
    small, large, packed, items = (datum.value for datum in formats.loads(file).root.data)
    assert small.tolist() == large.tolist() == packed[49].tolist() == [1.5, -2]
    assert items == (1, "a")


def node(*counts):
    return [False, "n", "Node", *counts]


def nested(depth):
    return [nested(depth - 1)] if depth else []


def overlapping(forge):
    offset, stored, size, checksum = forge.block(zstandard.compress(bytes(8000)).ljust(4096), 8000)
    blocks = [array_in([offset, stored, size - i, checksum], i) for i in range(9)]
    return forge.with_values(*blocks, layouts=[["|u1", [size - i]] for i in range(9)])


def bomb(forge, size=1 << 30):
    """A frame of blocks that each repeat one byte 128 KiB times."""
    frame = b"\x28\xb5\x2f\xfd\x00\x38" + b"\x02\x00\x10\x00" * (size >> 17) + b"\x01\x00\x00"
    return forge.block(frame, size)


def typed(dtype, shape, content=b""):
    return lambda f: f.with_values(array(content), layouts=[[dtype, shape]])


def one_array(place):
    return lambda f: f.with_values(array_in(place(f)), layouts=DOUBLES)


FORGED = {
    "format version 3": lambda f: f.with_members(version=3),
    "group of 0": lambda f: f.with_members(),
    "expected a list": lambda f: f.with_index(f.block(b'{"members": 3}')),
    "where a tree is": lambda f: f.with_members({}),
    "nesting of the JSON": lambda f: f.with_index(f.block(b"[" * 100_000)),
    "not older than itself": lambda f: f.with_tree(tree([LEAF]), id=3, parent=3),
    "expected a whole number": lambda f: f.with_tree(tree([LEAF]), step="1e9"),
    "size of the index": lambda f: f.with_index(bomb(f)),
    "size of the tree": lambda f: f.with_members({"tree": bomb(f, 1 << 31)}),
    "decompressed size is 1,073": lambda f: f.with_members({"tree": bomb(f)}),
    "decompressed size": one_array(bomb),
    "snapshot's size": one_array(lambda f: [64, 0, 1 << 40, 0]),
    "outside the file": one_array(lambda f: [1 << 40, 16, 16, 0]),
    "over another": overlapping,
    "cannot be decompressed": one_array(lambda f: f.block(b"not zstd", 16)),
    "shorter than it claims": one_array(lambda f: f.block(zstandard.compress(b"a"), 16)),
    "8 bytes are not an array": one_array(lambda f: f.block(bytes(8))),
    "layout that the tree does not list": lambda f: f.with_values(array(b"", 7)),
    "unknown kind 9": lambda f: f.with_values(msgpack.ExtType(9, b"")),
    "holds a map": lambda f: f.with_values({}),
    "unknown kind -1": lambda f: f.with_values([msgpack.Timestamp(1)]),
    "tuples are nested": lambda f: f.with_values(nested(100)),
    "malformed: StackError": lambda f: f.with_tree(b"\x91" * 100_000 + tree([LEAF])),
    "ends early": lambda f: f.with_tree(tree([LEAF])[:-1]),
    "something follows": lambda f: f.with_tree(tree([LEAF]) + b"\0"),
    "not UTF-8": lambda f: f.with_tree(tree([LEAF]).replace(b"root", b"ro\xfft")),
    "class ndarray": lambda f: f.with_values([array(bytes(16))], layouts=DOUBLES),
    "scalar cannot have the shape": lambda f: f.with_values(
        msgpack.ExtType(3, bytes(20)), layouts=DOUBLES
    ),
    "tree is malformed": lambda f: f.with_tree(
        b"\x90\x94" + b"\xdd\x00\x0f\x00\x00" * 900 + bytes(1 << 20)
    ),
    "four columns": lambda f: f.with_tree(b"\x90\x90"),
    "differ in length": lambda f: f.with_columns([LEAF], ["a"]),
    "more nodes or data": lambda f: f.with_columns([LEAF, LEAF]),
    "fewer data": lambda f: f.with_columns([node(1 << 40, 0, 0, 0, 0)]),
    "fewer than its counts": lambda f: f.with_columns([node(0, 0, 0, 0, 1 << 60), LEAF]),
    "negative count": lambda f: f.with_columns([node(0, 0, 0, -1, 0)]),
    "depth of the tree": lambda f: f.with_columns([node(0, 0, 0, 0, 1)] * 5000 + [LEAF]),
    "is not a string": lambda f: f.with_columns([node(0, 1, 0, 0, 0)], ["a"], [""], [5]),
    "'|O8' is not a dtype": typed("|O8", [1], bytes(8)),
    "'|O' is not a dtype": typed(["struct", [["a", "|O", 0]], 8], [1], bytes(8)),
    "outside its record": typed(["struct", [["a", "<f8", 1 << 20]], 8], [1], bytes(8)),
    "text fields": typed(["struct", [["a", "<U2", 0], ["b", "<U2", 0]], 8], [1], bytes(8)),
    "unit is out of range": typed("<M8[0s]", [1], bytes(8)),
    "not a shape": typed("<f8", [-1, -1], bytes(8)),
    "array's size": typed("<f8", [1 << 40, 1 << 40]),
    "empty array": typed("<f8", [1 << 50, 0]),
    "other than characters": typed("<U1", [1], b"\xff" * 4),
}


@pytest.mark.parametrize("cause", FORGED)
def test_forged_content_is_refused_without_large_allocations(cause):
    file = FORGED[cause](Forge())
    tracemalloc.start()
    try:
        with pytest.raises(FormatError) as refusal:
            formats.loads(file)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert cause in str(refusal.value)
    assert peak < 20e6


def test_the_bomb_is_a_real_one():
    forge = Forge()
    bomb(forge, 1 << 20)
    assert zstandard.ZstdDecompressor().stream_reader(forge.body).read(1 << 20) == bytes(1 << 20)


@pytest.mark.parametrize(
    ("start", "cause"), [(b"", "not a snapshot"), (b'{"a', "size of the JSON")]
)
def test_a_huge_file_is_refused_unread(tmp_path, start, cause):
    with (tmp_path / "a").open("wb") as file:
        file.write(start.ljust(4, b"\1"))
        file.truncate(1 << 38)
    with pytest.raises(FormatError, match=cause):
        simsnap.read(tmp_path / "a")
