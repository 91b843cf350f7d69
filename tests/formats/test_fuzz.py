"""A quick run of the fuzz target, and what longer runs have found."""

import base64
import json
from pathlib import Path

from simsnap.cli import main

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.forge import tree
from tests.formats.fuzzing import as_file, exercise, seeds

SEEDS = list(seeds())
PIECES = st.binary(max_size=4) | st.sampled_from([b"0", b"-1", b"9" * 19, b"null", b"[]", b"{}"])
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 4), PIECES), min_size=1, max_size=3)


def test_the_seeds_reach_past_the_checksums():
    assert all(map(exercise, SEEDS))


@settings(max_examples=1500, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, len(SEEDS) - 1), edits=EDITS)
@pytest.mark.slow
def test_edited_files_are_refused_or_survive(seed, edits):
    case = bytearray(SEEDS[seed])
    for where, length, piece in edits:
        start = 1 + int(where * (len(case) - 1))
        case[start : start + length] = piece
    exercise(bytes(case))


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("found/*")), ids=lambda p: p.name
)
def test_what_fuzzing_found(path, tmp_path):
    accepted = exercise(path.read_bytes())
    (tmp_path / "a").write_bytes(as_file(path.read_bytes()))
    assert main(["show", str(tmp_path / "a")]) == (0 if accepted else 2)


SIZES = st.sampled_from([0, 1, 2, 3, 4, 8, 16, -1, 2**26, 2**31 - 1, 2**31, 2**32 + 4, 2**63])
SHAPES = st.lists(SIZES, max_size=2) | st.just([1] * 32)
UNITS = st.sampled_from(["", "[s]", "[0s]", "[9999999999as]", "[Y]", "[x]"])
TYPE_STRINGS = st.builds(
    "{}{}{}".format, st.sampled_from("<>|"), st.sampled_from("biufcSUVO"), SIZES
)


def compound(inner):
    field = st.tuples(st.sampled_from(["a", "b", ""]), inner, SIZES)
    structure = st.tuples(
        st.sampled_from(["struct", "aligned"]), st.lists(field, max_size=2), SIZES
    )
    return structure | st.tuples(st.just("subarray"), inner, SHAPES)


DTYPES = st.recursive(TYPE_STRINGS | UNITS.map("<M8{}".format), compound, max_leaves=3)


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(dtype=DTYPES, shape=SHAPES | st.none(), size=st.sampled_from([0, 4, 8, 16]))
@pytest.mark.slow
def test_odd_dtypes_are_refused_or_survive(dtype, shape, size):
    form = {"dtype": dtype} | ({} if shape is None else {"shape": shape})
    datum = {"value": base64.b64encode(b"\1" * size).decode(), "as": form}
    exercise(b"f" + json.dumps({"data": [datum]}).encode())
    value = msgpack.ExtType(3 if shape is None else 1, b"\1" * size + bytes(4))
    exercise(
        b"t" + tree([[False, "", "", 1, 0, 0, 0, 0]], [""], [""], [value], [[dtype, shape or []]])
    )
