import json
import math
import struct

import simsnap
from simsnap.checking.compare import compare_values
from simsnap.model.snapshot import Origin
from simsnap.model.tree import Component, Datum, Link, Node

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

OTHER_NAN = struct.unpack("d", struct.pack("Q", 0x7FF8000000000001))[0]


def snapshot(*, x=(0.0, 1.0, 2.0), seed=1, target="/arm", bodies=("arm", "leg"), classname="World"):
    parts = tuple(
        Component(name, "Body", (Datum.of("x", np.array(x)),), internal=(Datum.of("seed", seed),))
        for name in bodies
    )
    root = Node(
        "root", classname, (Datum.of("seed", seed),), (Link("held", "Body", target),), parts
    )
    return simsnap.Snapshot(root, Origin())


def listed(*snapshots, **options):
    return [(each.kind, each.path) for each in simsnap.diff(*snapshots, **options)]


def test_equal_snapshots_give_an_empty_list():
    assert simsnap.diff(snapshot(x=(math.nan,)), snapshot(x=(math.nan,))) == []


def test_an_array_is_measured():
    found, _ = simsnap.diff(snapshot(), snapshot(x=(0.0, math.nextafter(1, 2), 2.5)))
    assert (found.path, found.count, found.size, found.index) == ("/arm.x", 2, 3, (1,))
    assert (found.first_a, found.ulps, found.max_error) == (1.0, 1, 0.5)
    assert str(found) == (
        "changed /arm.x: 2 of 3 differ, first [1] 1.0 -> 1.0000000000000002 (1 ulp), "
        "largest error 0.5"
    )


def test_nodes_links_classes_and_internal_state():
    other = snapshot(seed=2, target="/tail", bodies=("arm", "tail"), classname="Space")
    assert listed(snapshot(), other) == [
        ("changed", "/"),
        ("changed", "/.seed"),
        ("changed", "/.held"),
        ("changed", "/arm.seed"),
        ("removed", "/leg"),
        ("added", "/tail"),
    ]
    assert all(path in other for kind, path in listed(snapshot(), other) if kind != "removed")


def test_order_and_equal_names():
    (found,) = simsnap.diff(snapshot(), snapshot(bodies=("leg", "arm")))
    assert str(found) == "changed /: order ('arm', 'leg') -> ('leg', 'arm')"
    assert listed(snapshot(), snapshot(bodies=("arm", "leg", "arm"))) == [("added", "/arm#2")]


def test_data_that_come_go_or_change_type():
    def of(*data):
        return simsnap.Snapshot(Node("", "", data), Origin())

    a = of(Datum("x", "list", (1,)), Datum.of("old", None))
    b = of(Datum("x", "tuple", (1,)), Datum.of("new", 3))
    assert list(map(str, simsnap.diff(a, b))) == [
        "changed /.x: type 'list' -> 'tuple'",
        "removed /.old: None",
        "added /.new: 3",
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"include": ["/arm"]}, ["/arm.x", "/arm.seed"]),
        ({"include": "arm/x"}, ["/arm.x"]),
        ({"include": ["/ar"]}, []),
        ({"include": ["/tail.x"]}, ["/tail.x"]),
        ({"include": ["*.seed"], "exclude": ["/tail", "/leg"]}, ["/.seed", "/arm.seed"]),
        ({"exclude": ["/arm*", "seed"]}, ["/leg", "/tail"]),
        ({"include": ["/arm"], "tolerance": 0.5}, ["/arm.seed"]),
        ({"include": ["/arm"], "tolerance": 1}, []),
    ],
)
def test_filters_and_tolerance(options, expected):
    other = snapshot(x=(0.0, 1.0, 2.5), seed=2, bodies=("arm", "tail"))
    assert [path for _, path in listed(snapshot(), other, **options)] == expected


def test_bad_arguments():
    with pytest.raises(simsnap.SnapshotError, match="not a str"):
        simsnap.diff("a.simsnap", snapshot())
    with pytest.raises(simsnap.SnapshotError, match="tolerance"):
        simsnap.diff(snapshot(), snapshot(), tolerance=math.nan)


@pytest.mark.parametrize(
    ("a", "b", "detail"),
    [
        (0.0, -0.0, "0.0 -> -0.0"),
        (math.nan, OTHER_NAN, "nan (0x7ff8000000000000) -> nan (0x7ff8000000000001)"),
        (math.nan, 1.0, "nan -> 1.0, error inf"),
        (-5e-324, 5e-324, "-5e-324 -> 5e-324 (2 ulps), error 9.88e-324"),
        (1, True, "1 -> True"),
        (1.0, np.float32(1), "1.0 (float) -> 1.0 (float32)"),
        (np.int8(-128), np.int8(127), "-128 -> 127, error 255"),
        (2**100, 2**100 + 1, f"{2**100} -> {2**100 + 1}, error 1"),
        (1j, 2j, "1j -> 2j, error 1"),
        ("a", "\x1b[2J", r"'a' -> '\x1b[2J'"),
        ((1, ("a", 2)), (1, ("b", 5)), "2 of 3 differ, first [1, 0] 'a' -> 'b', largest error 3"),
        (np.zeros(1), np.zeros((1, 1)), "float64[1] [0.0] -> float64[1, 1] [0.0]"),
    ],
)
def test_values(a, b, detail):
    found = compare_values("/.v", a, b)
    assert found.detail == detail
    assert json.loads(json.dumps(found.to_json(), allow_nan=False))["path"] == "/.v"


@pytest.mark.parametrize("dtype", [np.dtype([("a", "u1"), ("b", "f8")], align=True), np.longdouble])
def test_padding_is_no_difference(dtype):
    a, b = (np.full(2 * np.dtype(dtype).itemsize, fill, np.uint8).view(dtype) for fill in (0, 7))
    assert compare_values("", a, b).count == 2
    for field in b.dtype.names or [...]:
        np.multiply(a[field], 1, out=b[field])
    assert compare_values("", a, b) is None


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.data())
@pytest.mark.slow
def test_any_flipped_bit_is_found_where_it_is(data):
    dtypes = arrays.scalar_dtypes() | arrays.byte_string_dtypes() | arrays.array_dtypes()
    a = data.draw(arrays.arrays(dtypes, arrays.array_shapes(min_dims=0, max_side=3)))
    raw = bytearray(a.tobytes())
    assert compare_values("", a, a.copy()) is None
    place = data.draw(st.integers(0, len(raw) - 1))
    raw[place] ^= 1 << data.draw(st.integers(0, 7))
    found = compare_values("", a, np.frombuffer(raw, a.dtype).reshape(a.shape))
    assert (found.count, found.index) == (1, np.unravel_index(place // a.itemsize, a.shape))
    assert str(found).isprintable()
