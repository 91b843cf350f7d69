"""Both formats keep the type and every bit of every value."""

import pickle

import simsnap
from simsnap import formats
from simsnap.formats import limits
from simsnap.model.snapshot import Snapshot
from simsnap.model.tree import Node

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_st

from tests.formats.trees import ORIGIN, SIGNALLING_NAN, VALUES, bits, double, holding, scene
from tests.rounding import rounding


@pytest.fixture(scope="module", params=["a.simsnap", "a.json", "compressed.simsnap"])
def through_file(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("round_trip") / request.param

    def write_and_read(snapshot):
        snapshot.write(path, compress=path.stem == "compressed")
        return simsnap.read(path)

    return write_and_read


@pytest.mark.parametrize("name", VALUES)
def test_value(through_file, name):
    found = through_file(holding(x=VALUES[name]))["/.x"]
    assert bits(found) == bits(VALUES[name])
    if isinstance(found, np.ndarray):
        assert not found.flags.writeable
        assert found.flags.aligned


def test_the_comparison_sees_small_differences():
    alike = [0.0, -0.0, 0, False, np.float64(0), np.zeros(()), float("nan"), SIGNALLING_NAN]
    assert len({repr(bits(each)) for each in alike}) == len(alike)


def test_whole_tree(through_file):
    assert bits(through_file(scene())) == bits(scene())


def test_pickling_goes_through_the_binary_form():
    assert formats.dumps(scene()) in pickle.dumps(scene())
    assert bits(pickle.loads(pickle.dumps(scene()))) == bits(scene())


def test_deepest_value_in_deepest_tree(through_file):
    value = np.zeros(1, "i1,f4")[0]
    for _ in range(limits.TUPLE_DEPTH):
        value = (value,)
    node = holding(x=value).root
    for _ in range(limits.TREE_DEPTH - 1):
        node = Node("n", "Node", children=(node,))
    found = through_file(Snapshot(node, ORIGIN))
    assert bits(found["/n" * (limits.TREE_DEPTH - 2) + "/root.x"]) == bits(value)
    with pytest.raises(simsnap.SnapshotError, match="depth of the tree"):
        through_file(Snapshot(Node("n", "Node", children=(node,)), ORIGIN))


@pytest.mark.slow
def test_arrays_longer_than_a_chunk(through_file):
    noise = np.random.default_rng(0).bytes(800_000)
    snapshot = holding(**{code: np.frombuffer(noise, code) for code in ("f8", ">f4", "u8")})
    assert bits(through_file(snapshot)) == bits(snapshot)


def test_in_another_floating_point_mode(through_file):
    snapshot = holding(tenths=np.arange(100) / 10, small=np.float32(0.1), halves=VALUES["halves"])
    with rounding("up"):
        by_python = [float(repr(x)) for x in snapshot["/.tenths"].tolist()]
        found = through_file(snapshot)
    assert by_python != snapshot["/.tenths"].tolist()
    assert bits(found) == bits(snapshot)


def test_every_half_float(through_file):
    snapshot = holding(x=np.arange(1 << 16, dtype="u2").view("f2"))
    assert bits(through_file(snapshot)) == bits(snapshot)


def test_what_compresses_past_the_limit_is_still_readable(tmp_path):
    snapshot = holding(array=np.zeros(1 << 20), items=(0,) * 100_000)
    snapshot.write(tmp_path / "a", compress=True)
    assert (tmp_path / "a").stat().st_size < 12_000
    assert bits(simsnap.read(tmp_path / "a")) == bits(snapshot)


@pytest.mark.parametrize(
    "value",
    [
        [1],
        {},
        object(),
        np.array([None]),
        (np.zeros(1),),
        np.ma.zeros(1),
        np.zeros((1 << 40, 0)),
        np.array([-1], "i4").view("U1"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_other_values_are_refused_by_path(through_file, value):
    with pytest.raises(simsnap.SnapshotError, match=r"^/dofs\.odd: "):
        through_file(scene({"fine": 1, "odd": value}))


TEXT = st.text(st.characters(exclude_categories=()))
SIMPLE = st.none() | st.booleans() | st.integers() | st.complex_numbers() | st.binary() | TEXT
DOUBLES = st.integers(0, 2**64 - 1).map(double) | st.floats()
DTYPES = numpy_st.nested_dtypes(max_leaves=4)
ARRAYS = numpy_st.arrays(DTYPES, numpy_st.array_shapes(min_dims=0, min_side=0, max_side=3))
NUMPY_SCALARS = numpy_st.scalar_dtypes().flatmap(numpy_st.from_dtype)
TUPLES = st.recursive(SIMPLE | DOUBLES | NUMPY_SCALARS, lambda inner: st.lists(inner).map(tuple))


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(values=st.dictionaries(TEXT, TUPLES | ARRAYS, max_size=4))
@pytest.mark.slow
def test_any_values(through_file, values):
    assert bits(through_file(scene(values))) == bits(scene(values))


def test_renaming_the_fields_of_a_dtype_reaches_no_other_file():
    def through_a_file(array):
        return formats.loads(formats.dumps(holding(a=array))).root.data[0].value

    array = np.zeros(2, [("a", "i4"), ("b", "f8")])
    through_a_file(array).dtype.names = "c", "d"
    assert through_a_file(array).dtype.names == ("a", "b")
    array.dtype.names = "e", "f"
    assert through_a_file(array).dtype.names == ("e", "f")
