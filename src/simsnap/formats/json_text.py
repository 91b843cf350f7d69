"""Parses JSON in whatever encoding an editor left it, within the limits."""

from __future__ import annotations

import codecs
import io
import json
from typing import Any, BinaryIO

from simsnap.formats import limits
from simsnap.model.errors import FormatError

import numpy as np

_CHUNK = 1 << 20
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_CHANGE_OF_DEPTH = np.zeros(256, np.int8)
_CHANGE_OF_DEPTH[list(b"[{]}")] = 1, 1, -1, -1


def parse(file: BinaryIO) -> Any:
    """The object or array in `file`. Numbers stay text, so that no digit is lost."""
    try:
        return json.loads(_read_text(file), parse_int=str, parse_float=str, parse_constant=str)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
        raise FormatError(f"is not valid JSON, or is cut short: {cause}") from None
    except UnicodeError as error:
        raise FormatError("is not text in UTF-8, UTF-16 or UTF-32; save it as UTF-8") from error


def _read_text(file: BinaryIO) -> str:
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    chunk = file.read(min(size, _CHUNK))
    encoding = json.detect_encoding(chunk[:4])
    start = codecs.getincrementaldecoder(encoding)("replace").decode(chunk).lstrip()
    if not start and size <= _CHUNK:
        raise FormatError("is empty")
    if start and not start.startswith(("{", "[")):
        raise FormatError("is not a snapshot: it starts like neither simsnap's binary nor JSON")
    limits.require(size, limits.JSON_BYTES, "the size of the JSON text")
    decoder = codecs.getincrementaldecoder(encoding)()
    nesting = _Nesting()
    parts = []
    while chunk:
        parts.append(decoder.decode(chunk))
        nesting.follow(parts[-1].encode())
        chunk = file.read(_CHUNK)
    parts.append(decoder.decode(b"", final=True))
    return "".join(parts)


class _Nesting:
    """Follows the depth of brackets, since the parser recurses on the C stack."""

    def __init__(self) -> None:
        self._depth = 0
        self._in_string = False
        self._open_escape = b""

    def follow(self, text: bytes) -> None:
        if b"\0" in text:
            raise FormatError("is not valid JSON: it holds a NUL character")
        text = (self._open_escape + text).replace(b"\\\\", b"").replace(b'\\"', b"")
        self._open_escape = b"\\" if text.endswith(b"\\") else b""
        marks = np.frombuffer(text.translate(None, _NOT_STRUCTURE), np.uint8)
        if not marks.size:
            return
        in_string = np.logical_xor.accumulate(marks == ord('"')) ^ self._in_string
        depths = self._depth + np.cumsum(_CHANGE_OF_DEPTH[marks] * ~in_string)
        limits.require(int(depths.max()), limits.JSON_DEPTH, "the nesting of the JSON text")
        self._depth, self._in_string = int(depths[-1]), bool(in_string[-1])
