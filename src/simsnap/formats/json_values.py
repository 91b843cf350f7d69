"""A datum's value in JSON: one string, and under the key `as` the form to read it in."""

from __future__ import annotations

import base64
import math
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, unquote

from simsnap.formats import arrays, limits, numbers, sofa_syntax
from simsnap.formats.plain import text
from simsnap.model.errors import FormatError

import numpy as np

_EMPTY_WORD = '""'
_DOUBLE, _COMPLEX, _BOOLEAN = np.dtype(float), np.dtype(complex), np.dtype(bool)
# Decimal conversion takes quadratic time, and Python limits it.
_DECIMAL_BITS = 2000


def escape(string: str) -> str:
    """`string` percent-encoded, which also carries the lone surrogates that JSON cannot."""
    return quote(string, errors="surrogatepass")


def unescape(string: str) -> str:
    """The string that `escape` was given."""
    try:
        return unquote(string, errors="surrogatepass")
    except UnicodeError:
        raise FormatError(f"{string!r:.40} is not percent-encoded UTF-8") from None


def encode(value: Any, type_name: str = "") -> tuple[str, Any]:
    """The text of a value, and its form. SOFA's name for its type may call for brackets."""
    kind = type(value)
    if kind is str:
        # SOFA prints spaces for a list of a type without text, and would read those for ever.
        is_blank = value.startswith(" ") and not value.strip(" ") and "<" in str(type_name)
        return ("", {"blank": value}) if is_blank else (value, "str")
    if kind is float:
        return repr(value) if value == value else numbers.write(np.array(value)), "float"
    if kind is int:
        return str(value) if value.bit_length() <= _DECIMAL_BITS else hex(value), "int"
    if kind is bool:
        return str(int(value)), "bool"
    if value is None:
        return "", "none"
    if kind is complex:
        return numbers.write(np.array(value)), "complex"
    if kind is bytes:
        return base64.b64encode(value).decode(), "bytes"
    if kind is tuple:
        return _encode_tuple(value)
    form = {"dtype": arrays.describe(value.dtype)}
    if kind is np.ndarray:
        form["shape"] = arrays.checked_shape(value.shape, value.dtype)
    if numbers.has_text(value.dtype):
        written = numbers.write(np.asarray(value))
        if kind is np.ndarray and type(type_name) is str:
            written = sofa_syntax.punctuated(written, type_name, value.shape)
        return written, form
    arrays.check_characters(np.asarray(value))
    content = arrays.raw(value) if kind is np.ndarray else arrays.scalar_bytes(value)
    return base64.b64encode(content).decode(), form


def _encode_tuple(items: tuple[Any, ...]) -> tuple[str, Any]:
    kinds = set(map(type, items))
    if kinds == {float}:
        return numbers.write(np.array(items)), "floats"
    if kinds == {int}:
        return " ".join([encode(item)[0] for item in items]), "ints"
    words: list[str] = []
    form = _flatten(items, words)
    return " ".join(words), form


def _flatten(value: Any, words: list[str]) -> Any:
    """Adds one word for each item of a tuple, and returns forms that are nested like it."""
    if type(value) is tuple:
        return [_flatten(item, words) for item in value]
    word, form = encode(value)
    words.append((escape(word) if form == "str" else word.replace(" ", ",")) or _EMPTY_WORD)
    return form


def decode(string: str, form: Any) -> Any:
    """The value that `encode` was given."""
    try:
        return _decode(string, form)
    except (ValueError, OverflowError) as error:
        raise FormatError(f"cannot read {string!r:.40} as {form!r:.60}: {error!s:.80}") from None


def _decode(string: str, form: Any) -> Any:
    match form:
        case "str":
            return string
        case "float":
            return numbers.read(string, _DOUBLE).item() if "(" in string else float(string)
        case "int":
            return _integer(string)
        case "bool":
            return string == "1" if string in ("0", "1") else numbers.read(string, _BOOLEAN).item()
        case "none":
            return None
        case "complex":
            return numbers.read(string, _COMPLEX).item()
        case "bytes":
            return base64.b64decode(string, validate=True)
        case "floats":
            return tuple(numbers.read(string, _DOUBLE).tolist())
        case "ints":
            return tuple(map(_integer, string.split()))
        case {"blank": str(spaces)}:
            return string or spaces
        case {"dtype": description, "shape": shape}:
            return _array(string, arrays.parse(description), shape)
        case {"dtype": description}:
            return arrays.scalar_of(_array(string, arrays.parse(description), ()))
        case list():
            words = iter(string.split())
            items = _unflatten(form, words, 1)
            if next(words, None) is not None:
                raise ValueError("it has too many items")
            return items
    raise ValueError("there is no such form")


def _integer(word: str) -> int:
    if "x" in word:
        return int(word, 16)
    limits.require(len(word), _DECIMAL_BITS, "the length of a decimal integer")
    return int(word.removesuffix(".0"))


def _array(string: str, dtype: np.dtype, lengths: Any) -> np.ndarray:
    shape = arrays.checked_shape(lengths, dtype)
    if not numbers.has_text(dtype):
        content = base64.b64decode(string, validate=True)
        return arrays.over(content, len(content), dtype, shape)
    flat = numbers.read(sofa_syntax.plain(string), dtype)
    if flat.size != math.prod(shape):
        raise FormatError(f"the value has {flat.size} elements, but its shape is {list(shape)}")
    flat.flags.writeable = False
    return flat.reshape(shape)


def _unflatten(form: Any, words: Iterator[str], depth: int) -> Any:
    if isinstance(form, list):
        limits.require(depth, limits.TUPLE_DEPTH, "the nesting of a tuple")
        return tuple([_unflatten(each, words, depth + 1) for each in form])
    if "shape" in form if isinstance(form, dict) else text(form) in ("floats", "ints"):
        raise ValueError("a tuple's items are single values")
    word = next(words, None)
    if word is None:
        raise ValueError("it has too few items")
    word = "" if word == _EMPTY_WORD else word
    return unescape(word) if form == "str" else _decode(word.replace(",", " "), form)
