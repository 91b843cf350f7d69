from simsnap.viewer.values import columns, encode

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

pytestmark = pytest.mark.slow


def encoded(value):
    return [(name, encode(column)) for name, column in columns("x", value)]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.data())
def test_any_array_of_a_file_is_encoded_and_told_from_zeros(data):
    texts = arrays.byte_string_dtypes() | arrays.unicode_string_dtypes()
    dtype = data.draw(arrays.scalar_dtypes() | texts | arrays.array_dtypes())
    shape = data.draw(arrays.array_shapes(min_dims=0, min_side=0, max_side=2))
    zeros = np.zeros(shape, dtype)
    raw = data.draw(st.binary(min_size=zeros.nbytes, max_size=zeros.nbytes))
    array = np.frombuffer(raw, dtype).reshape(shape)
    assert (encoded(array) != encoded(zeros)) == any(raw)


def test_tuples_of_numbers_become_arrays_unless_digits_would_go():
    assert encode(((1, 2.5), (3, 4)))[:2] == ("f8", (2, 2))
    assert encode((2**53 + 1, 0.5)) == ("text", (), b"(9007199254740993, 0.5)")
    assert encode(((1,), (2, 3)))[0] == "text"
