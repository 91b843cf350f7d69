"""The fuzz target: input is refused with a `FormatError`, or else survives both formats."""

import io
import json

from simsnap import formats
from simsnap.formats import Member, files, storage
from simsnap.model.errors import FormatError

import zstandard

from tests.formats.forge import Forge, array_in
from tests.formats.trees import VALUES, bits, holding, scene

CONTENT = bytes(range(64))


def written(name, snapshot):
    file = io.BytesIO()
    member = Member(lambda: snapshot, 5, 7, 2, "label", ("tag",), {"loss": 0.5}, True, ((1, 2),))
    files.write_members(file, name, [member], group=False, compress=False)
    return file.getvalue()


def with_blocks():
    """A forge that holds blocks for trees and indexes to refer to, and their places."""
    forge = Forge()
    return forge, forge.block(CONTENT), forge.block(zstandard.compress(CONTENT * 4), 256)


def as_file(case):
    """The first byte says what the rest is. Checksums are made right, or nothing gets past them."""
    kind, content = case[:1], case[1:]
    forge, _, _ = with_blocks()
    if kind == b"t":
        return forge.with_tree(content)
    if kind == b"i":
        forge.block(parts(formats.dumps(holding(x=1)))[0])
        return forge.with_index(forge.block(content))
    return content


def parts(file):
    """The tree and the index of a file that has no other blocks."""
    start, length = (int.from_bytes(file[at : at + 8], "little") for at in (24, 32))
    index = json.loads(file[start : start + length])
    offset, size, _, _ = index["members"][0]["tree"]
    return file[offset : offset + size], index


def seeds():
    small = {
        name: value for name, value in VALUES.items() if len(formats.dumps(holding(x=value))) < 900
    }
    for snapshot in (scene({}), *(holding(x=value) for value in small.values())):
        yield b"f" + written("a.json", snapshot)
        yield b"t" + parts(formats.dumps(snapshot))[0]
    forge, plain, compressed = with_blocks()
    layouts = [["<f8", [8]], ["<u2", [2, 64]]]
    yield (
        b"t"
        + parts(forge.with_values(array_in(plain), array_in(compressed, 1), layouts=layouts))[0]
    )
    tree, index = parts(written("a", holding(x=1)))
    index["members"][0] |= {"tree": with_blocks()[0].block(tree), "base": plain}
    yield b"i" + json.dumps(index).encode()
    yield b"f" + formats.dumps(scene({}))


def exercise(case):
    """Returns whether the case was accepted."""
    try:
        members = files.members_in(
            storage.opener("case", lambda: io.BytesIO(as_file(case))), "case"
        )
        snapshots = [member.snapshot for member in members]
    except FormatError:
        return False
    for snapshot in snapshots:
        for name in ("a.simsnap", "a.json"):
            assert bits(formats.loads(written(name, snapshot))) == bits(snapshot)
    return True
