"""Numbers in SOFA's text syntax, separated by spaces, with every bit kept."""

from __future__ import annotations

import re
from collections.abc import Iterator

from simsnap.model.errors import FormatError

import numpy as np

_CHUNK = 1 << 16
_SPACE = re.compile(r"\s")
_NAN_WITH_BITS = re.compile(r"nan\((0x[0-9a-f]{1,16})\)")
# Enough digits to tell any two floats of that size apart.
_FLOAT_FORMATS = {2: "{:.5g}".format, 4: "{:.9g}".format, 8: repr}
_BOOLEANS = {"false": "0", "true": "1"}


def has_text(dtype: np.dtype) -> bool:
    """Whether arrays of this dtype are written as numbers."""
    # A long double has none, except on platforms where it is a double.
    return dtype.kind in "biufc" and _parts(dtype).itemsize <= 8


def _parts(dtype: np.dtype) -> np.dtype:
    """The dtype of each number in the text: a complex number is two, a boolean is its byte."""
    if dtype.kind == "c":
        return np.dtype(f"{dtype.str[0]}f{dtype.itemsize // 2}")
    return np.dtype(np.uint8 if dtype.kind == "b" else dtype.str)


def _bits(floats: np.ndarray) -> np.ndarray:
    return floats.view(floats.dtype.str.replace("f", "u"))


def write(array: np.ndarray) -> str:
    """The elements of `array` in C order."""
    flat = array.ravel().view(_parts(array.dtype))
    return " ".join(
        [" ".join(_words(flat[start : start + _CHUNK])) for start in range(0, flat.size, _CHUNK)]
    )


def _words(numbers: np.ndarray) -> list[str]:
    if numbers.dtype.kind != "f":
        return list(map(str, numbers.tolist()))
    words = list(map(_FLOAT_FORMATS[numbers.itemsize], numbers.tolist()))
    if "nan" in words:
        usual = _bits(np.array([float("nan"), float("-nan")], numbers.dtype)).tolist()
        names = dict(zip(usual, ("nan", "-nan"), strict=True))
        for index, bits in enumerate(_bits(numbers).tolist()):
            if words[index] == "nan":
                words[index] = names.get(bits) or f"nan({bits:#x})"
    return words


def read(text: str, dtype: np.dtype) -> np.ndarray:
    """The flat array that `write` gave."""
    parts = _parts(dtype)
    try:
        with np.errstate(over="raise", under="ignore"):
            chunks = [_numbers(words, parts, dtype.kind) for words in _split(text)]
        flat = chunks[0] if len(chunks) == 1 else np.concatenate(chunks, dtype=parts)
        return flat.view(dtype)
    except (ValueError, OverflowError, FloatingPointError) as error:
        raise FormatError(f"the value is not a list of {dtype} numbers: {error!s:.100}") from None


def _split(text: str) -> Iterator[list[str]]:
    start = 0
    while space := _SPACE.search(text, start + 16 * _CHUNK):
        yield text[start : space.start()].split()
        start = space.start()
    yield text[start:].split()


def _numbers(words: list[str], dtype: np.dtype, kind: str) -> np.ndarray:
    if dtype.kind != "f":
        integers = [_BOOLEANS.get(word, word) for word in words] if kind == "b" else words
        # A tool that took a lone integer for a JSON number may have made a float of it.
        wholes = [int(word.removesuffix(".0")) for word in integers]
        bounds = np.iinfo(dtype)
        if wholes and not bounds.min <= min(wholes) <= max(wholes) <= bounds.max:
            raise ValueError("one is out of range")
        return np.array(wholes, dtype)
    try:
        doubles = np.array(list(map(float, words)))
    except ValueError:
        nans = {
            i: nan[1] for i, word in enumerate(words) if (nan := _NAN_WITH_BITS.fullmatch(word))
        }
        floats = np.array([0 if i in nans else float(word) for i, word in enumerate(words)], dtype)
        for index, bits in nans.items():
            _bits(floats)[index] = int(bits, 16)
        if not np.isnan(floats[list(nans)]).all():
            raise ValueError("the bits in nan(...) are not those of a NaN") from None
        return floats
    floats = doubles.astype(dtype, copy=False)
    # NumPy reports an overflow in a cast only from 1.24 on.
    if dtype != doubles.dtype and (np.isinf(floats) & np.isfinite(doubles)).any():
        raise ValueError("one is out of range")
    return floats
