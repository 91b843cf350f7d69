"""Parses JSON in whatever encoding an editor left it, within the limits."""

from __future__ import annotations

import io
import json
import re
from typing import Any, BinaryIO

from simsnap.formats import limits
from simsnap.model.errors import FormatError

import numpy as np

_CHUNK = 1 << 20
# Byte-order marks and spaces, in any of the encodings, and the byte after them.
_FIRST_LETTER = re.compile(rb"(?:\0{0,3}[\s\xef\xbb\xbf\xfe\xff])*\0{0,3}(.?)")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_CHANGE_OF_DEPTH = np.zeros(256, np.int8)
_CHANGE_OF_DEPTH[list(b"[{]}")] = 1, 1, -1, -1


def parse(file: BinaryIO) -> Any:
    """The object or array in `file`. Numbers stay text, so that no digit is lost."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    first = _FIRST_LETTER.match(file.read(_CHUNK))[1]  # type: ignore[index]
    if not first and size <= _CHUNK:
        raise FormatError("is empty")
    if first not in b"{[":
        raise FormatError("is not a snapshot: it starts like neither simsnap's binary nor JSON")
    limits.require(size, limits.JSON_BYTES, "the size of the JSON text")
    file.seek(0)
    return loads(file.read())


def loads(content: bytes) -> Any:
    """Like `parse`, from memory. The standard library tells UTF-8, UTF-16 and UTF-32 apart."""
    try:
        return json.loads(content, cls=_Decoder, parse_int=str, parse_float=str, parse_constant=str)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
        raise FormatError(f"is not valid JSON, or is cut short: {cause}") from None
    except UnicodeError as error:
        raise FormatError("is not text in UTF-8, UTF-16 or UTF-32; save it as UTF-8") from error


class _Decoder(json.JSONDecoder):
    """Checks the depth of the brackets first, since the parser recurses on the C stack."""

    def decode(self, s: str, *more: Any, **options: Any) -> Any:
        if s.count("[") + s.count("{") > limits.JSON_DEPTH:
            _check_nesting(s)
        return super().decode(s, *more, **options)


def _check_nesting(text: str) -> None:
    depth, quoted, open_escape = 0, False, b""
    for start in range(0, len(text), _CHUNK):
        chunk = open_escape + text[start : start + _CHUNK].encode(errors="replace")
        chunk = chunk.replace(b"\\\\", b"").replace(b'\\"', b"")
        open_escape = b"\\" if chunk.endswith(b"\\") else b""
        marks = np.frombuffer(chunk.translate(None, _NOT_STRUCTURE), np.uint8)
        if marks.size:
            in_string = np.logical_xor.accumulate(marks == ord('"')) ^ quoted
            depths = depth + np.cumsum(_CHANGE_OF_DEPTH[marks] * ~in_string)
            limits.require(int(depths.max()), limits.JSON_DEPTH, "the nesting of the JSON text")
            depth, quoted = int(depths[-1]), bool(in_string[-1])
