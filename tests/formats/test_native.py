"""The native encoder and decoder beside the msgpack library, and the calls for many data."""

import sys
from dataclasses import replace

from simsnap import formats
from simsnap.model.tree import Component, Datum, Link

import numpy as np
import pytest

from tests.formats.forge import Forge, tree
from tests.formats.fuzzing import parts
from tests.formats.trees import VALUES, bits, holding, scene

EDGES = [sign * 2**power + step for power in range(64) for sign in (1, -1) for step in (-1, 0, 1)]
LENGTHS = [0, 15, 16, 31, 32, 255, 256, 65_535, 65_536]
PLAIN = (
    (None, True, False, 0.1, 2**64 - 1),
    tuple(each for each in EDGES if each >= -(2**63)),
    tuple(unit * length for unit in ("a", b"a", (0,)) for length in LENGTHS),
)


def test_every_width_is_as_the_library_has_it():
    expected = tree([[False, "root", "dict", 1, 0, 0, 0, 0]], ["x"], ["tuple"], [PLAIN])
    assert parts(formats.dumps(holding(x=PLAIN)))[0] == expected
    assert bits(formats.loads(Forge().with_tree(expected))["/.x"]) == bits(PLAIN)


def test_reading_and_writing_leak_nothing():
    snapshot = holding(x=np.ones(3, "i2"), y=np.int16(1), z=("a name", 2**70))
    watched = [np.dtype("i2"), snapshot["/.x"], snapshot["/.z"], Datum]

    def counts():
        for _ in range(20):
            formats.loads(formats.dumps(snapshot))
        return list(map(sys.getrefcount, watched))

    assert counts() == counts()


def test_many_data_at_once():
    names, types = ("a", "b"), ("int", "float")
    data = formats.make_data(names, types, [1, 2.0])
    links = (Link("c", "link", "/"),)
    made = formats.make_component("n", "N", data[:1], links, internal=data[1:])
    first, second = Datum("a", "int", 1), Datum("b", "float", 2.0)
    assert bits(made) == bits(Component("n", "N", (first,), links, internal=(second,)))
    assert formats.values_of(data, names) == (1, 2.0)
    assert formats.values_of(data, names[::-1]) is formats.values_of(data, names[:1]) is None
    with pytest.raises(ValueError, match="differ in number"):
        formats.make_data(names, types, [1])


def test_same_tree_sees_every_difference():
    values = [*VALUES.values(), 0.0, np.zeros((3, 0)), np.zeros((0, 3), "f4")]
    roots = [holding(x=value).root for value in values]
    root = scene().root
    roots += [root, replace(root, name="x"), replace(root, children=root.children[1:])]
    for a in roots:
        assert [formats.same_tree(a, b) for b in roots] == [a is b for b in roots]
    plain = {name: each for name, each in VALUES.items() if name != "records"}
    assert formats.same_tree(formats.loads(formats.dumps(scene(plain))).root, scene(plain).root)
