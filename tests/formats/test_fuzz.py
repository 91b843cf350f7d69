"""A quick run of the fuzz target, and what longer runs have found."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.fuzzing import exercise, seeds

SEEDS = list(seeds())
PIECES = st.binary(max_size=4) | st.sampled_from([b"0", b"-1", b"9" * 19, b"null", b"[]", b"{}"])
EDITS = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 4), PIECES), min_size=1, max_size=3)


def test_the_seeds_reach_past_the_checksums():
    assert all(map(exercise, SEEDS))


@settings(max_examples=1500, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, len(SEEDS) - 1), edits=EDITS)
def test_edited_files_are_refused_or_survive(seed, edits):
    case = bytearray(SEEDS[seed])
    for where, length, piece in edits:
        start = 1 + int(where * (len(case) - 1))
        case[start : start + length] = piece
    exercise(bytes(case))


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parent.glob("found/*")), ids=lambda p: p.name
)
def test_what_fuzzing_found(path):
    exercise(path.read_bytes())
