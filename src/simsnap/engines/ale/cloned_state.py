"""Reads and edits an ALEState through its public calls."""

from __future__ import annotations

import hashlib
import re
import struct
from typing import Any

from simsnap.model.errors import UnsupportedError

#: A Mersenne Twister as C++ prints it: 624 words, which some libraries follow with a position.
_GENERATOR = re.compile(rb"(?<![\d ])(?:\d+ ){623}\d+")
_WORDS = struct.Struct("<624I")


def serialized(cloned: Any) -> bytes:
    """`serialize()` fails before ALE 0.12, where it takes the bytes for text."""
    state: bytes | tuple[bytes] = cloned.__getstate__()
    return state if isinstance(state, bytes) else state[0]


def reseeded(cloned: Any, seed: int) -> Any:
    """The same state with other words in its generators. ALE has no call that only seeds them."""

    def other_words(found: re.Match[bytes]) -> bytes:
        # Each keeps its number of digits, so that no length that the state records changes.
        stream = hashlib.shake_128(b"%d %d" % (seed, found.start())).digest(_WORDS.size)
        pairs = zip(map(len, found[0].split()), _WORDS.unpack(stream), strict=True)
        return b" ".join(b"%0*d" % (digits, word % 10**digits) for digits, word in pairs)

    contents, count = _GENERATOR.subn(other_words, serialized(cloned))
    if not count:
        raise UnsupportedError("simsnap cannot find the generators of this build of ALE")
    other = cloned.__new__(type(cloned))
    other.__setstate__(contents if isinstance(cloned.__getstate__(), bytes) else (contents,))
    return other
